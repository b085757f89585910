package hosted

import (
	"context"
	"slices"

	"github.com/zclconf/go-cty/cty"
	"golang.org/x/sync/errgroup"

	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/host"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/secret"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/store"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/tfdata"
)

// A consumer's secret is unknown in a plan that does not open the ephemeral block which it comes from. OpenTofu opens none that refers
// to a resource with any change, in any instance. The CLI plans a resource before its consumers, so a consumer can look up
// whether the secret that it has now will stay.

// noteEnding takes a resource's secrets to end, until its plan shows otherwise. A tainted resource gets no such plan.
func (r *run) noteEnding(state model, object host.Object) {
	if sealed := state.text("sealed_results"); sealed != "" && object.Exists() {
		r.ending.Store(sealed, host.Texts(cty.ObjectVal(pick(object.State, state.list("export_sealed")))))
	}
}

// noteSteady is for a resource whose plan leaves its secrets unchanged.
func (r *run) noteSteady(prior model) {
	if texts, found := r.ending.LoadAndDelete(prior.text("sealed_results")); found {
		r.unopened.Store(prior.text("sealed_results"), texts)
	}
}

// noteEdit keeps an edited resource's secrets among the unopened ones for all of an OpenTofu plan. One block may open them, by way
// of a local, while another does not.
func (r *run) noteEdit(prior model) {
	if texts, unchanged := r.unopened.Load(prior.text("sealed_results")); unchanged && host.UnderOpenTofu() {
		r.unopened.Store("edited "+prior.text("sealed_results"), texts)
	}
}

// noteReplacement takes back noteSteady. For replace_triggered_by and -replace, the CLI first asks for an ordinary plan.
func (r *run) noteReplacement(sealed string) {
	r.unopened.Delete("edited " + sealed)
	if texts, found := r.unopened.LoadAndDelete(sealed); found {
		r.ending.Store(sealed, texts)
	}
}

// outlook is what this plan does to the secrets that other resources hand on.
type outlook struct {
	// kept stay the same, and unopened are those of them that a consumer may get as unknown. ending change, or may.
	kept, unopened, ending []string
}

// sealedOutlook is that of every sealed_results.
func (r *run) sealedOutlook() (o outlook) {
	for _, texts := range r.unopened.Range {
		o.kept = append(o.kept, texts.([]string)...)
	}
	for _, texts := range r.ending.Range {
		o.ending = append(o.ending, texts.([]string)...)
	}
	o.unopened = slices.Clone(o.kept)
	return o
}

// fullOutlook adds the secrets that resources keep in stores. It has to read each, and leaves out those that it cannot.
func (r *run) fullOutlook(ctx context.Context) outlook {
	o, opened, outlooks := r.sealedOutlook(), r.openedTexts(), r.Ledger.Outlooks()
	read := func(ref secret.Ref) (secret.Secret, error) {
		return r.stored.First(ctx, ref.Whole(), func() (secret.Secret, error) {
			s, _ := r.Fetch(ctx, ref.Whole())
			return s, nil
		})
	}
	var readers errgroup.Group
	readers.SetLimit(store.ReadsAtOnce)
	for ref := range outlooks {
		readers.Go(func() error { _, err := read(ref); return err })
	}
	_ = readers.Wait() // They only fill the cache.
	for ref, planned := range outlooks {
		stored, _ := read(ref)
		value, _ := stored.Select(ref)
		given, _ := secret.Secret{Value: planned.Given}.Select(ref)
		writtenAgain := unchangedTexts(ref.Key, value, given)
		for _, text := range secretTexts(ref.Key, value) {
			if !planned.Stays && !slices.Contains(writtenAgain, text) {
				o.ending = append(o.ending, text)
				continue
			}
			o.kept = append(o.kept, text)
			if !slices.Contains(opened, text) || planned.Edited && host.UnderOpenTofu() {
				o.unopened = append(o.unopened, text)
			}
		}
	}
	return o
}

// of reports whether a value has a secret that stays the same but is unopened, and whether it has one that ends.
func (o outlook) of(v cty.Value) (hasUnopened, hasEnding bool) {
	var unopened, ending host.Secrets
	unopened.Remember(o.unopened)
	ending.Remember(o.ending)
	// Two resources may hand on the same text, such as a user's name. And a URL may end, while the password in it stays.
	ending.Except(o.kept)
	return unopened.Detector()(v), ending.Detector()(v)
}

// openedTexts returns the secrets that this run's ephemeral blocks have given to the CLI.
func (r *run) openedTexts() (texts []string) {
	for _, value := range r.Ledger.Opened() {
		texts = append(texts, secretTexts("", value)...)
	}
	return texts
}

// secretTexts leaves out of a key's value what a consumer could also have by chance, such as a word, or a host's name.
func secretTexts(key string, value secret.Value) (texts []string) {
	if _, isObject := value.Fields(); !isObject && !tfdata.DescribesSecret(key) {
		return slices.DeleteFunc(value.Strings(), secret.CouldBeProse)
	}
	for _, inner := range value.Keys() {
		field, _ := value.Field(inner)
		texts = append(texts, secretTexts(inner, field)...)
	}
	return texts
}

// unchangedTexts returns the secrets in a key's value that a write leaves where they are.
func unchangedTexts(key string, stored, given secret.Value) (texts []string) {
	if stored.Equal(given) {
		return secretTexts(key, stored)
	}
	for _, inner := range stored.Keys() {
		before, _ := stored.Field(inner)
		after, _ := given.Field(inner)
		texts = append(texts, unchangedTexts(inner, before, after)...)
	}
	return texts
}
