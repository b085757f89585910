package postgres

import (
	"context"
	"errors"
	"fmt"
	"hash/fnv"
	"math/rand/v2"
	"slices"
	"strconv"

	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/account/database"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/rotation"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/secret"
)

const (
	canLoginWarning = "Applications log in as %q and %q, and the provider no longer publishes a password for the role %q itself. " +
		"Once nothing else logs in as that role, take LOGIN from it: on a secrets_postgresql_role, set login = false."
	turnedAwayAdvice = "Have pg_hba.conf admit %q with scram-sha-256. A rule for the account's name with + before it covers both logins. " +
		"If the account cannot log in from where Terraform runs, set verify = false."
	lockedError = "Another run has been changing the credentials of %q for %s, so nothing was changed. " +
		"Apply again when it has finished, or raise the provider's timeout."
)

// Rotator is one account's two logins, for package rotation.
type Rotator struct {
	Connect Connect
	Account string
	// LastKnown is the Inventory.Account of the last apply, by which a renamed account is found.
	LastKnown string
	// Verify is false if the rotator must not log in as the account.
	Verify bool
}

var _ rotation.Rotator = Rotator{}

// transact gives work, unless that is nil, the account as it is at the start of one transaction.
// It returns the account as work leaves it.
func (r Rotator) transact(ctx context.Context, work func(*tx, *family) error) (f family, err error) {
	lastOID, _ := strconv.ParseInt(r.LastKnown, 10, 64) // zero if there is none
	err = r.Connect.transact(ctx, func(t *tx) (err error) {
		if f, err = t.family(r.Account, lastOID); err != nil || work == nil {
			return err
		}
		return work(t, &f)
	})
	return f, err
}

// change is transact for an account whose logins are in order.
func (r Rotator) change(ctx context.Context, work func(*tx, *family) error) (family, error) {
	return r.transact(ctx, func(t *tx, f *family) error {
		if err := f.usable(); err != nil {
			return err
		}
		before := *f
		if err := t.mend(f); err != nil {
			return err
		}
		err := work(t, f)
		t.remark(*f, before)
		return err
	})
}

// Lock implements rotation.Rotator with an advisory lock. It belongs to a transaction that
// stays open on a connection of its own, which also works through a pooler.
func (r Rotator) Lock(ctx context.Context) (func(), error) {
	s, err := r.Connect(ctx)
	if err != nil {
		return nil, err
	}
	var unlock func()
	err = s.persist(ctx, func(t *tx) (err error) {
		if t.conn, err = s.acquire(t.ctx, true, ""); err != nil {
			return err
		}
		err = t.lockServerWide("secrets_credential " + r.Account)
		unlock = func() {
			ctx, cancel := context.WithTimeout(ctx, database.UnlockTimeout)
			defer cancel()
			_ = t.conn.Exec(ctx, "ROLLBACK").Close() // if this fails, release closes the connection
			s.release(t.conn, true)
		}
		if err != nil {
			hangUp(t.conn)
		}
		if errors.Is(err, context.DeadlineExceeded) {
			return secret.Errorf(secret.Conflict, lockedError, r.Account, s.timeout)
		}
		return err
	})
	return unlock, err
}

// lockServerWide takes an advisory lock, which keeps out only the runs that use the same database. pg_locks shows
// those of every database. So a run that has its lock looks there, and lets go for a while if another has one too.
func (t *tx) lockServerWide(name string) error {
	hash := fnv.New64a()
	_, _ = hash.Write([]byte(name))
	key := hash.Sum64() >> 1
	for {
		t.queue("BEGIN ISOLATION LEVEL READ COMMITTED", "SET LOCAL idle_in_transaction_session_timeout = 0",
			"SET LOCAL statement_timeout = 0", "SET LOCAL lock_timeout = 0", fmt.Sprintf("SELECT pg_catalog.pg_advisory_xact_lock(%d)", key))
		holders, err := t.row(fmt.Sprintf(`SELECT count(DISTINCT database) FROM pg_catalog.pg_locks
			WHERE locktype = 'advisory' AND granted AND classid = %d AND objid = %d AND objsubid = 1`, key>>32, uint32(key)))
		if err != nil || holders[0] == "1" {
			return err
		}
		if err := t.exec("ROLLBACK", fmt.Sprintf("SELECT pg_catalog.pg_sleep(%.3f)", 0.05+rand.Float64()/4)); err != nil {
			return err
		}
	}
}

// Inspect implements rotation.Rotator.
func (r Rotator) Inspect(ctx context.Context) (inventory rotation.Inventory, err error) {
	_, err = r.transact(ctx, func(t *tx, f *family) error {
		inventory = rotation.Inventory{
			Account: strconv.FormatInt(f.oid, 10), Stamp: strconv.FormatInt(f.serial(), 10), Entries: f.entries(), Claim: f.claim(),
			Administers: slices.Contains([]string{f.name, f.logins[0].name, f.logins[1].name}, t.login),
			Obstacle:    t.checkAcceptsSCRAM(),
		}
		if err := f.usable(); err != nil {
			return err
		}
		if f.canLogin {
			inventory.Unlisted = f.ownEntry()
		}
		if f.canLogin && !f.ownIsPrevious() && (f.logins[0].ownEnded || f.logins[1].ownEnded) && len(inventory.Entries) > 0 {
			inventory.Warnings = append(inventory.Warnings, secret.Warning{
				Summary: "The account still has LOGIN", Detail: fmt.Sprintf(canLoginWarning, f.logins[0].name, f.logins[1].name, f.name),
			})
		}
		if !f.logins[0].exists && !f.logins[1].exists {
			return nil
		}
		return t.findFaults(*f, &inventory)
	})
	return inventory, err
}

