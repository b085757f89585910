package host

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"
)

// Desired is what a configuration asks of an object.
type Desired struct {
	Config cty.Value
	// IgnoreChanges has paths as lifecycle's ignore_changes does, or "all".
	IgnoreChanges []string
	// Held are arguments that keep their prior values. Unlike those that are ignored, the apply does not see the new ones either.
	Held []string
	// OnlyUnknown holds just their unknown parts, so that the plan shows an edit of the rest.
	OnlyUnknown bool
	// Given is from the last apply.
	Given Given
}

// Change is a plan for one object.
type Change struct {
	Prior, Planned Object
	// ReplacedFor names the attributes that force a replacement. The caller then destroys the object, and plans a creation.
	ReplacedFor []string

	config cty.Value
}

// IsEmpty reports whether there is nothing to apply.
func (c Change) IsEmpty() bool {
	return len(c.ReplacedFor) == 0 && Same(c.Prior.State, c.Planned.State)
}

// Plan plans a creation, if prior does not exist, or else a change.
func (t *Type) Plan(ctx context.Context, prior Object, want Desired) (Change, error) {
	if !prior.Exists() {
		prior = Object{State: cty.NullVal(t.typ)}
	}
	ig, err := t.parseIgnored(want.IgnoreChanges)
	if err != nil {
		return Change{}, err
	}
	if _, err := t.newCall().withValue(2, want.Config).with(3, capabilities()).send(ctx, validateResource); err != nil {
		return Change{}, err
	}
	c := Change{Prior: prior}
	var held ignored
	c.config, held = t.hold(prior, want)
	config := ig.inConfig(t.block, prior.State, c.config)
	r, err := t.askForPlan(ctx, prior, t.propose(prior.State, config), config)
	if err != nil {
		return Change{}, err
	}
	if c.Planned, err = t.object(r, 1, 3, 7); err != nil || !c.Planned.Exists() || !c.Planned.State.IsKnown() {
		return Change{}, errMisfit()
	}
	if legacySDK := r.flag(5); legacySDK { // It may plan another value than the configuration has, such as its hash.
		c.Planned.State = held.restore(prior.State, ig.restore(prior.State, c.Planned.State))
	}
	for _, encoded := range r.messages(2) {
		if path := decodePath(encoded); prior.Exists() && len(path) > 0 && t.forcesReplacement(c, path) {
			c.ReplacedFor = append(c.ReplacedFor, namesIn(path[:1]))
		}
	}
	c.ReplacedFor = slices.Compact(slices.Sorted(slices.Values(c.ReplacedFor)))
	return c, nil
}

func (t *Type) askForPlan(ctx context.Context, prior Object, proposed, config cty.Value) (reply, error) {
	return t.newCall().withValue(2, prior.State).withValue(3, proposed).withValue(4, config).with(5, prior.Private).
		with(6, t.provider.meta).with(7, capabilities()).withIdentity(8, prior.Identity).send(ctx, planResource)
}

// forcesReplacement is false for a path whose value stays, which the old SDK names too. A write-only value cannot be compared.
func (t *Type) forcesReplacement(c Change, path cty.Path) bool {
	valueAt := func(o Object) cty.Value {
		if v, diags := hcl.ApplyPath(o.State, path, nil); !diags.HasErrors() {
			return v
		}
		return cty.NullVal(cty.DynamicPseudoType)
	}
	b := t.block
	for _, step := range path {
		if named, ok := step.(cty.GetAttrStep); ok && b != nil && b.fields[named.Name] != nil {
			if b.fields[named.Name].writeOnly {
				return true
			}
			b = b.fields[named.Name].nested
		}
	}
	return !Same(valueAt(c.Prior), valueAt(c.Planned))
}

// mergedTags repeat an object's tags together with the provider's defaults, and so change in every edit of a tag.
var mergedTags = []string{"tags_all", "effective_labels", "terraform_labels", "effective_annotations"}

