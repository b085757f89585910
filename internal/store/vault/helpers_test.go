package vault_test

import (
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/acctest"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/lease"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/secret"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/store/vault"
)

// connect makes a client that sees only the given variables, and sweeps after the test.
func connect(t *testing.T, cfg vault.Config, envs ...acctest.Env) *vault.Client {
	t.Helper()
	if cfg.Leases == nil {
		cfg.Leases = &lease.Keeper{}
	}
	t.Cleanup(func() { cfg.Leases.Sweep(time.Second) })
	cfg.Getenv = environment(envs...)
	client, err := vault.New(cfg)
	must(t, err)
	return client
}

func environment(envs ...acctest.Env) func(string) string {
	all := acctest.Env{}
	for _, env := range envs {
		maps.Copy(all, env)
	}
	return func(name string) string { return all[name] }
}

func withToken(token string) acctest.Env { return acctest.Env{"VAULT_TOKEN": token} }

func at(path string) secret.Ref { return secret.Ref{Store: secret.Vault, Path: path} }

func object(key, value string) secret.Value { return secret.NewValue(map[string]any{key: value}) }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantEqual[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s is %v, want %v", what, got, want)
	}
}

// wantError checks an error's kind, and that it says every one of the texts.
func wantError(t *testing.T, err error, kind secret.Kind, texts ...string) secret.Error {
	t.Helper()
	if err == nil {
		t.Fatalf("no error, want kind %d with %q", kind, texts)
	}
	e := secret.AsError(err)
	if e.Kind != kind {
		t.Errorf("kind %d, want %d: %s", e.Kind, kind, e)
	}
	for _, text := range texts {
		if !strings.Contains(e.Detail, text) {
			t.Errorf("the error does not say %q: %s", text, e)
		}
	}
	return *e
}

func wantHidden(t *testing.T, err secret.Error, secrets ...string) {
	t.Helper()
	for _, text := range secrets {
		if strings.Contains(err.Detail, text) {
			t.Errorf("the error shows %q: %s", text, err.Detail)
		}
	}
}

func grant(path, capability string) string {
	return "  path \"" + path + "\" {\n    capabilities = [\"" + capability + "\"]\n  }"
}

func tempFile(t *testing.T, content string) string {
	t.Helper()
	file := filepath.Join(t.TempDir(), "file")
	must(t, os.WriteFile(file, []byte(content), 0o700))
	return file
}

// concurrently makes n calls, a given number at a time, as the CLI does.
func concurrently(n, width int, call func(i int)) {
	var wg sync.WaitGroup
	turns := make(chan struct{}, width)
	for i := range n {
		turns <- struct{}{}
		wg.Go(func() {
			call(i)
			<-turns
		})
	}
	wg.Wait()
}

func eachProtocol(t *testing.T, test func(*testing.T, acctest.Protocol)) {
	for name, protocol := range map[string]acctest.Protocol{"HTTP1": acctest.HTTP1, "HTTP2": acctest.HTTP2} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, protocol)
		})
	}
}

const cannedToken = "hvs.canned-token"

// canned is a proxy to a server that gives the same KV v2 secret for every path
// below kv/. It is for what the client sends, and for faults, with no Vault installed.
func canned(t *testing.T, protocol acctest.Protocol) *acctest.Proxy {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		const version = `"version":1,"created_time":"2026-01-01T00:00:00Z"`
		switch {
		case strings.Contains(r.URL.Path, "/sys/internal/ui/mounts/"):
			_, _ = io.WriteString(w, `{"data":{"path":"kv/","type":"kv","options":{"version":"2"}}}`)
		case r.Method == http.MethodGet:
			_, _ = io.WriteString(w, `{"data":{"data":{"k":"v"},"metadata":{`+version+`}}}`)
		default:
			_, _ = io.WriteString(w, `{"data":{`+version+`}}`)
		}
	}))
	t.Cleanup(server.Close)
	return acctest.NewProxy(t, server.URL, protocol)
}

func readError(t *testing.T, client *vault.Client, path string) error {
	_, err := client.Read(t.Context(), at(path))
	return err
}
