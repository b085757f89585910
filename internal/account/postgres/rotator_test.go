package postgres

import (
	"context"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/acctest"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/rotation"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/secret"
)

func rotatorOn(server *Server, name string) Rotator {
	return Rotator{Connect: func(context.Context) (*Server, error) { return server, nil }, Account: name, Verify: true}
}

// add makes a credential beside the kept one, and in place of any other.
func add(t *testing.T, r Rotator, keep rotation.Credential) rotation.Credential {
	t.Helper()
	a := rotation.Addition{Keep: keyOf(t, r, keep), Password: secret.NewValue(acctest.NewSecret(t))}
	a.Drop = keysBut(t, r, a.Keep)
	added, _, err := r.Add(t.Context(), a)
	must(t, err)
	return added
}

func keyOf(t *testing.T, r Rotator, c rotation.Credential) string {
	t.Helper()
	verdict, err := r.Try(t.Context(), c)
	must(t, err)
	return verdict.Key
}

func keysBut(t *testing.T, r Rotator, except string) (keys []string) {
	t.Helper()
	for _, e := range inspect(t, r).Entries {
		if e.Key != except {
			keys = append(keys, e.Key)
		}
	}
	return keys
}

func keepOnly(t *testing.T, r Rotator, c rotation.Credential) {
	t.Helper()
	_, err := r.End(t.Context(), keysBut(t, r, keyOf(t, r, c)))
	must(t, err)
}

func inspect(t *testing.T, r Rotator) rotation.Inventory {
	t.Helper()
	inventory, err := r.Inspect(t.Context())
	must(t, err)
	return inventory
}

func wantWorks(t *testing.T, r Rotator, want bool, credentials ...rotation.Credential) {
	t.Helper()
	for _, c := range credentials {
		if works := keyOf(t, r, c) != ""; works != want {
			t.Fatalf("%s works: %v, want %v", c.ID, works, want)
		}
	}
}

// runAs gives the first cell of the last statement's result, in a session of the credential's own.
func runAs(t *testing.T, pg *acctest.Postgres, c rotation.Credential, sql string) string {
	t.Helper()
	conn, err := dial(t.Context(), open(t, settingsFor(pg), c.ID, c.Secret.Text()).config)
	must(t, err)
	defer hangUp(conn)
	results, err := conn.Exec(t.Context(), sql).ReadAll()
	must(t, err)
	var cells []string
	for _, row := range results[len(results)-1].Rows {
		cells = append(cells, string(row[0]))
	}
	return strings.Join(cells, ",")
}

func TestAccBothLoginsActAsTheAccountWhateverItIsCalled(t *testing.T) {
	t.Parallel()
	pg := acctest.NewPostgres(t, acctest.PostgresOptions{
		LogStatements: true, Settings: map[string]string{"standard_conforming_strings": "off"},
	})
	admin := asAdmin(t, pg)
	const name = `Sh"op'; DROP ROLE x; -- \ %s é`
	create(t, admin, Spec{Name: name, Settings: RoleSettings{"search_path": `"$user", public`}})
	r := rotatorOn(admin, name)
	a := add(t, r, rotation.Credential{})
	b := add(t, r, a)

	pg.SQL(t, "GRANT CREATE ON SCHEMA public TO %s; CREATE TABLE prices AS SELECT 7 AS price; GRANT SELECT ON prices TO %[1]s",
		identifier(name))
	runAs(t, pg, a, "CREATE TABLE orders AS SELECT price FROM prices")
	if got := runAs(t, pg, b, "ALTER TABLE orders ADD note text; SELECT current_user || o.price FROM orders o, prices"); got != name+"7" {
		t.Errorf("the other login sees %q", got)
	}
	runAs(t, pg, b, "DROP TABLE orders")

	pg.SQL(t, "ALTER ROLE %s RESET search_path; ALTER ROLE %[1]s IN DATABASE postgres SET work_mem = '7MB'; "+
		"ALTER ROLE %[1]s SET log_statement = 'none'; REVOKE %[1]s FROM %s CASCADE; DROP ROLE %s",
		identifier(name), identifier(a.ID), identifier(b.ID))
	if faults := strings.Join(inspect(t, r).Faults, "; "); !strings.Contains(faults, `"search_path", "work_mem"`) ||
		!strings.Contains(faults, "is missing") || strings.Contains(faults, "log_statement") {
		t.Errorf("the faults are %s", faults)
	}
	must(t, r.Settle(t.Context(), rotation.Claim{}))
	if h := inspect(t, r); len(h.Faults) > 0 || len(h.Warnings) != 1 || !strings.Contains(h.Warnings[0].Detail, `"log_statement"`) {
		t.Errorf("after the repair: %+v", h)
	}
	b = add(t, r, a)
	for _, c := range []rotation.Credential{a, b} {
		if got := runAs(t, pg, c, "SELECT current_user || current_setting('work_mem')"); got != name+"7MB" {
			t.Errorf("%s has %q", c.ID, got)
		}
		if strings.Contains(pg.Log(), c.Secret.Text()) {
			t.Error("the server's log has a password")
		}
	}

	runAs(t, pg, a, "SET ROLE NONE; CREATE TABLE strays ()")
	must(t, r.Destroy(t.Context(), keysBut(t, r, "")))
	wantSQL(t, pg, name+"|1",
		"SELECT tableowner, (SELECT count(*) FROM pg_roles WHERE rolname LIKE 'Sh%%') FROM pg_tables WHERE tablename = 'strays'")
}

