package audit

import (
	"encoding/binary"
	"strings"
	"testing"

	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/tfdata"
)

func wantNotes(t *testing.T, r Report, want ...string) {
	t.Helper()
	if len(r.Notes) != len(want) {
		t.Fatalf("got notes %v, want %q", r.Notes, want)
	}
	for i, note := range r.Notes {
		if !strings.Contains(note.Message, want[i]) {
			t.Errorf("no %q in the note %q", want[i], note.Message)
		}
	}
}

func asDataSource(state string) string { return strings.Replace(state, `"managed"`, `"data"`, 1) }

func TestTheTableMarksWhatAStateDoesNot(t *testing.T) {
	for _, c := range []struct{ typ, attributes, want string }{
		{"aws_appsync_api_key", `{"key": "x"}`, "key"},
		{"aws_cloudwatch_event_connection", `{"auth_parameters": [{"api_key": [{"key": "k", "value": "x"}]}]}`,
			"auth_parameters[0].api_key[0].value"},
		{"azurerm_kubernetes_cluster", `{"kube_config_raw": "x"}`, "kube_config_raw"},
		{"google_kms_secret_ciphertext", `{"plaintext": "x"}`, "plaintext"},
		{"vault_approle_auth_backend_role_secret_id", `{"secret_id": "x", "wrapping_accessor": "y"}`, "secret_id"},
		{"azurerm_linux_web_app", `{"custom_domain_verification_id": "y", "site_credential": [{"password": "x"}]}`, "site_credential"},
		{"google_sql_database_instance", `{"root_password": "x", "server_ca_cert": [{"common_name": "y"}]}`, "root_password"},
		{"secrets_private_key", `{"moved_private_key": "x", "key": "y"}`, "moved_private_key"},
		{"secrets_credential", `{"moved_secret": "x", "username": "y"}`, "moved_secret"},
	} {
		wantFindings(t, auditText(attributeState(c.typ, c.attributes)), c.typ+".x."+c.want+" known-attribute")
	}
}

func TestAStateWithoutMarksGetsANote(t *testing.T) {
	old := func(typ string) string {
		return strings.Replace(attributeState(typ, `{"a": "b"}`), "1.15.5", "1.5.7", 1)
	}
	wantNotes(t, auditText(old("t")), "show -json")
	wantNotes(t, auditText(old("secrets_password")))
	wantNotes(t, auditText(attributeState("t", `{"a": "b"}`)))
}

const shopSchemas = `{"format_version": "1.0", "provider_schemas": {"example.com/a/shop": {"resource_schemas": {"shop_door": {"block": {
	"attributes": {
		"code": {"type": "string", "optional": true, "sensitive": true},
		"code_wo": {"type": "string", "optional": true, "write_only": true},
		"code_wo_revision": {"type": "number", "optional": true},
		"spare": {"type": "string", "optional": true, "write_only": true}}}}}}}}`

func TestGivenSchemasAddMarksAndTwins(t *testing.T) {
	writeFiles(t, map[string]string{
		"schemas": toUTF16(binary.LittleEndian, "\ufeff"+shopSchemas),
		"state":   strings.Replace(attributeState("shop_door", `{"code": "`+password+`"}`), "1.15.5", "1.5.7", 1),
		"plan":    savedPlan(numberField(planVersion, planFormat), "tfconfig/m-/a.tf", `resource "shop_door" "n" { spare = "x" }`),
	})
	run(t, nil, "", "state", "plan").want(t, 0, "with --schemas")
	out := run(t, nil, "", "--schemas", "schemas", "state", "plan")
	out.want(t, 1, "Replace code with code_wo", "set code_wo_revision", "spare is a literal given to a write-only argument")
	if strings.Contains(out.stdout, "Note:") {
		t.Errorf("a note is left, though every schema was given:\n%s", out.stdout)
	}
	run(t, nil, "", "--schemas", "state", "state").want(t, 2, "--schemas, file 1: this is not the whole output of")
	run(t, nil, "", "--schemas", "schemas", "--schemas", password, "state").want(t, 2, "file 2: it cannot be read", "shop_door.x")
}

