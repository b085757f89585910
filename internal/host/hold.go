package host

import (
	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"
	ctyjson "github.com/zclconf/go-cty/cty/json"
)

// Given has, by name, the arguments that a provider keeps in another form than it was given, such as a hash.
// To be given that form would look like a new value to it.
type Given map[string]struct {
	// Both are JSON of the argument's type.
	Config []byte `json:"config"`
	Kept   []byte `json:"kept"`
}

// Given returns those of the named arguments that differ between a change's configuration and its result.
func (t *Type) Given(c Change, result Object, names []string) Given {
	given := Given{}
	for _, name := range names {
		f := t.fields[name]
		if f == nil || f.writeOnly || Same(c.config.GetAttr(name), result.State.GetAttr(name)) {
			continue
		}
		forms := given[name]
		// What cannot be written cannot be read by hold, which then goes by the state.
		forms.Config, _ = ctyjson.Marshal(c.config.GetAttr(name), f.typ)
		forms.Kept, _ = ctyjson.Marshal(result.State.GetAttr(name), f.typ)
		given[name] = forms
	}
	return given
}

// hold returns the configuration with each held argument as it was, and the paths of those for which only the state tells that.
// It leaves write-only attributes as they are given. They have no prior value, and the provider decides when to use them.
func (t *Type) hold(prior Object, want Desired) (config cty.Value, fromState ignored) {
	if !prior.Exists() || len(want.Held) == 0 {
		return want.Config, fromState
	}
	asConfig, values := ignored{all: true}.inConfig(t.block, prior.State, want.Config), Attributes(want.Config)
	for _, name := range want.Held {
		f := t.fields[name]
		given, givenErr := ctyjson.Unmarshal(want.Given[name].Config, f.typ)
		kept, keptErr := ctyjson.Unmarshal(want.Given[name].Kept, f.typ)
		isGiven := givenErr == nil && keptErr == nil && Same(kept, prior.State.GetAttr(name))
		if !isGiven {
			given = asConfig.GetAttr(name)
		}
		edited, err := fillUnknown(values[name], given)
		switch {
		case f.writeOnly:
		case want.OnlyUnknown && err == nil && !Same(edited, given):
			values[name] = edited
		case isGiven:
			values[name] = given
		default:
			values[name] = given
			fromState.paths = append(fromState.paths, cty.GetAttrPath(name))
		}
	}
	return cty.ObjectVal(values), fromState
}

// fillUnknown gives v with each unknown part as it is in old. It fails if old has no such part, as is so in any set.
func fillUnknown(v, old cty.Value) (cty.Value, error) {
	return cty.Transform(v, func(path cty.Path, part cty.Value) (cty.Value, error) {
		if part.IsKnown() {
			return part, nil
		}
		filled, diags := hcl.ApplyPath(old, path, nil)
		if diags.HasErrors() {
			return part, diags
		}
		return convert.Convert(filled, part.Type())
	})
}
