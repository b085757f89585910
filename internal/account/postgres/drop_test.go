package postgres

import (
	"fmt"
	"testing"

	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/acctest"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/secret"
)

func runIn(t *testing.T, pg *acctest.Postgres, database, format string, args ...any) string {
	t.Helper()
	rows, err := pg.Run(database, fmt.Sprintf(format, args...))
	must(t, err)
	return fmt.Sprint(rows)
}

func newDatabase(t *testing.T, pg *acctest.Postgres, owner string) string {
	t.Helper()
	name := acctest.Unique("db")
	pg.SQL(t, "CREATE DATABASE %s OWNER %s", name, owner)
	return name
}

func TestAccANonSuperuserReassignsInEveryDatabase(t *testing.T) {
	t.Parallel()
	pg := acctest.SharedPostgres(t)
	admin := asAdmin(t, pg)
	role, heir := create(t, admin, Spec{}), create(t, admin, Spec{})
	own, other := newDatabase(t, pg, role.Name), newDatabase(t, pg, admin.config.User)
	pg.SQL(t, "REVOKE CONNECT ON DATABASE %s FROM PUBLIC", own)
	runIn(t, pg, own, `SET ROLE %s; CREATE SCHEMA s; CREATE TABLE s.t (n serial PRIMARY KEY); INSERT INTO s.t DEFAULT VALUES;
		CREATE FUNCTION s.f() RETURNS int RETURN 1; CREATE TYPE s.e AS ENUM ('a'); SELECT lo_create(0);
		ALTER DEFAULT PRIVILEGES GRANT SELECT ON TABLES TO PUBLIC`, role.Name)
	runIn(t, pg, other, `CREATE TABLE t AS SELECT 1; ALTER TABLE t OWNER TO %[1]s;
		SET ROLE %[2]s; CREATE TABLE g (); GRANT SELECT ON g TO %[1]s;
		CREATE POLICY p ON g TO %[1]s USING (true)`, role.Name, admin.config.User)
	const memberships = "SELECT m::text FROM pg_auth_members m WHERE roleid = '%s'::regrole"
	before := pg.SQL(t, memberships, heir.Name)

	wantError(t, dropRole(t.Context(), admin, role.Name, role.OID, ""), secret.Failed, own, other, "reassign_owned_to")
	wantError(t, dropRole(t.Context(), admin, role.Name, role.OID, "nobody"), secret.Failed, `"nobody" does not exist`)
	must(t, dropRole(t.Context(), admin, role.Name, role.OID, heir.Name))

	wantSQL(t, pg, "|"+heir.Name, "SELECT to_regrole('%s'), datdba::regrole FROM pg_database WHERE datname = '%s'", role.Name, own)
	wantSQL(t, pg, before, memberships, heir.Name)
	for database, table := range map[string]string{own: "s.t", other: "t"} {
		if got := runIn(t, pg, database, "SELECT relowner::regrole, "+
			"(SELECT count(*) FROM %[1]s) FROM pg_class WHERE oid = '%[1]s'::regclass", table); got != "[["+heir.Name+" 1]]" {
			t.Errorf("%s has the owner and row count %s", table, got)
		}
	}
	must(t, dropRole(t.Context(), admin, role.Name, role.OID, heir.Name))
}

func TestAccARefusedDropTakesNothingAway(t *testing.T) {
	t.Parallel()
	pg := acctest.SharedPostgres(t)
	admin := asAdmin(t, pg)
	role, database := create(t, admin, Spec{}), newDatabase(t, pg, admin.config.User)
	runIn(t, pg, database, "SET ROLE %s; CREATE TABLE t (); GRANT SELECT ON t TO %s", admin.config.User, role.Name)
	pg.SQL(t, "CREATE TABLE %[1]s (); GRANT SELECT ON %[1]s TO %[1]s", role.Name)
	const memberships = "SELECT m::text FROM pg_auth_members m WHERE roleid = %d"
	before := pg.SQL(t, memberships, role.OID)

	wantError(t, dropRole(t.Context(), admin, role.Name, role.OID, ""), secret.Denied, "table public."+role.Name)
	wantSQL(t, pg, before, memberships, role.OID)
	if got := runIn(t, pg, database, "SELECT has_table_privilege('%s', 't', 'SELECT')", role.Name); got != "[[t]]" {
		t.Error("the role lost a privilege")
	}
	wantError(t, dropRole(t.Context(), admin, admin.config.User, 0, ""), secret.Failed, "cannot drop itself")
	if err := dropRole(t.Context(), admin, role.Name, role.OID+1, ""); !secret.Is(err, secret.Exists) {
		t.Errorf("got %v for another role of the same name", err)
	}
	must(t, dropRole(t.Context(), asSuperuser(t, pg), role.Name, role.OID, ""))
	wantSQL(t, pg, "|0", "SELECT to_regrole('%[1]s'), count(*) FROM %[1]s", role.Name)
}

