// Package release tests what users are given: the signed release, its examples, and its compatibility
// with the schemas and states of earlier ones.
package release

import (
	"archive/zip"
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io/fs"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/acctest"
)

const (
	version = "1.2.3"
	prefix  = "terraform-provider-secrets_" + version + "_"
	zipName = prefix + runtime.GOOS + "_" + runtime.GOARCH + ".zip"
	sums    = prefix + "SHA256SUMS"
)

func TestAccSignedReleaseInstallsFromARegistry(t *testing.T) {
	t.Parallel()
	acctest.RequireFull(t)
	acctest.RequireCLI(t)
	r := buildRelease(t)

	t.Run("the assets are what the registries require", func(t *testing.T) {
		manifest := read(t, filepath.Join(acctest.ModuleRoot(), "terraform-registry-manifest.json"))
		want := fmt.Sprintf("%x  %s\n", sha256.Sum256(manifest), prefix+"manifest.json")
		if !bytes.Contains(r.files[sums], []byte(want)) || !bytes.Contains(manifest, []byte(`["6.0"]`)) {
			t.Errorf("the checksums should cover a manifest for protocol 6.0:\n%s\n%s", r.files[sums], manifest)
		}
		if bytes.HasPrefix(r.files[sums+".sig"], []byte("-----")) {
			t.Error("the signature must be binary, not armored")
		}
		archive, err := zip.NewReader(bytes.NewReader(r.files[zipName]), int64(len(r.files[zipName])))
		check(t, err)
		_, err = fs.Stat(archive, "terraform-provider-secrets_v"+version)
		check(t, err)
		for _, file := range archive.File {
			if time.Since(file.Modified) < 365*24*time.Hour {
				t.Errorf("%s is dated %s, so the zip is not reproducible", file.Name, file.Modified)
			}
		}
	})

	t.Run("it is verified, and applies an example", func(t *testing.T) {
		vault := acctest.NewVault(t, acctest.VaultOptions{})
		ws := r.workspace(t, vault.Env())
		ws.Run("init").Want("Installed "+acctest.ProviderSource+" v"+version, "signed, key ID "+r.keyID)
		applyExample(t, ws, vault)

		binary := filepath.Join(ws.Dir, ".terraform/providers", ws.CLI.Registry(), acctest.ProviderSource, version,
			runtime.GOOS+"_"+runtime.GOARCH, "terraform-provider-secrets_v"+version)
		if got := run(t, nil, binary, "version"); !strings.Contains(got, version) {
			t.Errorf("the binary gives its version as %q", got)
		}
	})

	// A zip may end in anything, so this one still unpacks.
	tampered := r.with(zipName, append(bytes.Clone(r.files[zipName]), 0))
	t.Run("a changed zip is refused", func(t *testing.T) {
		tampered.workspace(t).NoSecrets().Fail("init").Want("archive has incorrect checksum")
	})

	t.Run("a changed zip with checksums to match is refused", func(t *testing.T) {
		tampered.checksum = checksum(tampered.files[zipName])
		forged := tampered.with(sums, bytes.ReplaceAll(r.files[sums], []byte(r.checksum), []byte(tampered.checksum)))
		forged.workspace(t).NoSecrets().Fail("init").Want("Failed to install provider", "signature")
	})
}

func TestAccMakeInstallNeedsNoCLIConfiguration(t *testing.T) {
	t.Parallel()
	acctest.RequireCLI(t)
	binary, err := acctest.ProviderBinary()
	check(t, err)
	home := t.TempDir()
	// The build is taken as done: other tests are running its result.
	run(t, acctest.Env{"HOME": home}, "make", "--old-file=build", "install", "BUILD="+filepath.Dir(binary))

	vault := acctest.NewVault(t, acctest.VaultOptions{})
	ws := uninstalled(t, vault.Env()).Setenv("HOME", home).Setenv("TF_CLI_CONFIG_FILE", "")
	ws.Run("init")
	applyExample(t, ws, vault)
}

// uninstalled is a workspace as a new user has it, which must not look for a public registry.
func uninstalled(t *testing.T, envs ...acctest.Env) *acctest.Workspace {
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		t.Errorf("the CLI tried to reach %s", r.Host)
		w.WriteHeader(http.StatusForbidden)
	}))
	t.Cleanup(proxy.Close)
	ws := acctest.NewWorkspace(t, envs...).Setenv("HTTPS_PROXY", proxy.URL)
	check(t, os.RemoveAll(filepath.Join(ws.Dir, ".terraform")))
	check(t, os.Remove(filepath.Join(ws.Dir, ".terraform.lock.hcl")))
	return ws.Config(`resource "secrets_password" "db" { path = "secret/shop/db" }`)
}

func applyExample(t *testing.T, ws *acctest.Workspace, vault *acctest.Vault) {
	t.Helper()
	ws.Apply()
	if password := vault.KVAt(t, "secret", 2).String("shop/db", "password"); len(password) != 32 {
		t.Errorf("the stored password has %d characters, want 32", len(password))
	}
}

type release struct {
	files            map[string][]byte
	checksum         string // Of the zip.
	keyID, publicKey string
}

