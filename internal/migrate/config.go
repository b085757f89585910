package migrate

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/tfdata"
)

// A config is a root module and the local modules below it.
type config struct {
	root    *module
	modules []*module
	unread  []place // files that only the other CLI reads

	tofu    bool
	byDir   map[string]*module
	overlay map[string][]byte
}

// A module is one folder.
type module struct {
	dir    string
	files  []*file
	blocks []*block
	// byAddress is keyed as references are written: var.x, module.x, data.type.name or type.name.
	// It also has output.x, and provider.x for a configuration with no alias.
	byAddress map[string]*block
	children  map[string]*module // by the name of the call
	callers   []*block
	readOnly  readOnly
	waits     bool // whether a call on the way to it has depends_on

	locals      map[string]*hclsyntax.Attribute
	localValues map[string]cty.Value // a cache, for constant

	references map[string][]*reference // by the address that they name
	nodes      map[string]*flowNode
	taken      map[string]bool // addresses that exist, or that an edit has added
	renamed    map[string]bool // addresses that a moved block gives to another provider's resource

	pathVariable  string // the variable by which callers give the module its path
	needsProvider bool
	hosted        []string // the providers whose blocks become ours, after which only required_providers has init install them
	aliases       []string // the aliases of our provider that its callers must give it
	// cannotRequireProvider says why required_providers cannot be given our provider, if it cannot.
	cannotRequireProvider func() *remark
}

// A block is a top-level block of a file that can be edited.
type block struct {
	*hclsyntax.Block
	module  *module
	file    *file
	address string

	sites      []*site
	conversion *conversion
	awaits     []*block // the takeovers that an edit has made it depend on
}

// A place is a line of a file, for the report.
type place struct {
	file string
	line int
}

func placeOf(r hcl.Range) place { return place{r.Filename, r.Start.Line} }

func (p place) String() string {
	if p.line == 0 {
		return p.file
	}
	return fmt.Sprintf("%s:%d", p.file, p.line)
}

// load reads the configuration in dir, as it would be after the changes.
func load(dir string, tofu bool, changes []change) (*config, error) {
	c := &config{tofu: tofu, byDir: map[string]*module{}, overlay: map[string][]byte{}}
	for _, change := range changes {
		c.overlay[change.path] = change.after
	}
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	if _, err := c.loadModule(dir); err != nil {
		return nil, err
	}
	return c, nil
}

func (c *config) loadModule(dir string) (*module, error) {
	dir, err := filepath.EvalSymlinks(dir)
	if err != nil {
		return nil, fmt.Errorf("cannot read a module: %w", err)
	}
	if m := c.byDir[dir]; m != nil {
		return m, nil
	}
	m := &module{
		dir: dir, byAddress: map[string]*block{}, children: map[string]*module{}, readOnly: newReadOnly(),
		references: map[string][]*reference{}, nodes: map[string]*flowNode{}, taken: map[string]bool{},
		locals: map[string]*hclsyntax.Attribute{}, localValues: map[string]cty.Value{},
	}
	m.cannotRequireProvider = sync.OnceValue(m.checkRequirements)
	c.root = cmp.Or(c.root, m)
	c.byDir[dir], c.modules = m, append(c.modules, m)

	entries, err := c.filesIn(dir)
	if err != nil {
		return nil, err
	}
	if len(entries) == 0 && m == c.root {
		return nil, fmt.Errorf("%s has no configuration files. Name the folder of a root module", dir)
	}
	for _, entry := range entries {
		if err := c.loadFile(m, entry); err != nil {
			return nil, err
		}
	}
	return m, c.loadChildren(m)
}

// filesIn lists the files that this CLI reads. OpenTofu reads x.tofu in place of x.tf, and Terraform never reads it.
func (c *config) filesIn(dir string) ([]fs.DirEntry, error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, fmt.Errorf("cannot read a module: %w", err)
	}
	present := map[string]bool{}
	for _, entry := range entries {
		present[entry.Name()] = true
	}
	var read []fs.DirEntry
	for _, entry := range entries {
		name := entry.Name()
		stem, extension := splitExtension(name)
		switch isTofu := strings.HasPrefix(extension, ".tofu"); {
		case extension == "" || entry.IsDir() || strings.HasPrefix(name, "."):
		case isTofu && !c.tofu, !isTofu && c.tofu && present[stem+strings.Replace(extension, ".tf", ".tofu", 1)]:
			c.unread = append(c.unread, place{file: c.nameOf(filepath.Join(dir, name))})
		default:
			read = append(read, entry)
		}
	}
	return read, nil
}

func splitExtension(name string) (stem, extension string) {
	for _, extension := range []string{".tf", ".tofu", ".tf.json", ".tofu.json"} {
		if stem, ok := strings.CutSuffix(name, extension); ok {
			return stem, extension
		}
	}
	return name, ""
}

// nameOf gives a path as the report shows it, from the root module.
func (c *config) nameOf(path string) string {
	name, _ := filepath.Rel(c.root.dir, path)
	return filepath.ToSlash(cmp.Or(name, path))
}

func (c *config) loadFile(m *module, entry fs.DirEntry) (err error) {
	f := &file{path: filepath.Join(m.dir, entry.Name())}
	f.name = c.nameOf(f.path)
	var changed bool
	if f.text, changed = c.overlay[f.path]; !changed {
		if f.text, err = os.ReadFile(f.path); err != nil {
			return fmt.Errorf("cannot read the configuration: %w", err)
		}
	}
	if !utf8.Valid(f.text) {
		return fmt.Errorf("%s is not in UTF-8. Save it in that encoding, and run migrate again", f.name)
	}
	stem, extension := splitExtension(entry.Name())
	if strings.HasSuffix(extension, ".json") {
		return m.readOnly.addJSON(f)
	}
	parsed, diags := hclsyntax.ParseConfig(f.text, f.name, hcl.InitialPos)
	if diags.HasErrors() {
		return syntaxError(f.name, diags)
	}
	f.body = parsed.Body.(*hclsyntax.Body)
	switch {
	case stem == "override" || strings.HasSuffix(stem, "_override"):
		m.readOnly.addNative(f, "an override file")
	case entry.Type()&fs.ModeSymlink != 0:
		m.readOnly.addNative(f, "a symbolic link")
	default:
		return m.addFile(f)
	}
	return nil
}

