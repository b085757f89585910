package postgres

import (
	"context"
	"fmt"
	"slices"

	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/secret"
)

// Delete implements account.Driver. It removes the role and its privileges, and never an object.
// What the role owns goes to the Heir, and with no Heir is an error.
func (d Driver) Delete(ctx context.Context, oid int64) error {
	dropping := &drop{name: d.Name, oid: oid, heir: d.Heir}
	err := d.Connect.transact(ctx, func(t *tx) error {
		if err := dropping.findDependents(t); err != nil || len(dropping.databases) > 0 {
			return err
		}
		return t.exec("DROP ROLE " + identifier(d.Name))
	})
	if err == nil && len(dropping.databases) > 0 {
		err = dropping.cleanAndDrop(ctx)
	}
	if secret.Is(err, secret.Missing) {
		return nil
	}
	return err
}

// drop is one call of Delete.
type drop struct {
	server     *Server
	name, heir string
	oid        int64

	// databases are where the role has objects or privileges. The empty name stands
	// for what all databases share.
	databases []string
}

func (d *drop) dependencies() string {
	return fmt.Sprintf("refclassid = 'pg_authid'::regclass AND refobjid = %d", d.oid)
}

// findDependents finds what depends on the role, and refuses a drop that cannot be finished.
func (d *drop) findDependents(t *tx) error {
	role, err := t.role(d.name)
	switch {
	case err != nil:
		return err
	case d.oid != 0 && d.oid != role.OID:
		return secret.Errorf(secret.Exists, "Someone has dropped the role and made another of the same name.")
	case d.name == t.login || d.name == t.actor:
		return secret.Errorf(secret.Failed, "The provider is connected as the role %q, which cannot drop itself. "+
			"Connect as another role, or set on_destroy = \"keep\".", d.name)
	}
	d.server, d.oid, d.databases = t.server, role.OID, nil
	// Default privileges are recorded as owned, but are only privileges.
	rows, err := t.rows(`SELECT DISTINCT inside.datname, deptype = 'o' AND classid <> 'pg_default_acl'::regclass,
			coalesce(inside.datname, owned.datname, 'tablespace ' || spcname)
		FROM pg_shdepend
		LEFT JOIN pg_database inside ON inside.oid = dbid
		LEFT JOIN pg_database owned ON classid = 'pg_database'::regclass AND owned.oid = objid
		LEFT JOIN pg_tablespace space ON classid = 'pg_tablespace'::regclass AND space.oid = objid
		WHERE ` + d.dependencies() + " ORDER BY 1")
	if err != nil {
		return err
	}
	var owning []string
	for _, row := range rows {
		if !slices.Contains(d.databases, row[0]) {
			d.databases = append(d.databases, row[0])
		}
		if row[1] == "t" && !slices.Contains(owning, row[2]) {
			owning = append(owning, row[2])
		}
	}
	switch {
	case len(owning) == 0:
		d.heir = ""
	case d.heir == "" || d.heir == d.name:
		return secret.Errorf(secret.Failed, "The role %q owns these databases, or objects in them: %s. Nothing was dropped. "+
			"Set reassign_owned_to to the role that should have them, or on_destroy = \"keep\", "+
			"and apply that before you destroy.", d.name, secret.QuoteKeys(owning))
	}
	return nil
}

// cleanAndDrop needs a transaction in each database. It rehearses them all first,
// so that a refusal in one does not leave a live role stripped in the others.
func (d *drop) cleanAndDrop(ctx context.Context) error {
	s := d.server
	others := slices.DeleteFunc(slices.Clone(d.databases), func(name string) bool { return name == "" || name == s.config.Database })
	return s.asMemberOf(ctx, []string{d.name, d.heir}, others, func(transact transactFunc) error {
		for _, rehearsal := range []bool{true, false} {
			for _, database := range append(others, "") {
				err := transact(database, func(t *tx) error {
					t.rehearsal = rehearsal
					if err := d.clean(t); err != nil || rehearsal || database != "" {
						return err
					}
					return t.exec("DROP ROLE " + identifier(d.name))
				})
				if err != nil {
					return err
				}
			}
		}
		return nil
	})
}

// clean leaves nothing that depends on the role in one database.
func (d *drop) clean(t *tx) error {
	if _, err := t.role(d.name); err != nil {
		return err
	}
	if d.heir != "" {
		t.queue("REASSIGN OWNED BY " + identifier(d.name) + " TO " + identifier(d.heir))
	}
	// DROP OWNED is the only way to revoke everything, but would also drop an object
	// that the role made a moment ago. The locks that it took show whether it did.
	const exclusive = "FROM pg_locks WHERE pid = pg_backend_pid() AND mode = 'AccessExclusiveLock'"
	const objects = `(SELECT count(*) ` + exclusive + ` AND locktype = 'object' AND classid NOT IN
		('pg_default_acl'::regclass, 'pg_policy'::regclass, 'pg_user_mapping'::regclass, 'pg_auth_members'::regclass))`
	const relations = `(SELECT count(*) ` + exclusive + ` AND locktype = 'relation'
		AND NOT EXISTS (SELECT FROM pg_class WHERE oid = relation))`
	before, err := t.row("SELECT " + objects)
	if err != nil {
		return err
	}
	t.queue("DROP OWNED BY " + identifier(d.name))
	after, err := t.row("SELECT " + objects + " + " + relations + ", current_database()")
	if err != nil {
		return err
	}
	if before[0] != after[0] {
		return secret.Errorf(secret.Failed, "The role %q has just made an object in the database %q, so it was not dropped. "+
			"Stop what uses the role, and try again.", d.name, after[1])
	}
	left, err := t.column(`SELECT pg_describe_object(classid, objid, objsubid) FROM pg_shdepend WHERE ` + d.dependencies() + `
		AND dbid IN (0, (SELECT oid FROM pg_database WHERE datname = current_database()))`)
	if err == nil && len(left) > 0 {
		return secret.Errorf(secret.Denied, "The role %q has privileges that %q may not revoke, seen from the database %q: %s. "+
			"Have whoever granted them revoke them, then try again.", d.name, t.actor, after[1], secret.QuoteKeys(left))
	}
	return err
}
