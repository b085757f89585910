package ephemeral

import (
	"cmp"
	"context"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/ephemeral/schema"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/provider/block"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/secret"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/store"
)

func valuesBlock() definition {
	return definition{
		name:          "values",
		description:   "Reads many static secrets at once, without recording them. It is much faster than a block for each.",
		errorArgument: "paths",
		action:        "read the secrets",
		arguments: attributes{
			// A list, because the framework checks a set for duplicates in quadratic time.
			"paths": schema.ListAttribute{
				Optional: true, ElementType: types.StringType,
				MarkdownDescription: "The secrets to read, up to 50,000. It is an error if any of them does not exist. " +
					"Set this or `prefix`.",
			},
			"prefix": block.TextArgument("A folder, such as `secret/shop`. " +
				"Every secret at any depth below it is read, up to 50,000, and deleted ones are left out. Set this or `paths`."),
			"store":     block.TextArgument(block.StoreDescription[secret.Reader]()),
			"namespace": block.TextArgument(block.NamespaceDescription),
		},
		results: attributes{
			"data": schema.DynamicAttribute{
				Computed: true, Sensitive: true,
				MarkdownDescription: "The secrets, by path. Each path is as written in `paths`, or relative to `prefix`. " +
					"Numbers, booleans and lists keep their types.",
			},
		},
	}
}

type valuesArguments struct {
	Paths     types.List   `tfsdk:"paths"`
	Prefix    types.String `tfsdk:"prefix"`
	Store     types.String `tfsdk:"store"`
	Namespace types.String `tfsdk:"namespace"`
}

func (a valuesArguments) validate(_ context.Context, diags *diag.Diagnostics) {
	var err error
	switch {
	case block.IsSet(a.Paths) && block.IsSet(a.Prefix):
		err = block.InvalidArgument("prefix", "paths and prefix both name the secrets. Remove one of them.")
	case a.Paths.IsNull() && a.Prefix.IsNull():
		err = block.InvalidArgument("", "The block does not say which secrets to read. Set paths or prefix.")
	case a.Store.IsUnknown():
	case block.IsSet(a.Prefix):
		var prefix secret.Ref
		if prefix, err = a.ref("prefix", a.Prefix); err == nil {
			err = store.Can[secret.Lister](prefix.Store, "list the secrets below a prefix")
		}
	default:
		_, err = a.entriesOfPaths()
	}
	block.Report(diags, path.Empty(), "accept the arguments", err)
	if a.Store.IsNull() {
		block.WarnOfPrefixInPath(diags, path.Root("prefix"), a.Prefix.ValueString())
		for _, element := range a.Paths.Elements() {
			text, _ := element.(types.String)
			block.WarnOfPrefixInPath(diags, path.Root("paths"), text.ValueString())
		}
	}
}

// ref tidies one path that the named argument gave.
func (a valuesArguments) ref(argument string, text types.String) (secret.Ref, error) {
	ref, err := block.Location{Path: text, Store: a.Store, Namespace: a.Namespace}.TidyRef("")
	return ref, blamePathOn(argument, err)
}

// blamePathOn points an error about a path to the argument that gave the path.
func blamePathOn(argument string, err error) error {
	if err != nil && secret.AsError(err).Argument == "path" {
		return secret.AsError(err).On(argument)
	}
	return err
}

// entriesOfPaths returns the known elements of paths, each once.
func (a valuesArguments) entriesOfPaths() ([]secret.Entry, error) {
	var entries []secret.Entry
	seen := map[string]bool{}
	for _, element := range a.Paths.Elements() {
		text, _ := element.(types.String)
		if text.IsUnknown() || seen[text.ValueString()] {
			continue
		}
		ref, err := a.ref("paths", text)
		if err == nil {
			err = blamePathOn("paths", store.CheckRead(ref))
		}
		if err != nil {
			return nil, err
		}
		seen[text.ValueString()] = true
		entries = append(entries, secret.Entry{Name: text.ValueString(), Ref: ref})
	}
	if len(entries) > store.MaxSecrets {
		return nil, secret.Errorf(secret.TooLarge, "paths names %d secrets, and one block reads at most %d. "+
			"Split it into several blocks.", len(entries), store.MaxSecrets).On("paths")
	}
	return entries, nil
}

func (a valuesArguments) entriesBelowPrefix(ctx context.Context, r *block.Run, diags *diag.Diagnostics) ([]secret.Entry, error) {
	prefix, err := a.ref("prefix", a.Prefix)
	if err != nil {
		return nil, err
	}
	lister, err := store.Open[secret.Lister](ctx, r.Stores(), prefix.Store, "list the secrets below a prefix")
	if err != nil {
		return nil, err
	}
	entries, err := lister.List(ctx, prefix, store.MaxSecrets)
	if err == nil && len(entries) == 0 {
		// No store can tell an empty folder from a misspelled one, so this is only a warning.
		advice := cmp.Or(r.Caution(ctx, prefix), "Check the prefix. It names a folder; a single secret goes in paths.")
		diags.AddAttributeWarning(path.Root("prefix"), "No secrets below the prefix",
			"Nothing is stored below "+prefix.Path+", so data is empty. "+advice)
	}
	return entries, err
}

func (a valuesArguments) open(ctx context.Context, r *block.Run, out *output) error {
	byPrefix := block.IsSet(a.Prefix)
	entries, err := a.entriesOfPaths()
	if byPrefix {
		out.errorArgument = "prefix"
		entries, err = a.entriesBelowPrefix(ctx, r, out.diags)
	}
	if err != nil {
		return err
	}
	data := make(map[string]any, len(entries))
	if len(entries) > 0 {
		reader, err := r.Stores().Reader(ctx, entries[0].Ref.Store)
		if err != nil {
			return err
		}
		// A listing includes secrets that are soft-deleted, or were deleted a moment ago.
		// So by prefix, an absent one is skipped.
		values, err := store.ReadMany(ctx, reader, entries, byPrefix)
		if err != nil {
			return block.AdviseIfMissing(entries[0].Ref, err)
		}
		for name, value := range values {
			if err := checkIntact(name, value); err != nil {
				return err
			}
			r.Ledger.NoteOpened(value)
			data[name] = value.Reveal()
		}
	}
	r.Generated.ReadBack(secret.NewValue(data))
	// Not out.data, whose limit on depth is meant for one secret and would count the level that is added here.
	encoded, err := block.JSONToTerraform(data)
	if err == nil {
		out.set("data", encoded)
	}
	return err
}
