package accounts

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/hashicorp/terraform-plugin-framework-validators/setvalidator"
	"github.com/hashicorp/terraform-plugin-framework/attr"
	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource/identityschema"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/stringdefault"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/account"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/account/userpass"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/provider/block"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/secret"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/store"
)

type userModel struct {
	accountModel
	userSettings
	Mount     types.String `tfsdk:"mount"`
	Namespace types.String `tfsdk:"namespace"`
}

// userSettings are managed where the configuration sets them, and otherwise only read.
type userSettings struct {
	Policies   types.Set    `tfsdk:"token_policies"`
	BoundCIDRs types.Set    `tfsdk:"token_bound_cidrs"`
	TTL        types.String `tfsdk:"token_ttl"`
	MaxTTL     types.String `tfsdk:"token_max_ttl"`
}

func userSchema() schema.Schema {
	const replaces = " A change replaces the resource."
	set := func(description string, check validator.String) schema.Attribute {
		return schema.SetAttribute{
			Optional: true, Computed: true, ElementType: types.StringType,
			Validators: []validator.Set{setvalidator.NoNullValues(), setvalidator.ValueStringsAre(check)},
			MarkdownDescription: description + " If you leave this out, an existing user keeps those that it has, " +
				"and a new user has none.",
		}
	}
	ttl := func(description string) schema.Attribute {
		return schema.StringAttribute{
			Optional: true, Computed: true, Validators: []validator.String{block.StringValidator("a duration in whole seconds", userpass.CheckTTL)},
			MarkdownDescription: description + ", in `s`, `m`, `h` or `d`. `0s` means the mount's setting. " +
				"If you leave this out, an existing user keeps its setting, and a new user gets `0s`.",
		}
	}
	attributes := accountAttributes("user")
	maps.Copy(attributes, map[string]schema.Attribute{
		"name": schema.StringAttribute{
			Required: true, Validators: []validator.String{block.StringValidator("a userpass user's name", userpass.CheckName)},
			MarkdownDescription: "The user's name: ASCII letters, digits and `_`, with `.` and `-` inside it. " +
				"Vault ignores upper and lower case. Any other change to the name replaces the resource.",
		},
		"mount": schema.StringAttribute{
			Optional: true, Computed: true, Default: stringdefault.StaticString("userpass"),
			MarkdownDescription: "Where the auth method is mounted, as `vault auth list` shows it. Defaults to `userpass`." + replaces,
		},
		"namespace": schema.StringAttribute{Optional: true, MarkdownDescription: block.NamespaceDescription + replaces},
		"password_wo_version": schema.Int64Attribute{
			Optional: true, MarkdownDescription: "Change this number to write `password_wo` again. Required if `password_wo` is set. " +
				"No default.",
		},
		"token_policies": set("The policies of the user's tokens.", block.StringValidator("a policy's name", userpass.CheckPolicyName)),
		"token_bound_cidrs": set("The addresses and CIDR blocks that the user may log in from and use tokens from.",
			block.StringValidator("an address or a CIDR block", func(text string) error {
				_, err := userpass.TidyCIDR(text)
				return err
			}),
		),
		"token_ttl":     ttl("How long the user's tokens last"),
		"token_max_ttl": ttl("How long the user's tokens can be renewed for"),
	})
	return schema.Schema{
		MarkdownDescription: "A user of Vault's userpass auth method whose password is never in state. " +
			"The provider does not notice if someone changes the password in Vault, because checking it with a login could lock the " +
			"user out.",
		Attributes: attributes,
	}
}

func settingsOf(user userpass.User) userSettings {
	return userSettings{
		block.StringSet(user.Policies), block.StringSet(user.BoundCIDRs), spellDuration(*user.TTL), spellDuration(*user.MaxTTL),
	}
}

func spellDuration(d time.Duration) types.String {
	unit, name := time.Second, "s"
	if d > 0 && d%time.Hour == 0 {
		unit, name = time.Hour, "h"
	} else if d > 0 && d%time.Minute == 0 {
		unit, name = time.Minute, "m"
	}
	return types.StringValue(strconv.FormatInt(int64(d/unit), 10) + name)
}

// filled returns s with each setting that is missing taken from other.
func (s userSettings) filled(missing func(attr.Value) bool, other userSettings) userSettings {
	return userSettings{
		block.OrElse(missing, s.Policies, other.Policies), block.OrElse(missing, s.BoundCIDRs, other.BoundCIDRs),
		block.OrElse(missing, s.TTL, other.TTL), block.OrElse(missing, s.MaxTTL, other.MaxTTL),
	}
}

// user is what the settings ask for, as Vault spells it.
func (s userSettings) user() (user userpass.User) {
	if !s.Policies.IsNull() {
		user.Policies = append([]string{}, block.SetStrings(s.Policies)...)
	}
	if !s.BoundCIDRs.IsNull() {
		user.BoundCIDRs = []string{}
		for _, text := range block.SetStrings(s.BoundCIDRs) {
			tidy, _ := userpass.TidyCIDR(text)
			user.BoundCIDRs = append(user.BoundCIDRs, tidy)
		}
		slices.Sort(user.BoundCIDRs)
		user.BoundCIDRs = slices.Compact(user.BoundCIDRs)
	}
	if !s.TTL.IsNull() {
		user.TTL = new(block.DurationOf(s.TTL))
	}
	if !s.MaxTTL.IsNull() {
		user.MaxTTL = new(block.DurationOf(s.MaxTTL))
	}
	return user
}

