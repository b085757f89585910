package x509_test

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"encoding/hex"
	"fmt"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/hashicorp/terraform-plugin-testing/helper/resource"
	"github.com/hashicorp/terraform-plugin-testing/statecheck"
	"github.com/hashicorp/terraform-plugin-testing/terraform"

	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/acctest"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/acctest/rig"
)

// mutualTLS connects two ends that each show the certificate, and trust only the CA.
func mutualTLS(ca, certificate, key, name string) error {
	pair, err := tls.X509KeyPair([]byte(certificate), []byte(key))
	if err != nil {
		return err
	}
	trusted := x509.NewCertPool()
	trusted.AppendCertsFromPEM([]byte(ca))
	config := &tls.Config{
		Certificates: []tls.Certificate{pair}, RootCAs: trusted, ClientCAs: trusted, ClientAuth: tls.RequireAndVerifyClientCert,
		ServerName: name, SessionTicketsDisabled: true,
	}
	near, far := net.Pipe()
	defer near.Close()
	defer far.Close()
	_ = near.SetDeadline(time.Now().Add(time.Minute)) // A pipe has no buffer for an alert, and cannot fail here.
	_ = far.SetDeadline(time.Now().Add(time.Minute))
	served := make(chan error, 1)
	go func() { served <- tls.Server(far, config).Handshake() }()
	return cmp.Or(tls.Client(near, config).Handshake(), <-served)
}

func example(s *rig.Stored, resourceType string) string {
	return s.Mounted(strings.ReplaceAll(rig.ProjectFile(s.T, "examples/resources/"+resourceType+"/resource.tf"), `"secret/`, `"KV/`))
}

func TestAccX509CertificateResource(t *testing.T) {
	t.Parallel()
	s := rig.NewStored(t, 2)
	resource.Test(t, resource.TestCase{
		ExternalProviders: acctest.Providers,
		WorkingDir:        s.WorkingDir(),
		Steps: []resource.TestStep{{
			Config:           example(s, "secrets_x509_certificate"),
			ConfigPlanChecks: rig.PreApply(s.Workspace),
			Check: func(state *terraform.State) error {
				pem := func(name string) string {
					return state.RootModule().Resources["secrets_x509_certificate."+name].Primary.Attributes["cert_pem"]
				}
				return mutualTLS(pem("ca"), pem("api"), s.KV.String("shop/api", "private_key"), "api.shop.internal")
			},
			ConfigStateChecks: []statecheck.StateCheck{s.ExpectNoLeaks()},
		}},
	})
}

func TestAccCertificateRequestResource(t *testing.T) {
	t.Parallel()
	acctest.EitherCLI(t) // TestAccExamplesApply has Vault sign the same request on both.
	s := rig.NewStored(t, 2)
	pki := s.Vault.Mount(t, "pki")
	root := s.Vault.Write(t, pki+"/root/generate/internal", map[string]any{"common_name": "Example", "key_type": "ec", "ttl": "760h"})
	s.Vault.Write(t, pki+"/roles/web", map[string]any{"allow_any_name": true, "key_type": "ec"})
	resource.Test(t, resource.TestCase{
		ExternalProviders: acctest.Providers,
		WorkingDir:        s.WorkingDir(),
		Steps: []resource.TestStep{{
			Config:           strings.Replace(example(s, "secrets_certificate_request"), `"pki"`, `"`+pki+`"`, 1),
			ConfigPlanChecks: rig.PreApply(s.Workspace),
			Check: resource.TestCheckResourceAttrWith("vault_pki_secret_backend_sign.web", "certificate", func(signed string) error {
				return mutualTLS(fmt.Sprint(root.Data["certificate"]), signed, s.KV.String("shop/tls", "private_key"), "shop.example.com")
			}),
			ConfigStateChecks: []statecheck.StateCheck{s.ExpectNoLeaks()},
		}},
	})
}

const (
	leafKey         = "secrets_private_key.api"
	leafRequest     = "secrets_certificate_request.api"
	leafCertificate = "secrets_x509_certificate.api"
)

// newPrivateCA applies the example, with the leaf's key taking more arguments from variables.
func newPrivateCA(t *testing.T, more string) *rig.Stored {
	s := rig.NewStored(t, 2)
	config := strings.Replace(example(s, "secrets_x509_certificate"), `/shop/api"`, `/shop/api"
		keepers = { round = var.round }
		fields  = { note = var.note }`, 1)
	s.UseConfig(config + `
		variable "round" { default = 1 }
		variable "note" { default = null }` + more).Run("apply")
	return s
}

