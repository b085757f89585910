package settings

import (
	"context"
	"slices"

	"github.com/hashicorp/terraform-plugin-framework-validators/listvalidator"
	"github.com/hashicorp/terraform-plugin-framework-validators/setvalidator"
	"github.com/hashicorp/terraform-plugin-framework-validators/stringvalidator"
	"github.com/hashicorp/terraform-plugin-framework/provider/schema"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/provider/block"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/secret"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/store/aws"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/store/driver"
)

func init() { blocks[aws.Block] = storeBlock{awsBlock, decodeAWS} }

// awsBlock has the names of hashicorp/aws, so that its settings can be copied.
func awsBlock() schema.Block {
	accountIDs := setvalidator.ValueStringsAre(block.StringValidator("12 digits", aws.CheckAccountID))
	return schema.SingleNestedBlock{
		MarkdownDescription: "How to reach AWS, for the `aws_secretsmanager` and `aws_ssm` stores, " +
			"the `aws_kms` engine and Vault's `aws` login. Without arguments, credentials come from the AWS SDK's default chain. " +
			"The provider looks for them only when it needs AWS. It cannot see the settings of hashicorp/aws, " +
			"but the arguments have the same names, so you can copy them.",
		Attributes: map[string]schema.Attribute{
			"region": text("The region of every path that is not an ARN. Defaults to `AWS_REGION`, then the profile's."),
			"profile": text("The profile to use from the shared files. Setting it here overrides credentials in the " +
				"environment. Defaults to `AWS_PROFILE`."),
			"endpoint": text("One URL for every service, such as an emulator's. "+
				"Defaults to `AWS_ENDPOINT_URL_<SERVICE>`, then `AWS_ENDPOINT_URL`, then AWS's own.",
				block.StringValidator("an http or https URL", aws.CheckEndpoint)),
			"shared_config_files": textList("The files that hold profiles. Each must exist. "+
				"Defaults to `AWS_CONFIG_FILE`, then `~/.aws/config`.", listvalidator.NoNullValues()),
			"shared_credentials_files": textList("The files that hold the keys of profiles. Each must exist. "+
				"Defaults to `AWS_SHARED_CREDENTIALS_FILE`, then `~/.aws/credentials`.", listvalidator.NoNullValues()),
			"access_key": text("The ID of an access key. It overrides the credentials of the profile and of the environment. "+
				"Defaults to `AWS_ACCESS_KEY_ID`.",
				stringvalidator.AlsoRequires(sibling("secret_key")),
				stringvalidator.ConflictsWith(sibling("assume_role_with_web_identity"))),
			"secret_key": credential("The secret of `access_key`.", stringvalidator.AlsoRequires(sibling("access_key"))),
			"token": credential("The session token, if `access_key` is temporary.",
				stringvalidator.AlsoRequires(sibling("access_key"))),
			"assume_role_arn": text("Short for an `assume_role` block with only `role_arn`.",
				awsRoleARN, stringvalidator.ConflictsWith(sibling("assume_role"))),
			"allowed_account_ids": textSet("The accounts that the credentials may belong to, after any role is assumed. "+
				"If the credentials belong to another account, the provider fails before it reads or writes anything. Defaults to any.",
				accountIDs, setvalidator.NoNullValues(), setvalidator.ConflictsWith(sibling("forbidden_account_ids"))),
			"forbidden_account_ids": textSet("The accounts that the credentials may not belong to. Defaults to none.",
				accountIDs, setvalidator.NoNullValues()),
		},
		Blocks: map[string]schema.Block{
			"assume_role":                   awsRoleBlock(),
			"assume_role_with_web_identity": awsWebIdentityBlock(),
			"default_tags": schema.SingleNestedBlock{
				MarkdownDescription: "Tags for each secret and parameter that the provider creates. " +
					"Changing them does not retag existing secrets and parameters.",
				Attributes: map[string]schema.Attribute{
					"tags": awsTagsAttribute("The tags. A resource's `custom_metadata` overrides a tag of the same name."),
				},
			},
		},
	}
}

func awsTagsAttribute(description string) schema.Attribute {
	return schema.MapAttribute{
		Optional: true, ElementType: types.StringType, MarkdownDescription: description, Validators: []validator.Map{awsTags{}},
	}
}

// awsTags validates the known entries of a map of tags.
type awsTags struct{}

func (awsTags) Description(context.Context) string               { return "tags that AWS takes" }
func (v awsTags) MarkdownDescription(ctx context.Context) string { return v.Description(ctx) }

func (awsTags) ValidateMap(_ context.Context, req validator.MapRequest, resp *validator.MapResponse) {
	block.ReportAt(&resp.Diagnostics, req.Path, "accept the argument", aws.CheckTags(block.MapStrings(req.ConfigValue)))
}

func decodeAWS(_ *block.Run, arguments secret.Value) (any, error) {
	given, err := configFrom[struct {
		aws.Config
		aws.Keys
		AssumeRoleARN *string
		Default       struct{ Tags map[string]string } `setting:"default_tags"`
	}](arguments)
	config := given.Config
	if given.AccessKey+driver.TextOf(given.SecretKey)+driver.TextOf(given.Token) != "" {
		config.Keys = &given.Keys
	}
	if given.AssumeRoleARN != nil {
		config.Roles = slices.Insert(config.Roles, 0, aws.Role{Session: aws.Session{RoleARN: *given.AssumeRoleARN}})
	}
	config.DefaultTags = given.Default.Tags
	return config, err
}
