package settings

import (
	"context"
	"maps"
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

var (
	awsRoleARN     = block.StringValidator("the ARN of a role", aws.CheckRoleARN)
	awsSessionName = block.StringValidator("a name that STS takes", aws.CheckSessionName)
)

// awsSessionAttributes adds to a block's own attributes those that both blocks describe alike.
func awsSessionAttributes(defaultDuration string, own map[string]schema.Attribute) map[string]schema.Attribute {
	maps.Copy(own, map[string]schema.Attribute{
		"duration": text("How long a session lasts, from `15m` to the role's maximum. "+
			"If the run takes longer, the provider starts a new session. Defaults to `"+defaultDuration+"`.",
			block.StringValidator("a duration from 15m to 12h", aws.CheckSessionDuration)),
		"policy":      text("A policy in JSON that narrows what the session may do. Defaults to none."),
		"policy_arns": textSet("Managed policies that narrow what the session may do. Defaults to none."),
	})
	return own
}

func awsRoleBlock() schema.Block {
	return schema.ListNestedBlock{
		MarkdownDescription: "A role to assume with the credentials that were given or found. " +
			"With several blocks, each role is assumed with the credentials of the role before it.",
		NestedObject: schema.NestedBlockObject{Attributes: awsSessionAttributes("15m", map[string]schema.Attribute{
			"role_arn": schema.StringAttribute{
				Required: true, MarkdownDescription: "The role's ARN.", Validators: []validator.String{awsRoleARN},
			},
			"session_name": text("The session's name in CloudTrail. Defaults to `terraform-provider-secrets`.", awsSessionName),
			"external_id":  text("The external ID, if the role's trust policy asks for one."),
			"source_identity": text("Who is behind the session, for CloudTrail and for policies. Defaults to none.",
				awsSessionName),
			"tags":                awsTagsAttribute("The session's tags. Defaults to none."),
			"transitive_tag_keys": textSet("The names of the `tags` that pass on to the next role. Defaults to none."),
		})},
	}
}

func awsWebIdentityBlock() schema.Block {
	return schema.SingleNestedBlock{
		MarkdownDescription: "A role to assume with an OIDC token, in place of other credentials. " +
			"The roles of any `assume_role` blocks are assumed after this one.",
		Attributes: awsSessionAttributes("1h", map[string]schema.Attribute{
			"role_arn": text("The role's ARN. Defaults to `AWS_ROLE_ARN`.", awsRoleARN),
			"session_name": text("The session's name in CloudTrail. "+
				"Defaults to `AWS_ROLE_SESSION_NAME`, then `terraform-provider-secrets`.", awsSessionName),
			"web_identity_token": credential("The token.", stringvalidator.ConflictsWith(sibling("web_identity_token_file"))),
			"web_identity_token_file": text("A file that holds the token. " +
				"Defaults to `AWS_WEB_IDENTITY_TOKEN_FILE`, unless `web_identity_token` is set."),
		}),
	}
}
