package stored

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/ownership"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/provider/block"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/secret"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/tfdata"
)

// A moved block from another provider's resource that writes a secret. The store has the values
// already, so the move keeps only the place and the names of the keys. The provider is
// not configured during a move, and the update that follows takes the secret over.

func valueMovedFrom() (sources []block.MovedSource) {
	for typ, next := range tfdata.Successors {
		if provider, _, _ := strings.Cut(typ.Name, "_"); next.Role == tfdata.Stores {
			sources = append(sources, block.MovedSource{Provider: provider, ResourceType: typ.Name})
		}
	}
	slices.SortFunc(sources, func(a, b block.MovedSource) int { return strings.Compare(a.ResourceType, b.ResourceType) })
	return sources
}

// movedKeys names the keys of what an attribute holds. There are none if the resource had a write-only argument.
func movedKeys(data tfdata.Value) (keys []string) {
	if text := data.Text(); data.IsString() && text != "" {
		if data, _ = tfdata.ParseJSON(text); !data.IsObject() {
			return []string{ownership.WholeSecret}
		}
	}
	for key := range data.Members() {
		keys = append(keys, key)
	}
	return ownership.Union(keys, nil)
}

// Move takes over the secret that another provider wrote.
func (r *valueResource) Move(ctx context.Context, req resource.MoveStateRequest, resp *resource.MoveStateResponse) {
	const otherwise = "Replace the moved block with a removed block that has destroy = false. " +
		`If the secret is in the store already, import it or set if_exists = "adopt".`
	if _, accepted := block.AcceptMove(req, resp, valueResourceType, valueMovedFrom(), otherwise); !accepted {
		return
	}
	next, old := tfdata.Successors[tfdata.Type{Kind: tfdata.Resource, Name: req.SourceTypeName}], tfdata.ValueOf(block.MovedAttributes(req))
	ref := secret.Ref{Store: next.Store, Path: tfdata.StoredAt(req.SourceTypeName, old), Namespace: old.Get("namespace").Text()}
	if ref.Path == "" {
		resp.Diagnostics.AddError("No secret to move", fmt.Sprintf("The state of the %s does not say where its secret is. %s",
			req.SourceTypeName, otherwise))
		return
	}
	state, keys := importedValueModel(ref), movedKeys(old.Get(next.DataArgument()))
	state.Keys, state.OwnedKeys = block.StringSet(keys), block.StringSet(keys)
	state.StoreID = block.OptionalString(old.Get(next.IDAttribute()).Text())
	if version := old.Get(next.DataArgument() + "_wo_version").Number(); version != 0 {
		state.DataWOVersion = types.Int64Value(int64(version))
	}
	resp.TargetState.Raw = block.Encode(ctx, r, state, &resp.Diagnostics)
	// Older releases of hashicorp/vault recorded a copy in data even with data_json_wo.
	past := ownership.Past{Exposed: ownership.Union(keys, movedKeys(old.Get("data")))}
	block.SavePrivate(ctx, resp.TargetPrivate, block.StoredKey, Private{Past: &past}, &resp.Diagnostics)
}

// cedeMovedKeys forgets those of the moved resource's keys that another resource has taken in this run,
// as a secrets_password does that moves into the same secret.
func (c *Change) cedeMovedKeys(ctx context.Context) {
	name := NameOf(ctx, c.run, c.Wanted.Ref)
	ceded := slices.DeleteFunc(ownership.Without(c.Prior.Keys, c.Wanted.Keys), func(key string) bool {
		return !c.run.Ledger.Taken(ctx, name, key)
	})
	// With no keys left, it would pass for a resource whose state did not name them.
	if len(ceded) > 0 && len(ceded) < len(c.Prior.Keys) {
		c.Prior.Keys = ownership.Without(c.Prior.Keys, ceded)
		c.Prior.Past = &ownership.Past{Exposed: ownership.Without(c.Prior.Past.MaybeExposed(), ceded), OnceExposed: true}
	}
}

// takeover checks the change from a state that was just moved to its first configuration.
type takeover struct {
	*Change
	moved valueModel
}

