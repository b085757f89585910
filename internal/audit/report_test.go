package audit

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/secret"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/store"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/tfdata"
)

// stackOf takes addresses and attributes in turn. An output has its value in place of attributes.
func stackOf(parts ...any) string {
	resources, outputs := []object{}, object{}
	for i := 0; i < len(parts); i += 2 {
		if name, isOutput := strings.CutPrefix(parts[i].(string), "output."); isOutput {
			outputs[name] = object{"value": parts[i+1], "sensitive": true}
			continue
		}
		a, mode := tfdata.ParseAddress(parts[i].(string)), "managed"
		if a.Type.Kind == tfdata.Data {
			mode = "data"
		}
		instances := []object{{"attributes": parts[i+1]}}
		resources = append(resources, object{"mode": mode, "type": a.Type.Name, "name": a.Name, "instances": instances})
	}
	return stateOf(`"outputs": ` + toJSON(outputs) + `, "resources": ` + toJSON(resources))
}

func TestDistinctSecretsAreCountedBesideTheFindings(t *testing.T) {
	const other, literal = `Zx8<Qm3&Lp7"Vt2Rw`, "Hb5Nc9Kd4Fg7Js2Xy"
	state := stackOf(
		"random_password.db", object{"result": password, "bcrypt_hash": "$2a$10$" + strings.Repeat("aB3", 17) + "xy"},
		"random_password.cache", object{"result": other},
		"tls_private_key.k", object{"private_key_pem": privateKey, "private_key_openssh": strings.ReplaceAll(privateKey, "MII", "b3B")},
		"aws_db_instance.db", object{"password": password},
		"vault_kv_secret_v2.app", object{
			"data":      object{"host": "db.example.com", "cache": other, "token": literal},
			"data_json": toJSON(object{"host": "db.example.com", "cache": other, "token": literal}),
		},
		"output.url", "postgres://shop:"+password+"@db/shop",
	)
	writeFiles(t, map[string]string{"terraform.tfstate": state, "terraform.tfstate.backup": state})
	run(t, nil, "", ".").want(t, 1, "18 findings in 2 files, with 4 distinct secrets.")
	run(t, nil, "", "--match-env", "PW", "--format", "json", ".").want(t, 1, `"secrets": 4,`)
	run(t, nil, "", "--ignore", "tls_*", "terraform.tfstate").want(t, 1, "with 3 distinct secrets.")
}

func TestEachFixIsPrintedOnce(t *testing.T) {
	var parts []any
	for _, name := range []string{"a", "b", "c"} {
		parts = append(parts, "random_password."+name, object{"result": password + name},
			"aws_db_instance."+name, object{"password": password + name})
	}
	out := run(t, nil, stackOf(parts...), "-").stdout
	for text, want := range map[string]int{
		"moved {": 1, "with password_wo": 1, "Fix: as for random_password.a, above.": 2, "Fix: as for aws_db_instance.a, above.": 2,
	} {
		if got := strings.Count(out, text); got != want {
			t.Errorf("%q is there %d times, want %d:\n%s", text, got, want, out)
		}
	}
	run(t, nil, stackOf(parts...), "--format=json", "-").want(t, 1, "to   = secrets_password.c")
}

func TestSnippetNamesAStoreThatTheStateUses(t *testing.T) {
	for want, others := range map[string][]string{
		"secret/Db_main":                   {"docker_container.x"},
		"aws_secretsmanager:Db_main":       {"aws_instance.x"},
		"aws_ssm:/Db_main":                 {"aws_instance.x", "aws_ssm_parameter.x"},
		"gcp_secretmanager:db-main":        {"kubernetes_secret.x", "google_secret_manager_secret.x"},
		"azure_keyvault:KEY-VAULT/db-main": {"azurerm_resource_group.x"},
		"kubernetes:default/db-main":       {"vault_mount.x", "secrets_value.x"},
		"lockbox:db-main":                  {"yandex_vpc_network.x"},
	} {
		parts := []any{"random_password.Db_main", object{"result": password}}
		for _, address := range others {
			parts = append(parts, address, object{"store": "kubernetes"})
		}
		fix := auditText(stackOf(parts...)).Findings[0].Remedy
		found := regexp.MustCompile(`(?:store = "(\w+)"\s+)?path +=\s"(.*)"`).FindStringSubmatch(fix)
		got := secret.Ref{Store: found[1], Path: found[2]}
		tidy, err := store.Tidy(got)
		if got.String() != want || err != nil || store.CheckRead(tidy) != nil {
			t.Errorf("beside %s, want a valid %s in:\n%s", others, want, fix)
		}
	}
}

