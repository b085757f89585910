package ephemeral

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/ephemeral/schema"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/types"
	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/provider/block"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/secret"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/store"
)

func valueBlock() definition {
	return definition{
		name: "value",
		description: "Reads a secret, static or dynamic, without recording it in state or a plan file. " +
			"The provider renews a dynamic secret's lease during the plan or the apply, and revokes it at the end.",
		errorArgument: "path",
		action:        "read the secret",
		revokeOnClose: revokeByDefault("a dynamic secret's lease"),
		expires:       true,
		arguments: attributes{
			"path": block.TextArgument("The secret's path, as typed for `vault kv get` or `vault read`, such as `secret/shop/db`." +
				block.OtherPathsDescription[secret.Reader]() + " Set this or `ref`."),
			"ref": block.TextArgument("The secret's location as one string, `[store:]path[?query][#key]`. " +
				"Usually this is a resource's `ref`, such as `secrets_password.db.ref`. " +
				"If the plan changes that resource, the block then waits for the change and reads the new value. Set this or `path`."),
			"key":       block.TextArgument("The key of the secret to return in `value`. Defaults to the key in `ref`, or to none."),
			"store":     block.TextArgument(block.StoreDescription[secret.Reader]()),
			"namespace": block.TextArgument(block.NamespaceDescription),
			"as_text": block.BoolArgument("For a `sops` or `ansible_vault` file, whether `value` returns the whole decrypted text " +
				"instead of parsing it into keys. Defaults to `false`."),
			"version": schema.StringAttribute{
				Optional: true, Computed: true,
				MarkdownDescription: "The version to read. Defaults to the current version. " +
					"If you leave this out, it is set to the version that was read, except on KV version 1 and for a dynamic secret.",
			},
			"default": schema.StringAttribute{
				Optional: true, Sensitive: true,
				MarkdownDescription: "What `value` returns if the secret or its key does not exist. " +
					"Without a default, that is an error. A denied request or an unreachable server is always an error.",
			},
			"parameters": schema.DynamicAttribute{
				Optional: true, Sensitive: true,
				MarkdownDescription: "For a dynamic secret, the parameters to send to Vault, such as `{ ttl = \"15m\" }`. " +
					"They are the body of a `POST` or `PUT`, or the query of a `GET`. Not allowed for a KV secret. Defaults to none.",
			},
			"method": block.TextArgument("For a dynamic secret, the HTTP method: `GET`, `POST` or `PUT`. Not allowed for a KV secret. " +
				"Defaults to `POST` with `parameters`, and `GET` without."),
			"wait_for_iam_key": block.BoolArgument("Whether to wait, for up to 30 s, until AWS accepts a new IAM user's key from Vault's AWS " +
				"engine. The provider checks the key with STS, in the region of the provider's `aws` block. Defaults to `true`."),
		},
		results: attributes{
			"value": secretResult("The value of the key that `key` names. Binary content is given in base64, " +
				"and any other value that is not a string as JSON. " +
				"Without a key, this is the whole secret if that is plain text, and otherwise null."),
			"data": schema.DynamicAttribute{
				Computed: true, Sensitive: true,
				MarkdownDescription: "The whole secret, usually an object of its keys. Numbers, booleans and lists keep their types. " +
					"Binary content is `{ bytes_base64 = \"...\" }`, which `data_wo` writes as the same bytes. " +
					"Null if the secret does not exist. Also null if `key` is set and another key cannot be given as it is stored: " +
					"text that is not in Unicode NFC, or a `!vault` value that cannot be decrypted. Without `key`, that is an error.",
			},
			"found": schema.BoolAttribute{Computed: true, MarkdownDescription: "Whether the secret and its key exist. " +
				"If not, `value` is the `default`."},
			"lease_id": block.PublicResult("The ID of a dynamic secret's lease. Null if the secret has no lease."),
		},
	}
}

type valueArguments struct {
	block.Location
	Ref        types.String  `tfsdk:"ref"`
	Key        types.String  `tfsdk:"key"`
	AsText     types.Bool    `tfsdk:"as_text"`
	Version    types.String  `tfsdk:"version"`
	Default    types.String  `tfsdk:"default"`
	Parameters types.Dynamic `tfsdk:"parameters"`
	Method     types.String  `tfsdk:"method"`

	WaitForIAMKey types.Bool `tfsdk:"wait_for_iam_key"`
}

func (a valueArguments) validate(ctx context.Context, diags *diag.Diagnostics) {
	ref, err := a.target()
	if err == nil {
		_, err = a.request(ctx, ref.Store)
		err = cmp.Or(err, a.checkAsText(ref))
	}
	block.Report(diags, path.Empty(), "accept the arguments", err)
	a.WarnOfPrefix(diags)
	block.WarnOfPrefixInRef(diags, path.Root("ref"), a.Ref.ValueString())
}