func TestAccAnObjectMadeDuringTheDropSurvives(t *testing.T) {
	t.Parallel()
	pg := acctest.SharedPostgres(t)
	server := asSuperuser(t, pg)
	for _, object := range []string{"TABLE %[1]s (); ALTER TABLE %[1]s", "SCHEMA %[1]s; ALTER SCHEMA %[1]s"} {
		d := &drop{server: server, name: create(t, server, Spec{}).Name}
		must(t, server.transact(t.Context(), "", d.findDependents))
		pg.SQL(t, "CREATE "+object+" OWNER TO %[1]s", d.name)
		wantError(t, d.cleanAndDrop(t.Context()), secret.Failed, "has just made an object")
		wantSQL(t, pg, "1", "SELECT count(*) FROM pg_shdepend WHERE refobjid = %d", d.oid)
	}
}

// RDS refuses the password of a role that inherits rds_iam. So no other session may ever see the administrator do so.
func TestAccADropNeverCommitsAMembershipOfRDSIAM(t *testing.T) {
	t.Parallel()
	pg := acctest.SharedPostgres(t)
	pg.SQL(t, "DO $$ BEGIN CREATE ROLE rds_iam; EXCEPTION WHEN duplicate_object THEN END $$")
	admin := asAdmin(t, pg)
	role, group, database := create(t, admin, Spec{}), create(t, admin, Spec{}), newDatabase(t, pg, admin.config.User)
	pg.SQL(t, "GRANT rds_iam TO %s; GRANT %[1]s TO %s", group.Name, role.Name)
	runIn(t, pg, database, "SET ROLE %s; CREATE TABLE t (); GRANT SELECT ON t TO %s", admin.config.User, role.Name)
	const inherits = "SELECT pg_has_role('%s', 'rds_iam', 'USAGE')"

	// This holds the drop up in the other database, to which the administrator has by then logged in.
	holder, err := asSuperuser(t, pg).logIn(t.Context(), database)
	must(t, err)
	defer hangUp(holder)
	must(t, holder.Exec(t.Context(), "BEGIN; GRANT INSERT ON t TO PUBLIC").Close())
	dropped := make(chan error)
	go func() { dropped <- dropRole(t.Context(), admin, role.Name, role.OID, "") }()
	acctest.Eventually(t, "the drop waits", func() bool {
		return pg.SQL(t, "SELECT count(*) FROM pg_stat_activity WHERE datname = '%s' AND wait_event_type = 'Lock'", database) == "1"
	})
	wantSQL(t, pg, "f", inherits, admin.config.User)
	must(t, holder.Exec(t.Context(), "ROLLBACK").Close())
	must(t, <-dropped)
	wantSQL(t, pg, "", "SELECT to_regrole('%s')", role.Name)

	t.Log("a database that only the membership would open is an error")
	pg.SQL(t, "GRANT CONNECT ON DATABASE %s TO %s; REVOKE CONNECT ON DATABASE %[1]s FROM PUBLIC, %[3]s",
		database, group.Name, admin.config.User)
	runIn(t, pg, database, "GRANT SELECT ON t TO %s", group.Name)
	wantError(t, dropRole(t.Context(), admin, group.Name, group.OID, ""), secret.Denied, "Grant the login CONNECT")
	wantSQL(t, pg, "f", inherits, admin.config.User)
}