// wantLeaf checks that the leaf is for the stored key, and whether it has another serial number than before.
func wantLeaf(s *rig.Stored, serial *string, renewed bool) {
	s.T.Helper()
	s.WantPublicKey(leafKey, "shop/api")
	ca, key := s.Attr("secrets_x509_certificate.ca", "cert_pem"), s.KV.String("shop/api", "private_key")
	if err := mutualTLS(ca, s.Attr(leafCertificate, "cert_pem"), key, "api.shop.internal"); err != nil {
		s.T.Fatal(err)
	}
	before := *serial
	if *serial = s.Attr(leafCertificate, "id"); (*serial != before) != renewed {
		s.T.Fatalf("the serial number went from %s to %s", before, *serial)
	}
}

func replaceLeafKey(s *rig.Stored) {
	data := s.KV.Get("shop/api")
	data["private_key"] = rig.OpenSSLKey(s.T, rig.AnECKey)
	s.KV.Put("shop/api", data)
}

// endLeafIn edits state, which spares the tests a wait of at least an hour.
func endLeafIn(s *rig.Stored, left time.Duration) {
	recorded, end := s.Attr(leafCertificate, "validity_end_time"), time.Now().Add(left).UTC().Format(time.RFC3339)
	s.WriteFile("terraform.tfstate", strings.Replace(s.ReadFile("terraform.tfstate"), recorded, end, 1))
}

func TestAccCertificateFollowsItsKeyAndIsRenewedWhenDue(t *testing.T) {
	t.Parallel()
	acctest.EitherCLI(t)
	s := newPrivateCA(t, "")
	serial := s.Attr(leafCertificate, "id")

	s.Var("round", "2").UseToken(rig.MetadataOnly)
	s.Run("plan", "-out=saved.tfplan").Want("0 to add, 3 to change, 0 to destroy").WantNo("Warning:")
	s.UseRoot()
	s.Run("apply", "saved.tfplan")
	wantLeaf(s, &serial, true)

	replaceLeafKey(s)
	s.Run("apply")
	wantLeaf(s, &serial, true)

	// The ref moves, and the key does not.
	s.Var("note", "hello").Run("apply").WantNo("public_key_pem")
	wantLeaf(s, &serial, false)

	endLeafIn(s, 29*24*time.Hour)
	s.Run("apply", "-json").WantWarning(leafCertificate, "due for renewal", "early_renewal_hours is 720")
	wantLeaf(s, &serial, true)
	s.UseToken(rig.MetadataOnly)
	s.WantEmptyPlan()
}

func TestAccCertificateIsRenewedInTimeByDefaultAndWithoutARefresh(t *testing.T) {
	t.Parallel()
	s := rig.NewStored(t, 2)
	s.UseConfig(`
		variable "early" {
		  type    = number
		  default = null
		}
		resource "secrets_private_key" "api" {
		  path      = "KV/api"
		  algorithm = "ECDSA"
		}
		resource "secrets_x509_certificate" "api" {
		  private_key_from      = secrets_private_key.api.ref
		  dns_names             = ["api.internal"]
		  allowed_uses          = ["server_auth"]
		  validity_period_hours = 90
		  early_renewal_hours   = var.early
		}`).Run("apply")
	s.WantAttr(leafCertificate, "early_renewal_hours", "30")
	serial := s.Attr(leafCertificate, "id")

	// dueSinceLastRun makes the certificate due by the clock, but not by the last refresh or apply.
	dueSinceLastRun := func(early time.Duration) {
		endLeafIn(s, early+time.Second)
		time.Sleep(time.Second)
	}

	dueSinceLastRun(time.Hour)
	s.Run("plan", "-refresh=false", "-var=early=1", "-out=saved.tfplan")
	s.Run("apply", "saved.tfplan")
	s.WantAttr(leafCertificate, "id", serial)

	dueSinceLastRun(time.Hour)
	s.Apply("-refresh=false").Want("due for renewal")
	s.WantAttr(leafCertificate, "early_renewal_hours", "30")
	if s.Attr(leafCertificate, "id") == serial {
		t.Error("the certificate was not renewed")
	}
}

func TestAccCertificatesUnderPlansThatCannotReadTheKey(t *testing.T) {
	t.Parallel()
	acctest.RequireFull(t)
	const typed = "secrets_certificate_request.typed"
	s := newPrivateCA(t, `
		resource "secrets_certificate_request" "typed" {
		  private_key_from = "KV/shop/api"
		  depends_on       = [secrets_private_key.api]
		}`)
	serial, request := s.Attr(leafCertificate, "id"), s.Attr(typed, "cert_request_pem")
	s.UseToken(rig.MetadataOnly)
	s.WantEmptyPlan()
	for _, replaced := range []bool{false, true} {
		if s.Edit("shop/api", "neighbour"); replaced {
			replaceLeafKey(s)
		}
		plan := s.Plan().WantActions(map[string]string{leafKey: "update", leafRequest: "update", leafCertificate: "update", typed: "update"})
		plan.Want("The private key may have changed", "The key may have changed")
		s.UseRoot()
		s.Run("apply", plan.File)
		wantLeaf(s, &serial, replaced)
		if (s.Attr(typed, "cert_request_pem") != request) != replaced {
			t.Errorf("the request with a typed ref did not follow its key, which was replaced: %v", replaced)
		}
		s.UseToken(rig.MetadataOnly)
		s.WantEmptyPlan()
	}
	s.UseRoot()
	replaceLeafKey(s)
	s.Run("apply", "-json").WantWarning(typed, "The key has changed")
	wantLeaf(s, &serial, true)
	s.KV.Delete("shop/api")
	s.Run("plan", "-json").WantWarning(typed, "Key not checked")
	s.Destroy()
}

