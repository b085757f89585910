package settings

import (
	"maps"

	"github.com/hashicorp/terraform-plugin-framework-validators/stringvalidator"
	"github.com/hashicorp/terraform-plugin-framework/provider/schema"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"

	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/provider/block"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/store/aws"
)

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
