package postgres

import (
	"context"
	"errors"
	"os"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
	"golang.org/x/text/secure/precis"

	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/secret"
)

const notScram = "the server does not ask that role for a SCRAM password when it connects from this machine"

// PasswordDiffers implements account.Comparer: by the stored verifier where that is readable, and otherwise by one test login.
func (d Driver) PasswordDiffers(ctx context.Context, password secret.Value) (bool, error) {
	var (
		read   *tx
		stored string
	)
	err := d.Connect.transact(ctx, func(t *tx) (err error) {
		read = t
		stored, err = t.storedVerifier(d.Name)
		return err
	})
	switch {
	case err != nil:
		return false, err
	case !read.seesHashes:
		return read.server.loginRefused(ctx, d.Name, password)
	}
	same, err := verifies(stored, d.Name, password)
	return !same && err == nil, err
}

// loginRefused is PasswordDiffers by a test login.
func (s *Server) loginRefused(ctx context.Context, name string, password secret.Value) (bool, error) {
	prepared := prepare(password.Text())
	// A trust rule would accept anything, and other methods would expose the password.
	switch err := s.testLogin(ctx, name, prepared, scramOnly); {
	case err == nil, pastThePassword(err):
		return false, nil
	case !wrongPassword(err):
		return false, turnedAway(name, err, password, secret.NewValue(prepared))
	case altered(prepared):
		return false, undecided(secret.Unsupported, name, "the client library cannot send this password unchanged")
	case os.Getenv("PGSSLCERT") != "":
		return false, undecided(secret.Unsupported, name, "the server may have refused the client certificate, which is another role's")
	}
	return true, nil
}

// CheckComparable implements account.Comparer. Its test login hangs
// up when the server asks for one, so it does not count as a failed login.
func (d Driver) CheckComparable(ctx context.Context) error {
	var read *tx
	err := d.Connect.transact(ctx, func(t *tx) (err error) {
		if read = t; !t.seesHashes {
			_, err = t.storedVerifier(d.Name)
		}
		return err
	})
	if err != nil || read.seesHashes {
		return err
	}
	switch err := read.server.testLogin(ctx, d.Name, "", "none"); {
	case err == nil, pastThePassword(err):
		return undecided(secret.Unsupported, d.Name, notScram)
	case otherMethod(err) && strings.Contains(err.Error(), "requested "+scramOnly):
		return nil
	default:
		return turnedAway(d.Name, err)
	}
}

func (s session) passwordCatalog() string {
	if s.seesHashes {
		return "pg_authid"
	}
	return "pg_roles" // which shows stars
}

// storedVerifier fails if the verifier is not readable and a test login would not decide either.
func (t *tx) storedVerifier(name string) (string, error) {
	rows, err := t.rows("SELECT rolpassword, rolvaliduntil < now() + interval '1 minute' FROM " + t.passwordCatalog() +
		" WHERE rolname = " + literal(name))
	switch {
	case err != nil:
		return "", err
	case len(rows) == 0:
		return "", errNoRole(name)
	case !t.seesHashes && rows[0][1] == "t":
		return "", undecided(secret.Unsupported, name, "the password has expired (valid_until), or is about to, "+
			"and the server then refuses every password")
	}
	return rows[0][0], nil
}

// testLogin logs in and hangs up. methods is as in libpq's require_auth.
func (s *Server) testLogin(ctx context.Context, name, password, methods string) error {
	return inTurn(ctx, s.testing, func() error {
		ctx, cancel := context.WithTimeout(ctx, s.timeout)
		defer cancel()
		config := s.config.Copy()
		config.User, config.Password, config.RequireAuth = name, password, methods
		conn, err := dial(ctx, config)
		if err == nil {
			hangUp(conn)
		}
		return err
	})
}

// pastThePassword reports whether a login was refused by a check that comes only after the right password.
func pastThePassword(err error) bool {
	// That routine checks LOGIN and the role's connection limit. Its messages may be translated.
	refusal, ok := errors.AsType[*pgconn.PgError](err)
	return ok && (refusal.Code == insufficientPrivilege || refusal.Code == noSuchDatabase ||
		refusal.Routine == "InitializeSessionUserId" || strings.Contains(refusal.Message, "not permitted to log in"))
}

// turnedAway is the error for a test login that says nothing of the password.
func turnedAway(name string, err error, hidden ...secret.Value) error {
	kind, said := secret.Failed, err.Error()
	switch refusal, refused := errors.AsType[*pgconn.PgError](err); {
	case otherMethod(err):
		return undecided(secret.Unsupported, name, notScram)
	case refused && !transient(err) && !connectionLost(err):
		kind, said = secret.Unsupported, refusal.Message
	}
	return undecided(kind, name, "the test login was refused for a reason other than its password: "+secret.Scrub(said, hidden...))
}

// altered reports whether pgconn's own normalisation may change a password that
// the server takes as it is.
func altered(prepared string) bool {
	sent, err := precis.OpaqueString.String(prepared)
	return err == nil && sent != prepared
}

func undecided(kind secret.Kind, name, why string) error {
	return secret.Errorf(kind, "The password of the role %q cannot be checked: %s.", name, why)
}
