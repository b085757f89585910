package credential

import (
	"context"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/provider/block"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/rotation"
)

// credentialKinds lists the kinds of account that secrets_credential rotates. Each is described in a file of its own.
var credentialKinds = []*credentialKind{&postgresqlCredential, &mysqlCredential, &iamCredential}

// kindBlocks has the block of each kind.
type kindBlocks struct {
	PostgreSQL types.Object `tfsdk:"postgresql"`
	MySQL      types.Object `tfsdk:"mysql"`
	IAM        types.Object `tfsdk:"aws_iam"`
}

// credentialKind is one of the blocks of secrets_credential. Import needs nothing of a
// kind: its ID is the secret's ref, and the account comes from the configuration.
type credentialKind struct {
	block  string
	in     func(*kindBlocks) *types.Object
	schema func() schema.SingleNestedBlock
	rotation.Format
	rotation.Advice
	// serverMakesSecret is true for a kind that takes none of the generator's arguments.
	serverMakesSecret bool
	// idIsAccount is true for a kind whose credentials all have the account's name for an ID.
	idIsAccount bool
	// checkAccount refuses, without a server, a name that the kind cannot work with.
	checkAccount func(name string) error
	// locate fills in the block's computed attributes, from a configuration that may have
	// unknown values, and leaves a block that it has filled in as it is. The place ends the
	// account's name in messages and tells it from its namesakes, as in "at db:5432". It is
	// empty while unknown. It makes no request.
	locate func(ctx context.Context, block types.Object, diags *diag.Diagnostics) (filled types.Object, place string)
	// rotator makes no request. The block is known, and has been through locate. lastKnown is the Record's Account.
	rotator func(ctx context.Context, r *block.Run, b credentialBlock, lastKnown string, diags *diag.Diagnostics) rotation.Rotator
	// serverArguments, unless it is nil, are those of the block that say where the server is. It is for a kind
	// whose place also has part of the account's name.
	serverArguments []string
}
