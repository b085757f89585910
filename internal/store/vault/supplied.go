package vault

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/hashicorp/hcl"
	"github.com/hashicorp/vault/api/cliconfig"
	"github.com/hashicorp/vault/api/tokenhelper"

	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/lease"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/secret"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/store/driver"
)

// suppliedToken looks where the vault and bao CLIs do. Finding none is no error yet: a
// Vault Agent or Proxy may add its own.
func (cfg Config) suppliedToken() (*session, error) {
	token, source := driver.TextOf(cfg.Token), "the provider's token argument"
	if token == "" {
		token, source = cfg.lookUpEnv("TOKEN")
	}
	if token == "" {
		var err error
		if token, source, err = cfg.savedToken(); err != nil {
			return nil, secret.Errorf(secret.Unconfigured,
				"Vault's token helper failed: %s. Fix the helper, or set VAULT_TOKEN.", secret.Scrub(err.Error()))
		}
	}
	if token = driver.Trim(token); !fitsHeader(token) {
		return nil, secret.Errorf(secret.BadLogin,
			"The Vault token from %s holds a control character, such as a line break. Give the token alone.", source)
	}
	return &session{token: secret.NewValue(token), source: source}, nil
}

// parentFor returns the token's own lease. A lease dies with its token, so a
// supplied token is renewed while any depends on it. It is never revoked.
func (c *Client) parentFor(ctx context.Context, as *session) (*lease.Lease, error) {
	if as.text() == "" || as.ours {
		return as.held, nil
	}
	if err := c.enter(ctx, c.identity.turn); err != nil {
		return nil, err
	}
	defer c.identity.turn.leave()
	if as.held != nil {
		return as.held, nil
	}
	self, _, err := c.lookUpSelf(ctx, as, "")
	// Without the default policy a token can neither look itself up nor renew itself.
	if err != nil && !secret.Is(err, secret.Denied) {
		return nil, err
	}
	terms := lease.Terms{Kind: "token from " + as.source, Login: true, OnDemand: true}
	if self.ID == "" {
		self = tokenRecord{} // It is the token of a Vault Agent or Proxy, which renews it.
	}
	if self.Expires != "" {
		terms.TTL = max(fromSeconds(self.TTL), time.Second/2) // Vault rounds down
	}
	if self.Renewable {
		terms.Renew = func(ctx context.Context) (time.Duration, error) {
			reply, err := c.renewSelf(ctx, as, "")
			if err != nil {
				return 0, err
			}
			return *reply.authTTL, nil
		}
	}
	as.held = c.leases.Hold(nil, terms)
	return as.held, nil
}

// savedToken finds the token that `vault login` or `bao login` saved. Each CLI has a helper of its
// own, and without one both use ~/.vault-token.
func (cfg Config) savedToken() (token, source string, err error) {
	defer func() {
		// The library panics for a user with no home directory.
		if p := recover(); p != nil {
			err = fmt.Errorf("%v", p)
		}
	}()
	if !cfg.mayBeOpenBao() {
		return cfg.vaultSavedToken()
	}
	for _, f := range cfg.families {
		find := cfg.vaultSavedToken
		if f == baoFamily {
			find = cfg.baoSavedToken
		}
		if token, source, err = find(); err != nil || strings.TrimSpace(token) != "" {
			break
		}
	}
	return token, source, err
}

func (cfg Config) vaultSavedToken() (token, source string, err error) {
	helper, err := cliconfig.DefaultTokenHelper()
	if err != nil {
		return "", "", err
	}
	return cfg.askHelper(helper)
}

func (cfg Config) baoSavedToken() (token, source string, err error) {
	program, err := cfg.baoHelperProgram()
	if err != nil {
		return "", "", err
	}
	if program != "" {
		return cfg.askHelper(&tokenhelper.ExternalTokenHelper{BinaryPath: program})
	}
	if file := cfg.Getenv("BAO_TOKEN_PATH"); file != "" {
		token, err := readIfThere(file)
		if err != nil {
			err = fmt.Errorf("the file in BAO_TOKEN_PATH cannot be read: %w", err)
		}
		return token, "the file in BAO_TOKEN_PATH", err
	}
	if len(cfg.families) > 1 {
		return "", "", nil // Vault's helper decides whether ~/.vault-token counts
	}
	helper, err := tokenhelper.NewInternalTokenHelper()
	if err != nil {
		return "", "", err
	}
	return cfg.askHelper(helper)
}

// baoHelperProgram returns the token_helper of the bao CLI's configuration, if it has one.
func (cfg Config) baoHelperProgram() (string, error) {
	file := cmp.Or(cfg.Getenv("BAO_CONFIG_PATH"), "~/.bao")
	if below, inHome := strings.CutPrefix(file, "~/"); inHome {
		home := cmp.Or(cfg.Getenv("HOME"), cfg.Getenv("USERPROFILE"))
		if home == "" {
			return "", nil
		}
		file = filepath.Join(home, below)
	}
	if info, err := os.Stat(file); err == nil && info.IsDir() {
		return "", nil // a server's configuration, which takes the same variable
	}
	text, err := readIfThere(file)
	if err != nil {
		return "", fmt.Errorf("%s cannot be read: %w", file, err)
	}
	var config struct {
		TokenHelper string `hcl:"token_helper"`
	}
	if hcl.Decode(&config, text) != nil {
		return "", fmt.Errorf("%s is not HCL with a token_helper", file) // the parser would quote it
	}
	if config.TokenHelper == "" {
		return "", nil
	}
	return tokenhelper.ExternalTokenHelperPath(config.TokenHelper)
}

func readIfThere(file string) (string, error) {
	text, err := driver.ReadCredential(file)
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	}
	return text, err
}

func (cfg Config) askHelper(helper tokenhelper.TokenHelper) (token, source string, err error) {
	source = "~/.vault-token"
	if external, ok := helper.(*tokenhelper.ExternalTokenHelper); ok {
		// Helpers keep a token for each address, and must pick the one that is in use.
		external.Env = append(os.Environ(), "VAULT_ADDR="+cfg.Address, "BAO_ADDR="+cfg.Address)
		source = "the token helper " + external.Path()
	}
	token, err = helper.Get()
	return token, source, err
}
