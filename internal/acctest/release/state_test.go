package release

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/acctest"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/audit"
)

// Each configuration in testdata/states/<version> has beside it the state that this version wrote.
// With -update a missing state is recorded. One that exists is never written again.
const states = "testdata/states/*/"

func TestEveryResourceHasARecordedState(t *testing.T) {
	for block := range blocks(t) {
		if name, ok := strings.CutPrefix(block, "resource."); ok && len(glob(t, states+name+".tfstate")) == 0 {
			t.Errorf("there is no %s%s.tfstate: CONTRIBUTING.md says how to record one", states, name)
		}
	}
}

func TestAuditFindsNothingInARecordedState(t *testing.T) {
	files := glob(t, states+"*.tfstate")
	report := audit.Audit(files, audit.Options{})
	if len(report.Files) != len(files) || len(report.Findings)+len(report.Notes)+len(report.Errors) > 0 {
		t.Errorf("want %d clean files, got %+v", len(files), report)
	}
}

func TestAccRecordedStatesOpenAndPlanEmpty(t *testing.T) {
	t.Parallel()
	// The states mark write-only arguments as sensitive. An older CLI plans an update to drop the marks.
	acctest.RequireCLI(t, acctest.WriteOnly)
	for _, config := range glob(t, states+"*.tf") {
		t.Run(strings.TrimPrefix(config, "testdata/states/"), func(t *testing.T) {
			t.Parallel()
			vault, pg := acctest.NewVault(t, acctest.VaultOptions{}), acctest.NewPostgres(t, acctest.PostgresOptions{})
			vault.Write(t, "sys/auth/userpass", map[string]any{"type": "userpass"})
			kv := vault.KVAt(t, "secret", 2)
			kv.Put("admin", map[string]any{"username": pg.User, "password": pg.Password})
			kv.Put("account", map[string]any{"password": acctest.NewSecret(t)})
			ws := acctest.NewWorkspace(t, vault.Env()).Var("port", strconv.Itoa(pg.Port)).Var("secret", acctest.NewSecret(t))

			// This fills the servers as the recorded run did. Its own state is then thrown away.
			ws.WriteFile("main.tf", string(read(t, config))).Run("apply")
			recorded := config + "state"
			if _, err := os.Stat(recorded); os.IsNotExist(err) && *update {
				state := relocate(ws.ReadFile("terraform.tfstate"), "registry.terraform.io", 5432)
				check(t, os.WriteFile(recorded, []byte(state), 0o600))
			}
			// The claim on this server names this run's holder.
			holder := regexp.MustCompile(`"holder_id": ?"\w+"`)
			state := holder.ReplaceAllString(string(read(t, recorded)), holder.FindString(ws.ReadFile("terraform.tfstate")))
			ws.WriteFile("terraform.tfstate", relocate(state, ws.CLI.Registry(), pg.Port))

			ws.Run("plan", "-refresh=false", "-detailed-exitcode")
			ws.WantEmptyPlan()
		})
	}
}

// relocate changes the two things in a state that depend on where it was written.
func relocate(state, registry string, port int) string {
	state = regexp.MustCompile(`registry\.(terraform\.io|opentofu\.org)`).ReplaceAllString(state, registry)
	return regexp.MustCompile(`("port": |127\.0\.0\.1:)\d+`).ReplaceAllString(state, fmt.Sprintf("${1}%d", port))
}

func glob(t *testing.T, pattern string) []string {
	t.Helper()
	names, err := filepath.Glob(pattern)
	check(t, err)
	return names
}
