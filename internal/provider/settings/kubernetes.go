package settings

import (
	"github.com/hashicorp/terraform-plugin-framework-validators/objectvalidator"
	"github.com/hashicorp/terraform-plugin-framework-validators/stringvalidator"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/provider/schema"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"

	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/provider/block"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/store/kubernetes"
)

func init() { blocks[kubernetes.Name] = storeBlock{kubernetesBlock, decodeAs[kubernetes.Config]} }

func kubernetesBlock() schema.Block {
	// An output that is empty must not lead to whichever cluster or user the kubeconfig has.
	notEmpty := stringvalidator.LengthAtLeast(1)
	return schema.SingleNestedBlock{
		MarkdownDescription: "How to reach a cluster, for the `kubernetes` store. Without it, the provider uses the one cluster in " +
			"your kubeconfig, or else the service account of the pod that it runs in. " +
			"Credentials that are set here take the place of those.",
		Attributes: map[string]schema.Attribute{
			"config_path": text("The path of a kubeconfig, which may start with `~/`. "+
				"Defaults to `KUBE_CONFIG_PATH`, `KUBE_CONFIG_PATHS`, `KUBECONFIG` or `~/.kube/config`, in that order.",
				notEmpty),
			"context": text("The context of the kubeconfig. Defaults to `KUBE_CTX`, or else the current context, "+
				"if the kubeconfig has only one cluster.", notEmpty),
			"host": text("The address of the API server, in place of a kubeconfig. "+
				"Defaults to `KUBE_HOST`, unless `config_path` or `context` is set.",
				block.StringValidator("a URL", kubernetes.CheckHost),
				stringvalidator.ConflictsWith(sibling("config_path"), sibling("context"))),
			"ca_cert_pem": text("The cluster's CA in PEM. Defaults to the kubeconfig's or the pod's, " +
				"and with `host` to `KUBE_CLUSTER_CA_CERT_DATA` or the system's CAs."),
			"token": credential("A bearer token. Defaults to `KUBE_TOKEN`, unless other credentials are set.",
				notEmpty, stringvalidator.ConflictsWith(sibling("exec"))),
			"client_cert_pem": text("A client certificate in PEM. Defaults to `KUBE_CLIENT_CERT_DATA`, unless other credentials are set.",
				notEmpty, stringvalidator.AlsoRequires(sibling("client_key_pem")), stringvalidator.ConflictsWith(sibling("exec"))),
			"client_key_pem": credential("The key of `client_cert_pem`. Defaults to `KUBE_CLIENT_KEY_DATA`.",
				notEmpty, stringvalidator.AlsoRequires(sibling("client_cert_pem"))),
		},
		Blocks: map[string]schema.Block{"exec": kubernetesExecBlock()},
	}
}

func kubernetesExecBlock() schema.Block {
	return schema.SingleNestedBlock{
		MarkdownDescription: "A credential plugin, such as `aws eks get-token`. It runs on first use, and again when its credentials end.",
		// The framework would demand a Required argument even where the block is absent.
		Validators: []validator.Object{objectvalidator.AlsoRequires(path.MatchRelative().AtName("command"))},
		Attributes: map[string]schema.Attribute{
			"command": text("The program, by its path or by a name on `PATH`. No default: the block needs it.",
				stringvalidator.LengthAtLeast(1)),
			"args": textList("The program's arguments. Defaults to none."),
			"env":  sensitiveMap("Variables to add to the program's environment. Defaults to none."),
			"api_version": text("The version of what the program prints: `"+kubernetes.ExecV1+"` or `"+kubernetes.ExecV1Beta1+
				"`. Defaults to the second.", stringvalidator.OneOf(kubernetes.ExecV1, kubernetes.ExecV1Beta1)),
		},
	}
}
