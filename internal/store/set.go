package store

import (
	"context"
	"time"

	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/lease"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/secret"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/store/driver"
)

// DefaultTimeout bounds one operation, retries included, unless the provider's
// timeout is set.
const DefaultTimeout = 60 * time.Second

// Set is the stores of one run. Each is opened once, on first use, so a store that
// is not used needs no settings and no credentials.
type Set struct {
	Env *driver.Env
	// MetadataOnly has Reader, Writer and Describer give secret.ErrMetadataOnly in place of any request for a value.
	MetadataOnly bool
}

// FromEnvironment returns the stores as an empty provider block would set them up,
// for a command that runs outside Terraform.
func FromEnvironment(version string) Set {
	return Set{Env: &driver.Env{Timeout: DefaultTimeout, UserAgent: UserAgent(version), Leases: &lease.Keeper{}}}
}

// UserAgent is how this program, at the given version, names itself to a server.
func UserAgent(version string) string { return "terraform-provider-secrets/" + version }

// Open returns the named store as a T, or fails as Can does.
func Open[T any](ctx context.Context, set Set, name, verb string) (T, error) {
	var none T
	if err := Can[T](name, verb); err != nil {
		return none, err
	}
	d, _ := Find(name)
	opened, err := driver.Once(ctx, set.Env, "store "+name, d.Open)
	if err != nil {
		return none, err
	}
	return opened.(T), nil
}

// Reader returns the named store.
func (s Set) Reader(ctx context.Context, name string) (secret.Reader, error) {
	if s.MetadataOnly {
		return nil, secret.ErrMetadataOnly
	}
	return Open[secret.Reader](ctx, s, name, "read secrets")
}

// Writer returns the named store, if it can write.
func (s Set) Writer(ctx context.Context, name string) (secret.Writer, error) {
	writer, err := Open[secret.Writer](ctx, s, name, "write secrets")
	if err == nil && s.MetadataOnly {
		writer = metadataOnly{writer}
	}
	return writer, err
}

// Describer returns the named store, if it can tell about a secret without its value. The verb is as for Can.
func (s Set) Describer(ctx context.Context, name, verb string) (secret.Describer, error) {
	if s.MetadataOnly && describingReads(name) {
		return nil, secret.ErrMetadataOnly
	}
	return Open[secret.Describer](ctx, s, name, verb)
}

// Identify is Identity for a configured run: it also asks the server, in a store
// where only that can tell which spellings are one secret. Compare its results
// only with each other.
func (s Set) Identify(ctx context.Context, ref secret.Ref) (string, error) {
	d, err := Find(ref.Store)
	if _, mustAsk := d.Type.(secret.Identifier); !mustAsk {
		return Identity(ref), err
	}
	identifier, err := Open[secret.Identifier](ctx, s, ref.Store, "identify secrets")
	if err != nil {
		return "", err
	}
	usual, err := identifier.Identify(ctx, ref.Whole())
	if err != nil {
		return "", err
	}
	return Identity(usual), nil
}
