package azure

import (
	"context"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/security/keyvault/azsecrets"

	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/secret"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/store/driver"
)

// Key Vault answers a deletion, a recovery and a purge before it has carried them out. Meanwhile the
// secret shows neither as live nor as deleted, and a change to it gets a 409, which send waits out.

// deleted returns the soft-deleted secret of this name, or nil.
func (it item) deleted(ctx context.Context) (*azsecrets.DeletedSecret, error) {
	reply, err := sendAbout(ctx, it, mayGet, it.vault.api.GetDeletedSecret)
	if err != nil {
		// An old vault with no soft delete takes the request for invalid.
		return nil, secret.Unless(err, secret.Missing, secret.Invalid)
	}
	return &reply.DeletedSecret, nil
}

func versionOfDeleted(s azsecrets.DeletedSecret) version {
	return newVersion(s.ID, s.Attributes, s.ContentType, s.Tags, s.Managed)
}

// Remove implements secret.Writer. If the deletion took a newer version than base, it is undone.
func (s *Store) Remove(ctx context.Context, ref secret.Ref, base secret.Meta, opts secret.WriteOptions) error {
	it, err := s.item(ref)
	if err != nil {
		return err
	}
	listed, _, err := it.checkBase(ctx, base)
	if len(listed.all) == 0 && secret.Is(err, secret.Conflict) {
		return nil // gone already
	} else if err != nil {
		return err
	}
	if !opts.AnyCreator && !listed.createdHere(opts.OwnWrite) {
		return driver.Foreign(ref)
	}
	deleted, err := it.softDelete(ctx)
	if err != nil || deleted == nil {
		return err
	}
	if theirs := versionOfDeleted(*deleted).id; theirs != "" && theirs != base.Version {
		if err := it.recover(ctx, theirs); err != nil {
			return secret.Errorf(secret.Buried, "Someone else wrote version %s of %s just before it was deleted, "+
				"and the provider could not undo the deletion. To do so, run `%s`. %s", theirs, it.ref, it.command("recover"), err)
		}
		return driver.Conflict(it.ref)
	}
	return nil
}

// softDelete returns what was deleted, once it can be recovered or purged. That is nil if there was no secret.
func (it item) softDelete(ctx context.Context) (*azsecrets.DeletedSecret, error) {
	reply, err := sendAbout(ctx, it, mayDelete, it.vault.api.DeleteSecret)
	deleted := &reply.DeletedSecret
	switch {
	case secret.Is(err, secret.Missing) && secret.AsError(err).Uncertain:
		// An attempt whose reply was lost did it.
	case err != nil:
		return nil, secret.Unless(err, secret.Missing)
	case reply.RecoveryID == nil:
		return deleted, nil // The vault has no soft delete.
	}
	err = it.await(ctx, "finish deleting", func() (bool, error) {
		shown, err := it.deleted(ctx)
		if shown != nil && deleted.ID == nil {
			deleted = shown
		}
		return shown != nil, err
	})
	if err != nil && !secret.Is(err, secret.Denied) {
		return nil, secret.Uncertain(err)
	}
	return deleted, nil
}

// recoverIfDeleted frees the name for a write. A purge would too, but would destroy the history.
func (it item) recoverIfDeleted(ctx context.Context, base secret.Meta) (recovered bool, _ error) {
	if base.Status != secret.StatusDeleted {
		return false, nil
	}
	deleted, err := it.deleted(ctx)
	switch {
	case deleted == nil:
		return false, err // The version is only disabled, or else the write finds that base is stale.
	case versionOfDeleted(*deleted).id != base.Version:
		return false, driver.Conflict(it.ref)
	case valueOf(deleted.Managed):
		return false, it.belongsToCertificate()
	}
	if err := it.recover(ctx, base.Version); err != nil {
		return false, secret.Errorf(secret.AsError(err).Kind, "%s is deleted, and must be recovered before a write. %s", it.ref, err)
	}
	return true, nil
}

func (it item) recover(ctx context.Context, version string) error {
	_, err := sendAbout(ctx, it, mayRecover, it.vault.api.RecoverDeletedSecret)
	if err != nil && !secret.Is(err, secret.Missing) { // Missing if it has been recovered already
		return err
	}
	return it.await(ctx, "finish recovering", func() (bool, error) {
		listed, err := it.versions(ctx)
		_, isBack := listed.find(version)
		return isBack, err
	})
}

// Purge implements secret.Writer.
func (s *Store) Purge(ctx context.Context, ref secret.Ref) error {
	it, err := s.item(ref)
	if err != nil {
		return err
	}
	listed, err := it.versions(ctx)
	if err != nil {
		return err
	}
	var deleted *azsecrets.DeletedSecret
	if len(listed.all) > 0 {
		deleted, err = it.softDelete(ctx)
	} else {
		deleted, err = it.deleted(ctx)
	}
	if err != nil || deleted == nil || deleted.RecoveryID == nil {
		return err
	}
	if level := valueOf(valueOf(deleted.Attributes).RecoveryLevel); level != "" && !strings.Contains(level, "Purgeable") {
		return secret.Errorf(secret.Unsupported, "%s is deleted, but the key vault has purge protection, so nobody can purge it. "+
			"Key Vault does so by itself%s. Take the resource out of the state with `terraform state rm`, "+
			`and do not use on_destroy = "purge" in this vault.`, it.ref, dated(" on ", deleted.ScheduledPurgeDate))
	}
	_, err = sendAbout(ctx, it, mayPurge, it.vault.api.PurgeDeletedSecret)
	if err != nil && !secret.Is(err, secret.Missing) {
		return err
	}
	return it.await(ctx, "finish purging", func() (bool, error) {
		deleted, err := it.deleted(ctx)
		return deleted == nil, err
	})
}
