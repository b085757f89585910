package provider_test

import (
	"fmt"
	"maps"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/hashicorp/terraform-plugin-framework/providerserver"
	"github.com/hashicorp/terraform-plugin-go/tfprotov6"

	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/acctest"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/acctest/rig"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/provider"
)

// The same stack, with hashicorp/random and hashicorp/tls. movedStack turns it into ours.
const theirStack = `
	resource "random_string" "text" { length = 24 }
	resource "random_bytes" "signing" { length = 32 }
	resource "random_id" "hex" { byte_length = 16 }
	resource "random_id" "url" { byte_length = 16 }
	resource "tls_private_key" "k" {
	  for_each  = toset(["RSA", "ECDSA", "ED25519"])
	  algorithm = each.key
	}
	resource "tls_self_signed_cert" "ca" {
	  private_key_pem       = tls_private_key.k["ED25519"].private_key_pem
	  is_ca_certificate     = true
	  allowed_uses          = ["cert_signing"]
	  validity_period_hours = 100
	  subject { common_name = "CA" }
	}
	resource "tls_cert_request" "leaf" {
	  private_key_pem = tls_private_key.k["RSA"].private_key_pem
	  dns_names       = ["leaf.internal"]
	}
	resource "tls_locally_signed_cert" "leaf" {
	  cert_request_pem      = tls_cert_request.leaf.cert_request_pem
	  ca_cert_pem           = tls_self_signed_cert.ca.cert_pem
	  ca_private_key_pem    = tls_private_key.k["ED25519"].private_key_pem
	  allowed_uses          = ["server_auth", "client_auth"]
	  validity_period_hours = 10
	  early_renewal_hours   = 1
	}
	resource "terraform_data" "consumer" {
	  triggers_replace = [
	    tls_self_signed_cert.ca.cert_pem, tls_cert_request.leaf.cert_request_pem,
	    tls_locally_signed_cert.leaf.cert_pem, tls_locally_signed_cert.leaf.id, tls_locally_signed_cert.leaf.validity_end_time,
	    [for k in tls_private_key.k : [k.public_key_pem, k.public_key_openssh, k.public_key_fingerprint_md5, k.public_key_fingerprint_sha256]],
	  ]
	}`

func movedStack() string {
	types := strings.NewReplacer(
		"random_string", "secrets_password", "random_bytes", "secrets_password", "random_id", "secrets_password",
		"tls_private_key", "secrets_private_key", "tls_cert_request", "secrets_certificate_request",
		"tls_self_signed_cert", "secrets_x509_certificate", "tls_locally_signed_cert", "secrets_x509_certificate",
	)
	stored := func(name, arguments string) string {
		return fmt.Sprintf("%q {\npath = \"KV/%[1]s\"\nkeepers = { round = var.round }\n%s\n}", name, arguments)
	}
	config := strings.NewReplacer(
		`"text" { length = 24 }`, stored("text", "length = 24"),
		`"signing" { length = 32 }`, stored("signing", "bytes = 32"),
		`"hex" { byte_length = 16 }`, stored("hex", "bytes = 16\nencoding = \"hex\""),
		`"url" { byte_length = 16 }`, stored("url", "bytes = 16\nencoding = \"base64url\""),
		"algorithm = each.key", "algorithm = each.key\npath = \"KV/${each.key}\"",
		".private_key_pem", ".ref", "private_key_pem", "private_key_from",
	).Replace(types.Replace(theirStack))
	for _, block := range regexp.MustCompile(`"((?:random|tls)_\w+)" "(\w+)"`).FindAllStringSubmatch(theirStack, -1) {
		config += fmt.Sprintf("\nmoved {\nfrom = %s.%s\nto = %s.%[2]s\n}", block[1], block[2], types.Replace(block[1]))
	}
	return config + "\nvariable \"round\" { default = 1 }"
}

