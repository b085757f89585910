package azure

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/security/keyvault/azsecrets"

	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/secret"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/store/driver"
)

// get reads a version, or with "" the current one. It fails with Missing if the secret is deleted,
// and with Deleted if the version is disabled.
func (it item) get(ctx context.Context, version string) (azsecrets.Secret, error) {
	reply, err := send(ctx, it.request(mayGet), func(ctx context.Context) (azsecrets.GetSecretResponse, error) {
		return it.vault.api.GetSecret(ctx, it.name, version, nil)
	})
	if err == nil && (reply.Value == nil || versionOf(reply.Secret).id == "") {
		return azsecrets.Secret{}, it.vault.badReply()
	}
	return reply.Secret, err
}

// Read implements secret.Reader.
func (s *Store) Read(ctx context.Context, ref secret.Ref) (secret.Secret, error) {
	it, err := s.item(ref)
	if err != nil {
		return secret.Secret{}, err
	}
	if err := checkVersion(ref.Version); err != nil {
		return secret.Secret{}, err
	}
	got, err := it.get(ctx, ref.Version)
	switch {
	case secret.Is(err, secret.Deleted):
		return secret.Secret{}, secret.Errorf(secret.Deleted, "%s To enable it, run: %s", err, it.enableCommand(ref.Version))
	case secret.Is(err, secret.Missing):
		return secret.Secret{}, it.whyAbsent(ctx, ref.Version)
	case err != nil:
		return secret.Secret{}, err
	}
	return driver.TextSecret(it.meta(versionOf(got)), *got.Value)
}

func (it item) whyAbsent(ctx context.Context, version string) error {
	// If this fails, the secret is absent all the same.
	if deleted, err := it.deleted(ctx); err == nil && deleted != nil {
		return secret.Errorf(secret.Deleted, "%s is deleted. To bring it back%s, run: %s",
			it.ref, dated(" before ", deleted.ScheduledPurgeDate), it.command("recover"))
	}
	if version != "" {
		return secret.Errorf(secret.Missing, "%s does not exist, or has no version %s.", it.ref, version)
	}
	return secret.Errorf(secret.Missing, "%s does not exist. Check the name, and the key vault.", it.ref)
}

func dated(preposition string, at *time.Time) string {
	if at == nil {
		return ""
	}
	return preposition + at.UTC().Format(time.DateOnly)
}

func (it item) command(verb string) string {
	return fmt.Sprintf("az keyvault secret %s --vault-name %s --name %s", verb, it.vault.name, it.name)
}

func (it item) enableCommand(version string) string {
	if version != "" {
		version = " --version " + version
	}
	return it.command("set-attributes") + version + " --enabled true"
}

func (it item) meta(v version) secret.Meta {
	return secret.Meta{Status: secret.StatusLive, ID: it.id, Version: v.id, WrittenAt: v.created}
}

// Describe implements secret.Describer. It goes by the list of versions, which holds no value,
// and reads the secret only if it may not list them, or they leave a doubt.
func (s *Store) Describe(ctx context.Context, ref secret.Ref) (secret.Meta, error) {
	it, err := s.item(ref)
	if err != nil {
		return secret.Meta{}, err
	}
	listed, listErr := it.versions(ctx)
	switch {
	case listErr != nil && !secret.Is(listErr, secret.Denied):
		return secret.Meta{}, listErr
	case listErr == nil && len(listed.all) == 0:
		return it.describeAbsent(ctx)
	}
	current, err := it.current(ctx, listed)
	switch {
	case secret.Is(err, secret.Missing):
		return it.describeAbsent(ctx)
	case err != nil && listErr != nil && secret.Is(err, secret.Denied, secret.Deleted):
		return secret.Meta{}, listErr
	case err != nil:
		return secret.Meta{}, err
	}
	meta := it.meta(current)
	meta.Labels = labelsOf(current.tags)
	if len(listed.all) > 0 {
		meta.CreatedAt = listed.all[0].created
	}
	if current.disabled() {
		meta.Status, meta.Undelete = secret.StatusDeleted, it.enableCommand(current.id)
	}
	return meta, nil
}

func (it item) describeAbsent(ctx context.Context) (secret.Meta, error) {
	deleted, err := it.deleted(ctx)
	if deleted == nil {
		return secret.Meta{}, secret.Unless(err, secret.Denied) // A write would find out, and say what it lacks.
	}
	meta := it.meta(versionOfDeleted(*deleted))
	meta.Status, meta.Undelete, meta.WriteUndeletes = secret.StatusDeleted, it.command("recover"), true
	return meta, nil
}

// List implements secret.Lister. Names have no levels, so the prefix is a vault and any start of a name.
// Like the Azure CLI, it leaves out the secrets that hold the keys of certificates.
func (s *Store) List(ctx context.Context, prefix secret.Ref, limit int) ([]secret.Entry, error) {
	start, err := parsePath(prefix.Path)
	if err != nil {
		return nil, err
	}
	v, err := s.vault(start)
	if err != nil {
		return nil, err
	}
	pages := pagesOf(ctx, request{vault: v, about: prefix.Whole(), needs: mayList}, v.api.NewListSecretPropertiesPager(nil),
		func(page azsecrets.ListSecretPropertiesResponse) ([]*azsecrets.SecretProperties, *string) {
			return page.Value, page.NextLink
		})
	// Key Vault ignores case, so the start of each name is spelled as in the prefix.
	prefix.Store = Name
	return driver.List(prefix, start.String(), limit, pages, func(entry *azsecrets.SecretProperties) string {
		name, _ := splitID(valueOf(entry).ID)
		n := len(start.name)
		if len(name) < n || !strings.EqualFold(name[:n], start.name) || valueOf(valueOf(entry).Managed) {
			return ""
		}
		return start.String() + name[n:]
	})
}
