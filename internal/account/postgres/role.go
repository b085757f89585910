package postgres

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/secret"
)

// Flag is an attribute that a role has or lacks, by its keyword.
type Flag string

// The flags.
const (
	CanLogin    Flag = "LOGIN"
	Superuser   Flag = "SUPERUSER"
	CreateDB    Flag = "CREATEDB"
	CreateRole  Flag = "CREATEROLE"
	Inherit     Flag = "INHERIT"
	Replication Flag = "REPLICATION"
	BypassRLS   Flag = "BYPASSRLS"
)

// flags is in the order of flagColumns.
var flags = []Flag{CanLogin, Superuser, CreateDB, CreateRole, Inherit, Replication, BypassRLS}

const flagColumns = "rolcanlogin, rolsuper, rolcreatedb, rolcreaterole, rolinherit, rolreplication, rolbypassrls"

// Role is a role as the server has it.
type Role struct {
	Name            string
	OID             int64
	Flags           map[Flag]bool
	ConnectionLimit int64
	ValidUntil      string // as ParseExpiry spells it
	MemberOf        []string
	Settings        RoleSettings // those for every database
	// hasNewVerifier is true if the transaction that read the role had set its password, and could see that.
	hasNewVerifier bool
}

// ID implements account.Live.
func (r Role) ID() int64 { return r.OID }

// ShowsNewPassword implements account.Live.
func (r Role) ShowsNewPassword() bool { return r.hasNewVerifier }

// Spec is what a role should be, apart from its password. Whatever is unset or nil is left alone.
type Spec struct {
	Name            string
	Flags           map[Flag]bool
	ConnectionLimit *int64
	ValidUntil      string // as ParseExpiry spells it
	Join, Leave     []string
	Settings        RoleSettings
	ResetSettings   []string
}

// After returns the spec for a role that has what before asked for. It takes away what is no longer listed.
func (s Spec) After(before Spec) Spec {
	if s.Join != nil {
		s.Leave = slices.DeleteFunc(slices.Clone(before.Join), func(group string) bool { return slices.Contains(s.Join, group) })
	}
	if s.Settings != nil {
		s.ResetSettings = before.Settings.NamesNotIn(s.Settings)
	}
	return s
}

const renameTakenAdvice = "The provider does not rename a role to a name that is taken, so choose another name. " +
	`To manage the existing role instead, first apply on_destroy = "keep". Then change name, with if_exists = "adopt" or "overwrite". ` +
	"The old role %q stays in the database."

// rename does nothing if an earlier attempt, which saw attemptedOID, was committed.
func (t *tx) rename(from, to string, attemptedOID int64, password secret.Value) error {
	switch taken, err := t.role(to); {
	case err == nil && taken.OID != attemptedOID:
		return secret.Errorf(secret.Exists, "%s "+renameTakenAdvice, t.errExists(to), from).On("name")
	case !secret.Is(err, secret.Missing):
		return err
	}
	delete(t.conn.CustomData(), md5Cleared)
	err := t.exec("SET LOCAL client_min_messages = notice", "ALTER ROLE "+identifier(from)+" RENAME TO "+identifier(to))
	if err == nil && t.conn.CustomData()[md5Cleared] != nil && password.IsNull() {
		return secret.Errorf(secret.Failed, "The role %q has an MD5 password, which PostgreSQL erases on a rename, "+
			"so nothing was changed. Set the password again in the same apply or before it: "+
			"raise password_wo_version, or rotate the secret behind password_from.", from).On("name")
	}
	return err
}

const md5Cleared = "md5 cleared"

// noteMD5Cleared marks the connection when a rename erases a password. Only a notice
// tells a non-superuser, and its text may be translated.
func noteMD5Cleared(conn *pgconn.PgConn, notice *pgconn.Notice) {
	if notice.Routine == "RenameRole" {
		conn.CustomData()[md5Cleared] = true
	}
}

func (t *tx) errExists(name string) error {
	return secret.Errorf(secret.Exists, "PostgreSQL at %s already has a role %q.", t.server.settings.Address, name)
}

func errNoRole(name string) error {
	return secret.Errorf(secret.Missing, "There is no role %q. Plan again to create it.", name)
}

