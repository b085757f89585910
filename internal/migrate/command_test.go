package migrate

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/provider"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/tfdata"
)

const onePassword = `resource "random_password" "db" { length = 16 }` + "\n"

// fakeCLI writes a program that answers as a CLI of some version would, with the given state. The first workspace is the current one.
func fakeCLI(t *testing.T, version, state string, workspaces ...string) string {
	dir := t.TempDir()
	if len(workspaces) == 0 {
		workspaces = []string{"default"}
	}
	for name, text := range map[string]string{
		"version": version, "providers schema -json": string(must(os.ReadFile("testdata/schemas.json"))), "state pull": state,
		"workspace show": workspaces[0], "workspace list": "* " + strings.Join(workspaces, "\n  "),
	} {
		writeFile(t, filepath.Join(dir, name), text+"\n")
	}
	script := fmt.Sprintf("#!/bin/sh\ncat %q/\"$*\"\n", dir)
	if err := os.WriteFile(filepath.Join(dir, "cli"), []byte(script), 0o700); err != nil {
		t.Fatal(err)
	}
	return filepath.Join(dir, "cli")
}

func run(t *testing.T, args ...string) (exit int, output string) {
	var out bytes.Buffer
	exit = Command{Stdout: &out, Stderr: &out, Check: provider.Check}.Run(t.Context(), args)
	return exit, out.String()
}

func filesIn(t *testing.T, dir string) map[string]string {
	files := map[string]string{}
	err := filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			files[path] = must(entry.Info()).Mode().String() + string(must(os.ReadFile(path)))
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return files
}

func TestErrorsNameTheCauseAndChangeNothing(t *testing.T) {
	const current = "Terraform v1.11.0"
	for name, c := range map[string]struct {
		version, state, file, text, flags, want string
	}{
		"no prefix":          {flags: "--prefix=", want: "--prefix needs the path"},
		"a flag for a value": {flags: "--prefix --write", want: "--prefix needs the path"},
		"a bad prefix":       {flags: "--prefix secret/../x", want: "--prefix: "},
		"a ref for a prefix": {flags: "--prefix aws_ssm:/shop", want: "--store aws_ssm --prefix /shop"},
		"a variable in it":   {flags: "--prefix secret/${var.env}", want: "and no other expression"},
		"an unknown store":   {flags: "--store safe", want: `There is no store "safe"`},
		"a read-only store":  {flags: "--store sops", want: "The sops store cannot be written"},
		"two folders":        {flags: "other", want: "name one folder"},
		"no CLI":             {flags: "--cli /no/such/cli", want: "cannot find /no/such/cli"},
		"an old Terraform":   {version: "Terraform v1.10.5", want: "Terraform 1.10.5 has no write-only arguments. Upgrade to 1.11"},
		"an old OpenTofu":    {version: "OpenTofu v1.9.1", want: "OpenTofu 1.9.1 has no write-only arguments"},
		"another program":    {version: "hello", want: "does not print a version"},
		"a broken state":     {state: `{"version": 4, "hunter2`, want: "did not print a state"},
		"a syntax error":     {file: "b.tf", text: "\nlocals { a = \"hunter2\" b }", want: "b.tf:2 has a syntax error"},
		"broken JSON":        {file: "b.tf.json", text: `{"locals": hunter2}`, want: "b.tf.json:1 has a syntax error"},
		"UTF-16":             {file: "b.tf", text: "\xff\xfe#\x00", want: "b.tf is not in UTF-8"},
		"a missing label":    {file: "b.tf", text: `resource "a" {}`, want: "b.tf:1: the labels of this resource block"},
		"a second block":     {file: "b.tf", text: onePassword, want: "random_password.db is declared at a.tf:1 already"},
		"a missing module":   {file: "b.tf", text: `module "m" { source = "./gone" }`, want: "the source of module.m, gone, does not exist"},
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			writeFile(t, filepath.Join(dir, "a.tf"), onePassword)
			if c.file != "" {
				writeFile(t, filepath.Join(dir, c.file), c.text)
			}
			if c.version == "" {
				c.version = current
			}
			before := filesIn(t, dir)
			args := []string{"--write", "--prefix", "secret/shop", "--cli", fakeCLI(t, c.version, c.state), dir}
			exit, output := run(t, append(args, strings.Fields(c.flags)...)...)
			if exit != ExitError || !strings.Contains(output, c.want) || strings.Contains(output, "hunter2") {
				t.Errorf("exit %d, want %d and %q, with no value:\n%s", exit, ExitError, c.want, output)
			}
			if !maps.Equal(filesIn(t, dir), before) {
				t.Error("a file changed")
			}
		})
	}
}