func TestTheFixFitsTheAttribute(t *testing.T) {
	const secret = `"` + password + `"`
	literal := func(config string) string {
		return savedPlan(numberField(planVersion, planFormat), "tfconfig/m-/a.tf", config)
	}
	inModule := func(module, instance string) string {
		return strings.Replace(instanceState("random_password", instance), `"mode"`, `"module": `+toJSON(module)+`, "mode"`, 1)
	}
	const annotated = `{"data": {"a": "b"}, "metadata": [{"annotations": {"owner": "shop"}}]}`
	for name, c := range map[string]struct{ file, want, not string }{
		"a map's twin":                    {attributeState("kubernetes_secret", annotated), "data_wo_revision", "migrate"},
		"a twin that keeps the old value": {attributeState("kubernetes_secret_v1", annotated), "-replace", "migrate"},
		"a Secret": {
			attributeState("kubernetes_secret_v1", `{"data": {"a": "b"}, "binary_data": {}}`), `store = "kubernetes"`, "exclusive",
		},
		"plain text": {
			attributeState("google_secret_manager_secret_version", `{"secret_data": "b"}`), "exclusive = true", "_wo_version",
		},
		"a secret that expires": {
			attributeState("azurerm_key_vault_secret", `{"value": "b", "expiration_date": "2030"}`), "value with value_wo", "moved",
		},
		"a twin that replaces":  {attributeState("google_compute_vpn_tunnel", `{"shared_secret": "b"}`), "replaces the resource", "migrate"},
		"a KV resource":         {attributeState("vault_generic_secret", `{"data_json": "b"}`), "add a moved block", "removed"},
		"a reader of Key Vault": {asDataSource(attributeState("azurerm_key_vault_secret", `{"value": "b"}`)), `"azure_keyvault"`, ""},
		"Helm's twin":           {attributeState("helm_release", `{"set_sensitive": [{"value": "b"}]}`), "set_sensitive with set_wo", "migrate"},
		"another type":          {attributeState("aws_elasticache_user", `{"passwords": ["b"]}`), "another type of value", "migrate"},
		"a nested twin": {
			attributeState("vault_database_secret_backend_connection", `{"mysql": [{"password": "b"}]}`),
			"in the mysql block", "",
		},
		"no twin": {
			attributeState("vault_database_secret_backend_connection", `{"redis": [{"password": "b"}]}`),
			"of the vault provider has no write-only twin for this attribute. " + fixHost, "password_wo",
		},
		"a result":           {attributeState("google_service_account_key", `{"private_key": "b"}`), "export_sealed", "_wo"},
		"a hosted argument":  {attributeState("secrets_resource", `{"arguments": {"password": `+secret+`}}`), "arguments_wo", "moved"},
		"a hosted move":      {attributeState("secrets_resource", `{"sealed_state": "unsealed:{\"attributes\":{}}"}`), "terraform apply", "_wo"},
		"another's reader":   {asDataSource(attributeState("shop_door", `{"password": `+secret+`}`)), `ephemeral "secrets_data_source"`, "twin"},
		"an access key":      {attributeState("aws_iam_access_key", `{"secret": "b"}`), "to   = secrets_credential.x", "migrate"},
		"a private key":      {attributeState("tls_private_key", `{"private_key_pem": "b"}`), "to   = secrets_private_key.x", "ephemeral"},
		"a moved secret":     {attributeState("secrets_value", `{"moved_data": "b"}`), "terraform apply", ""},
		"an unknown type":    {attributeState("t", `{"password": "b"}`), "--schemas", ""},
		"a data source":      {asDataSource(attributeState("google_client_config", `{"access_token": "b"}`)), `"google_client_config"`, ""},
		"a reader of Vault":  {asDataSource(attributeState("vault_kv_secret", `{"data_json": "b"}`)), "migrate", `"vault_kv_secret"`},
		"a reader of SOPS":   {asDataSource(attributeState("sops_file", `{"raw": "b"}`)), `store = "sops"`, "migrate"},
		"a literal":          {literal(`resource "aws_rds_cluster" "n" { master_password = "b" }`), "master_password_wo", "Read it"},
		"a literal, no twin": {literal(`resource "aws_mq_broker" "n" { password = "b" }`), "no write-only twin", "ephemeral"},
		"a literal for KV":   {literal(`resource "vault_kv_secret" "n" { data_json = {password = "b"} }`), "data_wo", "migrate"},
		"a literal input":    {literal(`resource "terraform_data" "n" { input = {password = "b"} }`), "records its arguments", "twin"},
		"a literal of ours":  {literal(`resource "secrets_value" "n" { keepers = {token = ` + secret + `} }`), "is recorded", "twin"},
		"a literal key": {
			literal(`resource "tls_cert_request" "n" { private_key_pem = ` + toJSON(privateKey) + ` }`), "private_key_from", "twin",
		},
		"a UUID":         {strings.Replace(attributeState("random_uuid", `{"result": "b"}`), `"x"`, `"api_key"`, 1), "secrets_password", "twin"},
		"a provider's":   {literal(`provider "p" { password = "b" }`), "Read it with ephemeral", ""},
		"a connection's": {literal("resource \"t\" \"n\" {\n connection { password = \"b\" }\n}"), "Read it with ephemeral", ""},
		"a backend's":    {literal("terraform {\n backend \"pg\" { password = \"b\" }\n}"), "environment variables", "ephemeral"},
		"a shown literal": {
			`{"format_version": "1.2", "configuration": {"root_module": {"resources": [{"address": "aws_db_instance.n", "mode": "managed",
			"type": "aws_db_instance", "expressions": {"password": {"constant_value": "b"}}}]}}}`, "password_wo", "Read it",
		},
		"in a module": {inModule(`module.m["a"]`, `"attributes": {"result": `+secret+`}`), `"${var.secrets_path}/x"`, `"secret/x"`},
		"with for_each": {
			inModule("", `"index_key": "k", "deposed": "00ab", "attributes": {"result": `+secret+`}`), `"secret/x/${each.key}"`, "",
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := auditText(c.file)
			if len(r.Findings) != 1 {
				t.Fatalf("got %q, errors %v", places(r), r.Errors)
			}
			if fix := r.Findings[0].Remedy; !strings.Contains(fix, c.want) || c.not != "" && strings.Contains(fix, c.not) {
				t.Errorf("want %q and not %q in: %s", c.want, c.not, fix)
			}
		})
	}
}

