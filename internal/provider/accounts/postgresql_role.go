package accounts

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/hashicorp/terraform-plugin-framework-validators/int64validator"
	"github.com/hashicorp/terraform-plugin-framework-validators/mapvalidator"
	"github.com/hashicorp/terraform-plugin-framework-validators/setvalidator"
	"github.com/hashicorp/terraform-plugin-framework/attr"
	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/account"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/account/postgres"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/provider/block"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/secret"
)

type roleModel struct {
	accountModel
	roleAttributes
	MemberOf        types.Set    `tfsdk:"member_of"`
	Settings        types.Map    `tfsdk:"settings"`
	ReassignOwnedTo types.String `tfsdk:"reassign_owned_to"`
	OnMismatch      types.String `tfsdk:"on_mismatch"`
	Server          types.Object `tfsdk:"server"`
	ServerAddress   types.String `tfsdk:"server_address"`
}

// roleAttributes are managed where the configuration sets them, and otherwise only read.
type roleAttributes struct {
	Login           types.Bool   `tfsdk:"login"`
	Superuser       types.Bool   `tfsdk:"superuser"`
	CreateDatabase  types.Bool   `tfsdk:"create_database"`
	CreateRole      types.Bool   `tfsdk:"create_role"`
	Inherit         types.Bool   `tfsdk:"inherit"`
	Replication     types.Bool   `tfsdk:"replication"`
	BypassRLS       types.Bool   `tfsdk:"bypass_rls"`
	ConnectionLimit types.Int64  `tfsdk:"connection_limit"`
	ValidUntil      types.String `tfsdk:"valid_until"`
}

func roleSchema() schema.Schema {
	unset := func(fresh string) string {
		return " If you leave this out, an existing role keeps its setting, " +
			"and a new role gets " + fresh + "."
	}
	flag := func(what, fresh string) schema.Attribute {
		return schema.BoolAttribute{Optional: true, Computed: true, MarkdownDescription: "Whether the role " + what + "." + unset(fresh)}
	}
	attributes := accountAttributes("role")
	maps.Copy(attributes, map[string]schema.Attribute{
		"name": schema.StringAttribute{
			Required: true, Validators: []validator.String{validRoleName()},
			MarkdownDescription: "The role's name, exactly as written, in at most 63 bytes. A change renames the role. " +
				"But if destroy would keep the role, because it was adopted or imported or `on_destroy` is `keep`, " +
				"the provider does not rename it. It creates a new role and leaves the old one in the database.",
		},
		"login":           flag("may log in", "`true`"),
		"superuser":       flag("is a superuser", "`false`"),
		"create_database": flag("may create databases", "`false`"),
		"create_role":     flag("may create and manage roles", "`false`"),
		"inherit":         flag("has the privileges of the roles that it joins, without `SET ROLE`", "`true`"),
		"replication":     flag("may connect for replication", "`false`"),
		"bypass_rls":      flag("bypasses row-level security", "`false`"),
		"connection_limit": schema.Int64Attribute{
			Optional: true, Computed: true, Validators: []validator.Int64{int64validator.Between(-1, math.MaxInt32)},
			MarkdownDescription: "How many connections the role may have at once, or -1 for no limit." + unset("-1"),
		},
		"valid_until": schema.StringAttribute{
			Optional: true, Computed: true,
			Validators: []validator.String{block.StringValidator("a time in RFC 3339, or infinity", func(text string) error {
				_, err := postgres.ParseExpiry(text)
				return err
			})},
			MarkdownDescription: "When the password stops working, in RFC 3339, or `infinity`." + unset("`infinity`"),
		},
		"member_of": schema.SetAttribute{
			Optional: true, ElementType: types.StringType,
			Validators: []validator.Set{setvalidator.NoNullValues(), setvalidator.ValueStringsAre(validRoleName())},
			MarkdownDescription: "Roles that this one is a member of. If you take a role off the list, that membership is revoked. " +
				"Memberships that were never listed are left alone. If you leave the argument out, no membership is changed; " +
				"use `[]` to revoke those that were listed.",
		},
		"settings": schema.MapAttribute{
			Optional: true, ElementType: types.StringType, Validators: []validator.Map{mapvalidator.NoNullValues()},
			MarkdownDescription: "Parameters that PostgreSQL sets when the role logs in, such as `search_path`, " +
				"`statement_timeout` or `role`, with values as `SHOW` prints them. They are kept in state, so put no secret here. " +
				"If you remove an entry, that parameter is reset. Parameters that were never listed are left alone. " +
				"If you leave the argument out, no parameter is changed; use `{}` to reset those that were listed.",
		},
		"reassign_owned_to": schema.StringAttribute{
			Optional: true, Validators: []validator.String{validRoleName()},
			MarkdownDescription: "When this role is destroyed, the role that takes over its objects in every database. " +
				"Destroy reads this argument from state, so apply it first. " +
				"By default, destroying a role that owns anything is an error.",
		},
		"on_mismatch": block.ChoiceAttribute(
			"What to do when `password_wo` differs from the role's password, but `password_wo_version` has not changed. "+
				"`warn` shows a warning, `update` sets the password, and `ignore` does not compare the two. "+
				"With `password_from`, the provider sets a password that differs, unless this is `ignore`. Defaults to `warn`.",
			block.MismatchWarn, block.MismatchUpdate, block.MismatchIgnore),
		"server_address": schema.StringAttribute{
			Computed: true,
			MarkdownDescription: "The host and port of the server that has the role, from the `server` block or from `PGHOST` and " +
				"`PGPORT`. Refresh and destroy connect to this address, even if those variables have changed.",
		},
	})
	return schema.Schema{
		MarkdownDescription: "A PostgreSQL role whose password is never in state. " +
			"The provider sends the server a SCRAM verifier, and never the password itself. It manages only the attributes that you set.",
		Attributes: attributes,
		Blocks:     map[string]schema.Block{"server": ServerBlock()},
	}
}

