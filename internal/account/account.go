// Package account is the lifecycle of an account that has a password, such as a
// database role: when the password is set, and when the account is created,
// adopted, left alone or removed. Each kind of account is a Driver in a package below.
package account

import (
	"context"
	"errors"
	"sync"

	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/ledger"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/secret"
)

// Driver reads and changes one account. It is made for one call from the CLI, and
// holds what the configuration asks of the account apart from its password.
type Driver interface {
	// CheckPassword refuses, without a server, a password that the server could not take.
	CheckPassword(password secret.Value) error
	// CheckServer is called before a creation, and refuses a server that cannot keep such an account.
	CheckServer(ctx context.Context) error
	// Read fails with Missing or NoMount only if the account is not there.
	Read(ctx context.Context) (Live, error)
	// Create makes the account. The password is null if the configuration gives none.
	Create(ctx context.Context, password secret.Value) (Live, error)
	// Update changes only what the configuration sets. A null password is left alone.
	Update(ctx context.Context, password secret.Value) error
	// Delete succeeds if the account is gone already. If id is not zero and not the
	// account's ID, it removes nothing and fails with Exists.
	Delete(ctx context.Context, id int64) error
}

// Comparer is a Driver that can check a password without harm to the account.
type Comparer interface {
	// PasswordDiffers fails if it cannot decide, and with Unsupported if trying again would not help.
	PasswordDiffers(ctx context.Context, password secret.Value) (bool, error)
	// CheckComparable fails as PasswordDiffers would for any password.
	CheckComparable(ctx context.Context) error
}

// DatabaseRole is a Driver for an account of the same kind as the administrator that the driver logs in as,
// and as the logins of a secrets_credential, which get their rights from it.
type DatabaseRole interface {
	// CheckAcceptsPasswords fails with Unsupported if the server is set up to turn away every password that the driver sets.
	CheckAcceptsPasswords(ctx context.Context) error
	// IsAdministrator reports whether the account is known to be the one that the driver logs in as.
	IsAdministrator(ctx context.Context) bool
	// HasLogins reports whether any login of a secrets_credential gets rights from the account.
	HasLogins(ctx context.Context) (bool, error)
	// After returns the driver for an account that has what predecessor asked for.
	After(predecessor Driver) Driver
}

// Live is an account as its server has it, in the driver's own type.
type Live interface {
	// ID tells the account from a later one of the same name. It is zero if the server has no such number.
	ID() int64
	// ShowsNewPassword is true of what Create returns, if the server's reply had the hash of the password in it.
	ShowsNewPassword() bool
}

// Secrets reads what password_from and credentials_from name.
type Secrets interface {
	// ReadStatic refuses a dynamic secret, without minting one.
	ReadStatic(ctx context.Context, ref secret.Ref) (secret.Secret, error)
	// Credentials also takes a dynamic secret, which it mints once for the run.
	Credentials(ctx context.Context, ref secret.Ref) (s secret.Secret, leased bool, err error)
	// Identify gives one name to all the spellings of a secret.
	Identify(ctx context.Context, ref secret.Ref) (string, error)
	// HasHistory is false if the store is known to keep no earlier versions of the secret.
	HasHistory(ctx context.Context, ref secret.Ref) bool
}

// Run is what the accounts of one plan or one apply share.
type Run struct {
	// MetadataOnly is true if the identity may read no value, and so has no login either. A plan then asks no server.
	MetadataOnly bool

	ledger  *ledger.Ledger
	secrets Secrets
	// ownLogins has the version that an administrator last set as its own password, by the secret's name.
	ownLogins sync.Map
	// removed has the Name of each account that Delete removed.
	removed sync.Map
}

// NewRun starts a run.
func NewRun(l *ledger.Ledger, secrets Secrets) *Run {
	return &Run{ledger: l, secrets: secrets}
}

// Account is one role or user, during one call from the CLI.
type Account struct {
	Run    *Run
	Driver Driver
	// Name is the account in messages and in locks, as in `the role "shop" at db:5432`. It is empty while unknown.
	Name string
	// Server is the address of the account's server. It is empty for a kind whose server is the provider's.
	Server string

	// PasswordFrom is the ref in password_from, or empty.
	PasswordFrom string
	// LoginFrom is the ref in credentials_from, or empty.
	LoginFrom string
	// PasswordWO is nil unless the configuration uses password_wo. It fails if that is null or empty.
	PasswordWO func() (secret.Value, error)
	OnMismatch OnMismatch
	IfExists   secret.IfExists
	OnDestroy  secret.OnDestroy
	// Owned is true if state says that the resource created or overwrote the account.
	Owned bool

	// Warn shows a warning.
	Warn func(secret.Warning)
}

func (a Account) warnf(argument, summary, format string, args ...any) {
	a.Warn(secret.Warningf(argument, summary, format, args...))
}

// PrivateState is what a resource keeps between runs. Nothing in it comes from a password.
type PrivateState struct {
	// PasswordRevision is the write to password_from's secret that the account is known to hold.
	PasswordRevision secret.Revision `json:"source,omitzero"`
	// Drift is found by the refresh and not by the plan, because the CLI repeats the
	// plan at apply and the answer must then be the same.
	Drift Drift `json:"lag,omitempty"`
	// Unread is true if the last refresh could not read the account.
	Unread bool `json:"unread,omitempty"`
	// CompareObstacle is kept so that the user is told of it only once.
	CompareObstacle CompareObstacle `json:"blindness,omitempty"`
	// Marked is the ledger.Object's mark: the refresh met another object for this account.
	Marked bool `json:"marked,omitempty"`
	// Imported is true from an import until the configuration is first recorded.
	Imported bool `json:"imported,omitempty"`
	// ID is the account's Live.ID.
	ID int64 `json:"oid,omitempty"`
}

// Blame puts an error on an argument of the resource, whatever part of a ref it names.
func Blame(argument string, err error) error {
	if err == nil || errors.Is(err, context.Canceled) {
		return err
	}
	return secret.AsError(err).On(argument)
}
