package credential

import (
	"context"

	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/provider/block"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/provider/stored"
)

// An import or a move leaves a state with no block, which says only where the live
// credential is. The configuration names the account, so the apply that follows checks it.

func (r *credentialResource) ImportState(ctx context.Context, req resource.ImportStateRequest, resp *resource.ImportStateResponse) {
	diags := &resp.Diagnostics
	ref, err := stored.ParseImportRef(req.ID)
	if block.ReportAt(diags, path.Empty(), "read the import ID", err) {
		return
	}
	var keys []string
	if ref.Key != "" {
		keys = []string{ref.Key}
	}
	imported, err := stored.Import(ctx, r.Run, ref, keys, resp)
	if !block.ReportAt(diags, path.Empty(), "import the credential", err) {
		state := credentialModel{Model: stored.ImportedModel(ref)}
		state.StoreID = block.OptionalString(imported.StoreID)
		state.SetExports(imported)
		resp.State.Raw = block.Encode(ctx, r, state, diags)
	}
}

var (
	movedPassword  = block.MovedSource{Provider: "secrets", ResourceType: "secrets_password"}
	movedAccessKey = block.MovedSource{Provider: "aws", ResourceType: "aws_iam_access_key", Attribute: "secret"}
)

// A hosted key cannot be unsealed during a move, when the provider is not configured.
const fromHostedKey = "To go from a hosted access key to a secrets_credential with no downtime, take out the moved block, and keep " +
	"both resources for one apply, which publishes a second key. Once every consumer has that key, delete the secrets_resource " +
	"and apply, which deletes the old key."

// Move takes over a secrets_password, or an access key that hashicorp/aws keeps in state.
func (r *credentialResource) Move(ctx context.Context, req resource.MoveStateRequest, resp *resource.MoveStateResponse) {
	takes := []block.MovedSource{movedPassword, movedAccessKey}
	otherwise := "To keep its credential, put that in the store and import it."
	if req.SourceTypeName == "secrets_resource" && block.MovedAttributes(req)["type"] == movedAccessKey.ResourceType {
		otherwise = fromHostedKey
	}
	source, accepted := block.AcceptMove(req, resp, credentialType, takes, otherwise)
	if source == movedAccessKey {
		r.moveAccessKey(ctx, req, resp)
	} else if accepted {
		r.movePassword(ctx, req, resp)
	}
}

// movePassword takes over a secrets_password. The attributes that both resources have mean the same.
func (r *credentialResource) movePassword(ctx context.Context, req resource.MoveStateRequest, resp *resource.MoveStateResponse) {
	diags := &resp.Diagnostics
	raw, err := block.MovedState(ctx, req, r)
	if err != nil || r.decode(ctx, raw, diags).Ref.IsNull() {
		diags.AddError("No password to move", "The state of the secrets_password does not say where its password is stored. "+
			"Apply it as a secrets_password first, and then add the moved block.")
		return
	}
	resp.TargetState.Raw = raw
	if req.SourcePrivate != nil {
		private := block.LoadPrivate[stored.Private](ctx, req.SourcePrivate, block.StoredKey)
		block.SavePrivate(ctx, resp.TargetPrivate, block.StoredKey, private, diags)
	}
}

// moveAccessKey leaves the credential in state, with its ID in username, until the
// update that follows has stored it. During a move the provider is not configured.
func (r *credentialResource) moveAccessKey(ctx context.Context, req resource.MoveStateRequest, resp *resource.MoveStateResponse) {
	attributes := block.MovedAttributes(req)
	text := func(attribute string) types.String {
		value, _ := attributes[attribute].(string)
		return block.OptionalString(value)
	}
	state := credentialModel{Account: text("user"), Username: text("id"), MovedSecret: text(movedAccessKey.Attribute)}
	state.ChangedAt = text("create_date")
	if state.MovedSecret.IsNull() {
		resp.Diagnostics.AddError("No credential to move", "The aws_iam_access_key has no secret in state. "+
			"That happens if the key was made with pgp_key, or was imported. To keep the key, write its access_key_id and "+
			"secret_access_key to the store, and import that secret. To replace the key instead, change the moved block to a removed "+
			"block with destroy = false. The apply then publishes a new key, and the old one works for overlap.")
		return
	}
	resp.TargetState.Raw = block.Encode(ctx, r, state, &resp.Diagnostics)
}