func (r *roleAttributes) flags() map[postgres.Flag]*types.Bool {
	return map[postgres.Flag]*types.Bool{
		postgres.CanLogin: &r.Login, postgres.Superuser: &r.Superuser, postgres.CreateDB: &r.CreateDatabase,
		postgres.CreateRole: &r.CreateRole, postgres.Inherit: &r.Inherit, postgres.Replication: &r.Replication,
		postgres.BypassRLS: &r.BypassRLS,
	}
}

func attributesOf(role postgres.Role) roleAttributes {
	r := roleAttributes{ConnectionLimit: types.Int64Value(role.ConnectionLimit), ValidUntil: types.StringValue(role.ValidUntil)}
	for flag, field := range r.flags() {
		*field = types.BoolValue(role.Flags[flag])
	}
	return r
}

func unknownAttributes() roleAttributes {
	r := roleAttributes{ConnectionLimit: types.Int64Unknown(), ValidUntil: types.StringUnknown()}
	for _, field := range r.flags() {
		*field = types.BoolUnknown()
	}
	return r
}

// filled returns r with each attribute that is missing taken from other.
func (r roleAttributes) filled(missing func(attr.Value) bool, other roleAttributes) roleAttributes {
	others := other.flags()
	for flag, field := range r.flags() {
		*field = block.OrElse(missing, *field, *others[flag])
	}
	r.ConnectionLimit = block.OrElse(missing, r.ConnectionLimit, other.ConnectionLimit)
	r.ValidUntil = block.OrElse(missing, r.ValidUntil, other.ValidUntil)
	return r
}

// spec is what the model asks of a role.
func (m *roleModel) spec() postgres.Spec {
	spec := postgres.Spec{Name: m.Name.ValueString(), Flags: map[postgres.Flag]bool{}, ConnectionLimit: m.ConnectionLimit.ValueInt64Pointer()}
	for flag, field := range m.flags() {
		if !field.IsNull() {
			spec.Flags[flag] = field.ValueBool()
		}
	}
	spec.ValidUntil, _ = postgres.ParseExpiry(m.ValidUntil.ValueString())
	if !m.MemberOf.IsNull() {
		spec.Join = append([]string{}, block.SetStrings(m.MemberOf)...)
	}
	if !m.Settings.IsNull() {
		spec.Settings = m.settings()
	}
	return spec
}

func (m *roleModel) settings() postgres.RoleSettings { return block.MapStrings(m.Settings) }

// observedSettings returns those of the live settings that m lists, in m's spelling where that means the same.
func (m *roleModel) observedSettings(live postgres.RoleSettings) types.Map {
	observed := m.settings()
	for name, listed := range observed {
		switch _, value, found := live.Find(name); {
		case !found:
			delete(observed, name)
		case !live.Has(name, listed):
			observed[name] = value
		}
	}
	return block.StringMap(observed)
}

var roleKind = accountKind{
	Definition: block.Define("secrets_postgresql_role", roleSchema),
	noun:       "role", removeVerb: "drop", loginBlock: "server",
}

func newRoleResource() block.Resource {
	return &accountResource[roleModel, *roleModel]{accountKind: roleKind}
}

func (m *roleModel) MismatchPolicy() types.String { return m.OnMismatch }

func (m *roleModel) LoginFrom() types.String {
	if m.Server.IsUnknown() {
		return types.StringUnknown()
	}
	from, _ := m.Server.Attributes()["credentials_from"].(types.String)
	return from
}

func (m *roleModel) Validate(diags *diag.Diagnostics) {
	block.Report(diags, path.Root("settings"), "accept the settings", m.settings().Check())
	if m.Name.ValueString() != "" && m.Name.Equal(m.ReassignOwnedTo) {
		diags.AddAttributeError(path.Root("reassign_owned_to"), "Invalid argument",
			"reassign_owned_to names this role itself. Name another role, which will still exist after this one is dropped.")
	}
}

