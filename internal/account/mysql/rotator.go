package mysql

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/rotation"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/secret"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/store/retry"
)

const unreadableError = "Both password hashes of %s have a form that the provider cannot read, so it cannot tell which is the stored " +
	"password. When no application uses the older one, run ALTER USER %s DISCARD OLD PASSWORD, and apply again."

// Rotator is the two passwords of one account, for package rotation. One goroutine uses it at a time.
type Rotator struct {
	Settings Settings
	// Pool has the connections that other rotators made with the same Settings and Admin.
	Pool *Pool
	// Admin is called for each new connection.
	Admin func(ctx context.Context) (Login, error)
	// Timeout bounds each request, retries included.
	Timeout time.Duration
	// User and Host are the two parts of the account's name. Host may list several, with commas between.
	User, Host string
	// IgnoredHosts are those on which the user's account is meant to have other passwords.
	IgnoredHosts []string
	// LastKnown is the Inventory.Account of the last apply, or empty.
	LastKnown string
	// Verify is false if the account cannot log in from here.
	Verify bool

	admin  Login
	conn   *connection
	server server
	// published is the last password that Try found to be the primary one.
	published secret.Value
	// locking is true from Lock until unlock, and locked while conn holds the lock.
	locking, locked bool
	// expected is what the passwords may be while locking: as last seen, or as a statement without a reply left them.
	expected []passwords
}

var _ rotation.Rotator = (*Rotator)(nil)

// Inspect implements rotation.Rotator.
func (r *Rotator) Inspect(ctx context.Context) (rotation.Inventory, error) {
	u, err := r.readSupported(ctx)
	if err != nil {
		return rotation.Inventory{}, err
	}
	inventory := rotation.Inventory{
		Account: r.name(), Entries: r.entries(u), Claim: rotation.ParseClaim(u.claim), Faults: r.hostFaults(u), Obstacle: r.obstacle(u),
		Administers: u.isAdmin, Stamp: fmt.Sprintf("%d at %d", u.count(), u.changedAt),
	}
	if err := r.checkNoSpare(u); err != nil {
		inventory.Warnings = append(inventory.Warnings, secret.Warningf("", "A host has another password", "%s", err))
	}
	return inventory, nil
}

func (r *Rotator) readSupported(ctx context.Context) (user, error) {
	u, err := r.read(ctx)
	if err == nil && u.plugin != cachingSHA2 && u.plugin != nativePassword {
		err = secret.Errorf(secret.Unsupported, "The provider cannot set a password for %s, which has the plugin %s. Give the account "+
			"the plugin %s, as with ALTER USER ... IDENTIFIED WITH. That ends its present login.",
			r.title(), secret.Scrub(u.plugin), cachingSHA2)
	}
	return u, err
}

// Try implements rotation.Rotator. It compares the hashes first, because failed logins can lock an account.
func (r *Rotator) Try(ctx context.Context, c rotation.Credential) (rotation.Verdict, error) {
	if c.ID != r.User {
		return rotation.Verdict{}, nil
	}
	u, err := r.readSupported(ctx)
	if err != nil || u.expired {
		return rotation.Verdict{}, err
	}
	primary, secondary := r.places(u)
	isPrimary, primaryRead := hashMatches(u.plugin, u.primary, c.Secret)
	isSecondary, secondaryRead := hashMatches(u.plugin, u.secondary, c.Secret)
	held, key := isPrimary || isSecondary, primary.Key
	switch {
	case isPrimary:
		r.published = c.Secret
	case isSecondary, primaryRead && !secondaryRead:
		key = secondary.Key
	case primaryRead:
		return rotation.Verdict{}, nil
	case !secondaryRead && secondary.Key != "":
		return rotation.Verdict{}, secret.Errorf(secret.Unsupported, unreadableError, r.title(), r.name())
	}
	if !r.Verify {
		return rotation.Verdict{Key: key, Unproven: !held}, nil
	}
	if works, err := r.logIn(ctx, c.Secret, held); !works {
		return rotation.Verdict{}, err
	}
	return rotation.Verdict{Key: key}, nil
}

// logIn is told whether the account is known to hold the password. If so, a refusal is not the password's fault.
func (r *Rotator) logIn(ctx context.Context, password secret.Value, held bool) (bool, error) {
	ctx, cancel := context.WithTimeout(ctx, r.Timeout)
	defer cancel()
	var admitted string
	var failed error
	err := retry.Do(ctx, retry.Request{}, func() *retry.Failure {
		var conn *connection
		if conn, failed = dial(ctx, r.Settings, Login{Username: r.User, Password: password}); failed == nil {
			defer conn.hangUp()
			failed = conn.QueryRowContext(ctx, "SELECT CAST(CONVERT(CURRENT_USER() USING utf8mb4) AS BINARY)").Scan(&admitted)
		}
		if failed == nil {
			return nil
		}
		return &retry.Failure{Err: r.Settings.explain(failed, password), Again: again(failed)}
	})
	const remedy = "If the account cannot log in from where Terraform runs, set verify = false."
	switch number := errorNumber(failed); {
	case err == nil && !slices.ContainsFunc(r.hosts(), func(host string) bool { return strings.EqualFold(admitted, r.User+"@"+host) }):
		return false, secret.Errorf(secret.BadLogin, "The password of %s cannot be tried: the server takes a login from this machine "+
			"for the account %s. "+remedy, r.title(), secret.Scrub(admitted))
	case err == nil, number == userLimitReached: // The limits apply once the password has been accepted.
		return true, nil
	case number == passwordExpired, number == mustChangePassword, number == accessDenied && !held:
		return false, nil
	case secret.Is(err, secret.BadLogin) && number != 0:
		return false, secret.Errorf(secret.BadLogin, "A login to %s was refused, and not for its password: %s. "+
			"Check that the account is not locked, and its host and REQUIRE options. "+remedy,
			r.title(), strings.TrimSuffix(secret.Scrub(failed.Error(), password), "."))
	}
	return false, err
}

