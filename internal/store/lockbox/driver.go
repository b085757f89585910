package lockbox

import (
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/secret"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/store/driver"
)

// Name is the name of the store, and of the provider block that holds a Config.
const Name = "lockbox"

// Driver describes the lockbox store.
func Driver() driver.Driver {
	return driver.Driver{
		Name:        Name,
		Type:        (*Store)(nil),
		Open:        driver.Opener(Name, open),
		PathIs:      "a name or an ID",
		History:     true,
		CheckWrite:  CheckWrite,
		CheckLabels: checkLabels,
	}
}

func open(config Config, env *driver.Env) (secret.Reader, error) {
	config.Timeout, config.UserAgent = env.Timeout, env.UserAgent
	return New(config)
}