// Changed names the top-level attributes that a change alters. Results that merely become unknown count only if nothing else does.
func (c Change) Changed() []string {
	var altered, recomputed []string
	before := Attributes(c.Prior.State)
	for _, name := range slices.Sorted(maps.Keys(before)) {
		switch after := c.Planned.State.GetAttr(name); {
		case Same(before[name], after), isEmpty(before[name]) && isEmpty(after):
		case !after.IsWhollyKnown() && isEmpty(c.config.GetAttr(name)), slices.Contains(mergedTags, name):
			recomputed = append(recomputed, name)
		default:
			altered = append(altered, name)
		}
	}
	if len(altered) == 0 {
		return recomputed
	}
	return altered
}

// isEmpty is true for the values that the old SDK does not tell from null.
func isEmpty(v cty.Value) bool {
	return v.IsNull() || v.RawEquals(cty.StringVal("")) || v.IsKnown() && v.CanIterateElements() && v.LengthInt() == 0
}

// Destruction is the change that deletes an object in a replacement, for which the CLI asks for no plan.
func (t *Type) Destruction(prior Object) Change {
	null := cty.NullVal(t.typ)
	return Change{Prior: prior, Planned: Object{State: null, Private: prior.Private, Identity: prior.Identity}, config: null}
}

// PlanDestroy is Destruction for an object that gets no successor. A provider that wishes to is asked.
func (t *Type) PlanDestroy(ctx context.Context, prior Object) (Change, error) {
	c := t.Destruction(prior)
	if !t.provider.plansDestroy {
		return c, nil
	}
	r, err := t.askForPlan(ctx, prior, c.config, c.config)
	if err != nil {
		return c, err
	}
	if c.Planned, err = t.object(r, 1, 3, 7); err != nil || c.Planned.Exists() {
		return c, errMisfit()
	}
	return c, nil
}

// Applied is what became of a change.
type Applied struct {
	Object
	// Inexact is true if the provider is on the old SDK, whose result the CLI allows to differ from its plan.
	Inexact bool
}

// Apply carries out a change. The object that it returns must be recorded even if there is an error.
func (t *Type) Apply(ctx context.Context, c Change) (Applied, error) {
	r, err := t.newCall().withValue(2, c.Prior.State).withValue(3, c.Planned.State).withValue(4, c.config).with(5, c.Planned.Private).
		with(6, t.provider.meta).withIdentity(7, c.Planned.Identity).send(ctx, applyResource)
	o, misfit := t.object(r, 1, 2, 5)
	result, err := Applied{Object: o, Inexact: r.flag(4)}, cmp.Or(err, misfit)
	result.State = cty.UnknownAsNull(o.State)
	if err == nil {
		err = t.checkResult(c.Planned.State, o.State, result.Inexact)
	}
	if err != nil && !result.Exists() {
		result.Object = c.Prior // Providers often return nothing after an error. The next refresh finds out.
	}
	return result, err
}

func (t *Type) checkResult(planned, actual cty.Value, inexact bool) error {
	problem := ""
	switch {
	case !actual.IsWhollyKnown():
		problem = "a value that is still unknown"
	case planned.IsNull() && !actual.IsNull():
		problem = "an object after deleting it"
	case !planned.IsNull() && actual.IsNull():
		problem = "no object"
	case !inexact:
		for _, name := range Names(planned) {
			if !fulfils(actual.GetAttr(name), planned.GetAttr(name)) {
				problem = "another value for " + name + " than it had planned"
			}
		}
	}
	if problem == "" {
		return nil
	}
	return t.report.fail(t.provider.source, "The hosted provider gave an inconsistent result",
		"After the apply it returned "+problem+". This is a bug in that provider.")
}

// fulfils reports whether actual has what was known in planned. The elements of a set that is partly unknown are not compared.
func fulfils(actual, planned cty.Value) bool {
	switch {
	case planned.IsWhollyKnown():
		return Same(actual, planned)
	case !planned.IsKnown() || planned.Type().IsSetType():
		return true
	case actual.IsNull() || !actual.CanIterateElements() || actual.Type().IsSetType() || IsObject(actual.Type()) != IsObject(planned.Type()):
		return false
	}
	for key, part := range planned.Elements() {
		if element, found := elementAt(actual, key); !found || !fulfils(element, part) {
			return false
		}
	}
	return actual.LengthInt() == planned.LengthInt()
}
