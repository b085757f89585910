package postgres

import (
	"context"
	"slices"
	"strconv"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/secret"
)

// tx is one attempt at a transaction. It spares round trips: a change waits in a queue, and is
// sent together with the next query. The transaction begins with its first change. A query before
// that has a transaction of its own, which is the same under READ COMMITTED.
type tx struct {
	ctx    context.Context
	server *Server
	conn   *pgconn.PgConn
	session
	// hidden is what an error from the server must not show.
	hidden []secret.Value
	// rehearsal rolls the transaction back even if all goes well.
	rehearsal bool

	opening, queued []string
}

// session is what the server says of a connection. It is asked once.
type session struct {
	login, actor string // session_user and current_user
	superuser    bool   // of the actor
	// seesHashes is true if the actor may read pg_authid.
	seesHashes bool
	// grantOptions is true from version 16, where a membership has options and is
	// kept once for each grantor.
	grantOptions bool
	iterations   int
	// azureMethods lists the kinds of password that a server on Azure takes. It is empty elsewhere.
	azureMethods string
}

const sessionKey = "session"

// prepare sets everything for the transaction alone, which also suits a pooler.
func (t *tx) prepare() error {
	assumeRole := t.server.settings.AssumeRole
	t.opening = []string{"BEGIN ISOLATION LEVEL READ COMMITTED", "SET LOCAL search_path = pg_catalog, pg_temp"}
	if assumeRole != "" {
		t.opening = append(t.opening, "SET LOCAL ROLE "+identifier(assumeRole))
	}
	if known, ok := t.conn.CustomData()[sessionKey].(session); ok {
		t.session = known
		return nil
	}
	row, err := t.row(`SELECT session_user, current_user, current_setting('is_superuser')::bool,
		has_table_privilege('pg_authid', 'SELECT'), current_setting('server_version_num')::int >= 160000,
		current_setting('scram_iterations', true), current_setting('azure.accepted_password_auth_method', true)`)
	if code := sqlState(err); assumeRole != "" && (code == insufficientPrivilege || code == invalidParameter) {
		return secret.Errorf(secret.Denied, "The login may not assume the role %q, or there is no such role. "+
			"Check assume_role, and grant that role to the login.", assumeRole)
	}
	if err != nil {
		return err
	}
	iterations, _ := strconv.Atoi(row[5])
	t.session = session{
		login: row[0], actor: row[1], superuser: row[2] == "t", seesHashes: row[3] == "t", grantOptions: row[4] == "t",
		iterations: max(iterations, defaultIterations), azureMethods: row[6],
	}
	t.conn.CustomData()[sessionKey] = t.session
	return nil
}

func inTransaction(conn *pgconn.PgConn) bool { return conn.TxStatus() != 'I' }

// conclude commits unless the work failed with err. COMMIT is sent alone, so that a change which the
// server holds up is not committed after the run has given up on it.
func (t *tx) conclude(err error) error {
	if err == nil {
		err = t.flush()
	}
	switch {
	case !inTransaction(t.conn):
	case err != nil || t.rehearsal:
		_ = t.conn.Exec(t.ctx, "ROLLBACK").Close() // if this fails too, release closes the connection
	default:
		err = t.conn.Exec(t.ctx, "COMMIT").Close()
	}
	return err
}

// queue takes single statements. If one fails, the error is that of a later query, or of the transaction.
func (t *tx) queue(statements ...string) { t.queued = append(t.queued, statements...) }

func (t *tx) flush() (err error) {
	if len(t.queued) > 0 {
		_, err = t.ask()
	}
	return err
}

// exec is for statements whose own failure the caller must see.
func (t *tx) exec(statements ...string) error {
	if err := t.flush(); err != nil {
		return err
	}
	t.queue(statements...)
	return t.flush()
}

// table is a query's rows as text, with "" for null.
type table [][]string

// ask sends the queue and the queries at once, and gives each query's rows. The statements stay
// apart, so the server's log of one that fails does not show the verifier in another.
func (t *tx) ask(queries ...string) ([]table, error) {
	before, after := t.queued, []string(nil)
	if !inTransaction(t.conn) {
		if before = slices.Concat(t.opening, t.queued); len(t.queued) == 0 {
			after = []string{"ROLLBACK"}
		}
	}
	t.queued = nil
	var batch pgconn.Batch
	for _, statement := range slices.Concat(before, queries, after) {
		batch.ExecParams(statement, nil, nil, nil, nil)
	}
	results, err := t.conn.ExecBatch(t.ctx, &batch).ReadAll()
	if err != nil {
		return nil, err
	}
	if len(results) < len(before)+len(queries) {
		return nil, errNotPostgreSQL()
	}
	tables := make([]table, len(queries))
	for i := range tables {
		for _, cells := range results[len(before)+i].Rows {
			row := make([]string, len(cells))
			for j, cell := range cells {
				row[j] = string(cell)
			}
			tables[i] = append(tables[i], row)
		}
	}
	return tables, nil
}

func errNotPostgreSQL() error {
	return secret.Errorf(secret.BadReply, "The server's answer is not one that PostgreSQL gives. "+
		"Check that host and port name a PostgreSQL server.")
}

func (t *tx) rows(query string) (table, error) {
	tables, err := t.ask(query)
	if err != nil {
		return nil, err
	}
	return tables[0], nil
}

// row is for a query that always gives one row.
func (t *tx) row(query string) ([]string, error) {
	rows, err := t.rows(query)
	if err != nil {
		return nil, err
	}
	if len(rows) != 1 {
		return nil, errNotPostgreSQL()
	}
	return rows[0], nil
}

// column gives the first column of each row.
func (t *tx) column(query string) ([]string, error) {
	rows, err := t.rows(query)
	var column []string
	for _, row := range rows {
		column = append(column, row[0])
	}
	return column, err
}
