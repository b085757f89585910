// Package postgres manages roles on a PostgreSQL server, as a superuser or as a
// role with only CREATEROLE. It never sends a password in a statement.
package postgres

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/account/database"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/secret"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/store/retry"
)

const (
	// maxBusy bounds the transactions in flight, and apart from those, the test logins.
	maxBusy = 4
	// failFastFor is how long a timeout in connecting is given as the answer to later
	// operations, so that each role on a dead server does not wait for it in turn.
	failFastFor = 30 * time.Second
)

// Server is one login on one server. It is safe for concurrent use, and shares a
// few connections, which it opens when they are needed.
type Server struct {
	settings Settings
	config   *pgconn.Config
	timeout  time.Duration

	idle    database.Pool[*pgconn.PgConn]
	busy    chan struct{}
	testing chan struct{}
	joining chan struct{} // held while the login makes itself a member of other roles

	login         atomic.Pointer[Login] // at first as in config, and then the last that the server did not refuse
	failFastUntil atomic.Pointer[time.Time]
}

// Connect gives a server. It is called whenever the server is needed, and not before, since it may have to read a login.
type Connect func(ctx context.Context) (*Server, error)

// transact is Server.transact, in the database of the settings.
func (connect Connect) transact(ctx context.Context, work func(*tx) error) error {
	s, err := connect(ctx)
	if err != nil {
		return err
	}
	return s.transact(ctx, "", work)
}

// Open makes no request. The timeout bounds each operation, retries included.
func Open(settings Settings, login Login, timeout time.Duration) (*Server, error) {
	config, err := settings.config(login)
	if err != nil {
		return nil, err
	}
	login.Username, login.Password = config.User, secret.NewValue(config.Password)
	s := &Server{
		settings: settings, config: config, timeout: timeout, idle: database.Pool[*pgconn.PgConn]{HangUp: hangUp},
		busy: make(chan struct{}, maxBusy), testing: make(chan struct{}, maxBusy), joining: make(chan struct{}, 1),
	}
	s.login.Store(&login)
	return s, nil
}

// Close ends the idle connections now, and each other one when its work is done.
func (s *Server) Close() { s.idle.Close() }

func hangUp(conn *pgconn.PgConn) {
	ctx, cancel := context.WithTimeout(context.Background(), 200*time.Millisecond)
	defer cancel()
	_ = conn.Close(ctx)
}

// inTurn runs work once there is room in turns. Waiting is not part of the timeout.
func inTurn(ctx context.Context, turns chan struct{}, work func() error) error {
	select {
	case turns <- struct{}{}:
		defer func() { <-turns }()
		return work()
	case <-ctx.Done():
		return ctx.Err()
	}
}

// transact runs work in one transaction, and again after a transient failure. The
// reply to a commit can be lost, so work must look before it changes anything.
// An empty database is the one in the settings.
func (s *Server) transact(ctx context.Context, database string, work func(*tx) error) error {
	return inTurn(ctx, s.busy, func() error {
		return s.persist(ctx, func(t *tx) error { return s.attempt(t, database, work) })
	})
}

// persist repeats an attempt after a transient failure, and explains the last one.
func (s *Server) persist(ctx context.Context, attempt func(*tx) error) error {
	ctx, cancel := context.WithTimeout(ctx, s.timeout)
	defer cancel()
	return retry.Do(ctx, retry.Request{}, func() *retry.Failure {
		t := &tx{ctx: ctx, server: s}
		err := attempt(t)
		if err == nil {
			return nil
		}
		failure := &retry.Failure{Err: s.explain(err, append(t.hidden, s.login.Load().Password))}
		switch {
		case transient(err):
			failure.Again = retry.UntilTimeout
		case connectionLost(err):
			failure.Again = retry.AFewTimes
			s.idle.Drain() // the others have most likely been lost too
		}
		return failure
	})
}

func (s *Server) attempt(t *tx, database string, work func(*tx) error) (err error) {
	pooled := database == "" || database == s.config.Database
	if t.conn, err = s.acquire(t.ctx, pooled, database); err != nil {
		return err
	}
	defer s.release(t.conn, pooled)
	if err = t.prepare(); err == nil {
		err = s.checkLeasedLogin(t)
	}
	if err == nil {
		err = work(t)
	}
	return t.conclude(err)
}

// checkLeasedLogin refuses to work as a login that will be gone by the next run.
// From version 16 only a role's creator may alter it, and a login that granted
// anything cannot be dropped.
func (s *Server) checkLeasedLogin(t *tx) error {
	if s.login.Load().Leased && s.settings.AssumeRole == "" && !t.superuser {
		return secret.Errorf(secret.Invalid, "credentials_from gives a dynamic credential that is not a superuser. "+
			"Each run gets a new login, which could not alter the roles that an earlier login created. "+
			"Set assume_role to a permanent role that has CREATEROLE, "+
			"and make the dynamic logins members of that role.")
	}
	return nil
}

func (s *Server) acquire(ctx context.Context, pooled bool, database string) (*pgconn.PgConn, error) {
	if pooled {
		if conn, ok := s.idle.Take(); ok {
			return conn, nil
		}
	}
	if until := s.failFastUntil.Load(); until != nil && time.Now().Before(*until) {
		return nil, context.DeadlineExceeded
	}
	conn, err := s.logIn(ctx, cmp.Or(database, s.config.Database))
	if errors.Is(err, context.DeadlineExceeded) {
		s.failFastUntil.Store(new(time.Now().Add(failFastFor)))
	}
	return conn, err
}

// logIn goes on to the other logins if the password is refused, as it is while the administrator's own is being rotated.
func (s *Server) logIn(ctx context.Context, database string) (*pgconn.PgConn, error) {
	as := func(login Login) (*pgconn.PgConn, error) {
		config := s.config.Copy()
		config.User, config.Password, config.Database = login.Username, login.Password.Text(), database
		return dial(ctx, config)
	}
	first := *s.login.Load()
	conn, err := as(first)
	if !wrongPassword(err) || first.Others == nil {
		return conn, err
	}
	var others []Login
	for _, other := range first.Others(ctx) {
		other.Username, other.Others = cmp.Or(other.Username, first.Username), first.Others
		if !other.Equal(first) {
			others = append(others, other)
		}
	}
	if len(others) == 0 {
		return nil, err
	}
	// The change may commit between two tries, and make a password right that was just refused. So each gets a second try.
	for _, other := range slices.Concat(others, []Login{first}, others) {
		if conn, err := as(other); !wrongPassword(err) {
			s.login.Store(&other)
			return conn, err
		}
	}
	return nil, err
}

func (s *Server) release(conn *pgconn.PgConn, pooled bool) {
	if pooled && !conn.IsClosed() && !inTransaction(conn) {
		s.idle.Put(conn)
	} else {
		hangUp(conn)
	}
}
