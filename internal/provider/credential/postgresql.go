package credential

import (
	"context"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/account/postgres"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/provider/accounts"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/provider/block"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/rotation"
)

var postgresqlCredential = credentialKind{
	block: "postgresql", in: func(b *kindBlocks) *types.Object { return &b.PostgreSQL }, Format: loginFormat,
	schema: func() schema.SingleNestedBlock {
		block := accounts.ServerBlock()
		block.MarkdownDescription = "Says that the account is a PostgreSQL role, and how to log in to its server as an " +
			"administrator. A role has only one password, so the resource makes two login roles, `<account>_a` and `<account>_b`, and " +
			"publishes them in turn as `username` and `password`. Both act as the account, and get its settings. They do not get its " +
			"role attributes or its `pg_hba.conf` rules. The provider's `postgresql` block and the `PG*` variables fill in what is " +
			"unset."
		return block
	},
	Advice: rotation.Advice{
		OnTakeover: "Until the first rotation, the secret's username is %[1]s, the account's own name. After it, the username is " +
			"%[1]s_a or %[1]s_b, and an application that has the name in its own configuration will fail to log in. Have every " +
			"application read username from the secret, as it does password, before the credential rotates.",
		OnRevoke: "The apply also clears the password of the role %q itself, which a leaked login can set.",
	},
	checkAccount: postgres.CheckAccountName,
	locate: func(ctx context.Context, object types.Object, diags *diag.Diagnostics) (types.Object, string) {
		server := accounts.ServerOf(ctx, object, diags)
		address, err := server.Resolve()
		if block.ReportAt(diags, path.Root("postgresql"), "name the server", err) || address.IsUnknown() {
			return server.Object(ctx, diags), ""
		}
		return server.Object(ctx, diags), "at " + address.ValueString()
	},
	rotator: func(ctx context.Context, r *block.Run, b credentialBlock, lastKnown string, diags *diag.Diagnostics) rotation.Rotator {
		server := accounts.ServerOf(ctx, b.block, diags)
		address, _ := server.Resolve() // locate has reported any error
		return postgres.Rotator{
			Connect: server.Connect(r, "postgresql", address), Account: b.Account.ValueString(), LastKnown: lastKnown, Verify: b.verifies(),
		}
	},
}
