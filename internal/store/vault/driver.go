package vault

import (
	"cmp"

	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/secret"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/store/driver"
)

// Block is the name of the provider block that holds a Config.
const Block = "vault"

// RootNamespace is how a ref asks for the root namespace in place of the provider's.
const RootNamespace = "/"

// Driver describes the vault store.
func Driver() driver.Driver {
	return driver.Driver{
		Name:          secret.Vault,
		Type:          (*Client)(nil),
		Open:          driver.Opener(Block, open),
		TidyPath:      func(path string) (string, error) { return driver.TidySegments("path", path) },
		TidyNamespace: tidyNamespace,
		History:       true,
		CheckWrite:    driver.RefuseBytes,
		CheckLabels:   checkLabels,
	}
}

func open(cfg Config, env *driver.Env) (secret.Reader, error) {
	cfg.Timeout, cfg.UserAgent, cfg.Leases = env.Timeout, env.UserAgent, env.Leases
	return New(cfg)
}

// Tidy checks a path and a namespace in Vault, and drops their stray slashes.
func Tidy(ref secret.Ref) (secret.Ref, error) { return Driver().Tidy(ref) }

func tidyNamespace(namespace string) (string, error) {
	tidy, err := driver.TidySegments("namespace", namespace)
	return cmp.Or(tidy, RootNamespace), err
}
