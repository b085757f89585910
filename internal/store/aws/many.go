package aws

import (
	"maps"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/arn"

	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/secret"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/store/driver"
)

// listFolder is driver.List for the names below a folder.
func listFolder[Item any](
	prefix secret.Ref, folder string, limit int, pages driver.Page[Item], path func(Item) string,
) ([]secret.Entry, error) {
	if arn.IsARN(prefix.Path) {
		return nil, secret.Errorf(secret.Invalid, "An ARN cannot be a prefix. Give the start of the names, such as shop/db.")
	}
	return driver.List(prefix, folder, limit, pages, path)
}

// readBatch serves secret.BatchReader. One request can serve only current versions in the client's own region.
// The function fetch asks for those names, and gives each secret that it gets to found, with its spellings.
func (c *Client) readBatch(refs []secret.Ref, fetch func(names []string, found foundFunc)) map[secret.Ref]secret.Secret {
	asked, secrets := map[string]secret.Ref{}, map[secret.Ref]secret.Secret{}
	for _, ref := range refs {
		if ref.Version == "" && c.regionOf(ref.Path) == c.config.Region {
			asked[ref.Path] = ref
		}
	}
	if len(asked) == 0 {
		return nil
	}
	fetch(slices.Sorted(maps.Keys(asked)), func(s secret.Secret, spellings ...*string) {
		for _, spelling := range spellings {
			if ref, ok := asked[aws.ToString(spelling)]; ok {
				secrets[ref] = s
			}
		}
	})
	return secrets
}

type foundFunc = func(s secret.Secret, spellings ...*string)
