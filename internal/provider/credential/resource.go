package credential

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/generate"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/provider/block"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/provider/stored"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/secret"
)

const credentialType = "secrets_credential"

// credentialResource is secrets_credential. Package rotation has its rules.
type credentialResource struct {
	block.Managed
	block.Definition
}

var definition = block.Define(credentialType, credentialSchema)

func newCredentialResource() block.Resource { return &credentialResource{Definition: definition} }

func credentialSchema() schema.Schema {
	blocks := map[string]schema.Block{}
	for _, kind := range credentialKinds {
		blocks[kind.block] = kind.schema()
	}
	attributes := stored.Attributes()
	for _, name := range []string{"path", "store", "namespace"} {
		attribute := attributes[name].(schema.StringAttribute)
		attribute.MarkdownDescription = strings.TrimSuffix(attribute.MarkdownDescription, stored.ChangeReplaces) +
			" If you change it, the current credential moves to the new location, and is not rotated."
		attributes[name] = attribute
	}
	for name, description := range map[string]string{
		"if_exists": "What a creation does if another resource has claimed the account, or the secret has the keys that this resource " +
			"writes. `fail` stops with an error. `adopt` takes the claim, keeps a stored credential that logs in, and ends nothing. " +
			"`overwrite` takes the claim and publishes a new credential, and what the account had ends after `overlap`. Defaults to `fail`.",
		"on_destroy": "What destroy does. By default it ends the credentials that this resource made, and removes its keys from the " +
			"secret. A credential that it took over stays, with a warning. `remove` ends that one too, and `purge` also " +
			"deletes the secret's history. `keep` changes nothing. The account, and any credential that someone else made, always stay.",
	} {
		attribute := attributes[name].(schema.StringAttribute)
		attribute.MarkdownDescription = description
		attributes[name] = attribute
	}
	maps.Copy(attributes, block.PasswordRecipeAttributes())
	maps.Copy(attributes, credentialAttributes())
	attributes["fields"] = stored.FieldsAttribute(vocabularyOf(credentialKinds...))
	return schema.Schema{
		MarkdownDescription: "Rotates the password of a PostgreSQL role or a MySQL account, or the access key of an AWS IAM user, with " +
			"no failed login. It publishes the current credential in a secret store, and keeps the previous one working for `overlap`. " +
			"Neither is written to state.",
		Attributes: attributes, Blocks: blocks,
	}
}

func credentialAttributes() map[string]schema.Attribute {
	anyDuration := block.StringValidator("a duration in s, m, h or d", func(text string) error {
		_, err := secret.ParseDuration(text)
		return err
	})

	return map[string]schema.Attribute{
		"account": schema.StringAttribute{
			Required: true,
			MarkdownDescription: "The name of the PostgreSQL role, MySQL user or IAM user. It must exist already: the resource never " +
				"creates it, drops it or changes its grants. If you change the account or its server, the new account gets a credential, " +
				"and the old account's credentials go on working until you end them.",
		},
		"overlap": schema.StringAttribute{
			Required: true, Validators: []validator.String{anyDuration},
			MarkdownDescription: "How long the previous credential goes on working after a rotation, in `s`, `m`, `h` or `d`, such as " +
				"`1d`. Allow time for every application to read the new credential, and for you to repair an apply that fails. It cannot " +
				"be longer than `rotate_after`. With `0s`, the apply that rotates also ends the previous credential.",
		},
		"rotate_after": schema.StringAttribute{
			Optional: true, Validators: []validator.String{block.PositiveDuration()},
			MarkdownDescription: "How old the credential may get, in `s`, `m`, `h` or `d`, such as `30d`. The first plan after that " +
				"rotates it, so run applies on a schedule. The age counts from the apply that published the credential or took it over. " +
				"Defaults to never.",
		},
		"keepers": schema.MapAttribute{
			Optional: true, ElementType: types.StringType,
			MarkdownDescription: "Any values that should rotate the credential when they change. During an overlap, the rotation waits " +
				"until the overlap ends. They are kept in state, so use no secret. Defaults to none.",
		},
		"revoke_trigger": schema.StringAttribute{
			Optional: true,
			MarkdownDescription: "For a leaked credential. Set it to any text, or change it, and the apply publishes a new credential " +
				"and ends all others at once, whoever made them. It also closes their sessions. That holds in the apply that creates, " +
				"imports or replaces the resource too, unless the account's claim shows that this text has been acted on. " +
				"A creation fails instead if it would end a credential that it has not taken over. Defaults to none.",
		},
		"verify": schema.BoolAttribute{
			Optional: true,
			MarkdownDescription: "Whether the provider logs in with a new credential before it publishes it, and with the published one " +
				"at each refresh. Set it to `false` if the account cannot log in from where Terraform runs. Defaults to `true`.",
		},
		"initial_value_from": schema.StringAttribute{
			Optional: true, Validators: []validator.String{block.ValidRef()},
			MarkdownDescription: "A ref to a secret that holds the credential that the account uses today, such as `secret/legacy/db`. " +
				"If `path` has no credential when the resource is created, that one is copied there, and no new one is made. If the " +
				"password's key is not `password`, add it after a `#`. Later the argument does nothing, so it can stay or go. Defaults to " +
				"none.",
		},
		"username": schema.StringAttribute{
			Computed: true, MarkdownDescription: "The user name of the current credential. On PostgreSQL it changes with each rotation. " +
				"Null for `aws_iam`.",
		},
		"holder_id": schema.StringAttribute{
			Computed: true,
			MarkdownDescription: "A random ID, by which the claim on the account's server names this resource. It is not secret. " +
				"Null in a state from version 0.2.0, until its next change.",
		},
		"rotate_at": schema.StringAttribute{
			Computed: true,
			MarkdownDescription: "When the next rotation is due, in RFC 3339. Null without `rotate_after`, unless a rotation is waiting " +
				"for an overlap to end.",
		},
		"retire_at": schema.StringAttribute{
			Computed: true,
			MarkdownDescription: "When the overlap ends, in RFC 3339. The first apply at or after this time ends the previous " +
				"credential. Null while there is no previous credential.",
		},
		"moved_secret": schema.StringAttribute{
			Computed: true, Sensitive: true,
			MarkdownDescription: "For the provider's own use. After a `moved` block from `aws_iam_access_key`, it holds the secret key " +
				"until an apply has written that to the store. Null at all other times.",
		},
	}
}