func TestOnlyWriteChangesFilesAndTheDiffShowsNoValue(t *testing.T) {
	dir := t.TempDir()
	writeFile(t, filepath.Join(dir, "main.tf"), onePassword+`resource "vault_generic_secret" "db" {
  path      = "secret/db" # was postgres://shop:in-a-url@db
  data_json = jsonencode({ a = random_password.db.result, b = "known-from-state", api_token = "by-name", c = "${var.c};Password=in-a-dsn" })
}
`)
	cli := fakeCLI(t, "OpenTofu v1.11.0", `{"version": 4, "terraform_version": "1.11.0", "lineage": "test", "resources": [
	  {"mode": "managed", "type": "vault_generic_secret", "name": "db", "instances": [{
	    "attributes": {"data_json": "{\"b\": \"known-from-state\"}"},
	    "sensitive_attributes": [[{"type": "get_attr", "value": "data_json"}]]}]}]}`)
	before := filesIn(t, dir)
	exit, output := run(t, dir, "--prefix", "secret/shop", "--cli", cli)
	if exit != ExitClean || !maps.Equal(filesIn(t, dir), before) || !strings.Contains(output, `+resource "secrets_password" "db" {`) {
		t.Errorf("exit %d, want a diff and no change:\n%s", exit, output)
	}
	for _, value := range []string{"known-from-state", "by-name", "in-a-url", "in-a-dsn"} {
		if strings.Contains(output, value) {
			t.Errorf("the output has %q:\n%s", value, output)
		}
	}
	run(t, dir, "--prefix", "secret/shop", "--cli", cli, "--write")
	after := filesIn(t, dir)
	if text := after[filepath.Join(dir, "main.tf")]; len(after) != 1 || !strings.HasPrefix(text, `-rw-------resource "secrets_password"`) ||
		!strings.Contains(text, `b = "known-from-state", api_token = "by-name"`) {
		t.Errorf("after --write, the folder has %v", after)
	}
}

func TestTheDefaultCLIIsTheOneThatRanInit(t *testing.T) {
	programs := t.TempDir()
	for _, name := range []string{"terraform", "tofu"} {
		if err := os.WriteFile(filepath.Join(programs, name), nil, 0o700); err != nil {
			t.Fatal(err)
		}
	}
	t.Setenv("PATH", programs)
	for lock, want := range map[string]string{
		"": "terraform",
		`provider "registry.terraform.io/hashicorp/random" {}`: "terraform",
		`provider "registry.opentofu.org/hashicorp/random" {}`: "tofu",
	} {
		dir := t.TempDir()
		writeFile(t, filepath.Join(dir, ".terraform.lock.hcl"), lock)
		if got := must(findCLI("", dir)).name; got != want {
			t.Errorf("with the lock file %q, the CLI is %s, want %s", lock, got, want)
		}
	}
}

// reportedPlace is how the report names a new path, in the store that the flags choose.
func reportedPlace(flags, path string) string {
	store := "vault"
	if rest, isChosen := strings.CutPrefix(flags, "--store "); isChosen {
		store = strings.Fields(rest)[0]
	}
	return ", in " + store + " at " + path + "."
}