// change runs work under the lock, which it takes if the caller has not.
func (r *Rotator) change(ctx context.Context, work func(u *user) error) error {
	if !r.locking {
		unlock, err := r.Lock(ctx)
		if err != nil {
			return err
		}
		defer unlock()
	}
	u, err := r.readSupported(ctx)
	if err != nil {
		return err
	}
	return work(&u)
}

// Add implements rotation.Rotator, in one statement. The new password is the primary, and the kept one the secondary.
func (r *Rotator) Add(ctx context.Context, a rotation.Addition) (rotation.Credential, []rotation.Entry, error) {
	if err := checkPassword(a.Password); err != nil {
		return rotation.Credential{}, nil, err
	}
	entries, err := r.changeEntries(ctx, func(u *user) error {
		for _, e := range r.entries(*u) {
			if e.Key != a.Keep && !slices.Contains(a.Drop, e.Key) {
				return rotation.ChangedByOthers(r.title())
			}
		}
		if err := r.checkNoSpare(*u); err != nil && !a.Revoking {
			return err
		}
		if err := u.awaitNextSecond(ctx); err != nil {
			return err
		}
		hash := newHash(u.plugin, a.Password, r.server.rounds)
		primary, _ := r.places(*u)
		statement := r.onEachHost(*u, u.others, func(on user) alteration {
			if on.hasPrimary() && a.Keep == primary.Key && (a.Keep != "" || !a.Revoking) {
				return on.retainPrimary(hash)
			}
			return on.replacePrimary(hash)
		})
		return r.alter(ctx, u, statement.withClaim(a.Claim, r.server.version))
	})
	return rotation.Credential{ID: r.User, Secret: a.Password}, entries, err
}

// changeEntries is change, and returns the entries that work leaves. A positional key has the server's time in it.
func (r *Rotator) changeEntries(ctx context.Context, work func(u *user) error) (entries []rotation.Entry, err error) {
	err = r.change(ctx, func(u *user) (err error) {
		if err = work(u); err == nil {
			*u, err = r.read(ctx)
		}
		entries = r.entries(*u)
		return err
	})
	return entries, err
}

// awaitNextSecond makes sure that positional keys change, since the server keeps the time of a change in whole seconds.
func (u user) awaitNextSecond(ctx context.Context) error {
	if _, _, salted := saltOf(u.plugin, u.primary); !salted && u.changedAt == u.now {
		return retry.Sleep(ctx, time.Second)
	}
	return nil
}

// End implements rotation.Rotator.
func (r *Rotator) End(ctx context.Context, keys []string) ([]rotation.Entry, error) {
	return r.changeEntries(ctx, func(u *user) error { return r.end(ctx, u, keys) })
}

// end moves a secondary password that stays to the first place by its hash, since only the second place can be emptied.
func (r *Rotator) end(ctx context.Context, u *user, keys []string) error {
	primary, secondary := r.places(*u)
	endsPrimary, endsSecondary := slices.Contains(keys, primary.Key), slices.Contains(keys, secondary.Key)
	if !endsPrimary && !endsSecondary {
		return nil
	}
	// A host that lags has passwords that the provider did not set.
	others, _ := u.inStep()
	if endsPrimary {
		err := r.alter(ctx, u, r.onEachHost(*u, others, func(on user) alteration {
			if secondary.Key == "" || endsSecondary || on.secondary == "" {
				return on.replacePrimary(noPassword(on.plugin))
			}
			return on.replacePrimary(on.secondary)
		}))
		if err != nil {
			return err
		}
	}
	return r.alter(ctx, u, r.onEachHost(*u, others, user.discardSecondary))
}

// Settle implements rotation.Rotator.
func (r *Rotator) Settle(ctx context.Context, claim rotation.Claim) error {
	return r.change(ctx, func(u *user) error {
		if err := r.checkOthers(*u); err != nil {
			return err
		}
		if err := r.writeClaim(ctx, u, claim); err != nil || len(r.hostFaults(*u)) == 0 || r.published.IsNull() {
			return err
		}
		return r.catchUp(ctx, claim)
	})
}

func (r *Rotator) writeClaim(ctx context.Context, u *user, claim rotation.Claim) error {
	ours := slices.DeleteFunc(slices.Clone(u.others), func(other user) bool { return other.claim != u.claim })
	unchanged := r.onEachHost(*u, ours, func(on user) alteration { return alteration{result: on.passwords} })
	return r.alter(ctx, u, unchanged.withClaim(claim, r.server.version))
}

// Destroy implements rotation.Rotator.
func (r *Rotator) Destroy(ctx context.Context, keys []string) error {
	err := r.change(ctx, func(u *user) error {
		if err := r.end(ctx, u, keys); err != nil {
			return err
		}
		return r.writeClaim(ctx, u, rotation.Claim{})
	})
	if secret.Is(err, secret.Missing) {
		return nil
	}
	return err
}