func TestAccARenamedAccountKeepsItsLogins(t *testing.T) {
	t.Parallel()
	pg := acctest.SharedPostgres(t)
	admin := asAdmin(t, pg)
	old := create(t, admin, Spec{}).Name
	r := rotatorOn(admin, old)
	a := add(t, r, rotation.Credential{})
	r.LastKnown = inspect(t, r).Account
	pg.SQL(t, "ALTER ROLE %s RENAME TO %[1]s_new", old)

	for _, r.Account = range []string{old, old + "_new"} {
		if h := inspect(t, r); h.Account != r.LastKnown || len(h.Entries) != 1 || h.Entries[0].ID != a.ID || len(h.Faults) != 2 {
			t.Errorf("as %s: %+v", r.Account, h)
		}
	}
	for _, c := range []rotation.Credential{a, add(t, r, a)} {
		if got := runAs(t, pg, c, "SELECT current_user"); got != old+"_new" {
			t.Errorf("%s acts as %s", c.ID, got)
		}
	}
	create(t, admin, Spec{Name: old})
	_, err := rotatorOn(admin, old).Inspect(t.Context())
	wantError(t, err, secret.Exists, "not a login that secrets_credential made")
}

func TestAccTheAccountsOwnPasswordIsEndedOnlyOnceItIsThePreviousOne(t *testing.T) {
	t.Parallel()
	admin := asAdmin(t, acctest.SharedPostgres(t))
	own := rotation.Credential{ID: acctest.Unique("shop"), Secret: secret.NewValue(acctest.NewSecret(t))}
	other := rotation.Credential{ID: acctest.Unique("other"), Secret: own.Secret}
	create(t, admin, Spec{Name: own.ID}, own.Secret)
	create(t, admin, Spec{Name: other.ID}, other.Secret)
	r := rotatorOn(admin, own.ID)
	wantWorks(t, r, false, other)

	unrelated := add(t, r, rotation.Credential{})
	keepOnly(t, r, unrelated)
	withdrawn := add(t, r, own)
	leftover := add(t, r, own)
	keepOnly(t, r, own)
	wantWorks(t, r, true, own)
	wantWorks(t, r, false, unrelated, withdrawn, leftover)

	a := add(t, r, own)
	if h := inspect(t, r); !slices.Equal(keysBut(t, r, ""), []string{ownKey, keyOf(t, r, a)}) || len(h.Warnings) > 0 {
		t.Errorf("during the overlap: %+v", h)
	}
	keepOnly(t, r, a)
	wantWorks(t, r, false, own)
	if h := inspect(t, r); len(h.Entries) != 1 || len(h.Warnings) != 1 {
		t.Errorf("after the overlap: %+v", h)
	}
}

func TestAccTheClaimOutlivesALoginAndAnUnnamedPasswordStays(t *testing.T) {
	t.Parallel()
	pg := acctest.SharedPostgres(t)
	admin := asAdmin(t, pg)
	r, ctx := rotatorOn(admin, create(t, admin, Spec{}).Name), t.Context()
	published := add(t, r, rotation.Credential{})
	if claim := inspect(t, r).Claim; claim.Holder != "" || len(claim.Credentials) != 1 {
		t.Errorf("logins with no claim, as 0.2.0 left them, give %+v", claim)
	}
	must(t, r.Settle(ctx, rotation.Claim{Holder: "ME", Place: "secret/it's; here"}))
	pg.SQL(t, "DROP ROLE %s; ALTER ROLE %s_b LOGIN PASSWORD 'by hand'", published.ID, r.Account)
	if claim := inspect(t, r).Claim; claim.Holder != "ME" || claim.Place != "secret/it's; here" {
		t.Errorf("the claim is %+v", claim)
	}

	byHand := rotation.Credential{ID: r.Account + "_b", Secret: secret.NewValue("by hand")}
	made := add(t, r, byHand)
	_, _, err := r.Add(ctx, rotation.Addition{Keep: keyOf(t, r, made), Password: made.Secret, Claim: rotation.Claim{Holder: "ME"}})
	wantError(t, err, secret.Conflict, "Someone else")
	must(t, r.Destroy(ctx, []string{keyOf(t, r, made)}))
	wantWorks(t, r, true, byHand)
	wantSQL(t, pg, byHand.ID, "SELECT rolname FROM pg_roles WHERE rolname IN ('%s', '%s')", made.ID, byHand.ID)
}