// Try implements rotation.Rotator.
func (r Rotator) Try(ctx context.Context, c rotation.Credential) (rotation.Verdict, error) {
	f, err := r.transact(ctx, nil)
	var key string
	if c.ID == f.name && f.canLogin {
		key = ownKey
	}
	for _, l := range f.logins {
		if l.live && l.name == c.ID {
			key = l.key()
		}
	}
	var differs bool
	switch {
	case err != nil || key == "" || CheckPassword(c.Secret) != nil:
		return rotation.Verdict{}, err
	case r.Verify:
		// Unlike the stored verifier, a login also shows that pg_hba.conf admits the role.
		if differs, err = f.server.loginRefused(ctx, c.ID, c.Secret); secret.Is(err, secret.Unsupported) {
			err = secret.Errorf(secret.BadLogin, "%s "+turnedAwayAdvice, err, c.ID)
		}
	case !f.seesHashes: // only a superuser can see the stored password
		return rotation.Verdict{Key: key, Unproven: true}, nil
	default:
		differs, err = Driver{Connect: r.Connect, Name: c.ID}.PasswordDiffers(ctx, c.Secret)
	}
	if differs || err != nil {
		return rotation.Verdict{}, err
	}
	return rotation.Verdict{Key: key}, nil
}

// Add implements rotation.Rotator, in one transaction. First, the account gets whatever its logins own.
func (r Rotator) Add(ctx context.Context, a rotation.Addition) (added rotation.Credential, entries []rotation.Entry, err error) {
	if err := CheckPassword(a.Password); err != nil {
		return added, nil, err
	}
	mayOwn := a.Revoking
	add := func(t *tx, f *family) error {
		if len(f.owning) > 0 && !mayOwn {
			return nil
		}
		t.end(f, a.Drop)
		l := &f.logins[0]
		if l.live && l.key() == a.Keep {
			l = &f.logins[1]
		}
		// If the claim is this addition's, the password is from an attempt whose reply was lost.
		if l.live && l.claim != a.Claim.String() {
			return rotation.ChangedByOthers(fmt.Sprintf("the role %q", f.name))
		}
		l.serial, l.live, l.afterOwn = f.serial()+1, true, a.Keep == ownKey
		f.setClaim(a.Claim)
		added, entries = rotation.Credential{ID: l.name, Secret: a.Password}, f.entries()
		return t.define("ALTER", l.name, " LOGIN VALID UNTIL "+literal(Forever), a.Password)
	}
	found, err := r.change(ctx, add)
	if err == nil && len(found.owning) > 0 && !mayOwn {
		if err = found.handOver(ctx); err == nil {
			mayOwn = true // Settle takes care of what a session has made since.
			_, err = r.change(ctx, add)
		}
	}
	return added, entries, err
}

// End implements rotation.Rotator.
func (r Rotator) End(ctx context.Context, keys []string) ([]rotation.Entry, error) {
	left, err := r.change(ctx, func(t *tx, f *family) error {
		t.end(f, keys)
		return nil
	})
	return left.entries(), err
}

// end ends the credentials with these keys. The caller writes the logins' comments.
func (t *tx) end(f *family, keys []string) {
	endsOwn := f.oid != 0 && slices.Contains(keys, ownKey)
	if endsOwn {
		t.queue("ALTER ROLE " + identifier(f.name) + " PASSWORD NULL")
	}
	for i := range f.logins {
		l := &f.logins[i]
		if endsOwn {
			l.afterOwn, l.ownEnded = false, true
		}
		if l.live && slices.Contains(keys, l.key()) {
			l.live, l.afterOwn = false, false
			t.queue("ALTER ROLE " + identifier(l.name) + " NOLOGIN PASSWORD NULL")
		}
	}
}

// Settle implements rotation.Rotator.
func (r Rotator) Settle(ctx context.Context, claim rotation.Claim) error {
	found, err := r.change(ctx, func(_ *tx, f *family) error {
		f.setClaim(claim)
		return nil
	})
	if err != nil || len(found.owning) == 0 {
		return err
	}
	return found.handOver(ctx)
}

// Destroy implements rotation.Rotator. It drops each login that is left with no password. The account
// gets whatever a login owns, as it does if an application has left the account with SET ROLE NONE.
func (r Rotator) Destroy(ctx context.Context, keys []string) error {
	left, err := r.transact(ctx, func(t *tx, f *family) error {
		before := *f
		f.setClaim(rotation.Claim{})
		t.end(f, keys)
		t.remark(*f, before)
		return nil
	})
	for _, l := range left.logins {
		if err == nil && l.exists && !l.live {
			err = Driver{Connect: r.Connect, Name: l.name, Heir: left.name}.Delete(ctx, 0)
		}
	}
	return err
}
