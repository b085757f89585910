package migrate

import (
	"fmt"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
	ctyjson "github.com/zclconf/go-cty/cty/json"

	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/tfdata"
)

// A Checker gives the error that our provider would for a block with these arguments. It is provider.Check.
type Checker func(keyword, typeName string, arguments cty.Value) error

// checkValidity refuses a block whose successor is stricter than it is, and would not take its arguments.
func (m *migration) checkValidity(c *conversion) {
	keyword := "resource"
	if c.Role == tfdata.Reads {
		keyword = "ephemeral"
	}
	instances := c.instances
	if len(instances) == 0 { // The CLI validates a block even if its count is 0.
		instances = []instance{{steps: []addressStep{{block: blockID{c.module, c.address}}}}}
	}
	for _, i := range instances {
		if err := m.check(keyword, c.NewType, cty.ObjectVal(m.newArguments(c, i))); err != nil {
			c.refuse(c.place(), "%s would refuse its arguments, so change them first, or move it by hand. %s", c.NewType, err)
			return
		}
	}
}

// newArguments gives what the successor of an instance would be given. Nothing in it is a secret.
func (m *migration) newArguments(c *conversion, i instance) map[string]cty.Value {
	arguments := map[string]cty.Value{}
	for name, value := range c.module.constants(c.Body) {
		if recorded := i.Attributes.Get(name); recorded.Exists() && !value.IsWhollyKnown() {
			value = fromJSON(recorded.Raw())
		}
		isLocation := c.Location != nil && (name == c.Location.Folder || name == c.Location.Name || c.argument(name) == nil)
		if name = renamed(c.Arguments, name); name != "" && !isLocation {
			arguments[name] = value
		}
	}
	if c.Location != nil {
		arguments["path"] = cty.DynamicVal
		if path, diags := hclsyntax.ParseExpression([]byte(c.joinedLocation()), "", hcl.InitialPos); !diags.HasErrors() {
			arguments["path"] = c.module.constant(path)
		}
	}
	switch c.Role {
	case tfdata.Generates:
		arguments["store"], arguments["path"] = cty.StringVal(m.store), cty.StringVal(m.instancePath(i, m.paths.segment(c.name())))
	case tfdata.Reads:
		arguments["store"] = cty.StringVal(c.Store)
	case tfdata.Stores:
		arguments["data_wo"], arguments["on_mismatch"] = c.dataKeys(arguments["data_wo"]), cty.StringVal("update")
		arguments["store"] = cty.StringVal(c.Store)
	case tfdata.Signs:
		arguments[renamed(c.Arguments, c.keyArgument().Name)] = cty.DynamicVal
	}
	return arguments
}

// dataKeys gives an object with the keys of the data that a resource stores, and none of its values.
func (c *conversion) dataKeys(text cty.Value) cty.Value {
	data := fromJSON(stringIn(text))
	if c.Store == "kubernetes" {
		data = text
	} else if call := callOf(c.data().Expr, "jsonencode"); call != nil && !data.IsKnown() {
		data = c.module.constant(call.Args[0])
	}
	if !data.IsKnown() || data.IsNull() || !data.Type().IsObjectType() {
		return cty.DynamicVal
	}
	keys := map[string]cty.Value{}
	for key := range data.Type().AttributeTypes() {
		keys[key] = cty.StringVal("text")
	}
	return cty.ObjectVal(keys)
}

// fromJSON gives an unknown value for text that is not JSON.
func fromJSON(text string) cty.Value {
	var v ctyjson.SimpleJSONValue
	if v.UnmarshalJSON([]byte(text)) != nil {
		return cty.DynamicVal
	}
	return v.Value
}

// constants gives a body's arguments and nested blocks, as a Checker takes them.
func (m *module) constants(body *hclsyntax.Body) map[string]cty.Value {
	values, blocks := map[string]cty.Value{}, map[string][]cty.Value{}
	for name, argument := range body.Attributes {
		values[name] = m.constant(argument.Expr)
	}
	for _, nested := range body.Blocks {
		if nested.Type != "dynamic" {
			blocks[nested.Type] = append(blocks[nested.Type], cty.ObjectVal(m.constants(nested.Body)))
			values[nested.Type] = cty.TupleVal(blocks[nested.Type])
		}
	}
	for _, nested := range body.Blocks {
		if nested.Type == "dynamic" {
			values[tfdata.NestedName(nested)] = cty.DynamicVal
		}
	}
	return values
}

// constant evaluates an expression by its literals and the module's locals. Anything else is unknown, a function's result too.
func (m *module) constant(expr hclsyntax.Expression) cty.Value {
	variables, locals := map[string]cty.Value{}, map[string]cty.Value{}
	for _, name := range expr.Variables() {
		variables[name.RootName()] = cty.DynamicVal
		if name.RootName() == "local" && len(name) > 1 {
			locals[stepName(name[1])] = m.constantLocal(stepName(name[1]))
		}
	}
	variables["local"] = cty.ObjectVal(locals)
	value, diags := expr.Value(&hcl.EvalContext{Variables: variables})
	if diags.HasErrors() {
		return cty.DynamicVal
	}
	return value
}

func (m *module) constantLocal(name string) cty.Value {
	if _, seen := m.localValues[name]; !seen {
		m.localValues[name] = cty.DynamicVal // for a cycle
		if local := m.locals[name]; local != nil {
			m.localValues[name] = m.constant(local.Expr)
		}
	}
	return m.localValues[name]
}

// checkOutputsArePlain fails if a child module's output would build its ephemeral value, and not just pass one on.
func (m *migration) checkOutputsArePlain() error {
	for _, n := range m.nodes {
		if !n.carries || n.block.Type != "output" || n.module == m.config.root {
			continue
		}
		if r := n.values[0].soleReference(); r == nil || r.from[0].block.Type == "locals" {
			return fmt.Errorf("%s: %s would become ephemeral, and Terraform before %s may refuse such an output unless it names one "+
				"secret directly. No file was changed. Upgrade Terraform, or leave that output's secrets with --skip",
				n.block.place(), n.block.address, lenientOutputsSince)
		}
	}
	return nil
}
