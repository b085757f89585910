package migrate

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/secret"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/store"
)

// A pathScheme gives each instance of a generator its own path: the prefix, the name and key of
// each module call on the way, and its own name and key.
type pathScheme struct {
	// start is the prefix, and what joins it to the rest, in the current workspace. startTemplate gives that in every one.
	start, startTemplate string
	addsWorkspace        bool // whether that has the workspace although the prefix does not
	separator            string
	plainKey             *regexp.Regexp // the keys of a for_each that can stand in a path as they are
	hashed               map[blockID]bool
}

const (
	pathDescription = "Where this instance of the module keeps its secrets. No two instances may share it."
	hashedKeyLength = 16
	workspaceInPath = "${terraform.workspace}"
)

// workspaces are those of the backend.
type workspaces struct {
	current string
	others  []string
	// expected is true if the configuration is written for several, even if it has only one so far.
	expected bool
}

func newPathScheme(storeName, prefix string, known workspaces) (*pathScheme, error) {
	if err := store.Can[secret.Writer](storeName, "be written"); err != nil {
		return nil, fmt.Errorf("--store: %w", err)
	}
	if name, path, found := strings.Cut(prefix, ":"); found && secret.IsStoreName(name) {
		return nil, fmt.Errorf("--prefix takes a path, and not a ref. Write it as --store %s --prefix %s", name, path)
	}
	if rest := strings.ReplaceAll(prefix, workspaceInPath, ""); strings.Contains(rest, "${") || strings.Contains(rest, "%{") {
		return nil, fmt.Errorf("--prefix can have %s in it, and no other expression. You can edit the paths afterwards", workspaceInPath)
	}
	prefix = strings.TrimRight(prefix, "/")
	names := append([]string{cmp.Or(known.current, "default")}, known.others...)
	p := &pathScheme{hashed: map[blockID]bool{}}
	var err error
	// A store has folders, or has none, or has one level of them: a namespace or a key vault, which may be all of the prefix.
	for _, layout := range []struct{ afterPrefix, separator string }{{"/", "/"}, {"-", "-"}, {"/", "-"}} {
		start := prefix + layout.afterPrefix
		for _, name := range names {
			if err = checkPath(storeName, strings.ReplaceAll(start, workspaceInPath, name)+"a"+layout.separator+"b"); err != nil {
				break
			}
		}
		if err != nil {
			continue
		}
		p.separator, p.start = layout.separator, strings.ReplaceAll(start, workspaceInPath, names[0])
		p.startTemplate = strings.ReplaceAll(unquoted(start), unquoted(workspaceInPath), workspaceInPath)
		if p.plainKey = regexp.MustCompile(`^\w[\w.-]*$`); p.separator == "-" {
			p.plainKey = regexp.MustCompile(`^[a-z0-9]+$`)
		}
		if (len(names) > 1 || known.expected) && !strings.Contains(prefix, workspaceInPath) {
			p.addWorkspace(names)
		}
		return p, nil
	}
	return nil, fmt.Errorf("--prefix: %w", err)
}

// addWorkspace keeps the states of several workspaces from meeting on one path. The first name is the current one.
func (p *pathScheme) addWorkspace(names []string) {
	name, template := names[0], workspaceInPath
	if slices.ContainsFunc(names, p.isUnfit) {
		name, template = hashOf(name), hashTemplate("terraform.workspace")
	}
	p.start, p.startTemplate, p.addsWorkspace = p.start+name+p.separator, p.startTemplate+template+p.separator, true
}

func (p *pathScheme) isUnfit(key string) bool { return !p.plainKey.MatchString(key) }

func hashOf(key string) string {
	return fmt.Sprintf("%x", sha256.Sum256([]byte(key)))[:hashedKeyLength]
}

// hashTemplate writes what hashOf does.
func hashTemplate(expression string) string {
	return fmt.Sprintf("${substr(sha256(%s), 0, %d)}", expression, hashedKeyLength)
}

func checkPath(storeName, path string) error {
	ref, err := store.Tidy(secret.Ref{Store: storeName, Path: path})
	if err != nil {
		return err
	}
	return store.CheckRead(ref)
}

