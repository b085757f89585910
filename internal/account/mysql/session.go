package mysql

import (
	"context"
	"crypto/sha256"
	"database/sql"
	"fmt"
	"slices"
	"strings"

	"github.com/go-sql-driver/mysql"

	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/account/database"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/secret"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/store/retry"
)

// sessionSettings undo what a server may have as its defaults. In some character sets a backtick can be the second
// byte of a character, the empty sql_mode fixes what a backslash means, and wait_timeout frees the lock of a run
// whose machine vanished without closing the connection.
const sessionSettings = "SET NAMES utf8mb4, SESSION sql_mode = '', SESSION autocommit = 1, SESSION wait_timeout = 300"

// connection is one connection. The pool of database/sql would replace it unseen, and a lock belongs to it.
type connection struct {
	*sql.Conn
	db    *sql.DB
	login Login
	// server is set for an administrator's connection.
	server server
}

// Pool is the idle connections of one administrator on one server.
type Pool = database.Pool[*connection]

// NewPool makes no request.
func NewPool() *Pool { return &Pool{HangUp: (*connection).hangUp} }

func dial(ctx context.Context, settings Settings, login Login) (*connection, error) {
	config, err := settings.config(login)
	if err != nil {
		return nil, err
	}
	connector, err := mysql.NewConnector(config)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, database.ConnectTimeout)
	defer cancel()
	c := &connection{db: sql.OpenDB(connector), login: login}
	if c.Conn, err = c.db.Conn(ctx); err != nil {
		_ = c.db.Close()
		return nil, err
	}
	return c, nil
}

func (c *connection) hangUp() {
	_ = c.Close()
	_ = c.db.Close()
}

// server is what a server says of itself.
type server struct {
	version version
	rounds  int // of caching_sha2_password
	// expiresOurHashes is true if the server enforces another format for that plugin than the one that is made here.
	expiresOurHashes bool
}

// version is the major, minor and patch number.
type version [3]int

var (
	firstWithDualPasswords = version{8, 0, 14}
	firstWithAttributes    = version{8, 0, 21}
	firstWithFormats       = version{9, 7, 0}
)

func (v version) atLeast(other version) bool { return slices.Compare(v[:], other[:]) >= 0 }

// parseVersion refuses a server on which an account cannot have two passwords.
func parseVersion(text, address string) (v version, _ error) {
	const remedy = "Use MySQL 8.0.14 or later, or keep a single password in a secrets_password."
	if strings.Contains(text, "MariaDB") {
		return v, secret.Errorf(secret.Unsupported, "The server at %s is MariaDB (%s), which has no secondary password, "+
			"so a rotation would cut applications off. "+remedy, address, secret.Scrub(text))
	}
	if _, err := fmt.Sscanf(text, "%d.%d.%d", &v[0], &v[1], &v[2]); err != nil || !v.atLeast(firstWithDualPasswords) {
		return v, secret.Errorf(secret.Unsupported, "The server at %s is MySQL %s, which has no secondary password, "+
			"so a rotation would cut applications off. "+remedy, address, secret.Scrub(text))
	}
	return v, nil
}

func (c *connection) greet(ctx context.Context, address string) (s server, err error) {
	var text string
	if err = c.QueryRowContext(ctx, "SELECT VERSION()").Scan(&text); err != nil {
		return s, err
	}
	if s.version, err = parseVersion(text, address); err != nil {
		return s, err
	}
	if _, err = c.ExecContext(ctx, sessionSettings); err != nil {
		return s, err
	}
	if s.version.atLeast(firstWithFormats) {
		const enforced = "SELECT @@caching_sha2_password_enforce_storage_format AND @@caching_sha2_password_storage_format <> 'CRYPT5'"
		if err = c.QueryRowContext(ctx, enforced).Scan(&s.expiresOurHashes); err != nil {
			return s, err
		}
	}
	// The server skips the comment if it is older than the variable.
	const rounds = "SELECT GREATEST(5000, 0 /*!80024 + @@caching_sha2_password_digest_rounds */)"
	return s, c.QueryRowContext(ctx, rounds).Scan(&s.rounds)
}