// syntaxError leaves out the diagnostic's detail, which may quote a secret.
func syntaxError(name string, diags hcl.Diagnostics) error {
	at := place{file: name}
	if diags[0].Subject != nil {
		at = placeOf(*diags[0].Subject)
	}
	return fmt.Errorf("%s has a syntax error (%s). The CLI's `validate` says more. Correct it, and run migrate again", at, diags[0].Summary)
}

func (m *module) addFile(f *file) error {
	m.files = append(m.files, f)
	for _, syntax := range f.body.Blocks {
		address, ok := addressOf(syntax.Type, syntax.Labels)
		if !ok {
			return fmt.Errorf("%s: the labels of this %s block are not valid. Correct them, and run migrate again",
				placeOf(syntax.TypeRange), syntax.Type)
		}
		b := &block{Block: syntax, module: m, file: f, address: address}
		m.blocks = append(m.blocks, b)
		if syntax.Type == "locals" {
			for name, local := range syntax.Body.Attributes {
				m.taken["local."+name], m.locals[name] = true, local
			}
		}
		if syntax.Type == "check" {
			m.readOnly.addCheck(syntax)
		}
		if address == "" || syntax.Type == "provider" && b.argument("alias") != nil {
			continue
		}
		if other := m.byAddress[address]; other != nil {
			return fmt.Errorf("%s: %s is declared at %s already. Remove one, and run migrate again", b.place(), address, other.place())
		}
		m.byAddress[address], m.taken[address] = b, true
	}
	return nil
}

// addressOf gives a block's key in byAddress, which is empty for a kind of block that no value refers to.
func addressOf(keyword string, labels []string) (address string, valid bool) {
	if tfdata.BlockLabels[keyword] == 0 || keyword == "action" {
		return "", true
	}
	return tfdata.BlockAddress(keyword, labels...), len(labels) == tfdata.BlockLabels[keyword] && areIdentifiers(labels)
}

func areIdentifiers(names []string) bool {
	return !slices.ContainsFunc(names, func(name string) bool { return !hclsyntax.ValidIdentifier(name) })
}

func (c *config) loadChildren(m *module) error {
	load := func(name, source string) (*module, error) {
		if source = strings.ReplaceAll(source, `\`, "/"); !strings.HasPrefix(source, "./") && !strings.HasPrefix(source, "../") {
			return nil, nil
		}
		dir := filepath.Join(m.dir, source)
		if _, err := os.Stat(dir); errors.Is(err, fs.ErrNotExist) {
			return nil, fmt.Errorf("the source of module.%s, %s, does not exist. Correct it, and run migrate again", name, c.nameOf(dir))
		}
		child, err := c.loadModule(dir)
		m.children[name] = child
		return child, err
	}
	for _, call := range m.blocks {
		if call.Type != "module" {
			continue
		}
		child, err := load(call.name(), literalString(call.argument("source")))
		if err != nil {
			return err
		}
		if child != nil {
			child.callers = append(child.callers, call)
			child.readOnly.caller = cmp.Or(child.readOnly.caller, m.readOnly.declared[call.address])
			if call.argument("depends_on") != nil {
				child.spread(func(m *module) bool { return turnOn(&m.waits) })
			}
		}
	}
	for _, call := range m.readOnly.calls {
		child, err := load(call.name, call.source)
		if err != nil {
			return err
		}
		if child != nil {
			child.readOnly.caller = m.readOnly.declared["module."+call.name]
		}
	}
	return nil
}

// spread visits the module and those that it calls, going on only where visit reports news.
func (m *module) spread(visit func(*module) bool) {
	if visit(m) {
		for _, child := range m.children {
			child.spread(visit)
		}
	}
}

// wayFromRoot gives the module and all that call it, directly or not.
func (m *module) wayFromRoot() []*module {
	way, seen := []*module{m}, map[*module]bool{m: true}
	for i := 0; i < len(way); i++ {
		for _, call := range way[i].callers {
			if !seen[call.module] {
				way, seen[call.module] = append(way, call.module), true
			}
		}
	}
	return way
}

func (c *config) changes() []change {
	var changes []change
	for _, m := range c.modules {
		for _, f := range m.files {
			if after, changed := f.edited(); changed {
				changes = append(changes, change{name: f.name, path: f.path, before: f.text, after: after})
			}
		}
	}
	return changes
}

func (m *module) declares(address string) bool {
	return m.taken[address] || m.readOnly.declared[address] != nil
}

// newName reserves prefix plus the first of the wanted names that is free, or else a numbered one.
func (m *module) newName(prefix string, wanted ...string) string {
	name := firstFree(wanted, func(name string) bool { return !m.declares(prefix + name) })
	m.taken[prefix+name] = true
	return name
}

// firstFree tries the wanted names, and then the last of them with a number.
func firstFree(wanted []string, isFree func(string) bool) string {
	if i := slices.IndexFunc(wanted, isFree); i >= 0 {
		return wanted[i]
	}
	for n := 2; ; n++ {
		if name := fmt.Sprintf("%s_%d", wanted[len(wanted)-1], n); isFree(name) {
			return name
		}
	}
}