// target returns the secret that the arguments name. During validation some arguments
// may be unknown. Then only the result's Store is meaningful, and is empty if it is unknown too.
func (a valueArguments) target() (secret.Ref, error) {
	switch {
	case block.IsSet(a.Path) && block.IsSet(a.Ref):
		return secret.Ref{}, block.InvalidArgument("ref", "path and ref both name the secret. Remove one of them.")
	case a.Path.IsNull() && a.Ref.IsNull():
		return secret.Ref{}, block.InvalidArgument("", "The block does not say which secret to read. Set path or ref.")
	case block.IsSet(a.Key) && a.Key.ValueString() == "":
		return secret.Ref{}, block.InvalidArgument("key", "key is empty. Name a key of the secret, or leave the argument out.")
	case block.IsSet(a.Version) && a.Version.ValueString() == "":
		return secret.Ref{}, block.InvalidArgument("version", "version is empty. Leave it out to read the current version.")
	}
	ref := secret.Ref{Store: a.StoreName(), Path: a.Path.ValueString(), Namespace: a.Namespace.ValueString()}
	tidy := store.Tidy
	var err error
	switch {
	case block.IsSet(a.Ref):
		if ref, err = a.parseRef(); err != nil {
			return secret.Ref{}, err
		}
	case a.Store.IsUnknown() || a.Ref.IsUnknown() && !block.IsSet(a.Path):
		return secret.Ref{}, nil
	case a.Path.IsUnknown():
		tidy = store.TidyAllButPath
	}
	ref.Key, ref.Version = cmp.Or(ref.Key, a.Key.ValueString()), cmp.Or(ref.Version, a.Version.ValueString())
	if ref, err = tidy(ref); err != nil {
		return secret.Ref{}, err
	}
	return ref, store.CheckRead(ref)
}

func (a valueArguments) parseRef() (secret.Ref, error) {
	ref, err := block.ParseRef(a.Ref.ValueString())
	switch {
	case err != nil:
		return ref, secret.AsError(err).On("ref")
	case block.IsSet(a.Store):
		return ref, block.InvalidArgument("store", "A ref names its own store, as in aws_ssm:/shop/db. Remove store, or use path.")
	case block.IsSet(a.Namespace):
		return ref, block.InvalidArgument("namespace", "A ref names its own namespace, as in secret/db?namespace=shop. "+
			"Remove namespace, or use path.")
	case block.IsSet(a.Key) && ref.Key != "" && ref.Key != a.Key.ValueString():
		return ref, block.InvalidArgument("key", "ref and the key argument name different keys. "+
			"Remove the key argument; the secret's other keys are in data.")
	case block.IsSet(a.Version) && ref.Version != "" && ref.Version != a.Version.ValueString():
		return ref, block.InvalidArgument("version", "ref and the version argument name different versions. Remove one of them.")
	}
	return ref, nil
}

// issuingArgument names an argument that only an engine that issues secrets takes.
func (a valueArguments) issuingArgument() string {
	switch {
	case block.IsSet(a.Parameters) && !a.Parameters.IsUnderlyingValueNull() && !a.Parameters.IsUnderlyingValueUnknown():
		return "parameters"
	case block.IsSet(a.Method):
		return "method"
	}
	return ""
}

// request checks method and parameters. storeName is empty while the store is unknown.
func (a valueArguments) request(ctx context.Context, storeName string) (secret.IssueRequest, error) {
	req := secret.IssueRequest{Method: strings.ToUpper(a.Method.ValueString())}
	argument := a.issuingArgument()
	if argument == "" {
		return req, nil
	}
	if storeName != "" {
		if err := store.Can[secret.Issuer](storeName, "issue secrets, so it takes no "+argument); err != nil {
			return req, secret.AsError(err).On(argument)
		}
	}
	if block.IsSet(a.Method) && !slices.Contains([]string{http.MethodGet, http.MethodPost, http.MethodPut}, req.Method) {
		return req, block.InvalidArgument("method", "method must be GET, POST or PUT.")
	}
	var err error
	if req.Parameters, _, err = block.FromDynamic(ctx, a.Parameters); err != nil {
		return req, secret.AsError(err).On("parameters")
	}
	if _, isObject := req.Parameters.Fields(); !isObject && !req.Parameters.IsNull() {
		return req, block.InvalidArgument("parameters", `parameters must be an object, such as { ttl = "15m" }.`)
	}
	return req, nil
}

