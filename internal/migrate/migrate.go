// Package migrate rewrites a configuration so that one apply takes its secrets out
// of state and changes no live value. What it cannot prove, it leaves and explains.
//
// A source is a block that puts a secret in state: a random_password, a
// tls_private_key, a data source. Its value travels through nodes (locals,
// variables and outputs) to sinks, the arguments that use it. The steps are:
//
//	load      config.go, read_only.go and state.go read the modules and the state
//	follow    reference.go finds what each argument reads, flow.go and read_back.go join that
//	          into a graph, and sink.go, consumer.go and remote.go judge where each path ends
//	decide    conversion.go checks each block that has a successor, with certificate.go, location.go,
//	          reading.go, validity.go, deferred.go and provider_checks.go, and decide.go and alone.go pick what moves
//	host      host_choice.go repeats those steps until it knows what --host needs, and host.go,
//	          host_provider.go, provider_name.go and object.go check and write that
//	edit      rewrite.go, takeover.go, home.go, version.go, path.go and provider_edits.go, by means of edit.go
//	report    remaining.go and report.go
//	write     write.go
//
// A module's folder is edited once, however often it is called. So a source moves
// only if it can in every call.
package migrate

import (
	"fmt"
	"slices"
	"strings"

	goversion "github.com/hashicorp/go-version"

	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/audit"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/tfdata"
)

// options are what the user asked for.
type options struct {
	dir, prefix, store string
	dropOutputs, host  bool
	skip               []string
	check              Checker
}

// cliOutput is what the CLI told.
type cliOutput struct {
	tofu    bool
	state   []byte // the output of `state pull`, which is empty if there is none
	schemas tfdata.Types
	// providers has their versions, by the last part of their source addresses.
	providers  map[string]*goversion.Version
	workspaces workspaces
	// strictOutputs is true of a Terraform before lenientOutputsSince.
	strictOutputs bool
}

// A migration is one run, from the configuration to its edits.
type migration struct {
	options
	schemas   tfdata.Types
	providers map[string]*goversion.Version
	config    *config
	state     *state
	findings  []audit.Finding
	found     map[blockID]map[string]bool // the attributes of each block that have a finding
	awaited   map[blockID]*remark         // why a resource may have no change in the move
	hosts     hostChoices
	remotes   map[*block]*module // a cache, for installed

	conversions []*conversion
	nodes       []*flowNode
	sinks       []*sink
	paths       *pathScheme
	notes       []*remark
}

// A change is a file before and after.
type change struct {
	name, path    string
	before, after []byte
}

// A result is the changes, and what is to be said about them.
type result struct {
	changes   []change
	moved     []entry
	left      []entry
	notes     []*remark
	remaining []string // what audit will still find after the apply
	leaks     bool     // whether any secret stays in state
	values    map[string]bool
}

// migrate works out the changes. It writes nothing.
func migrate(opts options, known cliOutput) (*result, error) {
	findings, err := auditState(known)
	if err != nil {
		return nil, err
	}
	m, err := settle(opts, known, findings)
	if err == nil && known.strictOutputs {
		err = m.checkOutputsArePlain()
	}
	if err != nil {
		return nil, err
	}
	m.rewrite()

	r := &result{changes: m.config.changes(), values: m.knownSecrets()}
	rewritten, err := m.reload(r.changes)
	if err != nil {
		return nil, fmt.Errorf("the rewritten configuration would not be valid, which is a bug in migrate. No file was changed: %w", err)
	}
	r.remaining = m.remaining(rewritten)
	if !opts.host && (len(r.remaining) > 0 || m.state.empty) {
		opts.host = true
		if hosting, err := settle(opts, known, findings); err == nil && hosting.secretsMoved() > m.secretsMoved() {
			m.note(place{}, "With --host, migrate would move %s, by running the blocks that have no other way inside secrets_resource.",
				tfdata.Count(hosting.secretsMoved()-m.secretsMoved(), "more secret"))
		}
	}
	m.describe(r)
	return r, nil
}

// settle decides what moves.
func settle(opts options, known cliOutput, findings []audit.Finding) (*migration, error) {
	hosts := hostChoices{wanted: map[blockKey]map[string]bool{}, refused: map[blockKey][]*remark{}}
	for {
		m := &migration{
			options: opts, schemas: known.schemas, providers: known.providers, findings: findings, hosts: hosts, remotes: map[*block]*module{},
		}
		if err := m.read(known); err != nil {
			return nil, err
		}
		m.findConversions()
		m.follow()
		if m.decide(); !m.reviseHosts() {
			return m, nil
		}
	}
}

func (m *migration) read(known cliOutput) (err error) {
	if m.config, err = load(m.dir, known.tofu, nil); err != nil {
		return err
	}
	if m.state, err = readState(known.state, m.config.root); err != nil {
		return err
	}
	m.config.findReferences()
	m.placeFindings()
	for _, address := range m.skip {
		id, _, local := resolve(m.config.root, address)
		if !local || id.module.byAddress[id.address] == nil || strings.HasPrefix(id.address, "module.") || strings.Contains(address, "[") {
			return fmt.Errorf("--skip: %s is not a block of a local module. Name a resource, a data source or a variable, with no keys, "+
				"as in module.db.aws_db_instance.main or var.token", address)
		}
		id.module.readOnly.declared[id.address] = remarkAt(id.module.byAddress[id.address].place(), "--skip names %s.", id.address)
	}
	namesWorkspace := func(in *module) bool { return in.references["terraform.workspace"] != nil }
	known.workspaces.expected = slices.ContainsFunc(m.config.modules, namesWorkspace)
	if m.paths, err = newPathScheme(m.store, m.prefix, known.workspaces); err == nil {
		m.config.root.taken["path."+sealingKeyName] = true
	}
	return err
}

// reload reads the configuration as it would be after the changes, and checks that nothing names a block that has moved,
// and that the CLI is told what became of it.
func (m *migration) reload(changes []change) (*config, error) {
	rewritten, err := load(m.dir, m.config.tofu, changes)
	if err != nil {
		return nil, err
	}
	rewritten.findReferences()
	handedOver := map[blockID]bool{}
	for _, module := range rewritten.modules {
		for _, b := range module.blocks {
			if b.Type == "moved" || b.Type == "removed" {
				handedOver[blockID{module, b.addressIn("from")}] = true
			}
		}
	}
	for _, c := range m.conversions {
		if uses := rewritten.byDir[c.module.dir].references[c.address]; c.moves && c.Role != tfdata.Input && len(uses) > 0 {
			return nil, fmt.Errorf("%s would still use %s", uses[0].site, c.address)
		}
		if c.moves && c.Type == "resource" && !handedOver[blockID{rewritten.byDir[c.module.dir], c.address}] {
			return nil, fmt.Errorf("%s would be destroyed", c.address)
		}
	}
	return rewritten, nil
}

func (m *migration) note(at place, format string, args ...any) {
	m.notes = append(m.notes, remarkAt(at, format, args...))
}
