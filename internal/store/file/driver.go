package file

import (
	"context"

	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/secret"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/store/driver"
)

// The names of the two stores. The second is also the name of the provider block
// that holds an AnsibleConfig.
const (
	SOPSName         = "sops"
	AnsibleVaultName = "ansible_vault"
)

// SOPSDriver describes the sops store.
func SOPSDriver() driver.Driver {
	return driver.Driver{
		Name:      SOPSName,
		Type:      (*Store)(nil),
		Open:      func(_ context.Context, env *driver.Env) (secret.Reader, error) { return NewSOPS(env.Timeout), nil },
		PathIs:    "a file",
		PlainText: true,
	}
}

// AnsibleVaultDriver describes the ansible_vault store.
func AnsibleVaultDriver() driver.Driver {
	return driver.Driver{
		Name: AnsibleVaultName,
		Type: (*Store)(nil),
		Open: func(ctx context.Context, env *driver.Env) (secret.Reader, error) {
			config, err := driver.Settings[AnsibleConfig](ctx, env, AnsibleVaultName)
			config.Timeout = env.Timeout
			return NewAnsibleVault(config), err
		},
		PathIs:    "a file",
		PlainText: true,
	}
}