func TestPathsFitTheStore(t *testing.T) {
	for flags, want := range map[string]string{
		"--prefix secret/shop/":                            "secret/shop/main_db/0",
		"--store aws_ssm --prefix /shop":                   "/shop/main_db/0",
		"--store gcp_secretmanager --prefix shop":          "shop-main-db-0",
		"--store kubernetes --prefix shop":                 "shop/main-db-0",
		"--store kubernetes --prefix shop/app":             "shop/app-main-db-0",
		"--store azure_keyvault --prefix shop-vault":       "shop-vault/main-db-0",
		"--store azure_keyvault --prefix shop-vault/store": "shop-vault/store-main-db-0",
	} {
		dir := t.TempDir()
		writeFile(t, filepath.Join(dir, "main.tf"), "resource \"random_password\" \"main_db\" {\n  count = 1\n  length = 16\n}\n")
		cli := fakeCLI(t, "Terraform v1.11.0", string(cannedState(`random_password.main_db[0] {"length": 16}`)))
		_, output := run(t, append(strings.Fields(flags), "--cli", cli, dir)...)
		if !strings.Contains(output, reportedPlace(flags, want)) ||
			!strings.Contains(output, `"`+strings.TrimSuffix(want, "0")+`${count.index}"`) {
			t.Errorf("with %s, the report or the diff lacks %s:\n%s", flags, want, output)
		}
	}
}

func TestNoTwoWorkspacesShareAPath(t *testing.T) {
	const hashed = "${substr(sha256(terraform.workspace), 0, 16)}"
	for _, c := range []struct{ flags, workspaces, written, reported string }{
		{"--prefix secret/shop", "default", "secret/shop/db", "secret/shop/db"},
		{"--prefix secret/shop", "prod default", "secret/shop/${terraform.workspace}/db", "secret/shop/prod/db"},
		{"--prefix secret/${terraform.workspace}/shop", "default", "secret/${terraform.workspace}/shop/db", "secret/default/shop/db"},
		{"--prefix secret/${terraform.workspace}", "prod default", "secret/${terraform.workspace}/db", "secret/prod/db"},
		{"--store kubernetes --prefix ${terraform.workspace}", "prod dev", "${terraform.workspace}/db", "prod/db"},
		{"--store kubernetes --prefix shop", "prod EU_1", "shop/" + hashed + "-db", "shop/6754af9632a2745e-db"},
	} {
		dir := t.TempDir()
		writeFile(t, filepath.Join(dir, "main.tf"), onePassword)
		cli := fakeCLI(t, "Terraform v1.11.0", string(cannedState(`random_password.db {"length": 16}`)), strings.Fields(c.workspaces)...)
		_, output := run(t, append(strings.Fields(c.flags), "--cli", cli, dir)...)
		if !strings.Contains(output, `= "`+c.written+`"`) || !strings.Contains(output, reportedPlace(c.flags, c.reported)) {
			t.Errorf("with %s in %s, want %s, reported as %s:\n%s", c.flags, c.workspaces, c.written, c.reported, output)
		}
	}
}

func TestATwinIsProvenOnlyForSomeVersionsOfItsProvider(t *testing.T) {
	for version, want := range map[string]string{
		"6.45.0": "is proven only from version 6.46.0",
		"6.46.0": "password_wo_version = secrets_password.db.wo_version",
		"7.0.0":  "is proven up to version 6.46.0 of its provider, and yours is newer",
	} {
		dir := t.TempDir()
		writeFile(t, filepath.Join(dir, "main.tf"), onePassword+`resource "aws_db_instance" "db" { password = random_password.db.result }`)
		cli := fakeCLI(t, "Terraform v1.11.0\non linux_amd64\n+ provider registry.terraform.io/hashicorp/aws v"+version, "")
		exit, output := run(t, dir, "--prefix", "secret/shop", "--cli", cli)
		if !strings.Contains(strings.Join(strings.Fields(output), " "), want) || (exit == ExitRemain) != (version == "6.45.0") {
			t.Errorf("with version %s, exit %d, and want %q:\n%s", version, exit, want, output)
		}
	}
}

