package settings

import (
	"context"

	"github.com/hashicorp/terraform-plugin-framework-validators/stringvalidator"
	"github.com/hashicorp/terraform-plugin-framework/provider/schema"

	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/provider/block"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/secret"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/store/vault"
)

func init() { blocks[vault.Block] = storeBlock{vaultBlock, decodeVault} }

func vaultBlock() schema.Block {
	return schema.SingleNestedBlock{
		MarkdownDescription: "How to reach Vault or OpenBao. Without this block the provider works wherever the `vault` or `bao` CLI " +
			"does. An argument overrides its environment variable. Each `VAULT_*` variable can also be written `BAO_*`. " +
			"If `VAULT_ADDR` and `BAO_ADDR` name different servers, the provider uses only the variables of the server that it " +
			"connects to.",
		Attributes: map[string]schema.Attribute{
			"address": text("The server's URL, such as `https://vault.example.com:8200`, or `unix://` and the path of a socket. "+
				"Defaults to `VAULT_AGENT_ADDR`, then `VAULT_ADDR`. This argument or one of those variables must be set.",
				block.StringValidator("an http, https or unix URL", vault.CheckAddress)),
			"namespace": text("The namespace for every block that sets none of its own, or `/` for the root. " +
				"Defaults to `VAULT_NAMESPACE`."),
			"token": credential("The token to use. The provider renews it while a lease depends on it, and never revokes it. " +
				"Defaults to `VAULT_TOKEN`, then the token helper, then `~/.vault-token`."),
			"headers": sensitiveMap("HTTP headers to send with every request, as for a gateway in front of Vault. " +
				"They are added to those in `VAULT_HEADERS`."),
			"ca_cert_file": text("A PEM file of the authorities that the server's certificate must come from. "+
				"Defaults to `VAULT_CACERT`, `VAULT_CACERT_BYTES` or `VAULT_CAPATH`, then the system's.",
				stringvalidator.ConflictsWith(sibling("ca_cert_pem"))),
			"ca_cert_pem": text("The same as `ca_cert_file`, given as PEM text. Set at most one of the two."),
			"client_cert_file": text("A PEM file with a client certificate, for mutual TLS and the `cert` login. "+
				"Defaults to `VAULT_CLIENT_CERT`.", stringvalidator.AlsoRequires(sibling("client_key_file"))),
			"client_key_file": text("A PEM file with the client certificate's key. Defaults to `VAULT_CLIENT_KEY`.",
				stringvalidator.AlsoRequires(sibling("client_cert_file"))),
			"tls_server_name": text("The name that the server's certificate must carry. " +
				"Defaults to `VAULT_TLS_SERVER_NAME`, then the address's host."),
			"skip_tls_verify": block.BoolArgument("Accept any server certificate, which lets anyone on the network read the token and " +
				"the secrets. Defaults to `VAULT_SKIP_VERIFY`, then `false`."),
		},
		Blocks: map[string]schema.Block{"login": loginBlock()},
	}
}

func decodeVault(r *block.Run, arguments secret.Value) (any, error) {
	config, err := configFrom[vault.Config](arguments)
	if login := config.Login; login != nil && login.Method == "aws" {
		login.Proof = func(ctx context.Context) (map[string]any, error) {
			client, err := r.AWS(ctx)
			if err != nil {
				return nil, err
			}
			return client.ProveIdentity(ctx, login.STSRegion, login.ServerID)
		}
	}
	return config, err
}