func TestAccEvictClosesSessionsOrSaysHowTo(t *testing.T) {
	t.Parallel()
	pg := acctest.SharedPostgres(t)
	admin := asAdmin(t, pg)
	r, ctx := rotatorOn(admin, create(t, admin, Spec{}).Name), t.Context()
	leaked := add(t, r, rotation.Credential{})
	intrude := func() (closed func() bool) {
		conn, err := dial(ctx, open(t, settingsFor(pg), leaked.ID, leaked.Secret.Text()).config)
		must(t, err)
		t.Cleanup(func() { hangUp(conn) })
		must(t, conn.Exec(ctx, "ALTER ROLE "+r.Account+" PASSWORD 'back door'").Close())
		return func() bool { return conn.Ping(ctx) != nil }
	}
	const ownPasswords = "SELECT count(rolpassword) FROM pg_authid WHERE rolname = '%s'"
	current := add(t, r, leaked)

	closed := intrude()
	if warnings, err := r.Evict(ctx, current); err != nil || len(warnings) > 0 || !closed() {
		t.Fatalf("the session is open, or Evict gave %v, %v", warnings, err)
	}
	wantSQL(t, pg, "0", ownPasswords, r.Account)
	wantSQL(t, pg, "f", "SELECT pg_has_role('%s', '%s', 'USAGE')", admin.config.User, leaked.ID)

	// Such an administrator gets nothing from joining the logins.
	pg.SQL(t, "ALTER ROLE %s NOINHERIT", admin.config.User)
	closed = intrude()
	warnings, err := r.Evict(ctx, current)
	if err != nil || len(warnings) != 1 || closed() {
		t.Fatalf("the session is closed, or Evict gave %v, %v", warnings, err)
	}
	wantSQL(t, pg, "0", ownPasswords, r.Account)
	pg.SQL(t, "%s", strings.Split(warnings[0].Detail, "\n\n")[1])
	acctest.Eventually(t, "the statement to close the session", closed)
}

func TestAccALoginWhoseCommentWasChangedComesBackByTheErrorsAdvice(t *testing.T) {
	t.Parallel()
	pg := acctest.SharedPostgres(t)
	admin := asAdmin(t, pg)
	r := rotatorOn(admin, create(t, admin, Spec{}).Name)
	published := add(t, r, rotation.Credential{})
	pg.SQL(t, "COMMENT ON ROLE %s IS 'reviewed'", identifier(published.ID))

	_, err := r.Inspect(t.Context())
	wantError(t, err, secret.Exists, "put the comment back")
	pg.SQL(t, "%s", strings.Split(err.Error(), "\n\n")[1])
	inspect(t, r)
	wantWorks(t, r, true, published)
}

func TestAccTwoRunsTakeTurns(t *testing.T) {
	t.Parallel()
	pg := acctest.SharedPostgres(t)
	name := acctest.Unique("shop")
	unlock, err := rotatorOn(asAdmin(t, pg), name).Lock(t.Context())
	must(t, err)
	impatient := asAdmin(t, pg)
	impatient.timeout = 2 * time.Second
	_, err = rotatorOn(impatient, name).Lock(t.Context())
	wantError(t, err, secret.Conflict, "Another run")

	// An advisory lock belongs to one database.
	elsewhere := asAdmin(t, pg)
	elsewhere.timeout, elsewhere.config.Database = 2*time.Second, acctest.Unique("other")
	pg.SQL(t, "CREATE DATABASE %s", elsewhere.config.Database)
	_, err = rotatorOn(elsewhere, name).Lock(t.Context())
	wantError(t, err, secret.Conflict, "Another run")

	unlock()
	unlock, err = rotatorOn(elsewhere, name).Lock(t.Context())
	must(t, err)
	unlock()
}