func TestTheGuideListsTheProvenTwins(t *testing.T) {
	guide := string(must(os.ReadFile("../../templates/guides/migrating.md.tmpl")))
	for name, proof := range tfdata.ProvenTwins {
		versions := strings.Join(slices.Compact([]string{proof.Oldest, proof.Newest}), " to ")
		row := fmt.Sprintf("| `%s` | %s | %s", name, versions, map[bool]string{true: "Run", false: "Read"}[proof.Run])
		if !strings.Contains(guide, row) {
			t.Errorf("the guide lacks the row %s", row)
		}
	}
}

func TestAFileThatHeldOnlyADroppedOutputIsEmptied(t *testing.T) {
	dir := t.TempDir()
	writeFile(t, filepath.Join(dir, "main.tf"), onePassword)
	writeFile(t, filepath.Join(dir, "outputs.tf"), `output "db" { value = random_password.db.result }`)
	exit, output := run(t, dir, "--prefix", "secret/shop", "--cli", fakeCLI(t, "Terraform v1.11.0", ""), "--drop-outputs", "--write")
	if text := must(os.ReadFile(filepath.Join(dir, "outputs.tf"))); exit != ExitClean || len(text) > 0 {
		t.Errorf("exit %d, and outputs.tf has %q:\n%s", exit, text, output)
	}
}

func TestALinkedFileIsNeverEdited(t *testing.T) {
	dir := t.TempDir()
	writeFile(t, filepath.Join(dir, "shared.txt"), onePassword)
	if err := os.Symlink("shared.txt", filepath.Join(dir, "main.tf")); err != nil {
		t.Fatal(err)
	}
	exit, output := run(t, dir, "--prefix", "secret/shop", "--cli", fakeCLI(t, "Terraform v1.11.0", ""))
	if exit != ExitRemain || !strings.Contains(output, "is declared in a symbolic link") {
		t.Errorf("exit %d:\n%s", exit, output)
	}
}

func TestAFailedWriteLeavesEveryFileAsItWas(t *testing.T) {
	failAtThird := func(from, to string) error {
		if filepath.Base(to) == "c.tf" {
			return errors.New("input/output error")
		}
		return os.Rename(from, to)
	}
	for want, c := range map[string]struct {
		rename func(from, to string) error
		spoil  func(path string) error
	}{
		"input/output error":       {failAtThird, func(string) error { return nil }},
		"read-only":                {os.Rename, func(path string) error { return os.Chmod(path, 0o400) }},
		"edited while migrate ran": {os.Rename, func(path string) error { return os.WriteFile(path, []byte("edited"), 0o600) }},
		"no such file":             {os.Rename, os.Remove},
	} {
		t.Run(want, func(t *testing.T) {
			dir := t.TempDir()
			var changes []change
			for _, name := range []string{"a.tf", "b.tf", "c.tf"} {
				writeFile(t, filepath.Join(dir, name), "old")
				changes = append(changes, change{name, filepath.Join(dir, name), []byte("old"), []byte("new")})
			}
			if err := c.spoil(changes[2].path); err != nil {
				t.Fatal(err)
			}
			before := filesIn(t, dir)
			if err := write(changes, c.rename); err == nil || !strings.Contains(err.Error(), "c.tf") || !strings.Contains(err.Error(), want) {
				t.Errorf("got %v", err)
			}
			if after := filesIn(t, dir); !maps.Equal(after, before) {
				t.Errorf("the files are %v, want %v", after, before)
			}
		})
	}
}

func TestADeposedObjectStillHoldsItsSecret(t *testing.T) {
	dir := t.TempDir()
	writeFile(t, filepath.Join(dir, "main.tf"), `resource "terraform_data" "other" {}`)
	cli := fakeCLI(t, "Terraform v1.11.0", `{"version": 4, "terraform_version": "1.11.0", "lineage": "test", "resources": [
	  {"mode": "managed", "type": "t", "name": "x", "instances": [{"index_key": 0, "deposed": "00ab", "attributes": {"password": "a"}}]}]}`)
	exit, output := run(t, dir, "--prefix", "secret/shop", "--cli", cli)
	if exit != ExitRemain || !strings.Contains(output, "t.x (deposed 00ab) (password)") {
		t.Errorf("exit %d:\n%s", exit, output)
	}
}