// observed returns the live settings, in the spelling of s where that means the same.
func (s userSettings) observed(live userpass.User) userSettings {
	if !slices.Equal(s.user().BoundCIDRs, live.BoundCIDRs) {
		s.BoundCIDRs = types.SetNull(types.StringType)
	}
	if block.DurationOf(s.TTL) != *live.TTL {
		s.TTL = types.StringNull()
	}
	if block.DurationOf(s.MaxTTL) != *live.MaxTTL {
		s.MaxTTL = types.StringNull()
	}
	s.Policies = types.SetNull(types.StringType)
	return s.filled(attr.Value.IsNull, settingsOf(live))
}

func (s userSettings) equal(other userSettings) bool {
	return s.Policies.Equal(other.Policies) && s.BoundCIDRs.Equal(other.BoundCIDRs) && s.TTL.Equal(other.TTL) && s.MaxTTL.Equal(other.MaxTTL)
}

var userKind = accountKind{
	Definition: block.Define("secrets_userpass_user", userSchema),
	noun:       "user", removeVerb: "remove",
	replacedBy: path.Paths{path.Root("name"), path.Root("mount"), path.Root("namespace")},
}

func newUserResource() block.Resource {
	return &accountResource[userModel, *userModel]{accountKind: userKind}
}

// id is zero, with no error, while any part of it is unknown.
func (m *userModel) id() (userpass.ID, error) {
	if m.Name.IsUnknown() || m.Mount.IsUnknown() || m.Namespace.IsUnknown() {
		return userpass.ID{}, nil
	}
	id := userpass.ID{Namespace: m.Namespace.ValueString(), Mount: m.Mount.ValueString(), Name: m.Name.ValueString()}
	if m.Mount.IsNull() {
		id.Mount = "userpass"
	}
	return id.Tidy()
}

func (m *userModel) Validate(diags *diag.Diagnostics) {
	_, err := m.id()
	block.Report(diags, path.Root("mount"), "name the user", err)
	if limit := block.DurationOf(m.MaxTTL); limit > 0 && block.DurationOf(m.TTL) > limit {
		diags.AddAttributeError(path.Root("token_ttl"), "Invalid argument",
			"token_ttl is longer than token_max_ttl. Shorten token_ttl, or raise token_max_ttl.")
	}
}

func (m *userModel) Locate() (name, server string) {
	if id, _ := m.id(); id.Name != "" {
		name = "the user " + id.Ref().String()
	}
	return name, ""
}

func (m *userModel) Driver(_ context.Context, r *block.Run, config, _ *userModel, diags *diag.Diagnostics) account.Driver {
	id, err := m.id()
	block.Report(diags, path.Root("mount"), "name the user", err)
	return userpass.Driver{Connect: r.Vault, ID: id, User: config.user()}
}

func (m *userModel) Plan(_ context.Context, config, prior *userModel, diags *diag.Diagnostics) {
	noPassword := config.PasswordFrom.IsNull() && config.PasswordWO.IsNull() && config.PasswordWOVersion.IsNull()
	switch {
	case !prior.absent():
		m.userSettings = config.filled(attr.Value.IsNull, prior.userSettings)
	case noPassword && m.IfExists.ValueString() == string(secret.Fail):
		block.Report(diags, path.Empty(), "create the user", userpass.ErrNoPassword)
	}
}

func (m *userModel) ChangeFrom(prior *userModel) account.Change {
	return account.Change{Settings: !m.equal(prior.userSettings)}
}

func (m *userModel) Complete(live account.Live) {
	m.userSettings = m.filled(attr.Value.IsUnknown, settingsOf(live.(userpass.User)))
}

func (m *userModel) Refresh(live account.Live) { m.userSettings = m.observed(live.(userpass.User)) }

func (m *userModel) ParseImportID(_ context.Context, id string, diags *diag.Diagnostics) {
	ref, err := store.ParseRef(id)
	cut := strings.LastIndex(ref.Path, "/users/")
	if err != nil || cut < 0 || ref != (secret.Ref{Store: secret.Vault, Path: ref.Path, Namespace: ref.Namespace}) {
		diags.AddError("Invalid import ID", "The import ID of a user is its path in Vault, such as auth/userpass/users/alice, "+
			"with ?namespace=team after it if it is in another namespace.")
		return
	}
	m.Name = types.StringValue(ref.Path[cut+len("/users/"):])
	m.Mount, m.Namespace = types.StringValue(strings.TrimPrefix(ref.Path[:cut], "auth/")), block.OptionalString(ref.Namespace)
	m.Validate(diags)
}

func (m *userModel) ImportID(context.Context, *diag.Diagnostics) string {
	id, _ := m.id()
	return id.Ref().String()
}

// ImportFailure leaves two cases to the refresh that follows an import: the CLI then
// reports a user that is not there, and a provider that is not configured yet only warns.
func (*userModel) ImportFailure(err error) error {
	if secret.Is(err, secret.Missing, secret.NoMount, secret.NotYetKnown) {
		return nil
	}
	return err
}

func userIdentity() block.IdentityKind {
	return block.IdentityKind{
		Attributes: map[string]identityschema.Attribute{
			"name":      block.RequiredPart("The user's name."),
			"mount":     block.OptionalPart("Where the auth method is mounted. Defaults to `userpass`."),
			"namespace": block.OptionalPart(block.NamespaceDescription),
		},
		ImportID: func(parts map[string]string) (string, error) {
			id, err := userpass.ID{Namespace: parts["namespace"], Mount: cmp.Or(parts["mount"], "userpass"), Name: parts["name"]}.Tidy()
			return id.Ref().String(), cmp.Or(userpass.CheckName(parts["name"]), err)
		},
	}
}
