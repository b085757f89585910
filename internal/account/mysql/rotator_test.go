package mysql

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/acctest"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/rotation"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/secret"
)

// fixture is an account whose first password is original, behind a proxy.
type fixture struct {
	*testing.T
	my       *acctest.MySQL
	proxy    *acctest.MySQLProxy
	original rotation.Credential
}

func newFixture(t *testing.T) fixture {
	t.Parallel()
	my := acctest.SharedMySQL(t)
	name, password := my.NewAccount(t)
	return fixture{t, my, my.Proxy(t), rotation.Credential{ID: name, Secret: secret.NewValue(password)}}
}

// rotator is as a new run would have it.
func (f fixture) rotator() *Rotator {
	return &Rotator{
		Settings: Settings{Host: f.my.Host, Port: f.proxy.Port}, Admin: loginAs(f.my.User, f.my.Password),
		Timeout: time.Minute, User: f.original.ID, Host: DefaultAccountHost, Verify: true, Pool: closedPool(),
	}
}

// closedPool makes each request log in anew.
func closedPool() *Pool {
	pool := NewPool()
	pool.Close()
	return pool
}

func loginAs(user, password string) func(context.Context) (Login, error) {
	return func(context.Context) (Login, error) {
		return Login{Username: user, Password: secret.NewValue(password)}, nil
	}
}

func (f fixture) newCredential() rotation.Credential {
	return rotation.Credential{ID: f.original.ID, Secret: secret.NewValue(acctest.NewSecret(f) + `'\"%` + "`é")}
}

// add makes a password beside the kept one, and in place of any other.
func (f fixture) add(keep rotation.Credential) rotation.Credential {
	f.Helper()
	added, _, err := f.rotator().Add(f.Context(), f.keeping(keep))
	f.must(err)
	return added
}

func (f fixture) keeping(c rotation.Credential) rotation.Addition {
	f.Helper()
	a := rotation.Addition{Keep: f.keyOf(c), Password: f.newCredential().Secret}
	for _, e := range f.inspect().Entries {
		if e.Key != a.Keep {
			a.Drop = append(a.Drop, e.Key)
		}
	}
	return a
}

func (f fixture) keepOnly(c rotation.Credential) {
	f.Helper()
	_, err := f.rotator().End(f.Context(), f.keeping(c).Drop)
	f.must(err)
}

func (f fixture) keyOf(c rotation.Credential) string {
	f.Helper()
	verdict, err := f.rotator().Try(f.Context(), c)
	f.must(err)
	return verdict.Key
}

func (f fixture) inspect() rotation.Inventory {
	f.Helper()
	inventory, err := f.rotator().Inspect(f.Context())
	f.must(err)
	return inventory
}

func works(ctx context.Context, r *Rotator, c rotation.Credential) (bool, error) {
	verdict, err := r.Try(ctx, c)
	return verdict.Key != "", err
}