func (m *roleModel) Locate() (name, server string) {
	switch server = m.ServerAddress.ValueString(); {
	case m.ServerAddress.IsUnknown():
		return "", account.UnknownServer
	case m.Name.IsUnknown():
		return "", server
	}
	return fmt.Sprintf("the role %q at %s", m.Name.ValueString(), server), server
}

func (m *roleModel) Driver(ctx context.Context, r *block.Run, config, prior *roleModel, diags *diag.Diagnostics) account.Driver {
	return postgres.Driver{
		Connect: ServerOf(ctx, m.Server, diags).Connect(r, "server", m.ServerAddress),
		Name:    cmp.Or(prior.Name.ValueString(), m.Name.ValueString()),
		Spec:    config.spec().After(prior.spec()),
		Heir:    m.ReassignOwnedTo.ValueString(),
	}
}

func (m *roleModel) Plan(ctx context.Context, config, prior *roleModel, diags *diag.Diagnostics) {
	server := ServerOf(ctx, config.Server, diags)
	address, err := server.Resolve()
	if diags.HasError() || block.Report(diags, path.Root("server"), "find the server", err) {
		return
	}
	if m.ServerAddress = address; block.IsSet(config.Server) {
		m.Server = server.Object(ctx, diags)
	}
	if !m.needsNewRole(prior) {
		m.roleAttributes = config.filled(attr.Value.IsNull, prior.roleAttributes)
		return
	}
	m.roleAttributes = config.filled(attr.Value.IsNull, unknownAttributes())
	if name, _ := m.Locate(); name != "" && !prior.absent() {
		oldName, _ := prior.Locate()
		diags.AddWarning("Role will be left in place", fmt.Sprintf(
			"The apply creates %s. If that role exists already, if_exists decides what happens to it. "+
				"The apply does not rename or drop %s, which is then no longer managed.", name, oldName))
	}
}

// needsNewRole reports whether the apply creates a role, and leaves any prior one where
// it is. That is planned as an update, since nothing is destroyed.
func (m *roleModel) needsNewRole(prior *roleModel) bool {
	mayRename := account.Removes(secret.OnDestroy(prior.OnDestroy.ValueString()), prior.Owned.ValueBool())
	return !m.ServerAddress.Equal(prior.ServerAddress) || !m.Name.Equal(prior.Name) && !mayRename
}

func (m *roleModel) ChangeFrom(prior *roleModel) account.Change {
	newLogin := !m.Server.Equal(prior.Server)
	listsEdited := !m.MemberOf.Equal(prior.MemberOf) || !m.Settings.Equal(prior.Settings)
	return account.Change{
		Creates:  m.needsNewRole(prior),
		Settings: newLogin || m.roleAttributes != prior.roleAttributes || listsEdited,
		Recheck:  newLogin || !m.OnMismatch.Equal(prior.OnMismatch),
	}
}

func (m *roleModel) Complete(live account.Live) {
	m.roleAttributes = m.filled(attr.Value.IsUnknown, attributesOf(live.(postgres.Role)))
}

// Refresh keeps the spelling of valid_until, and notes only the memberships and settings that are listed.
func (m *roleModel) Refresh(live account.Live) {
	role, spelled := live.(postgres.Role), m.ValidUntil
	m.roleAttributes = attributesOf(role)
	if expiry, _ := postgres.ParseExpiry(spelled.ValueString()); expiry == role.ValidUntil {
		m.ValidUntil = spelled
	}
	if !m.Settings.IsNull() {
		m.Settings = m.observedSettings(role.Settings)
	}
	if !m.MemberOf.IsNull() {
		revoked := func(group string) bool { return !slices.Contains(role.MemberOf, group) }
		m.MemberOf = block.StringSet(slices.DeleteFunc(block.SetStrings(m.MemberOf), revoked))
	}
}

func (m *roleModel) ParseImportID(ctx context.Context, id string, diags *diag.Diagnostics) {
	server, name, err := parseRoleID(id)
	if err == nil {
		m.ServerAddress, err = server.Resolve()
	}
	if !block.ReportAt(diags, path.Empty(), "import the role", err) {
		m.Name, m.Server, m.OnMismatch = types.StringValue(name), server.Object(ctx, diags), types.StringValue(string(account.Warn))
	}
}

func (m *roleModel) ImportID(ctx context.Context, diags *diag.Diagnostics) string {
	return roleID(m.ServerAddress.ValueString(), ServerOf(ctx, m.Server, diags), m.Name.ValueString())
}

func (m *roleModel) ImportFailure(err error) error {
	if secret.Is(err, secret.Missing) {
		return secret.Errorf(secret.Failed, "PostgreSQL at %s has no role %q. Check the name after the #: capitals count.",
			m.ServerAddress.ValueString(), m.Name.ValueString())
	}
	return err
}