const (
	// A plan has no way to tell a reviewer anything but a warning.
	moveKeepsValue = "The move keeps the value"
	notTakenOver   = "The apply will not take the moved secret over"

	movedElsewhere = "The moved resource kept its secret at %s, but this resource names %s. " +
		"A moved block does not move the secret in the store. Give this resource the old path and namespace for one apply, " +
		"and change them after that."
	movedNamespace = "The moved resource kept its secret at %s, relative to the namespace of its provider, " +
		"which state does not record. %s may be the same secret, but its values differ from data_wo, so the provider cannot be sure. " +
		"Check namespace, and give data_wo the stored values for one apply."
	movedToNothing = "The moved resource kept its secret at %s, and this provider finds none there. " +
		"Check that both providers reach the same server, account and namespace, and that a path in Vault is as for `vault kv get`. " +
		"If the secret was deleted, bring it back, or remove this resource from state so that the next apply creates it."
)

// check fails unless the configuration names the old resource's secret. A slip in the
// path must not overwrite another secret, or leave the live one unmanaged.
func (t takeover) check(ctx context.Context) error {
	from, err := t.moved.TidyRef("")
	if err != nil {
		return err
	}
	same, err := samePlace(ctx, t.run, from, t.Wanted.Ref)
	switch {
	case err != nil:
		return err
	case !same && !mayBeBelowProviderNamespace(from, t.Wanted.Ref):
		return secret.Errorf(secret.Invalid, movedElsewhere, from, t.Wanted.Ref)
	}
	difference, err := t.changedKeys(ctx)
	switch {
	case secret.IsAbsent(err):
		return secret.Errorf(secret.Missing, movedToNothing, t.Wanted.Ref)
	case same && secret.Is(err, secret.Denied):
		return nil // an exclusive resource needs no right to read
	case err == nil && !same && difference != "":
		return secret.Errorf(secret.Invalid, movedNamespace, from, t.Wanted.Ref)
	}
	return err
}

// mayBeBelowProviderNamespace allows for hashicorp/vault joining a resource's namespace to its provider's.
func mayBeBelowProviderNamespace(from, to secret.Ref) bool {
	return from.Store == to.Store && from.Path == to.Path &&
		(from.Namespace == "" || strings.HasSuffix(to.Namespace, "/"+from.Namespace))
}

// changedKeys names what data_wo would change, and is empty while that is not known.
func (t takeover) changedKeys(ctx context.Context) (string, error) {
	keys := ownership.ManagedKeys{Ref: t.Wanted.Ref}
	if slices.Contains(t.Wanted.Keys, ownership.WholeSecret) {
		keys.Keys = t.Wanted.Keys
	}
	difference, err := t.difference(ctx, keys, t.given.Value, nil)
	if t.given.Value.IsNull() {
		return "", err
	}
	return difference, err
}

// warn says in the plan if the apply will fail, or write.
func (t takeover) warn(ctx context.Context) {
	switch err := t.check(ctx); {
	case secret.Is(err, secret.NotYetKnown), secret.IsMetadataOnly(err):
	case err != nil:
		block.Warn(t.diags, secret.Warningf("path", notTakenOver, "%s", err))
	case t.Wanted.Rotate != ownership.No || t.Wanted.KeepInStep:
		switch difference, _ := t.changedKeys(ctx); {
		case difference == "" && t.Intent.WritesNothing:
			block.Warn(t.diags, secret.Warningf("", moveKeepsValue, "The apply takes %s over, and writes nothing to it. "+
				"If data_wo turns out to differ from it, the apply fails.", t.Wanted.Ref))
		case difference == "":
		case t.Intent.WritesNothing:
			block.Warn(t.diags, secret.Warningf(t.given.Name, notTakenOver, "%s", ownership.MovedKeysDiffer(difference)))
		default:
			block.Warn(t.diags, secret.Warningf(t.given.Name, "The moved secret will change",
				`data_wo differs from what %s holds, and if_exists is "overwrite", so the apply writes it.`, difference))
		}
	}
}