// vocabularyOf gives fields the keys that the kinds publish.
func vocabularyOf(kinds ...*credentialKind) (vocabulary generate.Vocabulary) {
	for _, kind := range kinds {
		for _, key := range kind.Keys() {
			if !slices.Contains(vocabulary.Names, key) {
				vocabulary.Names = append(vocabulary.Names, key)
			}
		}
	}
	return vocabulary
}

func (r *credentialResource) ValidateConfig(
	ctx context.Context, req resource.ValidateConfigRequest, resp *resource.ValidateConfigResponse,
) {
	diags := &resp.Diagnostics
	config := r.decode(ctx, req.Config.Raw, diags)
	config.Validate("", diags)
	config.ValidateRecipe(diags)
	if timing := config.timing(); timing.RotateAfter > 0 && timing.Overlap > timing.RotateAfter {
		block.Report(diags, path.Root("overlap"), "accept the argument", secret.Errorf(secret.Invalid,
			"overlap is longer than rotate_after. An account has room for two credentials, so the previous one must end "+
				"before the next is made. Shorten overlap, or lengthen rotate_after."))
	}
	if !config.validateOneBlock(diags) {
		return
	}
	kind := config.kind
	if block.IsSet(config.Account) {
		block.ReportAt(diags, path.Root("account"), "accept the argument", kind.checkAccount(config.Account.ValueString()))
	}
	stored.ValidateFields(config.Fields, vocabularyOf(kind), kind.Keys(), diags)
	config.ValidateFieldNames(config.Fields, diags)
	if !kind.serverMakesSecret {
		config.ValidateBcryptFields(config.Fields, vocabularyOf(kind), diags)
	} else if set := config.ArgumentsSet(); len(set) > 0 {
		block.Report(diags, path.Root(set[0]), "accept the argument", secret.Errorf(secret.Invalid,
			"With %s the server makes the secret, so arguments that shape a password do not apply. Remove %s.",
			kind.block, strings.Join(set, ", ")))
	}
}

// validateOneBlock reports whether the kind is known.
func (b credentialBlock) validateOneBlock(diags *diag.Diagnostics) bool {
	var names []string
	present := 0
	for _, kind := range credentialKinds {
		names = append(names, kind.block)
		if block.IsSet(*kind.in(&b.kindBlocks)) {
			present++
		}
	}
	if present > 1 || b.kind == nil {
		block.Report(diags, path.Empty(), "accept the configuration", secret.Errorf(secret.Invalid,
			"Give exactly one of these blocks, to say what kind of account it is: %s.", strings.Join(names, ", ")))
	}
	return present == 1
}