// buildRelease runs the real configuration, narrowed to this platform, with a throwaway key.
func buildRelease(t *testing.T) release {
	dir, err := acctest.TempDir("release") // Short, because gpg puts a socket in it.
	check(t, err)
	env := acctest.Env{
		"GNUPGHOME": dir, "GPG_PASSPHRASE": acctest.Unique("passphrase"), "VERSION": version,
		"PATH": acctest.CleanEnv(dir)["PATH"],
	}
	gpg := acctest.Tool(t, "gpg")
	t.Cleanup(func() { run(t, env, acctest.Tool(t, "gpgconf"), "--kill", "all") })
	run(t, env, gpg, "--batch", "--pinentry-mode=loopback", "--passphrase", env["GPG_PASSPHRASE"],
		"--quick-generate-key", "Throwaway <release@example.com>", "rsa2048", "sign", "1d")
	keys := run(t, env, gpg, "--list-keys", "--with-colons")
	env["GPG_FINGERPRINT"] = regexp.MustCompile(`[0-9A-F]{40}`).FindString(keys)

	config := read(t, filepath.Join(acctest.ModuleRoot(), ".goreleaser.yml"))
	config = regexp.MustCompile(`goos: .*`).ReplaceAll(config, []byte("goos: ["+runtime.GOOS+"]"))
	config = regexp.MustCompile(`goarch: .*`).ReplaceAll(config, []byte("goarch: ["+runtime.GOARCH+"]"))
	dist, configFile := filepath.Join(dir, "dist"), filepath.Join(dir, "goreleaser.yml")
	check(t, os.WriteFile(configFile, fmt.Appendf(config, "dist: %q\n", dist), 0o600))
	run(t, env, acctest.Tool(t, "goreleaser"), "release", "--snapshot", "--config", configFile)

	r := release{
		files:     map[string][]byte{},
		keyID:     env["GPG_FINGERPRINT"][24:],
		publicKey: run(t, env, gpg, "--armor", "--export"),
	}
	for _, name := range []string{zipName, sums, sums + ".sig"} {
		r.files[name] = read(t, filepath.Join(dist, name))
	}
	r.checksum = checksum(r.files[zipName])
	return r
}

func (r release) with(name string, content []byte) release {
	r.files = maps.Clone(r.files)
	r.files[name] = content
	return r
}

// workspace serves the release by the provider registry protocol, in place of the CLI's own registry.
func (r release) workspace(t *testing.T, envs ...acctest.Env) *acctest.Workspace {
	api := "/v1/" + acctest.ProviderSource
	replies := object{
		api + "/versions": object{"versions": []object{{
			"version": version, "protocols": []string{"6.0"},
			"platforms": []object{{"os": runtime.GOOS, "arch": runtime.GOARCH}},
		}}},
		path.Join(api, version, "download", runtime.GOOS, runtime.GOARCH): object{
			"protocols": []string{"6.0"}, "os": runtime.GOOS, "arch": runtime.GOARCH,
			"filename": zipName, "shasum": r.checksum,
			"download_url": "/" + zipName, "shasums_url": "/" + sums, "shasums_signature_url": "/" + sums + ".sig",
			"signing_keys": object{"gpg_public_keys": []object{{"key_id": r.keyID, "ascii_armor": r.publicKey}}},
		},
	}
	registry := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		if reply, ok := replies[req.URL.Path]; ok {
			_ = json.NewEncoder(w).Encode(reply)
		} else if file, ok := r.files[path.Base(req.URL.Path)]; ok {
			_, _ = w.Write(file)
		} else {
			http.NotFound(w, req)
		}
	}))
	t.Cleanup(registry.Close)

	ws := uninstalled(t, envs...)
	config := fmt.Sprintf("host %q {\n  services = { \"providers.v1\" = %q }\n}\n", ws.CLI.Registry(), registry.URL+"/v1/")
	return ws.WriteFile("cli.tfrc", config).Setenv("TF_CLI_CONFIG_FILE", filepath.Join(ws.Dir, "cli.tfrc"))
}

// run runs a build tool in the module's root, with the developer's settings for Go.
func run(t *testing.T, env acctest.Env, program string, args ...string) string {
	t.Helper()
	var stderr bytes.Buffer
	cmd := exec.Command(program, args...)
	cmd.Dir, cmd.Env, cmd.Stderr = acctest.ModuleRoot(), append(os.Environ(), env.List()...), &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s%s", cmd, err, out, &stderr)
	}
	return string(out)
}

func checksum(data []byte) string { return fmt.Sprintf("%x", sha256.Sum256(data)) }

func read(t *testing.T, name string) []byte {
	t.Helper()
	content, err := os.ReadFile(name)
	check(t, err)
	return content
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// The CLI hashes the whole program before each command, and the AWS SDK's unused operations would add an eighth to it.
func TestAccUnusedAWSOperationsAreNotLinked(t *testing.T) {
	t.Parallel()
	acctest.EitherCLI(t)
	path, err := acctest.ProviderBinary()
	if err != nil {
		t.Fatal(err)
	}
	program, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	for method, linked := range map[string]bool{
		"ssm.(*Client).GetParameter": true, "ssm.(*Client).SendCommand": false,
		"iam.(*Client).TagUser": true, "iam.(*Client).CreateRole": false,
		"kms.(*Client).Decrypt": true, "kms.(*Client).CreateKey": false,
	} {
		if bytes.Contains(program, []byte(method)) != linked {
			t.Errorf("%s: want linked = %t. See serviceFor in internal/store/aws.", method, linked)
		}
	}
}
