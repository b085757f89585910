package postgres

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/acctest"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/secret"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, kind secret.Kind, texts ...string) {
	t.Helper()
	if !secret.Is(err, kind) || slices.ContainsFunc(texts, func(text string) bool { return !strings.Contains(err.Error(), text) }) {
		t.Fatalf("got %v, want an error of kind %d with %q", err, kind, texts)
	}
}

func wantSQL(t *testing.T, pg *acctest.Postgres, want, format string, args ...any) {
	t.Helper()
	if got := pg.SQL(t, format, args...); got != want {
		t.Fatalf("%s gave %q, want %q", fmt.Sprintf(format, args...), got, want)
	}
}

func settingsFor(pg *acctest.Postgres) Settings {
	return Settings{Address: Address{Host: pg.Host, Port: pg.Port}, SSLMode: "disable"}
}

func open(t *testing.T, settings Settings, user, password string) *Server {
	t.Helper()
	server, err := Open(settings, Login{Username: user, Password: secret.NewValue(password)}, 2*time.Minute)
	must(t, err)
	t.Cleanup(server.Close)
	return server
}

func asSuperuser(t *testing.T, pg *acctest.Postgres) *Server {
	t.Helper()
	return open(t, settingsFor(pg), pg.User, pg.Password)
}

// asAdmin logs in as a new role like the one that a managed service gives.
func asAdmin(t *testing.T, pg *acctest.Postgres) *Server {
	t.Helper()
	name := acctest.Unique("admin")
	pg.SQL(t, "CREATE ROLE %s LOGIN CREATEROLE CREATEDB PASSWORD 'admin'", name)
	return open(t, settingsFor(pg), name, "admin")
}

func driverOf(server *Server, name string) Driver {
	return Driver{Connect: func(context.Context) (*Server, error) { return server, nil }, Name: name}
}

func create(t *testing.T, server *Server, spec Spec, password ...secret.Value) Role {
	t.Helper()
	spec.Name = cmp.Or(spec.Name, acctest.Unique("role"))
	role, err := tryCreate(t.Context(), server, spec, password...)
	must(t, err)
	return role
}

func tryCreate(ctx context.Context, server *Server, spec Spec, password ...secret.Value) (Role, error) {
	d := driverOf(server, spec.Name)
	d.Spec = spec
	live, err := d.Create(ctx, append(password, secret.Value{})[0])
	return live.(Role), err
}

// alter returns the role as it is afterwards.
func alter(ctx context.Context, server *Server, name string, spec Spec, password ...secret.Value) (Role, error) {
	d := driverOf(server, name)
	d.Spec = spec
	if err := d.Update(ctx, append(password, secret.Value{})[0]); err != nil {
		return Role{}, err
	}
	live, err := driverOf(server, spec.Name).Read(ctx)
	return live.(Role), err
}

func dropRole(ctx context.Context, server *Server, name string, oid int64, heir string) error {
	d := driverOf(server, name)
	d.Heir = heir
	return d.Delete(ctx, oid)
}

