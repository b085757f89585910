package vault

import (
	"cmp"
	"context"
	"crypto/tls"
	"encoding/json"
	"fmt"
	"maps"
	"net"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/hashicorp/vault/api"
	"golang.org/x/net/http/httpguts"

	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/lease"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/secret"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/store/driver"
)

// maxConnections caps the pool, and all of them are kept when idle: with a
// smaller idle pool, a burst of reads opens a connection for nearly each one.
const maxConnections = 32

// Config is the provider's vault block. An empty field comes from the environment.
type Config struct {
	Address        string
	Namespace      string
	Token          secret.Value
	Headers        map[string]string
	CACertFile     string
	CACertPEM      string
	ClientCertFile string
	ClientKeyFile  string
	TLSServerName  string
	SkipTLSVerify  *bool
	// Login, if set, is used in place of any token.
	Login *Login

	// Timeout bounds one operation, retries included. It defaults to a minute.
	Timeout   time.Duration
	UserAgent string
	// Leases holds what the client borrows. Its owner sweeps it at exit.
	Leases *lease.Keeper
	// Getenv defaults to os.Getenv.
	Getenv func(string) string

	families    []family
	caPath      string
	proxy       string
	noRedirects bool
}

func (cfg Config) withEnvironment() (Config, error) {
	if cfg.Getenv == nil {
		cfg.Getenv = os.Getenv
	}
	cfg.Timeout = cmp.Or(cfg.Timeout, time.Minute)
	given := []string{strings.TrimSpace(cfg.Address)}
	cfg.Address = cmp.Or(slices.Concat(given, vaultFamily.addresses(cfg.Getenv), baoFamily.addresses(cfg.Getenv))...)
	if cfg.Address == "" {
		return cfg, secret.Errorf(secret.Unconfigured, "No Vault address is set. Set VAULT_ADDR, or address in the provider's vault block.")
	}
	cfg.families = familiesFor(cfg.Address, cfg.Getenv)
	cfg.Namespace = cmp.Or(cfg.Namespace, cfg.env("NAMESPACE"))
	cfg.TLSServerName = cmp.Or(cfg.TLSServerName, cfg.env("TLS_SERVER_NAME"))
	cfg.proxy = cmp.Or(cfg.env("PROXY_ADDR"), cfg.env("HTTP_PROXY"))
	// Each of these groups is one setting: an argument replaces all of it.
	if cfg.CACertFile == "" && cfg.CACertPEM == "" {
		authority := cfg.envGroup("CACERT", "CACERT_BYTES", "CAPATH")
		cfg.CACertFile, cfg.CACertPEM, cfg.caPath = authority[0], authority[1], authority[2]
	}
	if cfg.ClientCertFile == "" && cfg.ClientKeyFile == "" {
		cfg.ClientCertFile, cfg.ClientKeyFile = cfg.env("CLIENT_CERT"), cfg.env("CLIENT_KEY")
	}
	for _, file := range []*string{&cfg.CACertFile, &cfg.caPath, &cfg.ClientCertFile, &cfg.ClientKeyFile} {
		*file = driver.ExpandHome(*file)
	}
	if cfg.SkipTLSVerify == nil {
		skip, err := cfg.envSkipsVerify()
		if err != nil {
			return cfg, err
		}
		cfg.SkipTLSVerify = &skip
	}
	var err error
	cfg.noRedirects, err = cfg.envBool("DISABLE_REDIRECTS")
	return cfg, err
}

// CheckAddress refuses what cannot be a Vault's address. It does not quote the
// text, which may hold a password.
func CheckAddress(address string) error {
	u, err := url.Parse(strings.TrimSpace(address))
	if err == nil && u.RawQuery == "" && u.Fragment == "" {
		if (u.Scheme == "http" || u.Scheme == "https") && u.Hostname() != "" || u.Scheme == "unix" && u.Host+u.Path != "" {
			return nil
		}
	}
	return secret.Errorf(secret.Unconfigured, "The Vault address is not an http, https or unix URL. "+
		"Write it like https://vault.example.com:8200, in VAULT_ADDR or as address in the provider's vault block.")
}

