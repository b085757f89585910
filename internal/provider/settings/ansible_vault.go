package settings

import (
	"github.com/hashicorp/terraform-plugin-framework-validators/stringvalidator"
	"github.com/hashicorp/terraform-plugin-framework/provider/schema"

	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/provider/block"

	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/store/file"
)

func init() {
	blocks[file.AnsibleVaultName] = storeBlock{ansibleVaultBlock, decodeAs[file.AnsibleConfig]}
}

func ansibleVaultBlock() schema.Block {
	return schema.SingleNestedBlock{
		MarkdownDescription: "The passwords for files that `ansible-vault` encrypted. If this block gives none, they come from " +
			"`ANSIBLE_VAULT_PASSWORD_FILE` and `ANSIBLE_VAULT_IDENTITY_LIST`.",
		Attributes: map[string]schema.Attribute{
			"password": credential("The password itself. Defaults to the content of `password_file`."),
			"password_file": text("A file that holds the password, or an executable that prints it. "+
				"Defaults to `ANSIBLE_VAULT_PASSWORD_FILE`, if the block gives no password.",
				stringvalidator.LengthAtLeast(1),
				stringvalidator.ConflictsWith(sibling("password"))),
			"passwords": sensitiveMap("Passwords by vault ID. Pass them in ephemeral variables, or a saved plan will hold them. " +
				"Defaults to none."),
			"vault_identity_list": textList("Password files and scripts, each as Ansible's `--vault-id` takes it, " +
				"such as `prod@~/prod.txt`. Defaults to `ANSIBLE_VAULT_IDENTITY_LIST`, if the block gives no password."),
			"vault_id_match": block.BoolArgument("If `true`, each password is tried only on files and values with its own vault ID. " +
				"If `false`, every password is tried. Defaults to `ANSIBLE_VAULT_ID_MATCH`, then `false`."),
		},
	}
}
