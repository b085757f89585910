package acctest

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"
)

// Postgres is a real PostgreSQL server that takes SCRAM logins on loopback.
type Postgres struct {
	*Server
	Host       string
	Port       int
	User       string // A superuser.
	Password   string
	CACertFile string // Set with TLS.
}

// PostgresOptions changes how a private [Postgres] runs.
type PostgresOptions struct {
	TLS           bool
	LogStatements bool              // log_statement = all
	Settings      map[string]string // More of postgresql.conf.
	HBA           string            // Replaces pg_hba.conf.
}

// StartPostgres makes a cluster and starts it.
func StartPostgres(opts PostgresOptions) (*Postgres, error) {
	pg := &Postgres{Host: "127.0.0.1", User: "postgres", Password: "admin-" + rand.Text()}
	return pg, pg.start(opts, nil, "initdb",
		"--username", pg.User, "--pwfile", postgresPasswordFile, "--auth=scram-sha-256", "--encoding=UTF8", "--locale=C")
}

// Clone starts a server for one test on a pg_basebackup of this one. With TLS, it has a certificate of its own.
func (pg *Postgres) Clone(t testing.TB) *Postgres {
	t.Helper()
	clone := &Postgres{Host: pg.Host, User: pg.User, Password: pg.Password}
	check(t, clone.start(PostgresOptions{TLS: pg.CACertFile != ""}, pg.Env(), "pg_basebackup", "--checkpoint=fast", "--no-manifest"))
	t.Cleanup(clone.Stop)
	return clone
}

const postgresPasswordFile = "password"

// start has a tool make the cluster, in a new folder that has the superuser's password in a file, and starts it.
func (pg *Postgres) start(opts PostgresOptions, toolEnv Env, tool string, toolArgs ...string) error {
	program, err := FindTool("postgres")
	if err != nil {
		return err
	}
	toolPath, err := FindTool(tool)
	if err != nil {
		return err
	}
	dir, err := TempDir("postgres")
	if err != nil {
		return err
	}
	if err := os.WriteFile(filepath.Join(dir, postgresPasswordFile), []byte(pg.Password), 0o600); err != nil {
		return err
	}
	settings, err := pg.settings(dir, opts)
	if err != nil {
		return err
	}
	unprivileged, err := dropRoot(dir)
	if err != nil {
		return err
	}

	data := filepath.Join(dir, "data")
	args := slices.Concat(unprivileged, []string{toolPath, "--pgdata", data, "--no-sync"}, toolArgs)
	create := exec.Command(args[0], args[1:]...)
	create.Dir, create.Env = dir, append(CleanEnv(dir).List(), toolEnv.List()...)
	if out, err := create.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", tool, err, out)
	}
	pg.Server, err = OnFreePort(func(port int) (*Server, error) {
		pg.Port = port
		return StartServer(ServerOptions{
			Command:    slices.Concat(unprivileged, []string{program, "-D", data, "-p", strconv.Itoa(port)}, settings),
			StopSignal: "QUIT", // Immediate, but unlike KILL it also ends the backends.
			Ready: func() error {
				_, err := pg.Run("postgres", "SELECT 1")
				return err
			},
		})
	})
	return err
}

// settings gives the server's flags, and writes the files that they name into dir.
func (pg *Postgres) settings(dir string, opts PostgresOptions) ([]string, error) {
	flags := []string{"--listen_addresses=" + pg.Host, "--unix_socket_directories=", "--fsync=off"}
	if opts.LogStatements {
		flags = append(flags, "--log_statement=all")
	}
	if opts.TLS {
		cert, key, err := WriteCertificate(dir)
		if err != nil {
			return nil, err
		}
		pg.CACertFile = cert
		flags = append(flags, "--ssl=on", "--ssl_cert_file="+cert, "--ssl_key_file="+key)
	}
	if opts.HBA != "" {
		hba := filepath.Join(dir, "pg_hba.conf")
		if err := os.WriteFile(hba, []byte(opts.HBA), 0o600); err != nil {
			return nil, err
		}
		flags = append(flags, "--hba_file="+hba)
	}
	for name, value := range opts.Settings {
		flags = append(flags, "--"+name+"="+value)
	}
	return flags, nil
}