func TestMigrateIsOfferedOnlyForWhatItWouldMove(t *testing.T) {
	generated, given := object{"result": password}, object{"password": password}
	kv := object{"data_json": toJSON(given)}
	for name, c := range map[string]struct {
		state string
		want  string // for each finding
	}{
		"a source and a twin":  {stackOf("random_password.a", generated, "aws_db_instance.a", given), "[yes yes]"},
		"a twin and no source": {stackOf("aws_db_instance.a", given), "[no]"},
		"a consumer with no twin": {
			stackOf("random_password.a", generated, "aws_db_instance.a", given, "aws_mq_broker.a", given), "[no no no]",
		},
		"inside a longer text": {
			stackOf("random_password.a", generated, "t.a", object{"url": "amqp://shop:" + password + "@mq"}), "[no no]",
		},
		"an unsafe twin": {
			stackOf("random_password.a", generated, "kubernetes_secret.a", object{"data": given, "immutable": true}), "[no no]",
		},
		"a takeover":        {stackOf("random_password.a", generated, "kubernetes_secret.a", object{"data": given}), "[yes yes]"},
		"a parameter":       {stackOf("aws_ssm_parameter.a", object{"type": "SecureString", "value": password}), "[yes]"},
		"an output":         {stackOf("output.a", password, "random_password.a", generated), "[no --drop-outputs]"},
		"a KV resource":     {stackOf("vault_kv_secret_v2.a", kv), "[yes]"},
		"KV version 1":      {stackOf("data.vault_kv_secret.a", object{"data": given}, "aws_db_instance.a", given), "[no no]"},
		"KV version 2":      {stackOf("data.vault_kv_secret_v2.a", object{"data": given}, "aws_db_instance.a", given), "[yes yes]"},
		"a plain parameter": {stackOf("data.aws_ssm_parameter.a", object{"type": "String", "value": password}), "[no]"},
		"a small RSA key": {
			stackOf("tls_private_key.a", object{"algorithm": "RSA", "rsa_bits": 1024, "private_key_pem": privateKey}), "[no]",
		},
		"a certificate for a key from outside": {stackOf("tls_self_signed_cert.a", object{"private_key_pem": privateKey}), "[no]"},
		// The next apply replaces it.
		"a tainted resource": {instanceState("random_password", `"status": "tainted", "attributes": `+toJSON(generated)), "[no]"},
	} {
		var got []string
		for _, f := range auditText(c.state).Findings {
			switch {
			case strings.Contains(f.Remedy, "--drop-outputs"):
				got = append(got, "--drop-outputs")
			case strings.Contains(f.Remedy, "migrate"):
				got = append(got, "yes")
			default:
				got = append(got, "no")
			}
		}
		if fmt.Sprint(got) != c.want {
			t.Errorf("%s: got %v, want %s", name, got, c.want)
		}
	}
}

func TestMatchPassesOverThePublicHalfOfAKey(t *testing.T) {
	id, public := "AKIA"+strings.Repeat("Q7", 8), "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIJ\n"
	stored := memoryStore{"kv/ci": object{"access_key_id": id, "field": id, "authorized": public, "secret_access_key": password}}
	private := b64(toJSON(object{"rotation": b64(toJSON(object{"record": object{"current": id}}))}))
	state := instanceState("secrets_credential", `"attributes": `+toJSON(object{"public_key_openssh": public})+`, "private": "`+private+`"`)
	run(t, stored, state, "--match", "kv/ci", "-").want(t, 0, `left out the keys "access_key_id", "authorized", "field"`)
	run(t, stored, state, "--match", "kv/ci#access_key_id", "-").want(t, 1, "holds the value of kv/ci#access_key_id")
}