func (cfg Config) connection(resets *protocolResets) (*http.Transport, *url.URL, error) {
	if err := CheckAddress(cfg.Address); err != nil {
		return nil, nil, err
	}
	transport := &http.Transport{
		Proxy:               http.ProxyFromEnvironment,
		DialContext:         (&net.Dialer{Timeout: 10 * time.Second}).DialContext,
		TLSClientConfig:     &tls.Config{MinVersion: tls.VersionTLS12},
		TLSHandshakeTimeout: 10 * time.Second,
		MaxConnsPerHost:     maxConnections,
		MaxIdleConnsPerHost: maxConnections,
		// Below the minute after which common load balancers drop an idle connection.
		IdleConnTimeout: 45 * time.Second,
	}
	transport.OnProxyConnectResponse = nameRefusedTunnel
	// Without pings, every retry would go down the same dead connection.
	transport.HTTP2 = &http.HTTP2Config{SendPingTimeout: 10 * time.Second, PingTimeout: 10 * time.Second}
	if err := resets.watch(transport); err != nil {
		return nil, nil, err
	}
	if cfg.proxy != "" {
		proxy, err := url.Parse(cfg.proxy)
		if err != nil || proxy.Host == "" {
			return nil, nil, secret.Errorf(secret.Unconfigured,
				"VAULT_PROXY_ADDR (or VAULT_HTTP_PROXY) is not a URL. Write it like http://proxy.example.com:3128.")
		}
		transport.Proxy = http.ProxyURL(proxy)
	}
	setup := &api.Config{HttpClient: &http.Client{Transport: transport}}
	caFile, caPEM := cfg.authorities()
	err := setup.ConfigureTLS(&api.TLSConfig{
		CACert: caFile, CACertBytes: caPEM, CAPath: cfg.caPath,
		ClientCert: cfg.ClientCertFile, ClientKey: cfg.ClientKeyFile,
		TLSServerName: cfg.TLSServerName, Insecure: *cfg.SkipTLSVerify,
	})
	if err != nil {
		// A key pasted where its file's name belongs would be quoted as that name.
		var pasted []secret.Value
		for _, name := range []string{cfg.CACertFile, cfg.ClientCertFile, cfg.ClientKeyFile} {
			if strings.Contains(name, "-----BEGIN") {
				pasted = append(pasted, secret.NewValue(name))
			}
		}
		return nil, nil, secret.Errorf(secret.Unconfigured, "Vault's TLS settings cannot be used: %s. "+
			"Check ca_cert_file, ca_cert_pem, client_cert_file and client_key_file in the provider's vault block, "+
			"or VAULT_CACERT, VAULT_CAPATH, VAULT_CLIENT_CERT and VAULT_CLIENT_KEY.", secret.Scrub(err.Error(), pasted...))
	}
	address, err := setup.ParseAddress(cfg.Address)
	return transport, address, err
}

// nameRefusedTunnel is needed because net/http gives only the status text, such as "Forbidden".
func nameRefusedTunnel(_ context.Context, proxy *url.URL, _ *http.Request, resp *http.Response) error {
	if resp.StatusCode == http.StatusOK {
		return nil
	}
	return fmt.Errorf("the HTTP proxy at %s answered CONNECT with status %d", proxy.Host, resp.StatusCode)
}

// CheckHeader refuses a header that cannot be sent, or that would change what a
// request means. It does not quote the value.
func CheckHeader(name, value string) error {
	switch canonical := http.CanonicalHeaderKey(name); {
	case !httpguts.ValidHeaderFieldName(name):
		return secret.Errorf(secret.Unconfigured, "A Vault header's name is empty, or holds a space, a colon or another character that "+
			"HTTP forbids. Use only the header's name as the key in headers.")
	case canonical == api.AuthHeaderName, canonical == api.NamespaceHeaderName, canonical == wrapHeader:
		return secret.Errorf(secret.Unconfigured,
			"The provider sets the header %s itself. Use the token, namespace or wrap_ttl argument.", canonical)
	case strings.HasSuffix(canonical, "Idempotency-Key"):
		return secret.Errorf(secret.Unconfigured, "The header %s would mark every request as a repeat of the first. Remove it.", canonical)
	case !fitsHeader(value):
		return secret.Errorf(secret.Unconfigured, "The value of the Vault header %s holds a control character, "+
			"such as a line break. Remove it; trimspace() drops the newline that file() keeps.", canonical)
	}
	return nil
}

func fitsHeader(value string) bool { return httpguts.ValidHeaderFieldValue(value) }

func (cfg Config) headers() (http.Header, []secret.Value, error) {
	var fromEnv map[string]string
	if text := cfg.env("HEADERS"); text != "" && json.Unmarshal([]byte(text), &fromEnv) != nil {
		return nil, nil, secret.Errorf(secret.Unconfigured,
			`VAULT_HEADERS is not a JSON object of strings. Write it like {"X-Team": "shop"}.`)
	}
	headers := http.Header{api.RequestHeaderName: {"true"}, "User-Agent": {cmp.Or(cfg.UserAgent, "terraform-provider-secrets")}}
	if mfa := cfg.env("MFA"); mfa != "" {
		fromEnv = merged(fromEnv, map[string]string{"X-Vault-MFA": mfa})
	}
	var hidden []secret.Value
	for _, given := range []map[string]string{fromEnv, cfg.Headers} {
		for name, value := range given {
			if err := CheckHeader(name, value); err != nil {
				return nil, nil, err
			}
			headers.Set(name, value)
			// In "Bearer <credential>", a server may echo the credential alone.
			_, credential, _ := strings.Cut(value, " ")
			hidden = append(hidden, secret.NewValue([]any{value, credential}))
		}
	}
	return headers, hidden, nil
}

// merged returns a new map, in which over beats base.
func merged[V any](base, over map[string]V) map[string]V {
	all := make(map[string]V, len(base)+len(over))
	maps.Copy(all, base)
	maps.Copy(all, over)
	return all
}