func (p *pathScheme) segment(name string) string {
	if p.separator == "/" {
		return name
	}
	return strings.ToLower(strings.ReplaceAll(name, "_", "-"))
}

// isHashed reports whether some key of a block is unfit for a path, such as one with a slash, which could meet another's.
func (m *migration) isHashed(id blockID) bool {
	hashed, known := m.paths.hashed[id]
	if !known {
		hashed = slices.ContainsFunc(m.state.keys[id], m.paths.isUnfit)
		m.paths.hashed[id] = hashed
	}
	return hashed
}

// template writes the path of each instance of a block. instancePath must give the same.
func (m *migration) template(b *block, segment string) string {
	start, parts := m.paths.startTemplate, []string{segment}
	if b.module != m.config.root {
		start = "${var." + m.pathVariable(b.module) + "}" + m.paths.separator
	}
	switch repetition := b.repetition(); {
	case repetition == "count":
		parts = append(parts, "${count.index}")
	case repetition == "for_each" && m.isHashed(blockID{b.module, b.address}):
		parts = append(parts, hashTemplate("each.key"))
	case repetition == "for_each":
		parts = append(parts, "${each.key}")
	}
	return `"` + start + strings.Join(parts, m.paths.separator) + `"`
}

// instancePath gives the path of an instance that is in state. segment is its block's own part.
func (m *migration) instancePath(i instance, segment string) string {
	var parts []string
	for _, step := range i.steps {
		if name, isCall := strings.CutPrefix(step.block.address, "module."); isCall {
			parts = append(parts, m.paths.segment(name))
		} else {
			parts = append(parts, segment)
		}
		if key, ok := step.key.(string); ok && m.isHashed(step.block) {
			parts = append(parts, hashOf(key))
		} else if step.key != nil {
			parts = append(parts, fmt.Sprint(step.key))
		}
	}
	return m.paths.start + strings.Join(parts, m.paths.separator)
}

// placeArguments gives the arguments that say where a generator keeps its value.
func (m *migration) placeArguments(c *conversion) []string {
	if c.residence != nil {
		return c.moveIn()
	}
	return append(storeArgument(m.store), "path = "+m.pathOf(c))
}

// pathOf picks the generator's own part of the path, and gives its path argument. It avoids the
// secrets that the stack has already, since a KV resource would write over ours.
func (m *migration) pathOf(c *conversion) string {
	isTaken := func(i instance) bool { return m.state.paths[strings.Trim(m.instancePath(i, c.segment), "/")] }
	firstFree([]string{c.name(), c.name() + "_" + c.Labels[0]}, func(name string) bool {
		c.segment = m.paths.segment(name)
		rivals := []string{"module." + name, "path." + c.segment}
		for _, ours := range []string{"secrets_password.", "secrets_private_key."} {
			if c.module.byAddress[ours+name] != nil { // An earlier run may have given it this segment.
				rivals = append(rivals, ours+name)
			}
		}
		return !slices.ContainsFunc(rivals, c.module.declares) && !c.any(isTaken)
	})
	c.module.taken["path."+c.segment] = true
	for _, i := range c.instances {
		m.state.paths[strings.Trim(m.instancePath(i, c.segment), "/")] = true
	}
	return m.template(c.block, c.segment)
}

// pathVariable names the variable that gives a child module its path. On first use it adds that, and
// sets it in every call. It has no default, so that a caller elsewhere cannot share a path unawares.
func (m *migration) pathVariable(child *module) string {
	if child.pathVariable != "" {
		return child.pathVariable
	}
	last := child.blocks[0]
	for _, b := range child.blocks {
		if b.Type == "variable" {
			if last = b; literalString(b.argument("description")) == pathDescription {
				child.pathVariable = b.name()
			}
		}
	}
	if child.pathVariable == "" {
		child.pathVariable = child.newName("var.", "secrets_path")
		last.file.addBlock(last.Block, "variable "+quote(child.pathVariable), "description = "+quote(pathDescription), "type = string")
	}
	for _, call := range child.callers {
		if call.argument(child.pathVariable) == nil {
			call.file.add(call.Block, child.pathVariable+" = "+m.template(call, m.paths.segment(call.name())))
		}
	}
	return child.pathVariable
}