func TestAccRequestStaysKnownWhenOnlyANeighbourOfItsKeyIsWritten(t *testing.T) {
	t.Parallel()
	acctest.RequireFull(t)
	s := rig.NewStored(t, 2)
	// With no earlier version to compare, any write to the secret moves the key's ref.
	s.Vault.Write(t, s.KV.Mount+"/metadata/k", map[string]any{"max_versions": 1})
	s.UseConfig(strings.Replace(rig.KeyAndRequest, "PLACE", `path = "KV/k"`, 1) + `
		resource "terraform_data" "signed" { triggers_replace = secrets_certificate_request.r.cert_request_pem }`).Run("apply")
	s.Edit("k", "certificate")
	s.Apply().Want("0 added, 1 changed, 0 destroyed")

	replaced := rig.OpenSSLKey(t, rig.AnECKey)
	s.KV.Put("k", map[string]any{"private_key": replaced})
	s.Run("apply").Want("1 added, 1 changed, 1 destroyed")
	rig.WantRequestFor(t, s.Workspace, replaced)
}

// Each edit puts the certificate in the plan, so the CLI plans it again at apply.
func TestAccPlanSavedBeforeACertificateFellDueStillApplies(t *testing.T) {
	t.Parallel()
	acctest.RequireFull(t)
	for name, c := range map[string]struct {
		old, edited string
		// renewed is true where the saved plan leaves the certificate unknown.
		renewed bool
	}{
		"its own argument": {"early_renewal_hours   = 30 * 24", "early_renewal_hours = 30 * 24\nmax_path_length = -1", false},
		"its key's ref":    {`variable "note" { default = null }`, `variable "note" { default = "hello" }`, true},
		"its CA's ref": {
			"ca_private_key_from   = secrets_private_key.ca.ref", `ca_private_key_from = timestamp() != "" ? secrets_private_key.ca.ref : ""`, true,
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newPrivateCA(t, "")
			serial, config := s.Attr(leafCertificate, "id"), s.ReadFile("main.tf")
			s.UseConfig(strings.Replace(config, c.old, c.edited, 1))
			savePlanUntilDue(s, "saved.tfplan")
			s.Run("apply", "saved.tfplan")
			if wantLeaf(s, &serial, c.renewed); !c.renewed {
				s.Apply().Want("due for renewal")
				wantLeaf(s, &serial, true)
			}
		})
	}
}

// savePlanUntilDue saves a plan just before the leaf falls due, and returns once it has.
func savePlanUntilDue(s *rig.Stored, file string) {
	for margin := 5 * time.Second; margin <= 2*time.Minute; margin *= 2 { // A busy machine needs longer to plan.
		endLeafIn(s, 30*24*time.Hour+margin)
		due := time.Now().Add(margin)
		if plan := s.Run("plan", "-out="+file).Want(leafCertificate + " will be updated"); !plan.Contains("due for renewal") {
			time.Sleep(time.Until(due))
			return
		}
	}
	s.T.Fatal("the certificate is due before its time")
}

func TestAccNewKeyOfACAIssuesAllItsCertificatesAgain(t *testing.T) {
	t.Parallel()
	acctest.RequireFull(t)
	s := newPrivateCA(t, "")
	serial, key := s.Attr(leafCertificate, "id"), s.KV.Get("shop/api")
	s.Apply("-replace=secrets_private_key.ca")
	wantLeaf(s, &serial, true)
	s.WantSecret("shop/api", key)

	s.Run("state", "rm", leafCertificate)
	s.Fail("import", leafCertificate, serial).Want("kept only in state")
}

