package postgres

import (
	"slices"
	"strings"
	"testing"

	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/acctest"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/secret"
)

func TestListSettingsAreSplitAsTheServerReadsThem(t *testing.T) {
	for _, c := range []struct {
		name, value string
		want        []string
	}{
		{"search_path", `$user,Public , "A, ""b""",É`, []string{"$user", "public", `A, "b"`, "É"}},
		{"SEARCH_PATH", " ", []string{""}},
		{"search_path", `""`, []string{""}},
		{"session_preload_libraries", "$libdir/Auto, b", []string{"$libdir/Auto", "b"}},
		{"DateStyle", "ISO, DMY", []string{"ISO, DMY"}},
	} {
		if got, err := settingItems(c.name, c.value); err != nil || !slices.Equal(got, c.want) {
			t.Errorf("%s = %s gave %q, %v", c.name, c.value, got, err)
		}
	}
}

func TestSettingsThatNoServerTakesAreRefused(t *testing.T) {
	for _, list := range []string{"a b", "a,", ",a", `"a`, `"a"b`} {
		wantError(t, RoleSettings{"search_path": list}.Check(), secret.Invalid, "not a list of names")
	}
	for _, name := range []string{"", "a=b", "a.", `a" TO 1; --`} {
		wantError(t, RoleSettings{name: "1"}.Check(), secret.Invalid, "not the name of a setting")
	}
	wantError(t, RoleSettings{"TimeZone": "UTC", "timezone": "UTC"}.Check(), secret.Invalid, "are one setting")
	wantError(t, RoleSettings{"a": "\x00"}.Check(), secret.Invalid, "NUL")
}

const storedSettings = "SELECT s FROM pg_roles, unnest(rolconfig) s WHERE oid = %d ORDER BY s"

func TestAccANonSuperuserManagesOnlyTheListedSettings(t *testing.T) {
	t.Parallel()
	pg := acctest.SharedPostgres(t)
	admin := asAdmin(t, pg)
	owner := create(t, admin, Spec{})
	settings := RoleSettings{
		"search_path": `$user,Shop,"It's, ""x"""`, "timezone": "UTC", "datestyle": "ISO, DMY", "temp_tablespaces": "",
		"application_name": `a=b'; --\`, "role": owner.Name,
	}
	role := create(t, admin, Spec{Join: []string{owner.Name}, Settings: settings})
	wantSQL(t, pg, "DateStyle=ISO, DMY\nTimeZone=UTC\napplication_name=a=b'; --\\\nrole="+owner.Name+
		"\nsearch_path=\"$user\", shop, \"It's, \"\"x\"\"\"\ntemp_tablespaces=\"\"", storedSettings, role.OID)

	pg.SQL(t, "ALTER ROLE %[1]s SET log_statement = 'all'; ALTER ROLE %[1]s SET log_min_messages = 'log';"+
		"ALTER ROLE %[1]s IN DATABASE postgres SET work_mem = '9MB'", role.Name)
	alter := func(set RoleSettings, reset ...string) error {
		_, err := alter(t.Context(), admin, role.Name, Spec{Name: role.Name, Settings: set, ResetSettings: reset})
		return err
	}
	must(t, alter(RoleSettings{"work_mem": "9MB", "log_statement": "all"}, settings.NamesNotIn(nil)...))

	wantError(t, alter(RoleSettings{"jit": "off", "log_statement": "none"}), secret.Denied, "GRANT SET ON PARAMETER log_statement")
	wantError(t, alter(RoleSettings{"app.tenant": "1"}), secret.Denied, "GRANT SET ON PARAMETER app.tenant")
	wantError(t, alter(nil, "log_min_messages"), secret.Denied, `"log_min_messages"`)
	wantError(t, alter(RoleSettings{"work_mem": "lots"}), secret.Invalid, `invalid value for parameter "work_mem"`)
	wantError(t, alter(RoleSettings{"nonsense": "1"}), secret.Invalid, "unrecognized")
	wantError(t, alter(RoleSettings{"sort_mem": "1MB"}), secret.Invalid, "old name")
	wantSQL(t, pg, "log_min_messages=log\nlog_statement=all\nwork_mem=9MB", storedSettings, role.OID)

	tenant := RoleSettings{"app.tenant": "1"}
	grant, _, _ := strings.Cut(acctest.CommandIn(t, alter(tenant).Error(), "GRANT"), ", or take")
	pg.SQL(t, "%s", grant)
	must(t, alter(tenant))
}
