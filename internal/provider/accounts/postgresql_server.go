package accounts

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"strconv"
	"sync"

	"github.com/hashicorp/terraform-plugin-framework-validators/int64validator"
	"github.com/hashicorp/terraform-plugin-framework-validators/stringvalidator"
	"github.com/hashicorp/terraform-plugin-framework/attr"
	"github.com/hashicorp/terraform-plugin-framework/diag"
	providerschema "github.com/hashicorp/terraform-plugin-framework/provider/schema"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"
	"github.com/hashicorp/terraform-plugin-framework/types"
	"github.com/hashicorp/terraform-plugin-framework/types/basetypes"

	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/account"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/account/postgres"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/provider/block"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/secret"
)

// PostgreSQLSettingsBlock is the schema of the provider's postgresql block.
func PostgreSQLSettingsBlock() providerschema.Block {
	return providerschema.SingleNestedBlock{
		MarkdownDescription: "The administrator's login, for each PostgreSQL role or credential that has no `credentials_from`.",
		Attributes: map[string]providerschema.Attribute{
			"username": providerschema.StringAttribute{Optional: true, MarkdownDescription: "The role to log in as. Defaults to `PGUSER`."},
			"password": providerschema.StringAttribute{
				Optional: true, Sensitive: true,
				MarkdownDescription: "The password of `username`. Pass it in an ephemeral value, or a saved plan will hold it. " +
					"Defaults to `PGPASSWORD`, then `~/.pgpass`.",
			},
		},
	}
}

// serverModel is a role's server block.
type serverModel struct {
	Host            types.String `tfsdk:"host"`
	Port            types.Int64  `tfsdk:"port"`
	Database        types.String `tfsdk:"database"`
	Username        types.String `tfsdk:"username"`
	SSLMode         types.String `tfsdk:"sslmode"`
	SSLRootCert     types.String `tfsdk:"ssl_root_cert"`
	AssumeRole      types.String `tfsdk:"assume_role"`
	CredentialsFrom types.String `tfsdk:"credentials_from"`
}

// ServerBlock is the schema of a serverModel.
func ServerBlock() schema.SingleNestedBlock {
	// An empty host would fall back to PGHOST, which may be another server.
	notEmpty := []validator.String{stringvalidator.LengthAtLeast(1)}
	return schema.SingleNestedBlock{
		MarkdownDescription: "The server, and how to log in to it. The provider's `postgresql` block and the `PG*` variables fill in " +
			"what is unset. If you change the host or the port, the provider creates the role on the new server and leaves it on the " +
			"old one. If the new server has the role already, `if_exists` decides.",
		Attributes: map[string]schema.Attribute{
			"host": schema.StringAttribute{
				Optional: true, Computed: true, Validators: notEmpty,
				MarkdownDescription: "The server's name or address, or the folder of its socket. Defaults to `PGHOST`.",
			},
			"port": schema.Int64Attribute{
				Optional: true, Computed: true, Validators: []validator.Int64{int64validator.Between(1, 65535)},
				MarkdownDescription: "The server's port. Defaults to `PGPORT`, then 5432.",
			},
			"database": schema.StringAttribute{
				Optional: true, Computed: true, Validators: []validator.String{block.StringValidator("a database's name", postgres.CheckName)},
				MarkdownDescription: "The database to connect to. Roles belong to the whole server, so any will do. " +
					"Defaults to `PGDATABASE`, then `postgres`.",
			},
			"username": schema.StringAttribute{
				Optional: true, Validators: []validator.String{validRoleName()},
				MarkdownDescription: "The role to log in as. Defaults to the `username` in `credentials_from`, then the provider's, then `PGUSER`.",
			},
			"sslmode": schema.StringAttribute{
				Optional:   true,
				Validators: []validator.String{stringvalidator.OneOf("disable", "allow", "prefer", "require", "verify-ca", "verify-full")},
				MarkdownDescription: "As in libpq: `disable`, `allow`, `prefer`, `require`, `verify-ca` or `verify-full`. " +
					"Defaults to `PGSSLMODE`. If neither is set, a server on another machine gets no password until it proves who it is, " +
					"by its certificate or by SCRAM channel binding.",
			},
			"ssl_root_cert": schema.StringAttribute{
				Optional: true, Validators: notEmpty,
				MarkdownDescription: "The path of a PEM file with the authorities to trust, or `system`. " +
					"Unless `sslmode` is set, the server's certificate must then verify. " +
					"Defaults to `PGSSLROOTCERT`, then `~/.postgresql/root.crt`, then the system's.",
			},
			"assume_role": schema.StringAttribute{
				Optional: true, Validators: []validator.String{validRoleName()},
				MarkdownDescription: "A role to act as after logging in, as with `SET ROLE`. " +
					"Required if `credentials_from` is a dynamic credential that is not a superuser. Defaults to the role that logs in.",
			},
			"credentials_from": schema.StringAttribute{
				Optional: true, Validators: []validator.String{block.ValidRef()},
				MarkdownDescription: "A secret with the `username` and `password` to log in with. " +
					"It is a stored secret, such as `secret/postgres/admin`, or a Vault dynamic credential, " +
					"such as `database/creds/admin`. A dynamic credential is requested once for each plan or apply, " +
					"and revoked at the end. If the password has another key, add `#` and that key. " +
					"Defaults to the provider's `postgresql` block.",
			},
		},
	}
}

