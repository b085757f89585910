// Package credential has secrets_credential, which rotates an account's credential and publishes it in a store.
package credential

import (
	"github.com/hashicorp/terraform-plugin-framework/resource"

	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/provider/block"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/provider/stored"
)

// Resources lists the package's resources.
func Resources() []func() resource.Resource {
	return []func() resource.Resource{block.Wrap(credentialIdentity, newCredentialResource)}
}

func credentialIdentity() block.IdentityKind {
	kind := stored.SecretIdentity()
	kind.Attributes["key"] = block.OptionalPart("The key that has the live password, if that is not `password`. Only an import uses it.")
	return kind
}