func TestAccAnyTextStaysText(t *testing.T) {
	t.Parallel()
	pg := acctest.NewPostgres(t, acctest.PostgresOptions{Settings: map[string]string{"standard_conforming_strings": "off"}})
	admin, superuser := asAdmin(t, pg), asSuperuser(t, pg)
	lookalike, _ := newVerifier(secret.NewValue("inner"), defaultIterations)
	passwords := []string{
		`it's "quoted"`, `back\slash\`, " spaces  around ", "пароль-é-密码", "№²ﬁ", "e\u0301", "a\u200bb\u1806c", "\u1d2cb",
		"emoji🙂№", "\u0627b\u00a0", "line\nbreak", lookalike, "md5" + strings.Repeat("0", 32), strings.Repeat("long", 500),
	}
	names := []string{"Capitals", `quo"te`, `it's; DROP ROLE postgres; --`, `back\slash\`, "роль", "current_user", "%s"}
	for i, password := range passwords {
		name := names[i%len(names)]
		group := create(t, admin, Spec{Name: name + " group"})
		role := create(t, admin, Spec{Name: name, Join: []string{group.Name}}, secret.NewValue(password))
		if err := pg.Login(name, password); err != nil || !slices.Equal(role.MemberOf, []string{group.Name}) {
			t.Errorf("%q with %+q: %v, %+v", name, password, err, role)
		}
		if differs, err := driverOf(superuser, name).PasswordDiffers(t.Context(), secret.NewValue(password)); differs || err != nil {
			t.Errorf("%+q against its verifier: %v, %v", password, differs, err)
		}
		differs, err := driverOf(admin, name).PasswordDiffers(t.Context(), secret.NewValue(password))
		if differs || err != nil && !altered(prepare(password)) {
			t.Errorf("%+q by a test login: %v, %v", password, differs, err)
		}
		if password == lookalike && pg.Login(name, "inner") == nil {
			t.Error("a password was taken for a verifier")
		}
		_, err = alter(t.Context(), admin, name, Spec{Name: name, Leave: role.MemberOf})
		must(t, err)
		pg.SQL(t, "ALTER DEFAULT PRIVILEGES FOR ROLE %s GRANT SELECT ON TABLES TO PUBLIC", identifier(name))
		must(t, dropRole(t.Context(), admin, name, role.OID, ""))
		must(t, dropRole(t.Context(), admin, group.Name, 0, ""))
	}
	wantSQL(t, pg, "2", "SELECT count(*) FROM pg_roles WHERE rolname !~ '^pg_'")
}

func TestAccAChangeIsOneTransactionOfWhatDiffersWithNoPassword(t *testing.T) {
	t.Parallel()
	pg := acctest.NewPostgres(t, acctest.PostgresOptions{LogStatements: true})
	admin := asAdmin(t, pg)
	first, second := acctest.NewSecret(t), acctest.NewSecret(t)
	spec := Spec{
		Name: "shop", ConnectionLimit: new(int64(5)), ValidUntil: "2999-01-01T00:00:00.5Z",
		Flags: map[Flag]bool{Superuser: false, Replication: false, BypassRLS: false, CreateDB: true},
	}
	create(t, admin, spec, secret.NewValue(first))

	spec.ConnectionLimit = new(int64(6))
	_, err := alter(t.Context(), admin, "shop", spec)
	must(t, err)
	_, err = alter(t.Context(), admin, "shop", spec)
	must(t, err)
	got := regexp.MustCompile(`ALTER ROLE[^$\n]*`).FindAllString(pg.Log(), -1)
	if !slices.Equal(got, []string{`ALTER ROLE "shop" PASSWORD E'SCRAM-SHA-256`, `ALTER ROLE "shop" CONNECTION LIMIT 6`}) {
		t.Errorf("sent %q", got)
	}

	_, err = alter(t.Context(), admin, "shop", Spec{Name: "renamed", Join: []string{"nobody"}}, secret.NewValue(second))
	wantError(t, err, secret.Failed, `"nobody" does not exist`)
	_, err = alter(t.Context(), admin, "shop", Spec{Name: "shop", Flags: map[Flag]bool{Superuser: true}}, secret.NewValue(second))
	wantError(t, err, secret.Denied)
	must(t, pg.Login("shop", first))
	if log := pg.Log(); strings.Contains(log, first) || strings.Contains(log, second) || !strings.Contains(log, "STATEMENT:  ALTER ROLE") {
		t.Errorf("the log should have the failed statement and no password:\n%s", log)
	}
}

func TestAccAChangeThatFailsLeavesNoVerifierInTheLog(t *testing.T) {
	t.Parallel()
	pg := acctest.NewPostgres(t, acctest.PostgresOptions{})
	admin, password := asAdmin(t, pg), secret.NewValue(acctest.NewSecret(t))
	pg.SQL(t, "CREATE ROLE theirs SUPERUSER")
	_, err := alter(t.Context(), admin, "theirs", Spec{Name: "theirs"}, password)
	wantError(t, err, secret.Denied)
	_, err = tryCreate(t.Context(), admin, Spec{Name: "mighty", Flags: map[Flag]bool{Superuser: true}}, password)
	wantError(t, err, secret.Denied)
	_, err = tryCreate(t.Context(), admin, Spec{Name: "member", Join: []string{"nobody"}}, password)
	wantError(t, err, secret.Failed, `"nobody" does not exist`)
	if log := pg.Log(); strings.Contains(log, "SCRAM-SHA-256$") || strings.Count(log, "STATEMENT:") < 3 {
		t.Errorf("the log should have the failed statements and no verifier:\n%s", log)
	}
}

func TestAccARenameNeverErasesAPassword(t *testing.T) {
	t.Parallel()
	pg := acctest.SharedPostgres(t)
	admin, password := asAdmin(t, pg), acctest.NewSecret(t)
	name := create(t, admin, Spec{}).Name
	pg.SQL(t, "ALTER ROLE %s SET client_min_messages = error; ALTER ROLE %s "+
		"PASSWORD 'md5%s'", admin.config.User, name, strings.Repeat("0", 32))
	admin.idle.Drain()

	_, err := alter(t.Context(), admin, name, Spec{Name: name + "_a"})
	wantError(t, err, secret.Failed, "has an MD5 password", "password_wo_version")
	wantSQL(t, pg, "md5", "SELECT left(rolpassword, 3) FROM pg_authid WHERE rolname = '%s'", name)

	_, err = alter(t.Context(), admin, name, Spec{Name: name + "_a"}, secret.NewValue(password))
	must(t, err)
	_, err = alter(t.Context(), admin, name+"_a", Spec{Name: name + "_b"})
	must(t, err)
	must(t, pg.Login(name+"_b", password))
}

func TestAccAMembershipIsRevokedWhoeverGrantedIt(t *testing.T) {
	t.Parallel()
	pg := acctest.SharedPostgres(t)
	admin := asAdmin(t, pg)
	kept, left := create(t, admin, Spec{}), create(t, admin, Spec{})
	role := create(t, admin, Spec{Join: []string{kept.Name, left.Name}})
	role, err := alter(t.Context(), asSuperuser(t, pg), role.Name, Spec{Name: role.Name, Leave: []string{left.Name, "long gone"}})
	if err != nil || !slices.Equal(role.MemberOf, []string{kept.Name}) {
		t.Errorf("got %+v, %v", role, err)
	}
}

func TestAccPasswordCheckDecidesOnlyWhatItCan(t *testing.T) {
	t.Parallel()
	pg := acctest.NewPostgres(t, acctest.PostgresOptions{HBA: `
host all trusted  127.0.0.1/32 trust
host all rejected 127.0.0.1/32 reject
host all clear    127.0.0.1/32 password
host all all      127.0.0.1/32 scram-sha-256
`})
	admin, superuser := asAdmin(t, pg), asSuperuser(t, pg)
	pg.SQL(t, "REVOKE CONNECT ON DATABASE postgres FROM PUBLIC; GRANT CONNECT ON DATABASE postgres TO %s", admin.config.User)
	verdicts := func(server *Server, name string) (out string) {
		for _, password := range []string{"right", "wrong"} {
			differs, err := driverOf(server, name).PasswordDiffers(t.Context(), secret.NewValue(password))
			out += map[[2]bool]string{{false, false}: "=", {true, false}: "x", {false, true}: "?"}[[2]bool{differs, err != nil}]
		}
		return out
	}
	for name, c := range map[string]struct{ options, byLogin, byVerifier string }{
		"unconnected": {"LOGIN PASSWORD 'right'", "=x", "=x"},
		"nologin":     {"PASSWORD 'right'", "=x", "=x"},
		"full":        {"LOGIN CONNECTION LIMIT 0 PASSWORD 'right'", "=x", "=x"},
		"expired":     {"LOGIN PASSWORD 'right' VALID UNTIL '2001-01-01'", "??", "=x"},
		"trusted":     {"LOGIN PASSWORD 'right'", "??", "=x"},
		"rejected":    {"LOGIN PASSWORD 'right'", "??", "=x"},
		"clear":       {"LOGIN PASSWORD 'right'", "??", "=x"},
		"removed":     {"LOGIN", "xx", "xx"},
		"old":         {"LOGIN PASSWORD '" + pg.SQL(t, "SELECT 'md5' || md5('rightold')") + "'", "xx", "=x"},
	} {
		pg.SQL(t, "CREATE ROLE %s %s", identifier(name), c.options)
		if byLogin, byVerifier := verdicts(admin, name), verdicts(superuser, name); byLogin != c.byLogin || byVerifier != c.byVerifier {
			t.Errorf("%s: got %s and %s, want %+v", name, byLogin, byVerifier, c)
		}
		if err := driverOf(admin, name).CheckComparable(t.Context()); secret.Is(err, secret.Unsupported) != (c.byLogin == "??") {
			t.Errorf("%s: with no password, the check gave %v", name, err)
		}
	}
	if logins := strings.Count(pg.Log(), `failed for user "unconnected"`); logins != 1 {
		t.Errorf("one check of a wrong password made %d failed logins", logins)
	}

	t.Log("a login whose password SASLprep changes, by either method")
	for _, name := range []string{"clear", "unconnected"} {
		pg.SQL(t, "ALTER ROLE %[1]s PASSWORD '№²ﬁ'; GRANT CONNECT ON DATABASE postgres TO %[1]s", name)
		_, err := driverOf(open(t, settingsFor(pg), name, "№²ﬁ"), name).Read(t.Context())
		must(t, err)
	}
}

func TestAccAServerThatAcceptsOnlyMD5GetsNoPassword(t *testing.T) {
	t.Parallel()
	pg := acctest.SharedPostgres(t)
	for methods, refused := range map[string]bool{"md5": true, "MD5,SCRAM-SHA-256": false} {
		admin, name := asAdmin(t, pg), acctest.Unique("role")
		pg.SQL(t, "ALTER ROLE %s SET azure.accepted_password_auth_method = '%s'", admin.config.User, methods)
		_, err := tryCreate(t.Context(), admin, Spec{Name: name}, secret.NewValue("a"))
		obstacle := inspect(t, rotatorOn(admin, create(t, admin, Spec{}).Name)).Obstacle
		if !refused {
			must(t, cmp.Or(err, obstacle))
			continue
		}
		wantError(t, err, secret.Unsupported, "md5,scram-sha-256")
		wantError(t, obstacle, secret.Unsupported, "md5,scram-sha-256")
		wantSQL(t, pg, "", "SELECT to_regrole('%s')", name)
	}
}

func TestAccTheGrantThatARefusalAdvisesEndsIt(t *testing.T) {
	t.Parallel()
	pg := acctest.SharedPostgres(t)
	admin, group := asAdmin(t, pg), acctest.Unique("group")
	pg.SQL(t, "CREATE ROLE %s", group)
	if pg.SQL(t, "SELECT current_setting('server_version_num')::int >= 160000") != "t" {
		t.Skip("before PostgreSQL 16, CREATEROLE is enough")
	}
	spec := Spec{Name: acctest.Unique("role"), Join: []string{group}}
	_, err := tryCreate(t.Context(), admin, spec)
	wantError(t, err, secret.Denied, "ADMIN")
	grant := strings.NewReplacer("role", group, "admin", admin.config.User).Replace(acctest.CommandIn(t, err.Error(), "GRANT role"))
	pg.SQL(t, "%s", strings.TrimSuffix(grant, "."))
	_, err = tryCreate(t.Context(), admin, spec)
	must(t, err)
}

func TestAReplacementTakesAwayOnlyWhatAnUpdateWould(t *testing.T) {
	before := Driver{Spec: Spec{Join: []string{"a", "b"}, Settings: RoleSettings{"work_mem": "7MB"}}}
	for want, spec := range map[string]Spec{
		"[] []":            {},
		"[b] []":           {Join: []string{"a"}, Settings: RoleSettings{"WORK_MEM": "8MB"}},
		"[a b] [work_mem]": {Join: []string{}, Settings: RoleSettings{}},
	} {
		after := Driver{Spec: spec}.After(before).(Driver).Spec
		if got := fmt.Sprint(after.Leave, after.ResetSettings); got != want {
			t.Errorf("%+v takes away %s, want %s", spec, got, want)
		}
	}
}
