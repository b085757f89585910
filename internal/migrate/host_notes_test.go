package migrate

import (
	"fmt"
	"maps"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/tfdata"
)

func TestTheReportTellsOfWaysAroundHosting(t *testing.T) {
	const (
		deploymentSchema = `{"format_version": "1.0", "provider_schemas": {"registry.terraform.io/hashicorp/kubernetes": {
		  "resource_schemas": {"kubernetes_deployment_v1": {"block": {"block_types": {"spec": {"nesting_mode": "list", "block": {}}}}}}}}}`
		deployment = `
resource "random_password" "db" { length = 20 }
resource "kubernetes_deployment_v1" "shop" {
  spec {
    template {
      metadata { annotations = { checksum = sha256(random_password.db.result) } }
      spec {
        container { args = [%s] }
      }
    }
  }
}`
		key = `resource "aws_iam_access_key" "ci" { %s = "ci" }`
	)
	for _, c := range []struct {
		flags, config, note string
		want                bool
	}{
		{"--host", fmt.Sprintf(deployment, `"serve"`), "what changes in its spec", true},
		{"--host", fmt.Sprintf(deployment, "random_password.db.result"), "reaches an annotation", false},
		{"--host", fmt.Sprintf(key, "user"), "moving aws_iam_access_key.ci", true},
		{"", fmt.Sprintf(key, "user"), "moving aws_iam_access_key.ci", true},
		{"--host", fmt.Sprintf(key, "pgp_key"), "secrets_credential", false},
	} {
		opts, known := goldenCase{Archive: txtar.Parse([]byte(c.flags + "\n-- main.tf --\n" + c.config))}.prepare(t, asItIs)
		known.schemas = must(tfdata.ParseSchemas([]byte(deploymentSchema)))
		maps.Copy(known.schemas, testSchemas())
		report := strings.Join(strings.Fields(must(migrate(opts, known)).report()), " ")
		if strings.Contains(report, c.note) != c.want {
			t.Errorf("want %q in the report: %v. For\n%s\nit is: %s", c.note, c.want, c.config, report)
		}
	}
}
