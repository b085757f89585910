package migrate

import (
	"cmp"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"

	"github.com/zclconf/go-cty/cty"

	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/tfdata"
)

// remoteSink judges an argument in the call of a module that is not local, and so is never edited.
func (m *migration) remoteSink(s *site) *sink {
	if installed := m.installed(s.block); installed != nil {
		if input := installed.byAddress["var."+s.Name]; input != nil && literal(input.argument("ephemeral")).RawEquals(cty.True) {
			return &sink{kind: accepts, site: s}
		}
	}
	return sinkAt(s, refuses, "and that module is not local, so migrate cannot edit it. "+
		"Use an input of the module that is ephemeral, or give it the secret's path if it takes one. "+
		`Or copy the module into this repository, and call it by a "./" path.`)
}

// installed reads the module that init fetched for a call. It is nil if there is none that can be read.
func (m *migration) installed(call *block) *module {
	if installed, seen := m.remotes[call]; seen {
		return installed
	}
	m.remotes[call] = nil
	key := call.name()
	// The bound is for modules that call each other.
	for in, depth := call.module, 0; len(in.callers) > 0 && depth < len(m.config.modules); in, depth = in.callers[0].module, depth+1 {
		key = in.callers[0].name() + "." + key
	}
	fromRoot := func(path string) string {
		if filepath.IsAbs(path) {
			return path
		}
		return filepath.Join(m.config.root.dir, path)
	}
	var manifest struct{ Modules []struct{ Key, Dir string } }
	text, _ := os.ReadFile(filepath.Join(fromRoot(cmp.Or(os.Getenv("TF_DATA_DIR"), ".terraform")), "modules", "modules.json"))
	_ = json.Unmarshal(text, &manifest) // With no manifest, no input is known to be ephemeral.
	for _, entry := range manifest.Modules {
		if entry.Key != key {
			continue
		}
		if config, err := load(fromRoot(entry.Dir), m.config.tofu, nil); err == nil {
			m.remotes[call] = config.root
		}
	}
	return m.remotes[call]
}

// noteRemoteSources gives the way out for a secret that is generated inside a module that is not local.
func (m *migration) noteRemoteSources() {
	byNewType := map[string][]string{}
	for _, finding := range m.findings {
		address := tfdata.WithoutKeys(finding.Address)
		_, inModule := tfdata.SplitModule(address)
		next := tfdata.Successors[tfdata.ParseAddress(inModule).Type]
		if _, _, local := resolve(m.config.root, address); !local && next.Role == tfdata.Generates && next.Migrates() {
			byNewType[next.NewType] = append(byNewType[next.NewType], finding.Address)
		}
	}
	// Each instance is named, since the CLIs refuse to move a whole resource that the module still declares.
	for newType, addresses := range byNewType {
		m.note(place{}, "These are generated in a module that is not local: %s. If the module can take such a secret in an ephemeral input "+
			"instead, declare a %s for it in the root module, with the same arguments and a path, and give the module its value. "+
			"Add a moved block from the address above to the new resource.", strings.Join(distinct(addresses), ", "), newType)
	}
}
