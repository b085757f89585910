package migrate

import (
	"path"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
)

// A providerName is how a module names one configuration of a provider.
type providerName struct{ name, alias string }

// providerNameIn is zero for anything but a name such as aws or aws.east.
func providerNameIn(expr hclsyntax.Expression) providerName {
	traversal, diags := hcl.AbsTraversalForExpr(expr)
	switch {
	case diags.HasErrors() || len(traversal) > 2:
		return providerName{}
	case len(traversal) == 2:
		return providerName{traversal.RootName(), stepName(traversal[1])}
	}
	return providerName{name: traversal.RootName()}
}

func (b *block) providerName() providerName {
	if argument := b.argument("provider"); argument != nil {
		return providerNameIn(argument.Expr)
	}
	return providerName{name: b.typePrefix()}
}

// inRoot gives the root module's name for a configuration that a module has. It is zero if a module on the way
// configures the provider itself, or if the calls give different ones. known has the answers so far.
func (c *config) inRoot(m *module, p providerName, known map[providerIn]providerName) providerName {
	if answer, seen := known[providerIn{m, p}]; seen {
		return answer
	}
	known[providerIn{m, p}] = providerName{} // for modules that call each other
	switch {
	case p.name == "" || path.Base(m.sourceOf(p.name)) != p.name || m.readOnly.declared["provider."+p.name] != nil:
		return providerName{}
	case m == c.root:
		known[providerIn{m, p}] = p
		return p
	case m.providerBlock(p.name, p.alias) != nil || m.readOnly.caller != nil:
		return providerName{}
	}
	var answer providerName
	for i, call := range m.callers {
		given := p
		for _, item := range providersGiven(call) {
			if providerNameIn(item.KeyExpr) == p {
				given = providerNameIn(item.ValueExpr)
			}
		}
		if given = c.inRoot(call.module, given, known); i > 0 && given != answer {
			return providerName{}
		}
		answer = given
	}
	known[providerIn{m, p}] = answer
	return answer
}

type providerIn struct {
	module *module
	providerName
}

// sourceOf gives the namespace and the type of the provider that a module means by a name.
func (m *module) sourceOf(name string) string {
	source := "hashicorp/" + name
	if _, required := m.requirements(); required != nil && required.Body.Attributes[name] != nil {
		for _, item := range namedItems(required.Body.Attributes[name].Expr) {
			if itemName(item) == "source" {
				source = strings.ToLower(stringIn(literalValue(item.ValueExpr)))
			}
		}
	}
	if namespace := path.Dir(source); namespace != "." {
		return path.Join(path.Base(namespace), path.Base(source))
	}
	return "hashicorp/" + source
}
