package credential

import (
	"context"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/account/iam"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/provider/block"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/rotation"
)

var iamCredential = credentialKind{
	block: "aws_iam", in: func(b *kindBlocks) *types.Object { return &b.IAM },
	Format: rotation.Format{IDKey: "access_key_id", SecretKey: "secret_access_key"}, serverMakesSecret: true,
	schema: func() schema.SingleNestedBlock {
		return schema.SingleNestedBlock{
			MarkdownDescription: "Rotates the two access keys of an IAM user, and publishes `access_key_id` and `secret_access_key`. " +
				"The block is empty: the provider's `aws` block says how to reach AWS. " +
				"It needs `iam:ListAccessKeys`, `iam:CreateAccessKey` and `iam:DeleteAccessKey` on the user, " +
				"and for its claim `iam:ListUserTags`, `iam:TagUser` and `iam:UntagUser`.",
		}
	},
	checkAccount: iam.CheckUser,
	locate: func(_ context.Context, block types.Object, _ *diag.Diagnostics) (types.Object, string) {
		return block, "in AWS IAM"
	},
	rotator: func(_ context.Context, r *block.Run, b credentialBlock, _ string, _ *diag.Diagnostics) rotation.Rotator {
		return &iam.Rotator{Connect: r.AWS, User: b.Account.ValueString(), Verify: b.verifies()}
	},
}
