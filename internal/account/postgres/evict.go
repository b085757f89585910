package postgres

import (
	"cmp"
	"context"
	"fmt"

	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/rotation"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/secret"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/store/retry"
)

const (
	sessionsLeftWarning = "The credentials of %q are ended, but the administrator may not close the sessions that they opened, and such " +
		"a session can set a password again. As a superuser or a member of pg_signal_backend, run this now, and then apply again:\n\n" +
		"  SELECT pg_terminate_backend(pid) %s;\n  %s;"
	sessionsStayError = "The credentials of %q are ended, but it still has sessions after several attempts to close them. Apply again. " +
		"If that fails too, see whether pg_hba.conf admits the role without a password, and run ALTER ROLE %s NOLOGIN."
	// mostPasses bounds the attempts to close sessions.
	mostPasses = 8
)

// Evict implements rotation.Rotator. A session of a login acts as the account, and so can give the account a password and
// log in with that. So the password is cleared after each pass over the sessions, until a pass finds none.
func (r Rotator) Evict(ctx context.Context, current rotation.Credential) (warnings []secret.Warning, err error) {
	f, err := r.transact(ctx, nil)
	if err != nil {
		return nil, err
	}
	// The current login had another password a moment ago. Its sessions are closed once, and later ones are the applications'.
	roles, ended := []string{f.name, f.logins[0].name, f.logins[1].name}, f.logins[0].name
	if ended == current.ID {
		ended = f.logins[1].name
	}
	clearOwn := "ALTER ROLE " + identifier(f.name) + " PASSWORD NULL"
	passes, done := 0, false
	stopped := retry.Until(ctx, func() bool {
		var closed bool
		if closed, err = f.closeSessions(ctx, roles); secret.Is(err, secret.Denied) {
			detail := fmt.Sprintf(sessionsLeftWarning, f.name, sessionsOf([]string{f.name, f.logins[0].name, f.logins[1].name}), clearOwn)
			warnings, err = []secret.Warning{{Summary: "Sessions were not closed", Detail: detail}}, nil
		}
		if err == nil {
			err = f.server.transact(ctx, "", func(t *tx) error { return t.exec(clearOwn) })
		}
		passes++
		roles, done = []string{f.name, ended}, warnings != nil || passes > 1 && !closed
		return err != nil || done || passes == mostPasses
	})
	if err = cmp.Or(stopped, err); err == nil && !done {
		err = secret.Errorf(secret.Conflict, sessionsStayError, f.name, identifier(f.name))
	}
	return warnings, err
}

func sessionsOf(roles []string) string {
	return "FROM pg_stat_activity WHERE usename = ANY (" + names(roles) + ") AND pid <> pg_backend_pid()"
}

// closeSessions reports whether there were any. It fails with Denied if the administrator may not close them.
func (f family) closeSessions(ctx context.Context, roles []string) (found bool, err error) {
	attempt := func(first ...string) error {
		return f.server.transact(ctx, "", func(t *tx) error {
			t.rehearsal = true // which takes back the membership, and not the signal
			t.queue(first...)
			row, err := t.row("SELECT count(pg_terminate_backend(pid)) " + sessionsOf(roles))
			found = err == nil && row[0] != "0"
			return err
		})
	}
	if err = attempt(); !secret.Is(err, secret.Denied) {
		return found, err
	}
	// A member of a role may close its sessions, and whoever made the logins may join them.
	if attempt("GRANT "+identifier(f.logins[0].name)+", "+identifier(f.logins[1].name)+" TO CURRENT_USER") == nil {
		return found, nil
	}
	return false, err
}