func TestAPlainParameterIsASecretOnlyIfItLooksLikeOne(t *testing.T) {
	for _, c := range []struct {
		name, typ, value string
		secret           bool
	}{
		{"/shop/zone", "String", "us-east-2a", false},
		{"/shop/subnets", "StringList", "subnet-0a1b2c3d4e5f60718,subnet-1a2b3c4d", false},
		{"/shop/topic", "String", "arn:aws:sns:us-east-2:123456789012:a1B2c3", false},
		{"/shop/agent", "String", `{"interval": 60, "logs": ["/var/log/messages"]}`, false},
		{"/shop/zone", "SecureString", "us-east-2a", true},
		{"/shop/db/password", "String", "tulip", true},
		{"/shop/a", "String", password, true},
		{"/shop/a", "String", "Tulip!{meadow", true},
		{"/shop/a", "String", `{"b": "` + password + `"}`, true},
	} {
		attributes := toJSON(object{"name": c.name, "type": c.typ, "value": c.value})
		r := auditText(instanceState("aws_ssm_parameter",
			`"attributes": `+attributes+`, "sensitive_attributes": [[{"type": "get_attr", "value": "value"}]]`))
		if (len(r.Findings) > 0) != c.secret {
			t.Errorf("%+v: got %q", c, places(r))
		}
		byPath := object{"names": []string{"/a", c.name}, "types": []string{"String", c.typ}, "values": []string{"b", c.value}}
		r = auditText(asDataSource(attributeState("aws_ssm_parameters_by_path", toJSON(byPath))))
		if (len(r.Findings) > 0) != c.secret {
			t.Errorf("%+v, by path: got %q", c, places(r))
		}
	}
}

func TestRandomValuesOfKeyLengthAreNotPassedOver(t *testing.T) {
	wantFindings(t, auditText(attributeState("random_id", `{"byte_length": 32, "hex": "ab"}`)), "random_id.x.hex known-attribute")
	wantFindings(t, auditText(attributeState("random_string", `{"length": 16, "result": "a!"}`)), "random_string.x.result known-attribute")

	doubtful := attributeState("random_id", `{"byte_length": 16, "hex": "ab"}`)
	wantFindings(t, auditText(doubtful))
	wantNotes(t, auditText(doubtful), "random_id.x is long enough to be a key")
	wantNotes(t, Audit([]string{"-"}, Options{Stdin: strings.NewReader(doubtful), Ignore: []string{"random_id.x"}}))
	wantNotes(t, auditText(doubtful, Known{"$V", "ab"}))

	for _, state := range []string{strings.Replace(doubtful, "16", "8", 1), strings.Replace(doubtful, `"x"`, `"bucket_suffix"`, 1)} {
		wantFindings(t, auditText(state))
		wantNotes(t, auditText(state))
	}
}

func TestTheStoreBlockOfTerraformDataIsReported(t *testing.T) {
	stored := func(name, text string) Report {
		return auditText(attributeState("terraform_data", toJSON(object{"store": object{name: object{"value": text, "type": "string"}}})))
	}
	wantFindings(t, stored("sensitive_output", "tulip"), "terraform_data.x.store.sensitive_output known-attribute")
	wantFindings(t, stored("output", password), "terraform_data.x.store.output known-attribute")
	wantFindings(t, stored("output", "tulip"))
	wantNotes(t, stored("output", "tulip"), "may be an ephemeral value")
}

func FuzzSchemas(f *testing.F) {
	addSeeds(f, shopSchemas)
	f.Fuzz(func(t *testing.T, text string) {
		types, _ := tfdata.ParseSchemas([]byte(text))
		state := attributeState("shop_door", `{"code": {"password": "`+password+`"}}`)
		if r := Audit([]string{"-"}, Options{Stdin: strings.NewReader(state), Schemas: types}); len(r.Findings) != 1 {
			t.Errorf("got %q", places(r))
		}
	})
}
