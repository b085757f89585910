package accounts

import (
	"context"
	"fmt"

	"github.com/hashicorp/terraform-plugin-framework-validators/stringvalidator"
	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/account"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/provider/block"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/secret"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/store"
)

// accountKind describes the resource for one kind of account.
type accountKind struct {
	block.Definition
	// noun and removeVerb are for messages, as in "drop the role".
	noun, removeVerb string
	// replacedBy are the arguments that replace the resource if they come to name another account.
	replacedBy path.Paths
	// loginBlock, if any, is the block that says how to log in to the server.
	loginBlock string
}

// accountHooks is what the model of a kind, M, adds to the accountModel that it
// embeds. Before a creation, prior is the zero model. The methods are exported because
// the linter takes one that is only called through a type parameter for unused.
type accountHooks[M any] interface {
	*M
	Common() *accountModel
	MismatchPolicy() types.String
	LoginFrom() types.String

	// Validate checks the kind's own arguments, without a server.
	Validate(diags *diag.Diagnostics)
	// Locate returns the Name and Server of an account.Account.
	Locate() (name, server string)
	// Driver is for taking the account from prior to the model, changing only what config sets.
	Driver(ctx context.Context, r *block.Run, config, prior *M, diags *diag.Diagnostics) account.Driver
	// Plan fills in the kind's computed attributes.
	Plan(ctx context.Context, config, prior *M, diags *diag.Diagnostics)
	// ChangeFrom sets those of Creates, Settings and Recheck that apply to a planned model.
	ChangeFrom(prior *M) account.Change
	// Complete fills in what the plan of a creation left unknown.
	Complete(live account.Live)
	// Refresh takes in the live account.
	Refresh(live account.Live)
	// ParseImportID sets the name, and the attributes that locate the account.
	ParseImportID(ctx context.Context, id string, diags *diag.Diagnostics)
	// ImportID is the reverse of ParseImportID.
	ImportID(ctx context.Context, diags *diag.Diagnostics) string
	// ImportFailure turns a failure to read the account into that of the import, or into nil.
	ImportFailure(err error) error
}

// accountModel is the attributes that every kind of account has.
type accountModel struct {
	Name              types.String `tfsdk:"name"`
	PasswordWO        types.String `tfsdk:"password_wo"`
	PasswordWOVersion types.Int64  `tfsdk:"password_wo_version"`
	PasswordFrom      types.String `tfsdk:"password_from"`
	PasswordChangedAt types.String `tfsdk:"password_changed_at"`
	IfExists          types.String `tfsdk:"if_exists"`
	OnDestroy         types.String `tfsdk:"on_destroy"`
	// Owned is an attribute, because the CLI drops private state when it replaces a
	// tainted resource.
	Owned types.Bool `tfsdk:"owned"`
}

func (m *accountModel) Common() *accountModel { return m }

// MismatchPolicy is null unless a kind has that argument, and so a method of its own.
func (*accountModel) MismatchPolicy() types.String { return types.StringNull() }

// LoginFrom is credentials_from, and is likewise null unless a kind has that.
func (*accountModel) LoginFrom() types.String { return types.StringNull() }

// absent reports whether the model stands for a resource that is not in state.
func (m *accountModel) absent() bool { return m.Name.IsNull() }

func accountAttributes(noun string) map[string]schema.Attribute {
	return map[string]schema.Attribute{
		"password_wo": schema.StringAttribute{
			Optional: true, Sensitive: true, WriteOnly: true,
			MarkdownDescription: "The password, which never enters state. It is set at creation, and again when `password_wo_version` " +
				"changes. If you set neither this nor `password_from`, the provider leaves an existing password alone.",
		},
		"password_wo_version": block.VersionAttribute("password_wo"),
		"password_from": schema.StringAttribute{
			Optional: true, Validators: []validator.String{block.ValidRef()},
			MarkdownDescription: "Where the password is stored: a resource's `ref`, such as `secrets_password.db.ref`, " +
				"or a path and key, such as `secret/shop/db#password`. The key defaults to `password`. " +
				"When the stored password changes, the provider sets it on the account. " +
				"With a resource's `ref` that happens in the same apply; with a path, the next plan shows it. " +
				"Conflicts with `password_wo`. No default.",
		},
		"password_changed_at": schema.StringAttribute{
			Computed: true,
			MarkdownDescription: "When this resource last set the password, in RFC 3339, or null if it never has. " +
				"A plan shows this as unknown if the apply may set the password.",
		},
		"if_exists": block.IfExistsAttribute("the "+noun+" that this resource is about to create exists already",
			"takes it over as if this resource had created it, so that the password is set and destroy removes it"),
		"on_destroy": schema.StringAttribute{
			Optional: true, Validators: []validator.String{stringvalidator.OneOf(string(secret.Remove), string(secret.Keep))},
			MarkdownDescription: fmt.Sprintf("What destroy does with the %s: `remove` or `keep`. "+
				"By default, destroy removes it only if `owned` is true. "+
				"One that was adopted or imported is left in place, with a warning.", noun),
		},
		"owned": schema.BoolAttribute{
			Computed: true,
			MarkdownDescription: fmt.Sprintf("`true` if this resource created or overwrote the %s, and `false` if it adopted or "+
				"imported it.", noun),
		},
	}
}

// Run returns what the run's accounts share.
func Run(r *block.Run) *account.Run {
	return block.Shared(r, "accounts", func() *account.Run {
		run := account.NewRun(&r.Ledger, passwordSecrets{r})
		run.MetadataOnly = r.MetadataOnly
		return run
	})
}

// passwordSecrets implements account.Secrets.
type passwordSecrets struct{ *block.Run }

func (p passwordSecrets) Identify(ctx context.Context, ref secret.Ref) (string, error) {
	return p.Stores().Identify(ctx, ref.Whole())
}

func (p passwordSecrets) HasHistory(ctx context.Context, ref secret.Ref) bool {
	if d, err := store.Find(ref.Store); err == nil && !d.History {
		return false
	}
	writer, err := p.Stores().Writer(ctx, ref.Store)
	if err != nil || p.MetadataOnly { // the identity may have no right under the login's mount
		return true
	}
	traits, err := writer.Traits(ctx, ref)
	return err != nil || traits.History
}

func (p passwordSecrets) ReadStatic(ctx context.Context, ref secret.Ref) (secret.Secret, error) {
	if err := store.CheckRead(ref); err != nil {
		return secret.Secret{}, err
	}
	issuer, err := p.IssuerOf(ctx, ref)
	if issuer != nil {
		err = secret.Errorf(secret.Invalid, "%s is not a static secret: it would give another password on every read. "+
			"Set password_from to a stored secret, such as the ref of a secrets_password resource.", ref.Whole())
	}
	if err != nil {
		return secret.Secret{}, err
	}
	return p.Fetch(ctx, ref)
}
