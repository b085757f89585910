package audit

import (
	"fmt"
	"strings"

	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/secret"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/tfdata"
)

// successor is zero where a takeover would not get the secret at a path out of state.
func (sub subject) successor(path []string) tfdata.Successor {
	next := tfdata.Successors[sub.typ]
	if next.Role == tfdata.Stores && (sub.defiesTakeover || len(path) > 0 && !oneOf(path[0], next.DataArgument(), "data")) {
		return tfdata.Successor{}
	}
	return next
}

// takeoverRemedy is for a resource that writes a secret to one of our stores.
func takeoverRemedy(next tfdata.Successor) string {
	store, text := "", ""
	if next.Store != secret.Vault {
		store = fmt.Sprintf("store = %q, ", next.Store)
	}
	if next.Text {
		text = " For plain text, also set exclusive = true."
	}
	return fmt.Sprintf(`Replace the resource with resource %q, with %sdata_wo and on_mismatch = "update", and add a moved block.%s`,
		next.NewType, store, text)
}

// movedRemedy spells out the moved block by which a resource of this provider takes over.
func movedRemedy(sub subject, next tfdata.Successor) string {
	intro, where, body := "Keep the secret and move it into a store.", "the configuration", pathLines(sub)
	if next.Role == tfdata.Signs {
		intro, body = "Move the key into a store, and sign with its ref.", nil
	}
	if sub.module != "" {
		where = "the source of " + sub.module
	}
	return fmt.Sprintf(`%s By hand, replace the resource in %s with:

moved {
  from = %[3]s.%[5]s
  to   = %[4]s.%[5]s
}

resource %[4]q %[5]q {
  %[6]s
}`, intro+sub.offer, where, sub.typ.Name, next.NewType, sub.name, strings.Join(append(body, "# "+next.Advice), "\n  "))
}

// pathLines gives every instance its own path. A module cannot tell which of its instances it is, so its caller
// passes it a prefix.
func pathLines(sub subject) []string {
	at, name := sub.store.place(), sub.name
	if at.separator == "-" { // Key Vault and Kubernetes take no underscore, and Kubernetes no capital.
		name = strings.ToLower(strings.ReplaceAll(name, "_", "-"))
	}
	path, comments := at.root+name, []string{}
	if sub.module != "" {
		path = "${var.secrets_path}" + at.separator + name
		comments = append(comments,
			`# Declare secrets_path, and pass each instance of the module a different one, such as "`+at.root+`${each.key}".`)
	}
	switch address, _, _ := strings.Cut(sub.address, " (deposed "); {
	case strings.HasSuffix(address, `"]`):
		path += at.separator + "${each.key}"
		comments = append(comments, "# Keep for_each, so that each instance has its own path.")
	case strings.HasSuffix(address, "]"):
		path += at.separator + "${count.index}"
		comments = append(comments, "# Keep count, so that each instance has its own path.")
	}
	if at.store == secret.Vault {
		return append([]string{`path = "` + path + `"`}, comments...)
	}
	return append([]string{`store = "` + at.store + `"`, `path  = "` + path + `"`}, comments...)
}