func (f fixture) must(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

// want checks that these are all the account's passwords, by logging in and by what the rotator says.
func (f fixture) want(working ...rotation.Credential) {
	f.Helper()
	for _, c := range working {
		f.wantWorks(c, true)
	}
	if entries := f.inspect().Entries; len(entries) != len(working) {
		f.Fatalf("the account has the passwords %v, want %d", entries, len(working))
	}
}

func (f fixture) wantWorks(c rotation.Credential, want bool) {
	f.Helper()
	login := f.my.Login(c.ID, c.Secret.Text())
	if works, err := works(f.Context(), f.rotator(), c); err != nil || works != want || (login == nil) != want {
		f.Fatalf("Works = %t, %v, and a login gives %v; want %t", works, err, login, want)
	}
}

func (f fixture) wantError(err error, kind secret.Kind, texts ...string) {
	f.Helper()
	if !secret.Is(err, kind) {
		f.Fatalf("got the error %v, want one of kind %d with %q", err, kind, texts)
	}
	for _, text := range texts {
		if !strings.Contains(err.Error(), text) {
			f.Errorf("the error lacks %q: %v", text, err)
		}
	}
}

func TestAccRotationKeepsThePublishedPassword(t *testing.T) {
	for _, plugin := range []string{cachingSHA2, nativePassword} {
		t.Run(plugin, func(t *testing.T) {
			f := newFixture(t)
			if f.my.SQL(t, "SELECT plugin_status FROM information_schema.plugins WHERE plugin_name = '%s'", plugin) != "ACTIVE" {
				t.Skip("the server lacks this plugin")
			}
			f.my.SQL(t, "ALTER USER %s IDENTIFIED WITH %s BY '%s'", f.original.ID, plugin, f.original.Secret.Text())
			keys := map[string]bool{}
			add := func(keep rotation.Credential) rotation.Credential {
				added := f.add(keep)
				if keys[f.keyOf(added)] {
					t.Fatalf("the key %q was used before", f.keyOf(added))
				}
				keys[f.keyOf(added)] = true
				return added
			}
			neverPublished := add(f.original)
			f.want(f.original, neverPublished)
			second := add(f.original)
			f.want(f.original, second)
			f.wantWorks(neverPublished, false)

			f.keepOnly(second)
			f.want(second)
			f.wantWorks(f.original, false)
			_, _, err := f.rotator().Add(t.Context(), rotation.Addition{Keep: "gone", Password: f.newCredential().Secret})
			f.wantError(err, secret.Conflict, "Someone else")

			// After a rollback in the store, the current password is the secondary.
			third := add(second)
			f.keepOnly(second)
			f.want(second)
			f.wantWorks(third, false)

			f.must(f.rotator().Destroy(t.Context(), []string{f.keyOf(second)}))
			f.want()
			f.wantWorks(second, false)
			f.wantWorks(rotation.Credential{ID: second.ID, Secret: secret.NewValue("")}, false)
		})
	}
}

func TestAccTheClaimIsAnAttributeBesideOthers(t *testing.T) {
	f := newFixture(t)
	f.my.SQL(t, `ALTER USER %s ATTRIBUTE '{"team": "shop"}'`, f.original.ID)
	key, a := f.keyOf(f.original), f.keeping(f.original)
	a.Claim = rotation.Claim{Holder: `it's"\`, Place: "secret/db"}
	added, _, err := f.rotator().Add(t.Context(), a)
	if f.must(err); f.inspect().Claim.String() != a.Claim.String() || f.keyOf(f.original) != key {
		t.Fatalf("the claim was not written, or the kept password has another key: %+v", f.inspect())
	}
	f.must(f.rotator().Destroy(t.Context(), []string{f.keyOf(added)}))
	if attributes := f.my.Hashes(t, f.original.ID); strings.Contains(attributes, claimAttribute) || !strings.Contains(attributes, "team") {
		t.Error("destroy should erase the claim, and no other attribute")
	}
	f.want(f.original)

	f.proxy.PoseAs("8.0.20")
	f.must(f.rotator().Settle(t.Context(), a.Claim))
	if f.inspect().Claim.Holder != "" {
		t.Error("a server that has no attributes was sent one")
	}
	f.my.SQL(t, "ALTER USER %s IDENTIFIED BY ''", f.original.ID)
	f.want()
	f.want(f.add(rotation.Credential{}))
}

func TestAccEvictClosesSessionsOrSaysHowTo(t *testing.T) {
	f := newFixture(t)
	session, err := f.my.Open(f.original.ID, f.original.Secret.Text()).Conn(t.Context())
	f.must(err)
	defer session.Close()
	weak, password := f.my.NewAccount(t)
	r := f.rotator()
	r.Admin = loginAs(weak, password)
	wantLeft := func(cause string) {
		t.Helper()
		warnings, err := r.Evict(t.Context(), f.original)
		if err != nil || len(warnings) != 1 || !strings.Contains(warnings[0].Detail, cause) || session.PingContext(t.Context()) != nil {
			t.Fatalf("the session is closed, or Evict gave %v, %v", warnings, err)
		}
		query := strings.TrimSuffix(acctest.CommandIn(t, warnings[0].Detail, "SELECT"), ";")
		if listed := f.my.SQL(t, "SELECT statement FROM (%s) listed (statement, host)", query); !strings.HasPrefix(listed, "KILL ") {
			t.Errorf("the warning's query gave %q", listed)
		}
	}
	f.my.SQL(t, "GRANT SELECT ON mysql.user TO %s", weak)
	wantLeft(noRightCause)
	f.my.SQL(t, "GRANT PROCESS ON *.* TO %s", weak)
	wantLeft(noRightCause)
	f.my.SQL(t, "GRANT CONNECTION_ADMIN ON *.* TO %s; CREATE USER %s@'db.example.com'", weak, f.original.ID)
	wantLeft(namesakeCause)

	f.my.SQL(t, "DROP USER %s@'db.example.com'", f.original.ID)
	if warnings, err := r.Evict(t.Context(), f.original); err != nil || len(warnings) > 0 || session.PingContext(t.Context()) == nil {
		t.Fatalf("the session is open, or Evict gave %v, %v", warnings, err)
	}
}

func TestAccLostStatementsTakeEffectOnce(t *testing.T) {
	for name, fault := range map[string]acctest.StatementFault{"statement": acctest.LoseStatement, "result": acctest.LoseResult} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			f.add(f.original)
			a := f.keeping(f.original)
			for _, text := range []string{"GET_LOCK", "mysql.user", "CURRENT_USER", "RETAIN", "DISCARD", "IDENTIFIED"} {
				f.proxy.Inject(text, 1, fault)
			}
			added, _, err := f.rotator().Add(t.Context(), a)
			f.must(err)
			f.want(f.original, added)
			f.keepOnly(f.original)
			added = f.add(f.original)
			f.keepOnly(added)
			f.want(added)
		})
	}
}

func TestAccRunsTakeTurns(t *testing.T) {
	f := newFixture(t)
	first, second := f.rotator(), f.rotator()
	unlock, err := first.Lock(t.Context())
	f.must(err)
	defer unlock()
	second.Timeout = 5 * time.Second
	_, err = second.Lock(t.Context())
	f.wantError(err, secret.Conflict, "Another run", "IS_USED_LOCK")
	query, _, _ := strings.Cut(acctest.CommandIn(t, err.Error(), "SELECT"), " gives")
	holder := f.my.SQL(t, "%s", query)

	// The first run's connection goes, and its lock with it. It must notice what the other did meanwhile.
	added, entries, err := first.Add(t.Context(), f.keeping(f.original))
	f.must(err)
	f.my.SQL(t, "KILL %s", holder)
	others := f.add(f.original)
	_, err = works(t.Context(), first, added)
	f.wantError(err, secret.Conflict, "Someone else")
	_, err = first.End(t.Context(), []string{entries[1].Key})
	f.wantError(err, secret.Conflict)
	f.want(f.original, others)
}

func TestAccAccountNamesStayText(t *testing.T) {
	f := newFixture(t)
	for i, name := range []string{"a`@`%`; DROP USER admin; -- ", `b' OR '1'='1`, `c\`, `d\'"?`, "ÄÖ名%_"} {
		name = fmt.Sprint(name, i)
		f.must(CheckUser(name))
		f.original.ID = name
		f.my.SQL(t, "CREATE USER IF NOT EXISTS `%s` IDENTIFIED BY '%s'", strings.ReplaceAll(name, "`", "``"), f.original.Secret.Text())
		f.want(f.original, f.add(f.original))
	}
}

func TestAccRefusalsNameTheRemedy(t *testing.T) {
	f := newFixture(t)
	before := f.my.Hashes(t, f.original.ID)
	a := f.keeping(f.original)
	add := func(change func(*Rotator)) error {
		r := f.rotator()
		change(r)
		_, _, err := r.Add(t.Context(), a)
		return err
	}
	f.wantError(add(func(r *Rotator) { r.User = strings.ToUpper(r.User) }), secret.Missing, "There is no MySQL account", "CREATE USER")
	f.wantError(add(func(r *Rotator) { r.Host = "10.%" }), secret.Missing, "`10.%`", "account_host")
	f.wantError(add(func(r *Rotator) { r.Admin = loginAs(f.my.User, acctest.NewSecret(t)) }), secret.BadLogin, "credentials_from")

	weak, password := f.my.NewAccount(t)
	asWeak := func(r *Rotator) { r.Admin = loginAs(weak, password) }
	for _, start := range []string{"GRANT SELECT ON mysql.user", "GRANT CREATE USER"} {
		err := add(asWeak)
		f.wantError(err, secret.Denied, start)
		grant, _, _ := strings.Cut(acctest.CommandIn(t, err.Error(), start), " TO it")
		f.my.SQL(t, "%s TO %s", grant, weak)
	}
	granted := f.rotator()
	granted.Admin, granted.User = loginAs(weak, password), weak
	f.must(granted.Settle(t.Context(), rotation.Claim{Holder: "a"}))
	f.my.SQL(t, "ALTER USER %s IDENTIFIED WITH sha256_password BY '%s'", weak, password)
	f.wantError(add(func(r *Rotator) { r.User = weak }), secret.Unsupported, "sha256_password", cachingSHA2)

	_, _, err := f.rotator().Add(t.Context(), rotation.Addition{Password: secret.NewValue(strings.Repeat("x", maxPasswordBytes+1))})
	f.wantError(err, secret.Invalid, "256 bytes")

	versions := map[string]string{"11.4.2-MariaDB-log": "is MariaDB", "8.0.13": "MySQL 8.0.13", "5.7.44-log": "MySQL 5.7.44"}
	for version, want := range versions {
		f.proxy.PoseAs(version)
		f.wantError(add(func(*Rotator) {}), secret.Unsupported, want, "8.0.14 or later")
	}
	if f.my.Hashes(t, f.original.ID) != before {
		t.Fatal("the account was changed")
	}
}

func TestAccTryNeverFailsALogin(t *testing.T) {
	f := newFixture(t)
	f.my.SQL(t, "ALTER USER %s FAILED_LOGIN_ATTEMPTS 1 PASSWORD_LOCK_TIME UNBOUNDED", f.original.ID)
	other, password := f.my.NewAccount(t)
	for _, c := range []rotation.Credential{f.newCredential(), {ID: other, Secret: secret.NewValue(password)}} {
		if works, err := works(t.Context(), f.rotator(), c); works || err != nil {
			t.Fatalf("Works(%s) = %t, %v", c.ID, works, err)
		}
	}
	f.want(f.original)

	f.my.SQL(t, "ALTER USER %s ACCOUNT LOCK", f.original.ID)
	_, err := works(t.Context(), f.rotator(), f.original)
	f.wantError(err, secret.BadLogin, "not for its password", "verify = false")
	f.my.SQL(t, "ALTER USER %s ACCOUNT UNLOCK PASSWORD EXPIRE", f.original.ID)
	f.wantWorks(f.original, false)

	// An account for another network is rotated beside one of the same name, and is judged by its hashes.
	f.my.SQL(t, "CREATE USER %s@'DB.example.com' IDENTIFIED BY '%s'", other, password)
	remote := f.rotator()
	remote.User, remote.Host = other, "db.EXAMPLE.com"
	kept := rotation.Credential{ID: other, Secret: secret.NewValue(password)}
	_, err = works(t.Context(), remote, kept)
	f.wantError(err, secret.BadLogin, "for the account "+other+"@%", "verify = false")
	remote.Verify = false
	verdict, err := remote.Try(t.Context(), kept)
	f.must(err)
	added, _, err := remote.Add(t.Context(), rotation.Addition{Keep: verdict.Key, Password: f.newCredential().Secret})
	f.must(err)
	if works, err := works(t.Context(), remote, added); !works || f.my.Login(other, added.Secret.Text()) == nil {
		t.Fatalf("Works = %t, %v, or the other account took the password", works, err)
	}
}

func TestAccTLSModes(t *testing.T) {
	f := newFixture(t)
	stranger, _, err := acctest.WriteCertificate(t.TempDir())
	f.must(err)
	for _, row := range []struct {
		port              int
		mode, caFile, err string
	}{
		{f.my.Port, Disabled, "", ""},
		{f.my.Port, Required, "", ""},
		{f.my.Port, "", f.my.CACertFile, ""},
		{f.my.Port, VerifyCA, f.my.CACertFile, ""},
		{f.my.Port, "", stranger, "is not trusted"},
		{f.my.Port, VerifyCA, stranger, "is not trusted"},
		{f.my.Port, VerifyIdentity, "", "is not trusted"},
		{f.my.Port, "", stranger + ".absent", "ca_cert_file cannot be read"},
		{f.proxy.Port, Required, "", "does not offer TLS"},
	} {
		r := f.rotator()
		r.Settings = Settings{Host: f.my.Host, Port: row.port, TLS: row.mode, CACertFile: row.caFile}
		works, err := works(t.Context(), r, f.original)
		if works != (row.err == "") || !strings.Contains(fmt.Sprint(err), row.err) {
			t.Errorf("%+v: Works = %t, %v", row, works, err)
		}
	}
}

// The server's own hashes are the reference, at each length where the algorithm takes another turn.
func TestAccHashesMatchTheServers(t *testing.T) {
	f := newFixture(t)
	for _, length := range []int{1, 31, 32, 33, 64, 65, maxPasswordBytes} {
		f.original.Secret = secret.NewValue(strings.Repeat("p4", length)[:length])
		f.my.SQL(t, "ALTER USER %s IDENTIFIED BY '%s'", f.original.ID, f.original.Secret.Text())
		f.want(f.original)
	}
}
