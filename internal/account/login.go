package account

import (
	"cmp"
	"context"
	"slices"
	"strconv"

	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/ownership"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/secret"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/store"
)

// An administrator may manage its own password: password_from and credentials_from then name one
// secret. The store gets a new password before the server does, so in between, and after a run that
// died there, the login is in an earlier version of the secret.

const noHistoryError = "The provider logs in with the password in %s, and would also set that password on %s. The store keeps " +
	"no earlier versions there, so a new password would replace the only one that logs in before the server is told. Keep the " +
	"password in a store with history, such as KV version 2, or set credentials_from to another administrator's login."

// Login is who the provider connects to a database as.
type Login struct {
	Username string
	Password secret.Value
	// Leased is true for a login that will be gone by the next run.
	Leased bool
	// Others, unless it is nil, gives the logins to try if the server refuses this one's password.
	Others func(ctx context.Context) []Login
}

// Login reads the login that credentials_from names. A username that is not empty replaces the secret's.
func (r *Run) Login(ctx context.Context, credentialsFrom, username string) (login Login, err error) {
	ref, err := store.ParseRef(credentialsFrom)
	var (
		s      secret.Secret
		leased bool
	)
	if err == nil {
		s, leased, err = r.secrets.Credentials(ctx, ref)
	}
	if err == nil {
		login, err = loginIn(s, ref, username)
	}
	if err != nil {
		kind := secret.AsError(err).Kind
		if secret.IsAbsent(err) || kind == secret.NoMount { // It must not pass for an account that is missing.
			kind = secret.BadLogin
		}
		return Login{}, secret.Errorf(kind, "The login in credentials_from could not be read. %s", err)
	}
	if login.Leased = leased; !leased && ref.Version == "" {
		login.Others = func(ctx context.Context) []Login { return r.otherLogins(ctx, ref, username) }
	}
	return login, nil
}

func loginIn(s secret.Secret, ref secret.Ref, username string) (Login, error) {
	password, err := PasswordIn(s, ref)
	field, _ := s.Value.Field("username")
	stored, _ := field.Reveal().(string)
	return Login{Username: cmp.Or(username, stored), Password: password}, err
}

// otherLogins returns the logins in the secret's current version, and in those that the server may
// yet be on: one that this run has replaced, or one since the administrator last set its own password.
// It tries no other, since a wrong password in the store must not go unnoticed.
func (r *Run) otherLogins(ctx context.Context, ref secret.Ref, username string) (logins []Login) {
	current, _, err := r.secrets.Credentials(ctx, ref)
	name, identifyErr := r.secrets.Identify(ctx, ref)
	if err != nil || identifyErr != nil {
		return nil
	}
	versions := append([]secret.Secret{current}, ownership.VersionsSeen(ctx, r.ledger, name)...)
	if lastSet, own := r.ownLogins.Load(name); own {
		for _, ref.Version = range versionsSince(lastSet.(string), current.Serial) {
			if earlier, err := r.secrets.ReadStatic(ctx, ref); err == nil {
				versions = append(versions, earlier)
			}
		}
	}
	for _, version := range versions {
		if login, err := loginIn(version, ref, username); err == nil && !slices.ContainsFunc(logins, login.Equal) {
			logins = append(logins, login)
		}
	}
	return logins
}

// Equal reports whether both have one username and one password.
func (l Login) Equal(other Login) bool {
	return l.Username == other.Username && l.Password.Equal(other.Password)
}

// versionsSince lists lastSet, if it is known, and the last few versions after it in a store that counts them.
// A run that died before it saved state may have set one of those.
func versionsSince(lastSet string, current int64) (versions []string) {
	const most = 5
	if lastSet != "" {
		versions = append(versions, lastSet)
	}
	oldest, _ := strconv.ParseInt(lastSet, 10, 64)
	for serial := current - 1; serial > oldest && len(versions) < most; serial-- {
		versions = append(versions, strconv.FormatInt(serial, 10))
	}
	return versions
}

// ownLogin returns the name of the secret if PasswordFrom and LoginFrom follow one key of it, and otherwise "".
func (a Account) ownLogin(ctx context.Context) string {
	if a.PasswordFrom == "" || a.LoginFrom == "" {
		return ""
	}
	password, passwordErr := store.ParseRef(a.PasswordFrom)
	login, loginErr := store.ParseRef(a.LoginFrom)
	sameKey := cmp.Or(password.Key, passwordKey) == cmp.Or(login.Key, passwordKey)
	if passwordErr != nil || loginErr != nil || password.Store != login.Store || !sameKey || login.Version != "" {
		return ""
	}
	name, _ := a.Run.secrets.Identify(ctx, login)
	if other, _ := a.Run.secrets.Identify(ctx, password); other != name {
		return ""
	}
	return name
}

// noteOwnLogin tells every login of the run which version the administrator last set on itself.
func (a Account) noteOwnLogin(ctx context.Context, private PrivateState) {
	if name := a.ownLogin(ctx); name != "" {
		a.Run.ownLogins.Store(name, private.PasswordRevision.Version)
	}
}

// checkOwnLogin refuses to have the administrator's password follow a secret that has no history.
func (a Account) checkOwnLogin(ctx context.Context) error {
	if a.ownLogin(ctx) == "" {
		return nil
	}
	return a.checkLoginHistory(ctx)
}

func (a Account) checkLoginHistory(ctx context.Context) error {
	ref, err := store.ParseRef(a.LoginFrom)
	if err != nil || a.Run.secrets.HasHistory(ctx, ref) {
		return nil
	}
	return secret.Errorf(secret.Unsupported, noHistoryError, ref.Whole(), cmp.Or(a.Name, "this account")).On("password_from")
}

// CheckPendingPassword is for a plan in which password_from is unknown, because another resource is about to
// write that secret. If that would lock the administrator out, only an error at plan comes soon enough.
// priorFrom is the password_from in state.
func (a Account) CheckPendingPassword(ctx context.Context, priorFrom string) error {
	if a.PasswordFrom = priorFrom; priorFrom != "" {
		return a.checkOwnLogin(ctx)
	}
	// Nothing names the secret yet. But the account is the administrator, and a resource has its secret.
	ref, err := store.ParseRef(a.LoginFrom)
	role, isRole := a.Driver.(DatabaseRole)
	if a.LoginFrom == "" || err != nil || !isRole || a.Run.MetadataOnly {
		return nil
	}
	if name, _ := a.Run.secrets.Identify(ctx, ref); !a.Run.ledger.Planned(name) || !role.IsAdministrator(ctx) {
		return nil
	}
	return a.checkLoginHistory(ctx)
}