// Lock implements rotation.Rotator. The lock belongs to a connection, which stays open until unlock.
func (r *Rotator) Lock(ctx context.Context) (unlock func(), err error) {
	r.locking = true
	unlock = func() {
		r.locking, r.expected = false, nil
		r.release(ctx)
	}
	if err := r.do(ctx, retry.Request{}, func(context.Context) error { return nil }); err != nil {
		unlock()
		return nil, err
	}
	return unlock, nil
}

// do runs work on r.conn, and again after a failure that passes. A reply can be lost, so work must look
// before it changes anything. Under the lock that is safe: the server hands the lock to the next connection
// only when the lost one has finished its statement.
func (r *Rotator) do(ctx context.Context, request retry.Request, work func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, r.Timeout)
	defer cancel()
	if !r.locking {
		defer r.release(ctx)
	}
	return retry.Do(ctx, request, func() *retry.Failure {
		err := r.connect(ctx)
		connected := err == nil
		if connected {
			err = work(ctx)
		}
		if err == nil {
			return nil
		}
		failure := &retry.Failure{Err: r.Settings.explain(err, r.admin.Password), Again: again(err), CutShort: ctx.Err() != nil}
		switch {
		case !connected && secret.Is(err, secret.Conflict):
			failure.Again = retry.UntilTimeout
		case connectionLost(err) || ctx.Err() != nil:
			failure.MayHaveActed = connected
			r.disconnect()
			r.Pool.Drain() // the others have most likely been lost too
		}
		return failure
	})
}

// open takes an idle connection, or makes one.
func (r *Rotator) open(ctx context.Context) (conn *connection, err error) {
	if conn, ok := r.Pool.Take(); ok {
		return conn, nil
	}
	// The login is read for each connection, since the administrator may be the account that this run rotates.
	if r.admin, err = r.Admin(ctx); err != nil {
		return nil, err
	}
	if conn, err = dial(ctx, r.Settings, r.admin); err != nil {
		return nil, err
	}
	if conn.server, err = conn.greet(ctx, r.Settings.Address()); err != nil {
		conn.hangUp()
		return nil, err
	}
	return conn, nil
}

func (r *Rotator) connect(ctx context.Context) (err error) {
	if r.conn == nil {
		if r.conn, err = r.open(ctx); err != nil {
			return err
		}
		r.admin, r.server = r.conn.login, r.conn.server
	}
	if !r.locking || r.locked {
		return nil
	}
	// A lock's name has at most 64 characters.
	digest := sha256.Sum256([]byte(r.name()))
	name := fmt.Sprintf("terraform-provider-secrets %x", digest[:16])
	if err := r.conn.QueryRowContext(ctx, "SELECT GET_LOCK('"+name+"', 1) IS TRUE").Scan(&r.locked); err != nil || r.locked {
		return err
	}
	return secret.Errorf(secret.Conflict, "Another run is changing the passwords of %s, and did not finish in time. Apply again, "+
		"or raise the provider's timeout. SELECT IS_USED_LOCK('%s') gives the ID of its connection.", r.title(), name)
}

// release gives the connection to the pool, without its lock. Otherwise, hanging up ends the lock.
func (r *Rotator) release(ctx context.Context) {
	reusable := r.conn != nil
	if reusable && r.locked {
		ctx, cancel := context.WithTimeout(ctx, database.UnlockTimeout)
		defer cancel()
		_, err := r.conn.ExecContext(ctx, "DO RELEASE_ALL_LOCKS()")
		reusable = err == nil
	}
	if reusable {
		r.Pool.Put(r.conn)
		r.conn = nil
	}
	r.disconnect()
}

func (r *Rotator) disconnect() {
	if r.conn != nil {
		r.conn.hangUp()
	}
	r.conn, r.locked = nil, false
}
