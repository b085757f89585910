package settings

import (
	"context"
	"maps"
	"slices"

	"github.com/hashicorp/terraform-plugin-framework/provider/schema"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/provider/block"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/secret"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/store/vault"
)

func loginBlock() schema.Block {
	return schema.SingleNestedBlock{
		MarkdownDescription: "Logs in to Vault instead of using an existing token. " +
			"Each plan and each apply logs in when it first needs Vault. " +
			"The provider renews the token, logs in again if the token reaches its maximum TTL, and revokes it at the end. " +
			"It does not retry a login that Vault refuses.",
		Validators: []validator.Object{loginCheck{}},
		Attributes: map[string]schema.Attribute{
			// Not Required, which would hold even where the block is absent.
			"method": text("Required. `approle`, `aws` (IAM, with the credentials of the provider's `aws` block), `cert`, " +
				"`jwt`, `kubernetes`, `ldap` or `userpass`, or any other auth method together with `parameters`."),
			"mount": text("Where the auth method is enabled, below `auth/`. Defaults to the method's name."),
			"namespace": text("The namespace of the auth method, if that differs from the namespace of the secrets; `/` is the root. " +
				"Defaults to the provider's namespace."),
			"role": text("The role to log in as. `kubernetes` requires it. If you leave it out, `jwt` uses the mount's default role, " +
				"`cert` uses any role that matches, and `aws` uses the role that is named after the IAM principal."),
			"role_id":        sensitive("The role ID, which `approle` requires."),
			"secret_id":      credential("The secret ID for `approle`. Plan and apply each log in, so allow it more than one use."),
			"secret_id_file": text("A file that holds the secret ID, read at each login, in place of `secret_id`."),
			"secret_id_wrapped": block.BoolArgument("Whether `secret_id` or `secret_id_file` gives a response-wrapping token that " +
				"holds the secret ID. A wrapping token works only once, so `plan -out=FILE` and `apply FILE` each need their own. " +
				"For an `apply` with no saved plan, unwrap the secret ID beforehand instead. Defaults to `false`."),
			"jwt": credential("The JWT for `jwt` or `kubernetes`. If you set neither this nor `jwt_file`, " +
				"the `jwt` method gets one from GitHub Actions or from HCP Terraform's `TFC_WORKLOAD_IDENTITY_TOKEN`, " +
				"and the `kubernetes` method reads the pod's service account token."),
			"jwt_file": text("A file that holds the JWT, read at each login, in place of `jwt`."),
			"audience": text("The audience to ask GitHub Actions for. " +
				"Defaults to GitHub's own choice, the URL of the repository's owner."),
			"username": text("The user's name, which `userpass` and `ldap` require. " +
				"With another method, it is added to the login's path: `auth/MOUNT/login/USERNAME`."),
			"password": credential("The user's password, which `userpass` and `ldap` require."),
			"server_id": text("For `aws`, the `iam_server_id_header_value` that the auth method is configured with. " +
				"Defaults to none."),
			"sts_region": text("For `aws`, the region of the STS endpoint that Vault is configured to ask. " +
				"Defaults to the global endpoint, as Vault does."),
			"parameters": sensitiveMap("More fields for the login request, by their names in Vault's API. None by default. " +
				"The block's other arguments override a field of the same name."),
		},
	}
}

// loginCheck holds the login block's arguments to its method.
type loginCheck struct{}

func (loginCheck) Description(context.Context) string { return "the arguments must suit the method" }

func (c loginCheck) MarkdownDescription(ctx context.Context) string { return c.Description(ctx) }

func (loginCheck) ValidateObject(ctx context.Context, req validator.ObjectRequest, resp *validator.ObjectResponse) {
	if req.ConfigValue.IsNull() || req.ConfigValue.IsUnknown() {
		return
	}
	var token types.String
	tokenPath := req.Path.ParentPath().AtName("token")
	resp.Diagnostics.Append(req.Config.GetAttribute(ctx, tokenPath, &token)...)
	if token.ValueString() != "" {
		block.ReportAt(&resp.Diagnostics, tokenPath, "accept the login", secret.Errorf(secret.Invalid,
			"The vault block has both token and a login block. Keep one."))
	}

	arguments := req.ConfigValue.Attributes()
	var given, unknown []string
	for _, name := range slices.Sorted(maps.Keys(arguments)) {
		switch value := arguments[name]; {
		case value.IsUnknown():
			unknown = append(unknown, name)
		case !value.IsNull() && name != "method":
			given = append(given, name)
		}
	}
	method := arguments["method"].(types.String)
	err := vault.CheckLogin(method.ValueString(), given, unknown)
	if err == nil || method.IsUnknown() {
		return
	}
	at := req.Path
	if err.Argument != "" {
		at = at.AtName(err.Argument)
	}
	block.ReportAt(&resp.Diagnostics, at, "accept the login", secret.Errorf(secret.Invalid, "%s", err.Detail))
}