func TestAccMovesFromRandomAndTLSKeepEverything(t *testing.T) {
	t.Parallel()
	acctest.RequireCLI(t, acctest.MovedType)
	s := rig.NewStored(t, 2)
	s.UseConfig(theirStack).Run("apply")
	live := map[string]string{
		"text": s.Attr("random_string.text", "result"), "signing": s.Attr("random_bytes.signing", "base64"),
		"hex": s.Attr("random_id.hex", "hex"), "url": s.Attr("random_id.url", "b64_url"),
	}
	for _, algorithm := range []string{"RSA", "ECDSA", "ED25519"} {
		live[algorithm] = s.Attr(fmt.Sprintf("tls_private_key.k[%q]", algorithm), "private_key_pem")
	}
	secrets, consumer := slices.Collect(maps.Values(live)), s.Attr("terraform_data.consumer", "id")
	acctest.Secret(t, secrets...)
	// The CLI prints the ID of a random_string or a random_id, which is its value.
	s.TakeLeaks()

	s.UseConfig(movedStack()).UseToken(`path "KV/*" { capabilities = ["read"] }`)
	failed := s.Fail("apply").Want("0 to add, 10 to change, 0 to destroy", "Permission denied", "Warning: The move keeps the value")
	if strings.Count(failed.Text(), "Warning:") != strings.Count(failed.Text(), "Warning: The move keeps the value") {
		t.Errorf("the move warns of more than that it keeps the values:\n%s", failed.Output())
	}
	s.UseRoot()
	s.Run("apply").Want("0 added, 10 changed, 0 destroyed")
	for name, value := range live {
		if stored := slices.Collect(maps.Values(s.KV.Get(name))); len(stored) != 1 || stored[0] != value {
			t.Errorf("%s holds %v, want %q", name, stored, value)
		}
	}
	s.WantAttr("terraform_data.consumer", "id", consumer)
	s.WantMigrated(secrets...)
	audit := exec.CommandContext(t.Context(), rig.Must(acctest.ProviderBinary()), "audit", filepath.Join(s.Dir, "terraform.tfstate"))
	if output, err := audit.CombinedOutput(); err != nil {
		t.Errorf("audit: %v: %s", err, output)
	}

	s.Var("round", "2").Run("apply")
	for name, shape := range map[string]string{"signing": `^[A-Za-z0-9+/]{43}=$`, "hex": `^[0-9a-f]{32}$`, "url": `^[\w-]{22}$`} {
		if rotated := s.KV.String(name, "password"); rotated == live[name] || !regexp.MustCompile(shape).MatchString(rotated) {
			t.Errorf("%s rotated from %q to %q", name, live[name], rotated)
		}
	}
}

