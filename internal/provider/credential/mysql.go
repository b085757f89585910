package credential

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework-validators/int64validator"
	"github.com/hashicorp/terraform-plugin-framework-validators/objectvalidator"
	"github.com/hashicorp/terraform-plugin-framework-validators/stringvalidator"
	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"
	"github.com/hashicorp/terraform-plugin-framework/types"
	"github.com/hashicorp/terraform-plugin-framework/types/basetypes"

	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/account"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/account/mysql"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/provider/accounts"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/provider/block"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/rotation"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/secret"
)

const mysqlBlockName = "mysql"

var mysqlCredential = credentialKind{
	block: mysqlBlockName, in: func(b *kindBlocks) *types.Object { return &b.MySQL }, Format: loginFormat, idIsAccount: true,
	schema: mysqlBlock, checkAccount: mysql.CheckUser, locate: locateMySQL, rotator: mysqlRotator, serverArguments: []string{"host", "port"},
}

type mysqlModel struct {
	Host            types.String `tfsdk:"host"`
	Port            types.Int64  `tfsdk:"port"`
	Username        types.String `tfsdk:"username"`
	CredentialsFrom types.String `tfsdk:"credentials_from"`
	TLS             types.String `tfsdk:"tls"`
	CACertFile      types.String `tfsdk:"ca_cert_file"`
	AccountHost     types.String `tfsdk:"account_host"`
	IgnoreHosts     types.List   `tfsdk:"ignore_hosts"`
}

func mysqlBlock() schema.SingleNestedBlock {
	return schema.SingleNestedBlock{
		MarkdownDescription: "Rotates the primary and secondary password of a MySQL account, and publishes `username` and `password`. " +
			"It needs MySQL 8.0.14 or later, and an account with the plugin `caching_sha2_password` or `mysql_native_password`. " +
			"MariaDB has no secondary password.",
		// The framework would ask for a Required attribute even where the block is absent.
		Validators: []validator.Object{
			objectvalidator.AlsoRequires(path.MatchRelative().AtName("host"), path.MatchRelative().AtName("credentials_from")),
		},
		Attributes: map[string]schema.Attribute{
			"host": schema.StringAttribute{
				Optional: true, Validators: []validator.String{block.StringValidator("a name or an IP address", mysql.CheckHost)},
				MarkdownDescription: "The server's name or address. Required.",
			},
			"port": schema.Int64Attribute{
				Optional: true, Validators: []validator.Int64{int64validator.Between(1, 65535)},
				MarkdownDescription: "The server's port. Defaults to 3306.",
			},
			"username": schema.StringAttribute{
				Optional: true, Validators: []validator.String{block.StringValidator("a user name", mysql.CheckUser)},
				MarkdownDescription: "The administrator to log in as. Defaults to the `username` in `credentials_from`.",
			},
			"credentials_from": schema.StringAttribute{
				Optional: true, Validators: []validator.String{block.ValidRef()},
				MarkdownDescription: "A ref to a secret with the `username` and `password` of an administrator, " +
					"who needs `CREATE USER`, and `SELECT` on `mysql.user`. It can be a Vault dynamic credential. " +
					"If the password has another key, add `#` and that key. Required.",
			},
			"tls": schema.StringAttribute{
				Optional: true, Validators: []validator.String{stringvalidator.OneOf(mysql.TLSModes()...)},
				MarkdownDescription: "As the mysql client's `--ssl-mode`: `disabled`, `preferred`, `required`, `verify_ca` or " +
					"`verify_identity`. Only the last two check the server's certificate. " +
					"Defaults to `verify_identity`, or to `preferred` if the host is loopback and there is no `ca_cert_file`.",
			},
			"ca_cert_file": schema.StringAttribute{
				Optional: true, Validators: []validator.String{stringvalidator.LengthAtLeast(1)},
				MarkdownDescription: "The path of a PEM file with the authorities to trust. Defaults to the system's.",
			},
			"account_host": schema.StringAttribute{
				Optional: true, Validators: []validator.String{block.StringValidator("an account's host", mysql.CheckAccountHost)},
				MarkdownDescription: "The host part of the account's name, such as `10.%` for `'shop'@'10.%'`. " +
					"For a user with several hosts, list them with commas between, as in `%,localhost`. Defaults to `%`.",
			},
			"ignore_hosts": block.ListArgument("The user's other hosts, whose passwords the provider leaves alone. " +
				"A rotation fails if the user has a host that is neither here nor in `account_host`. Defaults to none."),
		},
	}
}

func (m mysqlModel) settings() mysql.Settings {
	return mysql.Settings{
		Host: m.Host.ValueString(), Port: int(m.Port.ValueInt64()), TLS: m.TLS.ValueString(), CACertFile: m.CACertFile.ValueString(),
	}
}

func (m mysqlModel) accountHost() string {
	return strings.Join(mysql.SplitHosts(cmp.Or(m.AccountHost.ValueString(), mysql.DefaultAccountHost)), ",")
}

func locateMySQL(ctx context.Context, object types.Object, diags *diag.Diagnostics) (types.Object, string) {
	var m mysqlModel
	diags.Append(object.As(ctx, &m, basetypes.ObjectAsOptions{})...)
	block.ReportAt(diags, path.Root(mysqlBlockName).AtName("tls"), "accept the argument", m.settings().Check())
	switch {
	case m.Host.IsUnknown() || m.Port.IsUnknown() || m.AccountHost.IsUnknown():
		return object, ""
	case m.accountHost() != mysql.DefaultAccountHost:
		return object, fmt.Sprintf("for the host %q at %s", m.accountHost(), m.settings().Address())
	}
	return object, "at " + m.settings().Address()
}

func mysqlRotator(ctx context.Context, r *block.Run, b credentialBlock, lastKnown string, diags *diag.Diagnostics) rotation.Rotator {
	var m mysqlModel
	diags.Append(b.block.As(ctx, &m, basetypes.ObjectAsOptions{})...)
	pool := block.Shared(r, fmt.Sprintf("mysql %#v %s %s", m.settings(), m.Username, m.CredentialsFrom), func() *mysql.Pool {
		pool := mysql.NewPool()
		r.CloseAtExit(pool.Close)
		return pool
	})
	return &mysql.Rotator{
		Settings: m.settings(), Pool: pool, Timeout: r.Timeout,
		Admin: func(ctx context.Context) (mysql.Login, error) {
			login, err := accounts.Run(r).Login(ctx, m.CredentialsFrom.ValueString(), m.Username.ValueString())
			if err == nil && login.Username == "" {
				err = secret.Errorf(secret.Invalid, "The secret in credentials_from has no username. Set username in the mysql block.")
			}
			return login, account.Blame(mysqlBlockName, err)
		},
		User: b.Account.ValueString(), Host: m.accountHost(), IgnoredHosts: block.ListStrings(m.IgnoreHosts),
		Verify: b.verifies(), LastKnown: lastKnown,
	}
}