func (t *tx) role(name string) (Role, error) {
	catalog := "pg_roles"
	if len(t.hidden) > 0 { // Reading a new verifier back here spares a round trip to compare the password.
		catalog = t.passwordCatalog()
	}
	// One row for each membership, and at least one.
	tables, err := t.ask(`SELECT r.oid, rolconnlimit,
			CASE WHEN isfinite(rolvaliduntil) THEN to_char(rolvaliduntil AT TIME ZONE 'UTC', 'YYYY-MM-DD"T"HH24:MI:SS.US"Z"')
				ELSE coalesce(rolvaliduntil, 'infinity')::text END,
			pg_get_userbyid(m.roleid), rolpassword, `+flagColumns+`
		FROM `+catalog+` r LEFT JOIN pg_auth_members m ON m.member = r.oid WHERE rolname = `+literal(name),
		settingsQuery("rolname = "+literal(name)))
	if err != nil {
		return Role{}, err
	}
	rows := tables[0]
	if len(rows) == 0 {
		return Role{}, errNoRole(name)
	}
	first := rows[0]
	role := Role{Name: name, Flags: map[Flag]bool{}, ValidUntil: first[2], Settings: settingsIn(tables[1], name)[everyDatabase]}
	role.hasNewVerifier = slices.ContainsFunc(t.hidden, secret.NewValue(first[4]).Equal)
	role.OID, _ = strconv.ParseInt(first[0], 10, 64)
	role.ConnectionLimit, _ = strconv.ParseInt(first[1], 10, 64)
	if expiry, err := ParseExpiry(role.ValidUntil); err == nil {
		role.ValidUntil = expiry
	}
	for i, flag := range flags {
		role.Flags[flag] = first[5+i] == "t"
	}
	for _, row := range rows {
		if row[3] != "" && !slices.Contains(role.MemberOf, row[3]) {
			role.MemberOf = append(role.MemberOf, row[3])
		}
	}
	return role, nil
}

// optionsFor gives the end of a CREATE or ALTER statement that turns live into spec, apart from the password.
func optionsFor(live Role, spec Spec) string {
	var b strings.Builder
	for _, flag := range flags {
		switch want, set := spec.Flags[flag]; {
		case !set || want == live.Flags[flag]:
		case want:
			b.WriteString(" " + string(flag))
		default:
			b.WriteString(" NO" + string(flag))
		}
	}
	if limit := spec.ConnectionLimit; limit != nil && *limit != live.ConnectionLimit {
		b.WriteString(" CONNECTION LIMIT " + strconv.FormatInt(*limit, 10))
	}
	if spec.ValidUntil != "" && spec.ValidUntil != live.ValidUntil {
		b.WriteString(" VALID UNTIL " + literal(spec.ValidUntil))
	}
	return b.String()
}

// define queues a CREATE or an ALTER of a role. The server logs a statement that fails, so the verifier comes in a second
// one that has no reason to: the first has passed the same checks of permission, and has locked the role.
func (t *tx) define(verb, name, options string, password secret.Value) error {
	statement := verb + " ROLE " + identifier(name) + options
	if password.IsNull() {
		t.queue(statement)
		return nil
	}
	verifier, err := newVerifier(password, t.iterations)
	if err := cmp.Or(err, t.checkAcceptsSCRAM()); err != nil {
		return err
	}
	t.hidden = append(t.hidden, secret.NewValue(verifier))
	t.queue(statement+" PASSWORD NULL", "ALTER ROLE "+identifier(name)+" PASSWORD "+literal(verifier))
	return nil
}

// finish changes the memberships and the settings, and reads the result.
func (t *tx) finish(live Role, spec Spec) (Role, error) {
	for _, group := range spec.Join {
		if !slices.Contains(live.MemberOf, group) {
			t.queue("GRANT " + identifier(group) + " TO " + identifier(spec.Name))
		}
	}
	for _, group := range spec.Leave {
		if !slices.Contains(live.MemberOf, group) {
			continue
		}
		revocations, err := t.revocations(group, spec.Name)
		if err != nil {
			return Role{}, err
		}
		t.queue(revocations...)
	}
	if err := t.changeSettings(spec.Name, everyDatabase, live.Settings, spec.Settings, spec.ResetSettings); err != nil {
		return Role{}, err
	}
	role, err := t.role(spec.Name)
	if err != nil {
		return Role{}, err
	}
	return role, role.Settings.checkKept(spec.Settings)
}

// revocations name each grantor, because from version 16 a plain REVOKE passes
// over what others granted, with only a warning.
func (t *tx) revocations(group, member string) ([]string, error) {
	revoke := "REVOKE " + identifier(group) + " FROM " + identifier(member)
	if !t.grantOptions {
		return []string{revoke}, nil
	}
	statements, err := t.column("SELECT pg_get_userbyid(grantor) " + membership(group, member))
	for i, grantor := range statements {
		statements[i] = revoke + " GRANTED BY " + identifier(grantor)
	}
	return statements, err
}

// membership is the FROM and WHERE of a query for the grants of group to member.
func membership(group, member string) string {
	return "FROM pg_auth_members WHERE roleid = " + oidOf(group) + " AND member = " + oidOf(member)
}

func oidOf(role string) string { return literal(identifier(role)) + "::regrole" }
