package postgres

import (
	"fmt"
	"strings"
	"testing"

	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/acctest"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/rotation"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/secret"
)

// inDatabase runs each statement by itself, in one session of the credential's.
func inDatabase(t *testing.T, pg *acctest.Postgres, c rotation.Credential, database string, statements ...string) {
	t.Helper()
	config := open(t, settingsFor(pg), c.ID, c.Secret.Text()).config
	config.Database = database
	conn, err := dial(t.Context(), config)
	must(t, err)
	defer hangUp(conn)
	for _, statement := range statements {
		must(t, conn.Exec(t.Context(), statement).Close())
	}
}

func TestAccWhatALoginOwnsPassesToTheAccountBeforeTheOtherIsAdded(t *testing.T) {
	t.Parallel()
	pg := acctest.SharedPostgres(t)
	admin := asAdmin(t, pg)
	account := create(t, admin, Spec{}).Name
	r, open, closed := rotatorOn(admin, account), newDatabase(t, pg, account), newDatabase(t, pg, account)
	pg.SQL(t, "REVOKE CONNECT ON DATABASE %s FROM PUBLIC", closed)
	const memberships = "SELECT m::text FROM pg_auth_members m WHERE member = '%s'::regrole ORDER BY 1"
	first := add(t, r, rotation.Credential{})
	before := pg.SQL(t, memberships, admin.config.User)

	inDatabase(t, pg, first, closed, "SET ROLE NONE", "CREATE SCHEMA s CREATE TABLE t (n serial)",
		"ALTER DEFAULT PRIVILEGES GRANT SELECT ON TABLES TO PUBLIC")
	inDatabase(t, pg, first, open, "DISCARD ALL", "CREATE TABLE pooled ()")
	owner := runIn(t, pg, open, "SELECT tableowner FROM pg_tables WHERE tablename = 'pooled'")
	if pg.SQL(t, "SHOW server_version_num") == "160004" && owner != "[["+first.ID+"]]" {
		t.Error("DISCARD ALL did not make the session the login again, as it is known to on this release")
	}
	second := add(t, r, first)
	inDatabase(t, pg, second, closed, "INSERT INTO s.t DEFAULT VALUES", "ALTER TABLE s.t ADD m int")
	inDatabase(t, pg, second, open, "DROP TABLE pooled")

	t.Log("what the previous login makes during the overlap is a fault")
	inDatabase(t, pg, first, open, "SET ROLE NONE", "CREATE TABLE late ()")
	if faults := fmt.Sprint(inspect(t, r).Faults); !strings.Contains(faults, open) || strings.Contains(faults, closed) {
		t.Errorf("the faults are %s", faults)
	}
	must(t, r.Settle(t.Context(), rotation.Claim{}))
	inDatabase(t, pg, second, open, "DROP TABLE late")
	wantSQL(t, pg, before, memberships, admin.config.User)

	t.Log("where the administrator cannot hand over, only a revocation goes ahead")
	barred := newDatabase(t, pg, pg.User)
	pg.SQL(t, "REVOKE CONNECT ON DATABASE %s FROM PUBLIC", barred)
	runIn(t, pg, barred, "CREATE SCHEMA s AUTHORIZATION %s", second.ID)
	a := rotation.Addition{Keep: keyOf(t, r, second), Drop: []string{keyOf(t, r, first)}, Password: secret.NewValue(acctest.NewSecret(t))}
	_, _, refusal := r.Add(t.Context(), a)
	wantError(t, refusal, secret.Denied, barred, "CONNECT")
	wantWorks(t, r, true, first, second)
	a.Revoking = true
	_, _, err := r.Add(t.Context(), a)
	must(t, err)
	runIn(t, pg, barred, "%s", strings.Split(refusal.Error(), "\n\n")[1])
	if faults := inspect(t, r).Faults; len(faults) > 0 {
		t.Errorf("after the statement in the error, the faults are %s", faults)
	}
}

func TestAccTheStatementOfARemedyEndsTheCredential(t *testing.T) {
	t.Parallel()
	pg := acctest.SharedPostgres(t)
	admin := asAdmin(t, pg)
	password := secret.NewValue(acctest.NewSecret(t))
	r := rotatorOn(admin, create(t, admin, Spec{}, password).Name)
	own := rotation.Credential{ID: r.Account, Secret: password}
	added := add(t, r, own)
	for _, e := range inspect(t, r).Entries {
		pg.SQL(t, "%s", strings.TrimSuffix(e.Remedy, " ends it."))
	}
	wantWorks(t, r, false, own, added)
}