func validRoleName() validator.String {
	return block.StringValidator("a role's name", postgres.CheckRoleName)
}

// ServerOf decodes the block. An absent one is all nulls, and an unknown one all unknowns.
func ServerOf(ctx context.Context, block types.Object, diags *diag.Diagnostics) (s serverModel) {
	if block.IsUnknown() {
		return serverModel{
			Host: types.StringUnknown(), Port: types.Int64Unknown(), Database: types.StringUnknown(), CredentialsFrom: types.StringUnknown(),
		}
	}
	if !block.IsNull() {
		diags.Append(block.As(ctx, &s, basetypes.ObjectAsOptions{})...)
	}
	return s
}

func (s serverModel) Object(ctx context.Context, diags *diag.Diagnostics) types.Object {
	object, d := types.ObjectValueFrom(ctx, ServerBlock().Type().(types.ObjectType).AttrTypes, s)
	diags.Append(d...)
	return object
}

// Resolve fills in the host, port and database, and returns the server's address,
// which is unknown if either of the first two is.
func (s *serverModel) Resolve() (types.String, error) {
	if s.Database.IsNull() {
		s.Database = types.StringValue(postgres.DefaultDatabase())
	}
	if s.Host.IsUnknown() || s.Port.IsUnknown() {
		if s.Host.IsNull() {
			s.Host = types.StringUnknown()
		}
		if s.Port.IsNull() {
			s.Port = types.Int64Unknown()
		}
		return types.StringUnknown(), nil
	}
	address, err := postgres.Address{Host: s.Host.ValueString(), Port: int(s.Port.ValueInt64())}.Resolve()
	if s.Host.IsNull() {
		s.Host = types.StringValue(address.Host)
	}
	s.Port = types.Int64Value(int64(address.Port))
	return types.StringValue(address.String()), err
}

// Connect gives the run's connections for the block of this name. The address is the one in state, so
// that a change to PGHOST cannot point a refresh or a destroy at another server.
func (s serverModel) Connect(r *block.Run, blockName string, address types.String) postgres.Connect {
	return func(ctx context.Context) (*postgres.Server, error) {
		server, err := s.open(ctx, r, address.ValueString())
		return server, account.Blame(blockName, err)
	}
}

func (s serverModel) open(ctx context.Context, r *block.Run, address string) (*postgres.Server, error) {
	for _, value := range []attr.Value{s.Database, s.Username, s.SSLMode, s.SSLRootCert, s.AssumeRole, s.CredentialsFrom} {
		if value.IsUnknown() {
			return nil, secret.Errorf(secret.NotYetKnown, "A setting of the PostgreSQL server depends on a value that is not known until apply.")
		}
	}
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		return nil, secret.Errorf(secret.Failed, "The server_address in state is not one that the provider wrote. "+
			"Remove the resource from state, and import it again.")
	}
	settings := postgres.Settings{
		Database: s.Database.ValueString(), AssumeRole: s.AssumeRole.ValueString(),
		SSLMode: s.SSLMode.ValueString(), SSLRootCert: s.SSLRootCert.ValueString(),
	}
	settings.Host = host
	settings.Port, _ = strconv.Atoi(port)
	// The login is read once. If its secret changes during the run, the server finds that out from a refusal.
	servers := block.Shared(r, "postgres servers", func() *sync.Map { return new(sync.Map) })
	key := fmt.Sprintf("%#v %s %s", settings, s.Username, s.CredentialsFrom)
	if server, open := servers.Load(key); open {
		return server.(*postgres.Server), nil
	}
	login, err := s.login(ctx, r)
	if err != nil {
		return nil, err
	}
	opened, err := postgres.Open(settings, login, r.Timeout)
	if err != nil {
		return nil, err
	}
	server, raced := servers.LoadOrStore(key, opened)
	if !raced {
		r.CloseAtExit(opened.Close)
	}
	return server.(*postgres.Server), nil
}

func (s serverModel) login(ctx context.Context, r *block.Run) (login account.Login, err error) {
	login.Username = s.Username.ValueString()
	if !s.CredentialsFrom.IsNull() {
		if login, err = Run(r).Login(ctx, s.CredentialsFrom.ValueString(), login.Username); err != nil || login.Username != "" {
			return login, err
		}
	}
	fallback, err := r.Settings("postgresql")
	fields, _ := fallback.Fields()
	username, _ := fields["username"].(string)
	login.Username = cmp.Or(login.Username, username)
	if password, _ := fields["password"].(string); login.Password.IsNull() && password != "" {
		login.Password = secret.NewValue(password)
	}
	return login, err
}
