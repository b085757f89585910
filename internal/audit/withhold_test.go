package audit_test

import (
	"testing"

	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/audit"
)

func TestWithholdHidesWhatAConfigurationSpellsOut(t *testing.T) {
	w := audit.NewWithholder([]string{"known-from-state", "short"})
	for config, want := range map[string]string{
		`dsn = "Server=${var.host};Password=hunter2;"`:       `dsn = "Server=${var.host};Password=(withheld);"`,
		`dsn = "Uid=${var.user};Pwd=hunter2${var.n};A=b"`:    `dsn = "Uid=${var.user};Pwd=(withheld)${var.n};A=b"`,
		`url = "postgres://${var.user}:hunter2@${var.host}"`: `url = "postgres://${var.user}:(withheld)@${var.host}"`,
		`dsn = "${var.user}:hunter2@tcp(db)/shop"`:           `dsn = "${var.user}:(withheld)@tcp(db)/shop"`,
		`env = "A=${var.a}\ntoken=hunter2\n"`:                `env = "A=${var.a}\ntoken=(withheld)\n"`,
		`json = "{\"password\": \"hunter2\", ${var.a}}"`:     `json = "{\"password\": \"(withheld)\", ${var.a}}"`,
		`password = "hunter2-${var.env}"`:                    `password = "(withheld)${var.env}"`,
		`password = var.a ? local.b : "hunter2"`:             `password = var.a ? local.b : "(withheld)"`,
		`a = { "api_token" : "hunter2", "host" : "db" }`:     `a = { "api_token" : "(withheld)", "host" : "db" }`,
		`a = { name = "DB_PASSWORD", value = "hunter2" }`:    `a = { name = "DB_PASSWORD", value = "(withheld)" }`,
		`variable "password" { default = "hunter2" }`:        `variable "password" { default = "(withheld)" }`,
		`a = { accessToken = "q7Zr2LmX9vB4", b = "q7Zr" }`:   `a = { accessToken = "(withheld)", b = "q7Zr" }`,
		`secret_string = "q7Zr2LmX9vB4"`:                     `secret_string = "(withheld)"`,
		`a = "${var.a} known-from-state short"`:              `a = "${var.a} (withheld) short"`,
		`a = "${f("password=hunter2")}"`:                     `a = "${f("password=(withheld)")}"`,
		`args = ["--password", "hunter2", "--host", "db"]`:   `args = ["--password", "(withheld)", "--host", "db"]`,
		`a = 1 # was postgres://shop:hunter2@db`:             `a = 1 # was postgres://shop:(withheld)@db`,

		`a = "curl -H 'Authorization: Bearer hunter2' ${var.url}"`: `a = "curl -H 'Authorization: Bearer (withheld)' ${var.url}"`,
		`a = "{\"authorization\": \"token hunter2\"}"`:             `a = "{\"authorization\": \"token (withheld)\"}"`,
		`a = "Authorization: ${var.scheme} hunter2"`:               `a = "Authorization: ${var.scheme} (withheld)"`,
		`a = { "Authorization" = "hunter2" }`:                      `a = { "Authorization" = "(withheld)" }`,
		`locals { vault_token_2 = "hunter2" }`:                     `locals { vault_token_2 = "(withheld)" }`,
		`a = "Authorization: hunter2 # staging\nHost: db"`:         `a = "Authorization: (withheld)\nHost: db"`,
		`a = "Authorization: Custom id=1, mac=hunter2"`:            `a = "Authorization: (withheld)"`,
		`headers = { Proxy-Authorization = "Basic YTpi" }`:         `headers = { Proxy-Authorization = "Basic (withheld)" }`,

		"a = <<E\nhost: ${var.h}\npassword: hunter2\nE\n":   "a = <<E\nhost: ${var.h}\npassword: (withheld)\nE\n",
		"a = <<E\n-----BEGIN PRIVATE KEY-----\nab\ncd\nE\n": "a = <<E\n(withheld)\n(withheld)\n(withheld)\nE\n",

		// These spell out nothing.
		`a = { Authorization = "Bearer ${var.a}" }`:      "",
		`sealing_key = "secret/shop/sealing-key"`:        "",
		`password = random_password.db.result`:           "",
		`password = data.a.b.data["password"]`:           "",
		`url = "postgres://shop:${local.password}@db"`:   "",
		`dsn = "Password=${local.password};Server=db"`:   "",
		`resource "random_password" "db" { key = "ab" }`: "",
	} {
		if want == "" {
			want = config
		}
		if got := string(w.Withhold([]byte(config))); got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
}
