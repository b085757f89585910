package postgres

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/account"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/acctest"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/ledger"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/secret"
)

func TestAccManyRolesShareAFewConnections(t *testing.T) {
	t.Parallel()
	pg := acctest.NewPostgres(t, acctest.PostgresOptions{})
	admin := asAdmin(t, pg)
	pg.SQL(t, "ALTER ROLE %s CONNECTION LIMIT %d", admin.config.User, 2*maxBusy) // a closed session lingers a moment
	create(t, admin, Spec{Name: "readers"})
	var wg sync.WaitGroup
	for i := range 200 {
		wg.Go(func() {
			if _, err := tryCreate(t.Context(), admin, Spec{Name: fmt.Sprint("r", i), Join: []string{"readers"}}); err != nil {
				t.Error(err)
			}
		})
	}
	wg.Wait()
	wantSQL(t, pg, "200", "SELECT count(*) FROM pg_auth_members WHERE roleid = 'readers'::regrole AND NOT admin_option")
	if strings.Contains(pg.Log(), "too many connections") {
		t.Error("the connections are not bounded")
	}
	admin.Close()
	acctest.Eventually(t, "the sessions to end", func() bool {
		return pg.SQL(t, "SELECT count(*) FROM pg_stat_activity WHERE usename = '%s'", admin.config.User) == "0"
	})
}

func TestAccAConcurrentCatalogUpdateIsRetried(t *testing.T) {
	t.Parallel()
	pg := acctest.SharedPostgres(t)
	admin := asAdmin(t, pg)
	role := create(t, admin, Spec{})
	rival, err := pgconn.Connect(t.Context(), pg.URL("postgres"))
	must(t, err)
	defer hangUp(rival)
	must(t, rival.Exec(t.Context(), "BEGIN; ALTER ROLE "+role.Name+" NOINHERIT").Close())

	done := make(chan error)
	go func() {
		_, err := alter(t.Context(), admin, role.Name, Spec{Name: role.Name, ConnectionLimit: new(int64(3))})
		done <- err
	}()
	acctest.Eventually(t, "the change to wait for its rival", func() bool {
		return pg.SQL(t, "SELECT count(*) FROM pg_stat_activity WHERE usename = '%s' AND wait_event_type = 'Lock'", admin.config.User) == "1"
	})
	must(t, rival.Exec(t.Context(), "COMMIT").Close())
	must(t, <-done)
	wantSQL(t, pg, "f|3", "SELECT rolinherit, rolconnlimit FROM pg_roles WHERE oid = %d", role.OID)
}

func listen(t *testing.T, serve func(net.Conn)) Settings {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	t.Cleanup(func() { listener.Close() })
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			go func() {
				defer client.Close()
				serve(client)
			}()
		}
	}()
	return Settings{Address: Address{Host: "127.0.0.1", Port: listener.Addr().(*net.TCPAddr).Port}, SSLMode: "disable"}
}

func TestAccACommitWhoseReplyIsLostCountsAsDone(t *testing.T) {
	t.Parallel()
	pg := acctest.SharedPostgres(t)
	var armed atomic.Bool
	server := open(t, relay(t, pg, func(message []byte) []byte {
		if bytes.Contains(message, []byte("COMMIT")) && armed.Swap(false) {
			return nil
		}
		return message
	}), pg.User, pg.Password)
	cut := func(err error) {
		t.Helper()
		if must(t, err); armed.Swap(true) {
			t.Fatal("no reply was lost")
		}
	}
	name := acctest.Unique("role")
	armed.Store(true)
	_, err := tryCreate(t.Context(), server, Spec{Name: name})
	cut(err)
	_, err = alter(t.Context(), server, name, Spec{Name: name + "2"})
	cut(err)
	cut(dropRole(t.Context(), server, name+"2", 0, ""))
	wantSQL(t, pg, "0", "SELECT count(*) FROM pg_roles WHERE rolname LIKE '%s%%'", name)
}

func TestASilentServerIsWaitedForOnce(t *testing.T) {
	t.Parallel()
	var connections atomic.Int32
	server, err := Open(listen(t, func(client net.Conn) {
		connections.Add(1)
		_, _ = io.Copy(io.Discard, client)
	}), Login{Username: "admin"}, 200*time.Millisecond)
	must(t, err)
	for range 5 {
		_, err := driverOf(server, "shop").Read(t.Context())
		wantError(t, err, secret.Unreachable, "did not answer in time")
	}
	if connections.Load() > 1 {
		t.Errorf("made %d connections", connections.Load())
	}
}

func TestAccConnectionErrorsNameTheRemedy(t *testing.T) {
	t.Parallel()
	pg := acctest.SharedPostgres(t)
	admin := asAdmin(t, pg).config.User
	for want, change := range map[string]func(*Settings, *Login){
		"Check the login":           func(_ *Settings, l *Login) { l.Password = secret.NewValue("wrong") },
		"end in a line break":       func(_ *Settings, l *Login) { l.Password = secret.NewValue("admin\n") },
		"Set database":              func(s *Settings, _ *Login) { s.Database = "nowhere" },
		"may not assume":            func(s *Settings, _ *Login) { s.AssumeRole = pg.User },
		"Set assume_role":           func(_ *Settings, l *Login) { l.Leased = true },
		"server refused TLS connec": func(s *Settings, _ *Login) { s.SSLMode = "require" },
	} {
		settings, login := settingsFor(pg), Login{Username: admin, Password: secret.NewValue("admin")}
		change(&settings, &login)
		server, err := Open(settings, login, time.Minute)
		must(t, err)
		if _, err := driverOf(server, admin).Read(t.Context()); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
		server.Close()
	}
}

func TestAccALoginSurvivesAPasswordThatChangesBetweenItsTries(t *testing.T) {
	t.Parallel()
	pg := acctest.SharedPostgres(t)
	admin, next := asAdmin(t, pg), acctest.Unique("password")
	old := *admin.login.Load()
	admin.login.Store(&Login{Username: old.Username, Password: secret.NewValue(next), Others: func(context.Context) []Login {
		pg.SQL(t, "ALTER ROLE %s PASSWORD '%s'", old.Username, next)
		return []Login{old}
	}})
	conn, err := admin.logIn(t.Context(), "postgres")
	if err != nil {
		t.Fatal(err)
	}
	hangUp(conn)
}

// Over a slow link, each round trip is a wait. Unlike a time, their number does not depend on the machine.
func TestAccASuperuserCreatesARoleInThreeRoundTrips(t *testing.T) {
	t.Parallel()
	pg, password := acctest.SharedPostgres(t), acctest.NewSecret(t)
	var trips atomic.Int32
	server := open(t, relay(t, pg, func(message []byte) []byte {
		if message[0] == 'Z' { // ReadyForQuery
			trips.Add(1)
		}
		return message
	}), pg.User, pg.Password)
	d := driverOf(server, acctest.Unique("role"))
	d.Spec.Name = d.Name
	must(t, d.CheckAcceptsPasswords(t.Context())) // which opens the connection
	trips.Store(0)
	_, err := account.Account{
		Run: account.NewRun(new(ledger.Ledger), nil), Driver: d, Name: d.Name,
		PasswordWO: func() (secret.Value, error) { return secret.NewValue(password), nil },
	}.Create(t.Context())
	if must(t, err); trips.Load() != 3 {
		t.Errorf("it took %d", trips.Load())
	}
	must(t, pg.Login(d.Name, password))
	if create(t, asAdmin(t, pg), Spec{}, secret.NewValue(password)).ShowsNewPassword() {
		t.Error("an administrator who sees no hashes would skip the test login")
	}
}