func TestAccKeyMovesAndFallsDueOnKVVersion1(t *testing.T) {
	t.Parallel()
	acctest.RequireFull(t)
	s := rig.NewStored(t, 1)
	config := example(s, "secrets_x509_certificate") + `
		resource "secrets_password" "bytes" {
		  path         = "KV/bytes"
		  bytes        = 16
		  encoding     = "hex"
		  rotate_after = "1d"
		}`
	keyAt := func(arguments string) *rig.Stored {
		return s.UseConfig(strings.Replace(config, `/shop/api"`, arguments+"\nrotate_after = \"1d\"", 1))
	}
	keyAt(`/shop/old"`).Run("apply")
	serial, key, random := s.Attr(leafCertificate, "id"), s.KV.Get("shop/old"), s.KV.String("bytes", "password")

	keyAt(`/shop/api"
		initial_value_from = "KV/shop/old"`).Run("apply").WantNo("public_key_pem", "Warning:")
	s.WantSecret("shop/api", key)
	s.WantSecret("shop/old", nil)
	wantLeaf(s, &serial, false)

	s.StartClockAt(time.Now().Add(-25 * time.Hour))
	s.Apply().Want("Private key is due for rotation")
	wantLeaf(s, &serial, true)
	if rotated := s.KV.String("bytes", "password"); rotated == random || len(rig.Must(hex.DecodeString(rotated))) != 16 {
		t.Errorf("the bytes rotated from %q to %q", random, rotated)
	}
}

func TestAccACertificateEndsWithItsCAAndSaysSo(t *testing.T) {
	t.Parallel()
	acctest.EitherCLI(t)
	s := rig.NewStored(t, 2).UseConfig(`
		variable "hours" { default = 48 }
		resource "secrets_private_key" "k" {
		  for_each  = toset(["ca", "api"])
		  path      = "KV/${each.key}"
		  algorithm = "ED25519"
		}
		resource "secrets_x509_certificate" "ca" {
		  private_key_from      = secrets_private_key.k["ca"].ref
		  is_ca_certificate     = true
		  allowed_uses          = ["cert_signing"]
		  validity_period_hours = var.hours
		  subject { common_name = "CA" }
		}
		resource "secrets_certificate_request" "api" { private_key_from = secrets_private_key.k["api"].ref }
		resource "secrets_x509_certificate" "api" {
		  cert_request_pem      = secrets_certificate_request.api.cert_request_pem
		  ca_cert_pem           = secrets_x509_certificate.ca.cert_pem
		  ca_private_key_from   = secrets_private_key.k["ca"].ref
		  allowed_uses          = []
		  validity_period_hours = 8760
		}`)
	const api = "secrets_x509_certificate.api"
	s.Run("apply", "-auto-approve", "-json").WantWarning(api, "ends with its CA")
	s.WantAttr(api, "validity_end_time", fmt.Sprint(s.Resources()["secrets_x509_certificate.ca"]["validity_end_time"]))
	s.Run("plan", "-detailed-exitcode", "-json").WantWarning(api, "Renew the CA")
	s.Var("hours", "87600").Apply()
}

func TestAccAKeyAndItsRequestShareWhatTheyAskTheStore(t *testing.T) {
	t.Parallel()
	proxy := acctest.NewProxy(t, acctest.SharedVault(t).Addr, acctest.HTTP1)
	s := rig.NewStored(t, 2, proxy.Env())
	// A run knows that it applies once one resource has changed.
	s.UseConfig(strings.Replace(rig.KeyAndRequest, "PLACE", "path = \"KV/k\"\ndepends_on = [secrets_password.first]", 1) + `
		resource "secrets_password" "first" { path = "KV/first" }`)
	counted := 0
	want := func(requests int, what string) {
		t.Helper()
		all := proxy.Count(s.Mounted("/v1/KV/data/k")) + proxy.Count(s.Mounted("/v1/KV/metadata/k"))
		if all-counted != requests {
			t.Errorf("%s made %d requests, want %d", what, all-counted, requests)
		}
		counted = all
	}
	s.Run("apply")
	want(3, "the creation") // a look in each plan, and the write
	s.Run("plan").Want("No changes")
	want(1, "a plan")
	s.Var("round", "2").Run("apply").Want("2 changed")
	want(3, "a rotation") // the refresh, the read and the write
	rig.WantRequestFor(t, s.Workspace, s.KV.Get("k")["private_key"].(string))
}

// A ref from another stack's output or from a data source may be older than what this run has written.
func TestAccAnOlderRefDoesNotSignWithTheKeyThatTheRunHasReplaced(t *testing.T) {
	t.Parallel()
	acctest.EitherCLI(t)
	s := rig.NewStored(t, 2)
	key, _, _ := strings.Cut(strings.Replace(rig.KeyAndRequest, "PLACE", `path = "KV/k"`, 1), `resource "secrets_certificate_request"`)
	s.UseConfig(key).Run("apply")
	s.UseConfig(key + fmt.Sprintf(`resource "secrets_certificate_request" "r" {
		private_key_from = %q
		depends_on       = [secrets_private_key.k]
	}`, s.Attr("secrets_private_key.k", "ref")))
	s.Var("round", "2").Run("apply").Want("1 added, 1 changed")
	rig.WantRequestFor(t, s.Workspace, s.KV.String("k", "private_key"))
}
