package migrate

import (
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/tfdata"
)

// joinedLocation writes the path that the two arguments of a tfdata.Location give.
func (c *conversion) joinedLocation() string {
	folder, name := c.site(c.Location.Folder), c.site(c.Location.Name)
	isInDefault := func(i instance) bool {
		return slices.ContainsFunc(valuesAt(i.Attributes, folder.path), func(v tfdata.Value) bool { return isUnset(v) || v.Text() == "default" })
	}
	var path string
	switch {
	case c.Store == "kubernetes" && (folder == nil || literal(folder.Attribute).RawEquals(cty.StringVal(""))):
		path = "default/" + templatePart(name)
	case folder == nil:
		path = templatePart(name)
	case c.Store == "kubernetes" && literalString(folder.Attribute) == "" && c.any(isInDefault): // It may be empty.
		path = "${coalesce(" + folder.edited(folder.Expr) + `, "default")}/` + templatePart(name)
	case c.Store == "gcp_secretmanager":
		path = "projects/" + templatePart(folder) + "/secrets/" + lastSegment(name)
	case c.Store == "azure_keyvault":
		path = lastSegment(folder) + "/" + templatePart(name)
	default:
		path = templatePart(folder) + "/" + templatePart(name)
	}
	return `"` + path + `"`
}

// templatePart writes an argument's value for use between quotation marks.
func templatePart(s *site) string {
	text := s.edited(s.Expr)
	switch s.Expr.(type) {
	case *hclsyntax.TemplateExpr, *hclsyntax.TemplateWrapExpr:
		return text[1 : len(text)-1]
	}
	return "${" + text + "}"
}

// lastSegment is templatePart for an argument that may be a whole ID, of which only the name is wanted.
func lastSegment(s *site) string {
	if text := literalString(s.Attribute); text != "" {
		return unquoted(text[strings.LastIndexByte(text, '/')+1:])
	}
	return "${basename(" + s.edited(s.Expr) + ")}"
}

// checkLocation refuses a block whose two arguments cannot be joined, or whose nested blocks have more than can be carried over.
func (c *conversion) checkLocation() {
	l := c.Location
	for _, name := range []string{l.Folder, l.Name} {
		s := c.site(name)
		if s == nil && name == l.Folder && l.FolderIsOptional {
			continue
		}
		if s == nil || s.parent.Type == "content" || s.hasHeredoc() {
			c.refuse(c.place(), "Its %s is missing, or is in a heredoc or a dynamic block, so it cannot be part of a path. "+
				"Write it as a plain argument, and run migrate again.", name)
			return
		}
		if name == l.Folder && l.FolderIsOptional && s.readsNullDefault() {
			c.refuse(s.place(), "Its %s comes from a variable that defaults to null, which cannot be part of a path. "+
				"Give the variable another default, or none, and run migrate again.", name)
		}
	}
	isLost := func(s *site) bool {
		return len(s.path) > 1 && renamed(c.Arguments, s.path[0]) != "" && !s.is(l.Folder, l.Name) && (c.setting(s) == "" || s.hasHeredoc())
	}
	if i := slices.IndexFunc(c.sites, isLost); i >= 0 {
		c.refuse(c.sites[i].place(), "It sets %s, which migrate cannot carry over to %s. %s", c.sites[i].Name, c.NewType, byHand)
	}
}

// hasHeredoc is true of an argument that may not mean the same when it is indented anew.
func (s *site) hasHeredoc() bool { return strings.Contains(s.block.file.source(s.Expr.Range()), "<<") }

func (s *site) readsNullDefault() bool {
	return slices.ContainsFunc(s.references, func(r *reference) bool {
		variable := s.block.module.byAddress[r.target]
		return variable != nil && variable.Type == "variable" && literal(variable.argument("default")).IsNull()
	})
}

// rewriteLocation puts a path in the place of the two arguments.
func (c *conversion) rewriteLocation() {
	folder, name := c.site(c.Location.Folder), c.site(c.Location.Name)
	path := c.joinedLocation()
	if name.parent != c.Block {
		c.file.replace(name.parent.Range(), "path = "+path)
		return
	}
	if folder != nil {
		c.file.remove(folder.SrcRange)
	}
	c.file.rename(c.Block, name.Attribute, "path")
	c.file.replace(name.Expr.Range(), path)
}
