package x509

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/generate"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/ownership"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/provider/block"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/provider/stored"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/secret"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/store"
)

// signer is the stored key that signs a request or a certificate.
type signer struct {
	argument string
	// from is the key's ref. It is null in state between a moved block and the next apply.
	from types.String
	// authority is the certificate that the key belongs to, if the key is a CA's.
	authority types.String
}

func ownKey(from types.String) signer { return signer{argument: "private_key_from", from: from} }

// isSubject reports whether the document is for this key. A CA's key needs no following,
// since it cannot change unless the CA's certificate does.
func (s signer) isSubject() bool { return s.authority.IsNull() }

// privateState is the private state of a request or a certificate. Its JSON names are a released format.
type privateState struct {
	// RefreshedAt is the time of the last refresh or apply.
	RefreshedAt time.Time `json:"checked_at,omitzero"`
	// KeyRevision is the version of the key's secret that Key tells of.
	KeyRevision secret.Revision `json:"key_revision,omitzero"`
	Key         keyStatus       `json:"key,omitempty"`
}

// keyStatus says whether the store still has the key that a document is for.
type keyStatus string

const (
	keyUnchanged keyStatus = ""
	keyChanged   keyStatus = "changed"
	keyUnread    keyStatus = "unread"  // its secret has a new version, which the token may not read
	keyUnasked   keyStatus = "unasked" // the same under metadata_only, which needs no warning
)

// loadPrivate may find none, which only costs another read of the key.
func loadPrivate(ctx context.Context, from block.PrivateState) privateState {
	return block.LoadPrivate[privateState](ctx, from, block.SignedKey)
}

// mayHaveChanged reports whether the apply could find another key than the document's. It
// warns where the plan's diff does not show why.
func (s signer) mayHaveChanged(prior signer, private privateState, noun string, diags *diag.Diagnostics) bool {
	switch {
	case !s.isSubject(), prior.from.IsNull():
		// A move keeps the document, although the ref of a key that moves with it is not known yet.
		return false
	case !s.from.Equal(prior.from) && !s.wasChecked(prior, private):
		return true
	case private.Key == keyChanged:
		diags.AddAttributeWarning(path.Root(s.argument), "The key has changed", fmt.Sprintf(
			"The key that %s names is not the one in the %s. The apply makes a new %[2]s for it.", s.argument, noun))
	case private.Key == keyUnread:
		diags.AddAttributeWarning(path.Root(s.argument), "The key may have changed", fmt.Sprintf(
			"The secret that %s names has a new version, which the provider has no permission to read in this run. "+
				"The apply makes a new %s only if the key has changed.",
			s.argument, noun))
	}
	return private.Key != keyUnchanged
}

// wasChecked reports whether the ref differs from prior's only in its rev, and the refresh has
// found the document's key in that very version.
func (s signer) wasChecked(prior signer, private privateState) bool {
	ref, err := store.ParseRef(s.from.ValueString())
	before, priorErr := store.ParseRef(prior.from.ValueString())
	revision, exported := ref.Revision()
	return err == nil && priorErr == nil && exported && placeName(ref) == placeName(before) &&
		private.Key == keyUnchanged && revision.Equal(private.KeyRevision)
}

// readKey returns a signer's key, and the version of its secret. A ref with no key means
// the key private_key, or all of a secret that is plain text.
func readKey(ctx context.Context, r *block.Run, s signer) (generate.Key, secret.Revision, error) {
	ref, err := store.ParseRef(s.from.ValueString())
	if err != nil {
		return generate.Key{}, secret.Revision{}, err
	}
	held, err := readSecret(ctx, r, s.argument, ref)
	if err != nil {
		return generate.Key{}, secret.Revision{}, err
	}
	if _, isObject := held.Value.Fields(); isObject {
		ref.Key = cmp.Or(ref.Key, stored.DefaultKeyName)
	}
	value, err := held.Select(ref)
	if err != nil {
		return generate.Key{}, secret.Revision{}, err
	}
	key, err := generate.ParseKey(value)
	if err != nil {
		return key, secret.Revision{}, secret.Errorf(secret.Invalid, "%s cannot sign. %s", placeName(ref), err)
	}
	return key, held.Revision(), generate.Issuer{Key: key, Certificate: s.authority.ValueString()}.CheckKey()
}

// readSecret makes no request for an exported ref whose version this run has just written. A rev does not
// pin a version, so one that the run has replaced since will not do.
func readSecret(ctx context.Context, r *block.Run, argument string, ref secret.Ref) (secret.Secret, error) {
	if revision, exported := ref.Revision(); exported && ref.Version == "" {
		latest, seen := ownership.LatestSeen(ctx, &r.Ledger, stored.NameOf(ctx, r, ref.Whole()))
		if seen && latest.Revision().Equal(revision) {
			return latest, nil
		}
	}
	return r.ReadStatic(ctx, argument, ref)
}

// describeSecret gives no metadata if it fails. The read then tells why, or does without.
func describeSecret(ctx context.Context, r *block.Run, ref secret.Ref) secret.Meta {
	meta, refreshed := ownership.Refreshed(&r.Ledger, stored.NameOf(ctx, r, ref.Whole()))
	if describer, err := r.Stores().Describer(ctx, ref.Store, "describe secrets"); err == nil && !refreshed {
		meta, _ = describer.Describe(ctx, ref.Whole())
	}
	return meta
}

// placeName is a ref without its rev.
func placeName(ref secret.Ref) string {
	ref.Rev = ""
	return ref.String()
}

// followKey finds out whether the key behind a ref is still the document's. It reads the key
// only if its secret has a new version.
//
// An exported ref changes with its key. In a store that shows no earlier version, it also changes with
// the secret's other keys, so the check is there to keep the document known. Otherwise a certificate
// that is stored beside its key would be signed again by every apply.
func followKey(ctx context.Context, r *block.Run, s signer, document string, private *privateState) error {
	ref, err := store.ParseRef(s.from.ValueString())
	if !s.isSubject() || s.from.IsNull() || err != nil || ref.Version != "" {
		return nil
	}
	now := describeSecret(ctx, r, ref)
	exported, versioned := ref.Rev != "", now.Status == secret.StatusLive && now.Version != ""
	if exported && !versioned || versioned && now.Revision().Equal(private.KeyRevision) && private.Key != keyUnread {
		return nil
	}
	s.from = types.StringValue(placeName(ref)) // after a rollback, a read would wait for the rev in vain
	switch key, revision, err := readKey(ctx, r, s); {
	case err == nil && key.IsKeyOf(document):
		private.Key, private.KeyRevision = keyUnchanged, revision
	case exported: // the key's own resource reports any trouble
	case secret.IsMetadataOnly(err):
		if versioned {
			private.Key = keyUnasked
		}
	case versioned && secret.Is(err, secret.Denied):
		private.Key = keyUnread
	case err != nil:
		return err
	default:
		private.Key, private.KeyRevision = keyChanged, revision
	}
	return nil
}
