package postgres

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/rotation"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/secret"
)

// How the logins differ from what they should be, and the mending of that.

const uncopiedWarning = "The role %q has settings that the administrator %q is not allowed to copy to its logins, " +
	"so applications do not get them: %s. Have a superuser grant the administrator SET ON PARAMETER for each, " +
	"or set them on both %q and %q."

func (t *tx) findFaults(f family, h *rotation.Inventory) error {
	var uncopied []string
	for _, l := range f.logins {
		if !l.exists {
			h.Faults = append(h.Faults, fmt.Sprintf("the login %q is missing", l.name))
			continue
		}
		if !l.member {
			h.Faults = append(h.Faults, fmt.Sprintf("the login %q is not a member of the account", l.name))
		}
		var differing []string
		for _, change := range f.settingChanges(l) {
			if refused, err := t.refuses(change, l); err != nil {
				return err
			} else if refused {
				uncopied = append(uncopied, change.name)
			} else {
				differing = append(differing, change.name)
			}
		}
		if len(differing) > 0 {
			h.Faults = append(h.Faults, fmt.Sprintf("the login %q differs from the account in %s", l.name, quoteOnce(differing)))
		}
	}
	if len(f.owning) > 0 {
		h.Faults = append(h.Faults, "a login owns objects that should be the account's, in the databases "+secret.QuoteKeys(f.owning))
	}
	if len(uncopied) > 0 {
		h.Warnings = append(h.Warnings, secret.Warning{
			Summary: "Settings not copied to the logins",
			Detail:  fmt.Sprintf(uncopiedWarning, f.name, t.actor, quoteOnce(uncopied), f.logins[0].name, f.logins[1].name),
		})
	}
	return nil
}

// refuses tries a change and takes it back. Nothing else tells whether the actor may make it:
// pg_settings leaves out the settings of applications and of extensions that are not loaded.
func (t *tx) refuses(change settingChange, l login) (bool, error) {
	if change.name == actAs {
		return false, nil
	}
	err := change.apply(t, l.name)
	refused := secret.Is(err, secret.Denied, secret.Invalid)
	if code := sqlState(err); err != nil && !refused && code != insufficientPrivilege && code != readOnlyTransaction {
		return false, err
	}
	t.queue(undoSetting)
	return refused, nil
}

func quoteOnce(names []string) string {
	return secret.QuoteKeys(slices.Compact(slices.Sorted(slices.Values(names))))
}

// mend makes both logins exist, belong to the account, act as it and have its settings, except
// for those that the actor may not copy. The caller writes their comments.
func (t *tx) mend(f *family) error {
	for i := range f.logins {
		l := &f.logins[i]
		if !l.exists {
			t.queue("CREATE ROLE " + identifier(l.name) + " NOLOGIN")
		}
		l.claim = f.claimText()
		l.exists, l.accountOID = true, f.oid
		if !l.member {
			t.queue("GRANT " + identifier(f.name) + " TO " + identifier(l.name))
			l.member = true
		}
		for _, change := range f.settingChanges(*l) {
			if err := change.apply(t, l.name); secret.Is(err, secret.Denied, secret.Invalid) && change.name != actAs {
				t.queue(undoSetting)
			} else if err != nil {
				return err
			}
		}
	}
	return nil
}

// actAs is the setting that makes the account own whatever a login creates.
const actAs = "role"

// settingChange is one setting in which a login differs from its account.
type settingChange struct {
	database, name string
	// live is the login's settings in the database, and set is empty to reset this one.
	live, set RoleSettings
}

// undoSetting takes back the last settingChange, and its failure too.
const undoSetting = "ROLLBACK TO setting"

func (c settingChange) apply(t *tx, role string) error {
	t.queue("SAVEPOINT setting")
	if len(c.set) == 0 {
		return t.changeSettings(role, c.database, c.live, nil, []string{c.name})
	}
	return t.changeSettings(role, c.database, c.live, c.set, nil)
}

// settingChanges compares a login's settings with its account's. PostgreSQL applies only
// those of the role that logs in, and not those of the role that it then acts as.
func (f family) settingChanges(l login) []settingChange {
	wanted, live := settingsIn(f.settings, f.name), settingsIn(f.settings, l.name)
	if wanted[everyDatabase] == nil {
		wanted[everyDatabase] = RoleSettings{}
	}
	// An account that itself acts as another role passes that on.
	if _, _, found := wanted[everyDatabase].Find(actAs); !found {
		wanted[everyDatabase][actAs] = f.name
	}
	databases := slices.Concat(slices.Collect(maps.Keys(wanted)), slices.Collect(maps.Keys(live)))
	var changes []settingChange
	for _, database := range slices.Compact(slices.Sorted(slices.Values(databases))) {
		want, have := wanted[database], live[database]
		for _, name := range have.NamesNotIn(want) {
			changes = append(changes, settingChange{database: database, name: name, live: have})
		}
		for _, name := range slices.Sorted(maps.Keys(want)) {
			if !have.Has(name, want[name]) {
				changes = append(changes, settingChange{database: database, name: name, live: have, set: RoleSettings{name: want[name]}})
			}
		}
	}
	return changes
}

// A login owns what a session makes after it has stopped acting as the account: by SET ROLE NONE, or on
// some releases, such as 16.4, by the DISCARD ALL of a pool. The other login has no right to such an object.

const notHandedOverError = "A login of %q owns objects that its other login could not use, and they could not be given to the account. " +
	"To do that by hand, run this in the databases %s:\n\n  %s;\n\n%s"

// ownedQuery follows familyTables. It leaves out what REASSIGN OWNED does.
const ownedQuery = `SELECT DISTINCT coalesce(datname, current_database()) FROM pg_shdepend LEFT JOIN pg_database d ON d.oid = dbid
	WHERE refclassid = 'pg_authid'::regclass AND refobjid = ANY (ARRAY(SELECT oid FROM logins)) AND deptype = 'o'
	AND classid NOT IN ('pg_default_acl'::regclass, 'pg_user_mapping'::regclass) ORDER BY 1`

// handOver gives whatever the logins own to the role that they act as. The logins keep their rights, as its members.
func (f family) handOver(ctx context.Context) error {
	heir := f.name
	if _, role, found := settingsIn(f.settings, f.name)[everyDatabase].Find(actAs); found && role != "none" {
		heir = role
	}
	a, b := f.logins[0].name, f.logins[1].name
	reassign := "REASSIGN OWNED BY " + identifier(a) + ", " + identifier(b) + " TO " + identifier(heir)
	err := f.server.asMemberOf(ctx, []string{a, b, heir}, f.owning, func(transact transactFunc) error {
		for _, database := range f.owning {
			// While this waits for a table's lock, so does every query of the application. It is tried again.
			if err := transact(database, func(t *tx) error { return t.exec("SET LOCAL lock_timeout = '1s'", reassign) }); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return secret.Errorf(secret.AsError(err).Kind, notHandedOverError, f.name, secret.QuoteKeys(f.owning), reassign, err)
	}
	return nil
}
