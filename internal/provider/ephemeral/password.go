package ephemeral

import (
	"context"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/ephemeral/schema"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/types"
	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/generate"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/provider/block"
)

func passwordBlock() definition {
	arguments := attributes{
		"namespace": block.TextArgument("The Vault namespace of `policy`. Defaults to the provider's."),
		"bcrypt_cost": block.NumberArgument("The cost of `bcrypt_hash`, from 4 to 20. " +
			"Each step doubles the time, and 10 is usual. Without it, no hash is made."),
	}
	for name, attribute := range block.PasswordRecipeAttributes() {
		arguments[name] = attribute
	}
	return definition{
		name:      "password",
		generates: true,
		description: "Generates a password, a passphrase or random bytes. The result is new in every plan and apply. " +
			"To keep one, give it to a write-only argument, or use the `secrets_password` resource.",
		action:        "generate the password",
		errorArgument: "policy",
		arguments:     arguments,
		results: attributes{
			"result":      secretResult("The password."),
			"bcrypt_hash": secretResult("The password's bcrypt hash. Null unless `bcrypt_cost` is set."),
			"entropy_bits": schema.Int64Attribute{
				Computed: true,
				MarkdownDescription: "The base-2 logarithm of the number of passwords that the arguments allow, " +
					"rounded down. All are equally likely. Null with `policy`.",
			},
		},
	}
}

type passwordArguments struct {
	block.PasswordRecipe
	Namespace  types.String `tfsdk:"namespace"`
	BcryptCost types.Int64  `tfsdk:"bcrypt_cost"`
}

func (a passwordArguments) validate(_ context.Context, diags *diag.Diagnostics) {
	a.ValidateRecipe(diags)
	_, err := tidyNamespace(a.Namespace)
	if block.IsSet(a.Namespace) && a.Policy.IsNull() {
		err = block.InvalidArgument("namespace", "namespace says where policy is, and policy is not set. "+
			"Set policy, or remove namespace.")
	}
	block.Report(diags, path.Empty(), "accept the arguments", err)
	if block.IsSet(a.BcryptCost) {
		var size int
		if recipe, err := a.Recipe(); err == nil && a.Known() {
			size = recipe.MaxBytes()
		}
		block.Report(diags, path.Empty(), "accept the arguments", generate.CheckBcrypt(a.BcryptCost.ValueInt64(), size))
	}
}

func (a passwordArguments) open(ctx context.Context, r *block.Run, out *output) error {
	namespace, _ := tidyNamespace(a.Namespace)
	password, entropyBits, err := a.Generate(ctx, r, namespace)
	if err != nil {
		return err
	}
	r.Generated.Remember(password)
	out.secret("result", password)
	out.set("entropy_bits", tftypes.NewValue(tftypes.Number, entropyBits))
	if a.BcryptCost.IsNull() {
		return nil
	}
	hash, err := generate.Bcrypt(ctx, password, a.BcryptCost.ValueInt64())
	if err == nil {
		r.Generated.Remember(hash)
		out.secret("bcrypt_hash", hash)
	}
	return err
}
