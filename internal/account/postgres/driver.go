package postgres

import (
	"context"

	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/account"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/secret"
)

// Driver is one role, for package account.
type Driver struct {
	Connect Connect
	// Name is the name that the role has now. Spec may give it another.
	Name string
	Spec Spec
	// Heir is the role that gets this one's objects when it is dropped.
	Heir string
}

var _ interface {
	account.Comparer
	account.DatabaseRole
} = Driver{}

// CheckPassword implements account.Driver.
func (Driver) CheckPassword(password secret.Value) error { return CheckPassword(password) }

// CheckServer has nothing to check: every PostgreSQL server keeps roles.
func (Driver) CheckServer(context.Context) error { return nil }

// Read implements account.Driver. It returns a Role.
func (d Driver) Read(ctx context.Context) (account.Live, error) {
	var role Role
	err := d.Connect.transact(ctx, func(t *tx) (err error) {
		role, err = t.role(d.Name)
		return err
	})
	return role, account.Blame("server", err)
}

// Create implements account.Driver. It returns a Role, which can log in unless the spec says otherwise,
// and fails with Exists if the name is taken.
func (d Driver) Create(ctx context.Context, password secret.Value) (account.Live, error) {
	var role Role
	err := d.Connect.transact(ctx, func(t *tx) (err error) {
		if role.OID != 0 {
			if existing, err := t.role(d.Spec.Name); err == nil && existing.OID == role.OID {
				return nil // the last attempt was committed, and only its reply was lost
			} else if err != nil && !secret.Is(err, secret.Missing) {
				return err
			}
		}
		blank := Role{Flags: map[Flag]bool{Inherit: true}, ConnectionLimit: -1, ValidUntil: Forever}
		options := optionsFor(blank, d.Spec)
		if _, set := d.Spec.Flags[CanLogin]; !set {
			options += " LOGIN"
		}
		if err := t.define("CREATE", d.Spec.Name, options, password); err != nil {
			return err
		}
		if role, err = t.finish(blank, d.Spec); sqlState(err) == duplicateObject {
			return t.errExists(d.Spec.Name)
		}
		return err
	})
	return role, err
}

// Update implements account.Driver, in one transaction. It sends only what differs, since a
// non-superuser may not even restate some attributes.
func (d Driver) Update(ctx context.Context, password secret.Value) error {
	var role Role
	return d.Connect.transact(ctx, func(t *tx) error {
		if d.Name != d.Spec.Name {
			if err := t.rename(d.Name, d.Spec.Name, role.OID, password); err != nil {
				return err
			}
		}
		live, err := t.role(d.Spec.Name)
		if err != nil {
			return err
		}
		if options := optionsFor(live, d.Spec); options != "" || !password.IsNull() {
			if err := t.define("ALTER", d.Spec.Name, options, password); err != nil {
				return err
			}
		}
		role, err = t.finish(live, d.Spec)
		return err
	})
}

// CheckAcceptsPasswords implements account.DatabaseRole. After a refresh, it sends nothing.
func (d Driver) CheckAcceptsPasswords(ctx context.Context) error {
	return d.Connect.transact(ctx, (*tx).checkAcceptsSCRAM)
}

// IsAdministrator implements account.DatabaseRole.
func (d Driver) IsAdministrator(ctx context.Context) bool {
	server, err := d.Connect(ctx)
	return err == nil && server.config.User == d.Name
}

// HasLogins implements account.DatabaseRole. The logins may be those of a role that is a member of this one.
func (d Driver) HasLogins(ctx context.Context) (has bool, err error) {
	err = d.Connect.transact(ctx, func(t *tx) error {
		logins, err := t.rows(`SELECT l.oid FROM pg_roles l, pg_roles r WHERE r.rolname = ` + literal(d.Name) + `
			AND starts_with(shobj_description(l.oid, 'pg_authid'), ` + literal(markPrefix) + `) AND pg_has_role(l.oid, r.oid, 'MEMBER')`)
		has = len(logins) > 0
		return err
	})
	return has, err
}

// After implements account.DatabaseRole.
func (d Driver) After(predecessor account.Driver) account.Driver {
	d.Spec = d.Spec.After(predecessor.(Driver).Spec)
	return d
}