const asTextAction = "give a file's text, so it takes no as_text"

// checkAsText refuses as_text where it can mean nothing. ref.Store is empty while the store is unknown.
func (a valueArguments) checkAsText(ref secret.Ref) error {
	switch {
	case !a.AsText.ValueBool() || ref.Store == "":
		return nil
	case ref.Key != "":
		return block.InvalidArgument("as_text", "as_text returns the whole file as one string, so no key can be selected. "+
			"Remove as_text or the key.")
	}
	if err := store.Can[secret.TextReader](ref.Store, asTextAction); err != nil {
		return secret.AsError(err).On("as_text")
	}
	return nil
}

func (a valueArguments) open(ctx context.Context, r *block.Run, out *output) error {
	if block.IsSet(a.Ref) {
		out.errorArgument = "ref"
	}
	ref, err := a.target()
	if err != nil {
		return err
	}
	var value secret.Value
	s, err := a.read(ctx, r, ref, out)
	if err == nil {
		r.Ledger.NoteOpened(s.Value)
		out.text("version", s.Version)
		// A block that names a key needs only that key.
		if checkIntact(ref.String(), s.Value) == nil {
			if err := out.data("data", s.Value); err != nil {
				return err
			}
		}
		value, err = s.Select(ref)
	}
	out.set("found", tftypes.NewValue(tftypes.Bool, err == nil))
	if secret.IsAbsent(err) && !a.Default.IsNull() {
		out.secret("value", secret.NewValue(a.Default.ValueString()))
		if secret.Is(err, secret.Missing) {
			warnIfPathIsDoubtful(ctx, r, ref, out)
		}
		return nil
	}
	if err := cmp.Or(err, checkIntact(ref.String(), value)); err != nil {
		return err
	}
	_, isText := value.Reveal().(string)
	if _, isBytes := value.Reveal().(secret.Bytes); isText || isBytes || ref.Key != "" {
		r.ShownBytes.Remember(value)
		out.secret("value", value)
	}
	return nil
}

func (a valueArguments) read(ctx context.Context, r *block.Run, ref secret.Ref, out *output) (secret.Secret, error) {
	if a.AsText.ValueBool() {
		reader, err := store.Open[secret.TextReader](ctx, r.Stores(), ref.Store, asTextAction)
		if err != nil {
			return secret.Secret{}, err
		}
		return reader.ReadText(ctx, ref)
	}
	findIssuer := r.IssuerAt
	if block.IsSet(a.Ref) {
		findIssuer = r.IssuerOf
	}
	issuer, err := findIssuer(ctx, ref)
	if err != nil {
		return secret.Secret{}, err
	}
	if issuer == nil {
		if argument := a.issuingArgument(); argument != "" {
			return secret.Secret{}, block.InvalidArgument(argument, "%s is a stored secret, and parameters and method are only for dynamic "+
				"secrets. Remove %s.", ref.Whole(), argument)
		}
		s, err := r.Fetch(ctx, ref)
		r.Generated.ReadBack(s.Value)
		return s, err
	}
	req, err := a.request(ctx, ref.Store)
	if err != nil {
		return secret.Secret{}, err
	}
	if a.WaitForIAMKey.IsNull() || a.WaitForIAMKey.ValueBool() {
		req.AwaitAWSKey = awaitAWSKey(r, out.diags)
	}
	s, held, err := issuer.Issue(ctx, ref, req)
	if out.lease = held; held != nil {
		out.text("lease_id", held.ID())
	}
	return s, err
}

// warnIfPathIsDoubtful keeps a default from hiding a path that is probably misspelled.
func warnIfPathIsDoubtful(ctx context.Context, r *block.Run, ref secret.Ref, out *output) {
	if caution := r.Caution(ctx, ref); caution != "" {
		out.diags.AddAttributeWarning(path.Root(out.errorArgument), "Default used, but the path may be wrong", caution)
	}
}

// awaitAWSKey only warns of a key that AWS has not accepted. The key may be for another
// partition, or for a consumer that has a way to AWS where this machine has none.
func awaitAWSKey(r *block.Run, diags *diag.Diagnostics) func(context.Context, string, secret.Value) {
	return func(ctx context.Context, id string, key secret.Value) {
		client, err := r.AWS(ctx)
		if err == nil {
			err = client.AwaitAccessKey(ctx, id, key)
		}
		if err != nil && !secret.Is(err, secret.Interrupted) {
			diags.AddWarning("AWS key may not work yet", err.Error()+" The block returns the key anyway, so a resource that uses it at "+
				"once may fail. Check region and endpoint in the provider's aws block, or set wait_for_iam_key = false.")
		}
	}
}