func TestAccMovesThatCannotKeepTheValueSayWhatToDo(t *testing.T) {
	t.Parallel()
	acctest.RequireFull(t)
	acctest.RequireCLI(t, acctest.MovedType)
	s := rig.NewStored(t, 2)
	s.UseConfig(`
		resource "random_pet" "a" {}
		resource "random_id" "a" {
		  byte_length = 16
		  prefix      = "shop-"
		}
		resource "tls_private_key" "a" { algorithm = "ED25519" }
		resource "tls_cert_request" "a" { private_key_pem = tls_private_key.a.private_key_pem }`).Run("apply")
	key := s.Attr("tls_private_key.a", "private_key_pem")
	move := func(from, to, arguments string) string {
		return fmt.Sprintf("moved {\nfrom = %s.a\nto = %s.a\n}\nresource %[2]q \"a\" {\n%s\n}\n",
			from, to, strings.ReplaceAll(arguments, "; ", "\n"))
	}
	s.UseConfig(move("random_pet", "secrets_password", `path = "KV/a"`)+
		move("tls_private_key", "secrets_certificate_request", `private_key_from = "KV/b"`)).Fail("plan").
		Want("secrets_password takes a moved block only from random_password, random_string", "import it", "Move it to a secrets_private_key")

	s.KV.Put("other", map[string]any{"private_key": rig.OpenSSLKey(t, rig.AnECKey)})
	s.UseConfig(move("random_id", "secrets_password", `path = "KV/a"`)+
		move("tls_private_key", "secrets_private_key", `path = "KV/b"; algorithm = "RSA"`)+
		move("tls_cert_request", "secrets_certificate_request", `private_key_from = "KV/other"`)).Fail("apply", "-json").
		WantWarning("secrets_password.a", "will refuse", "Set bytes = 16").
		WantError("secrets_password.a", "Set bytes = 16").
		WantError("secrets_private_key.a", `has algorithm = "ED25519"`).
		WantError("secrets_certificate_request.a", "is for another key").
		Want("shop-{{password}}")
	s.WantSecret("a", nil)
	s.WantSecret("b", nil)

	request := s.Attr("secrets_certificate_request.a", "cert_request_pem")
	s.UseConfig(move("random_id", "secrets_password", `path = "KV/a"; bytes = 16`) +
		move("tls_private_key", "secrets_private_key", `path = "KV/b"; algorithm = "ED25519"`) +
		move("tls_cert_request", "secrets_certificate_request", `private_key_from = secrets_private_key.a.ref`)).Run("apply")
	s.WantSecret("b", map[string]any{"private_key": key})
	s.WantAttr("secrets_certificate_request.a", "cert_request_pem", request)
	s.TakeLeaks() // The other providers' own.
	s.WriteFile("terraform.tfstate.backup", "").WantEmptyPlan()
}

func TestEveryResourceThatTakesAMoveExplainsAWrongType(t *testing.T) {
	server := providerserver.NewProtocol6(provider.New("test"))()
	for target, otherwise := range map[string]string{
		"secrets_password": "import it", "secrets_private_key": "import it", "secrets_value": "removed block", "secrets_credential": "import it",
		"secrets_certificate_request": "makes a new request", "secrets_x509_certificate": "makes a new certificate",
	} {
		advice := map[string]string{"random_pet": otherwise}
		if target != "secrets_password" {
			advice["random_password"] = "Move it to a secrets_password instead"
		}
		for source, says := range advice {
			moved := rig.Must(server.MoveResourceState(t.Context(), &tfprotov6.MoveResourceStateRequest{
				SourceProviderAddress: "registry.terraform.io/hashicorp/random", SourceTypeName: source, TargetTypeName: target,
				SourceState: &tfprotov6.RawState{JSON: []byte(`{"id": "a"}`)},
			}))
			if len(moved.Diagnostics) != 1 {
				t.Fatalf("from %s to %s: got %d diagnostics, want one", source, target, len(moved.Diagnostics))
			}
			got := moved.Diagnostics[0]
			if got.Severity != tfprotov6.DiagnosticSeverityError || !strings.HasPrefix(got.Detail, target+" takes a moved block only from") ||
				!strings.Contains(got.Detail, says) {
				t.Errorf("from %s to %s: got %q, want an error that says %q", source, target, got.Detail, says)
			}
		}
	}
}

func TestAMoveFromAHostedAccessKeyGivesTheWayToACredential(t *testing.T) {
	server := providerserver.NewProtocol6(provider.New("test"))()
	for hosted, says := range map[string]string{"aws_iam_access_key": "keep both resources for one apply", "postgresql_role": "import it"} {
		moved := rig.Must(server.MoveResourceState(t.Context(), &tfprotov6.MoveResourceStateRequest{
			SourceProviderAddress: "secrets", SourceTypeName: "secrets_resource", TargetTypeName: "secrets_credential",
			SourceState: &tfprotov6.RawState{JSON: []byte(`{"type": "` + hosted + `"}`)},
		}))
		if len(moved.Diagnostics) != 1 || !strings.Contains(moved.Diagnostics[0].Detail, says) {
			t.Errorf("from a hosted %s: got %v, want an error that says %q", hosted, moved.Diagnostics, says)
		}
	}
}
