package driver

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/lease"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/secret"
)

// Env is what the stores of one run are opened with.
type Env struct {
	// Timeout bounds one operation, retries included.
	Timeout   time.Duration
	UserAgent string
	// Leases holds what the stores borrow. Its owner sweeps it at exit.
	Leases *lease.Keeper
	// Settings decodes the provider block of that name into its store's own config
	// type. It is called on a store's first use, because a block may be unknown until
	// apply. If Settings is nil, the stores go by environment variables alone.
	Settings func(ctx context.Context, block string) (any, error)

	built sync.Map // name to func() (any, error), for Once
}

// Settings returns the named provider block as a Config, which is zero outside a
// provider.
func Settings[Config any](ctx context.Context, env *Env, block string) (config Config, err error) {
	if env.Settings == nil {
		return config, nil
	}
	decoded, err := env.Settings(ctx, block)
	if err != nil {
		return config, err
	}
	return decoded.(Config), nil
}

// Opener returns a Driver's Open for a store that is built from the named provider block.
func Opener[Config any](block string, build func(Config, *Env) (secret.Reader, error)) func(context.Context, *Env) (secret.Reader, error) {
	return func(ctx context.Context, env *Env) (secret.Reader, error) {
		config, err := Settings[Config](ctx, env, block)
		if err != nil {
			return nil, err
		}
		return build(config, env)
	}
}

// Once builds the named store or client on first use, and gives every later
// caller the same result.
func Once[T any](ctx context.Context, env *Env, name string, build func(context.Context, *Env) (T, error)) (T, error) {
	once, ok := env.built.Load(name)
	if !ok {
		// What is built outlives the call that happens to need it first.
		once, _ = env.built.LoadOrStore(name, sync.OnceValues(func() (any, error) { return build(context.WithoutCancel(ctx), env) }))
	}
	built, err := once.(func() (any, error))()
	typed, _ := built.(T)
	return typed, err
}

// ExpandHome replaces the ~/ that starts the path of a file, as a shell would have.
func ExpandHome(path string) string {
	if rest, ok := strings.CutPrefix(filepath.ToSlash(path), "~/"); ok {
		if home, err := os.UserHomeDir(); err == nil {
			return filepath.Join(home, rest)
		}
	}
	return path
}

// WithoutMark drops the byte-order mark that starts a file, and converts the UTF-16 that one announces.
func WithoutMark(data []byte) []byte {
	if text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data); err == nil {
		return text
	}
	return data
}