// dropRoot gives the prefix of a command that runs as someone other than root, whom PostgreSQL
// refuses, and who can use dir.
func dropRoot(dir string) ([]string, error) {
	if os.Geteuid() != 0 {
		return nil, nil
	}
	// A user namespace keeps access to tools in root's home, but containers often forbid one.
	unshare := []string{"unshare", "--map-user=1000", "--map-group=1000"}
	if exec.Command(unshare[0], append(unshare[1:], "true")...).Run() == nil {
		return unshare, nil
	}
	if out, err := exec.Command("chown", "-R", "65534:65534", dir).CombinedOutput(); err != nil {
		return nil, fmt.Errorf("handing PostgreSQL's folder to the user nobody: %w: %s", err, out)
	}
	return []string{"setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"}, nil
}

// URL connects to a database as the superuser.
func (pg *Postgres) URL(database string) string {
	return fmt.Sprintf("postgres://%s:%s@%s:%d/%s?sslmode=disable", pg.User, pg.Password, pg.Host, pg.Port, database)
}

// Env points a program at this server, as the superuser.
func (pg *Postgres) Env() Env {
	env := Env{
		"PGHOST": pg.Host, "PGPORT": strconv.Itoa(pg.Port), "PGDATABASE": "postgres",
		"PGUSER": pg.User, "PGPASSWORD": pg.Password, "PGSSLMODE": "disable",
	}
	if pg.CACertFile != "" {
		env["PGSSLMODE"], env["PGSSLROOTCERT"] = "verify-full", pg.CACertFile
	}
	return env
}

// Run runs SQL as the superuser, and gives the rows of the last statement as text.
func (pg *Postgres) Run(database, sql string) ([][]string, error) {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	config, err := pgconn.ParseConfig(pg.URL("postgres"))
	if err != nil {
		return nil, err
	}
	config.Database = database
	conn, err := pgconn.ConnectConfig(ctx, config)
	if err != nil {
		return nil, err
	}
	defer conn.Close(ctx)
	results, err := conn.Exec(ctx, sql).ReadAll()
	if err != nil || len(results) == 0 {
		return nil, err
	}
	var rows [][]string
	for _, cells := range results[len(results)-1].Rows {
		row := make([]string, len(cells))
		for i, cell := range cells {
			row[i] = string(cell)
		}
		rows = append(rows, row)
	}
	return rows, nil
}

// Login logs in with psql, a client that shares no code with the provider.
func (pg *Postgres) Login(user, password string) error {
	psql, err := FindTool("psql")
	if err != nil {
		return err
	}
	env := pg.Env()
	env["PGUSER"], env["PGPASSWORD"] = user, password
	cmd := exec.Command(psql, "--no-psqlrc", "--no-password", "--command", "SELECT 1")
	cmd.Env = append(CleanEnv(os.DevNull).List(), append(env.List(), "PGPASSFILE=/nonexistent")...)
	if out, err := cmd.CombinedOutput(); err != nil {
		return errors.Join(err, errors.New(strings.TrimSpace(string(out))))
	}
	return nil
}

var sharedPostgres = sync.OnceValues(func() (*Postgres, error) { return StartPostgres(PostgresOptions{}) })

// SharedPostgres is the one server of this process. Tests keep apart by using [Unique] names.
func SharedPostgres(t testing.TB) *Postgres {
	t.Helper()
	Require(t)
	pg, err := sharedPostgres()
	check(t, err)
	Secret(t, pg.Password)
	return pg
}

// NewPostgres starts a server for one test.
func NewPostgres(t testing.TB, opts PostgresOptions) *Postgres {
	t.Helper()
	Require(t)
	pg, err := StartPostgres(opts)
	check(t, err)
	t.Cleanup(pg.Stop)
	Secret(t, pg.Password)
	return pg
}

// SQL runs statements, formatted as by Sprintf, as the superuser in the database postgres. It gives
// the last one's rows as `psql -At` prints them: a line for each, with | between columns.
func (pg *Postgres) SQL(t testing.TB, format string, args ...any) string {
	t.Helper()
	rows, err := pg.Run("postgres", fmt.Sprintf(format, args...))
	check(t, err)
	lines := make([]string, len(rows))
	for i, row := range rows {
		lines[i] = strings.Join(row, "|")
	}
	return strings.Join(lines, "\n")
}
