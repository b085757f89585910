package tfdata

import (
	"path"
	"slices"
	"strings"
)

// A resource that writes a secret to one of our stores is taken over by a secrets_value of that very secret.
// The provider's moved blocks, migrate's edits and audit's advice all follow from the Successors of the role Stores.

// A Takeover is what the Successor of such a resource has beyond any other's.
type Takeover struct {
	// Text is set if the resource writes any text, and not only an object.
	Text bool
	// History is set if the store surely keeps versions, so that a generated value needs no other copy.
	History bool
	// OnDestroy is set if the resource's destroy deleted the secret for good, which ours does only when told to.
	OnDestroy string
	// Lacks lists the arguments that secrets_value has nothing for, as far as state shows whether they are set.
	Lacks string
}

var kubernetesSecret = Successor{
	Role: Stores, NewType: "secrets_value", Store: "kubernetes", Location: kubernetesLocation, Public: "id>path",
	Arguments: `metadata metadata.labels>custom_metadata data>data_wo type>secret_type type="Opaque" immutable=false ` +
		"wait_for_service_account_token=true wait_for_service_account_token=false",
	Takeover: Takeover{OnDestroy: "purge", Lacks: "metadata.annotations metadata.generate_name binary_data immutable"},
}

// DataArgument names the argument that has the secret.
func (s Successor) DataArgument() string { return oldName(s.Arguments, "data_wo") }

// IDAttribute names the attribute that has what store_id does. It is empty if there is none.
func (s Successor) IDAttribute() string { return oldName(s.Public, "store_id") }

func oldName(list, name string) string {
	for item := range strings.FieldsSeq(list) {
		if old, found := strings.CutSuffix(item, ">"+name); found {
			return old
		}
	}
	return ""
}

// StoredAt gives the path of the secret that a block stands for, from its attributes in state.
func StoredAt(typeName string, attributes Value) string {
	text := func(name string) string { return attributes.Get(name).Text() }
	switch typeName {
	case "vault_kv_secret_v2": // Its path is the API's, with data/ in it.
		return strings.Trim(strings.Trim(text("mount"), "/")+"/"+strings.Trim(text("name"), "/"), "/")
	case "aws_ssm_parameter", "aws_secretsmanager_secret":
		return text("name")
	case "aws_secretsmanager_secret_version", "google_secret_manager_secret":
		return text("secret_id")
	case "google_secret_manager_secret_version":
		name, _, _ := strings.Cut(text("name"), "/versions/")
		return name
	case "kubernetes_secret", "kubernetes_secret_v1":
		return text("id")
	case "azurerm_key_vault_secret":
		_, vault := path.Split(text("key_vault_id"))
		return path.Join(vault, text("name"))
	}
	return text("path")
}

// DefiesTakeover reports whether state shows that a secrets_value could not stand for an instance.
func DefiesTakeover(i Instance) bool {
	isSet := func(argument string) bool {
		v := i.Attributes
		for name := range strings.SplitSeq(argument, ".") {
			if blocks := v.Elements(); len(blocks) > 0 {
				v = blocks[0]
			}
			v = v.Get(name)
		}
		return !slices.Contains([]string{"null", `""`, "false", "0", "{}"}, v.Raw())
	}
	next := Successors[i.Type]
	return next.Role == Stores && (IsPlainParameter(i.Type, i) || slices.ContainsFunc(strings.Fields(next.Lacks), isSet))
}
