package azure

import (
	"context"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/security/keyvault/azsecrets"

	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/secret"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/store/driver"
)

// version is one version of a secret, without its value. All of it but id and created can be edited.
type version struct {
	id string
	// created is in whole seconds, and is all that orders two versions.
	created     time.Time
	attributes  azsecrets.SecretAttributes
	contentType *string
	tags        map[string]*string
	// managed is true for the secret that holds a certificate's key.
	managed bool
}

func newVersion(
	id *azsecrets.ID, attributes *azsecrets.SecretAttributes, contentType *string, tags map[string]*string, managed *bool,
) version {
	_, versionID := splitID(id)
	return version{
		id: versionID, created: valueOf(valueOf(attributes).Created).UTC(), attributes: valueOf(attributes),
		contentType: contentType, tags: tags, managed: valueOf(managed),
	}
}

func versionOf(s azsecrets.Secret) version {
	return newVersion(s.ID, s.Attributes, s.ContentType, s.Tags, s.Managed)
}

// splitID is ID.Name and ID.Version, which panic on an ID that they do not expect.
func splitID(id *azsecrets.ID) (name, version string) {
	_, rest, _ := strings.Cut(string(valueOf(id)), "/secrets/")
	name, version, _ = strings.Cut(rest, "/")
	return name, version
}

func (v version) disabled() bool { return v.attributes.Enabled != nil && !*v.attributes.Enabled }

// versions is a listing of a secret's versions, the oldest first. It is empty if the secret is absent or deleted.
type versions struct {
	all []version
	// at is the time of the listing by Key Vault's clock, if the reply gave it.
	at time.Time
}

func (vs versions) find(id string) (version, bool) {
	if i := slices.IndexFunc(vs.all, func(v version) bool { return v.id == id }); i >= 0 {
		return vs.all[i], true
	}
	return version{}, false
}

// creatorType is the content type of a secret that the provider created. A tag would take one of the user's 15.
const creatorType = "text/plain; origin=" + driver.CreatorMark

// createdHere reports whether a version shows that the provider created the secret.
func (vs versions) createdHere(own secret.Revision) bool {
	// Of several versions of one second, any may be the first.
	beganWithOwn := len(vs.all) > 0 && vs.all[0].id == own.Version && (len(vs.all) == 1 || vs.all[1].created.After(vs.all[0].created))
	return beganWithOwn || slices.ContainsFunc(vs.all, func(v version) bool { return valueOf(v.contentType) == creatorType })
}

// newest returns the versions of the last second in which there was a write.
func newest(sorted []version) []version {
	return slices.DeleteFunc(slices.Clone(sorted), func(v version) bool { return v.created.Before(sorted[len(sorted)-1].created) })
}

func (it item) versions(ctx context.Context) (found versions, err error) {
	var resp *http.Response
	pager := it.vault.api.NewListSecretPropertiesVersionsPager(it.name, nil)
	pages := pagesOf(policy.WithCaptureResponse(ctx, &resp), it.request(mayList), pager,
		func(page azsecrets.ListSecretPropertiesVersionsResponse) ([]*azsecrets.SecretProperties, *string) {
			return page.Value, page.NextLink
		})
	for entry, err := range pages.All {
		if err != nil {
			return versions{}, secret.Unless(err, secret.Missing)
		}
		p := valueOf(entry)
		v := newVersion(p.ID, p.Attributes, p.ContentType, p.Tags, p.Managed)
		if v.id == "" {
			return versions{}, it.vault.badReply()
		}
		// A write during the listing can move a version to the next page.
		if _, again := found.find(v.id); !again {
			found.all = append(found.all, v)
		}
	}
	found.at, _ = http.ParseTime(resp.Header.Get("Date"))
	slices.SortFunc(found.all, func(a, b version) int { return a.created.Compare(b.created) })
	return found, nil
}

// current picks the version that readers get. Among several of one second, only a read tells.
func (it item) current(ctx context.Context, listed versions) (version, error) {
	candidates := newest(listed.all)
	if len(candidates) == 1 {
		return candidates[0], nil
	}
	got, err := it.get(ctx, "")
	if i := slices.IndexFunc(candidates, version.disabled); i >= 0 && secret.Is(err, secret.Deleted) {
		return candidates[i], nil
	}
	if len(candidates) > 1 && secret.Is(err, secret.Denied) {
		return version{}, secret.Errorf(secret.Denied, "The newest versions of %s were written in the same second, "+
			"so only reading the value tells which is current. %s", it.ref, err)
	}
	return versionOf(got), err
}
