package release

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/acctest"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/acctest/rig"
)

// These tests take the steps of the guides for a reader on AWS, in the guides' order, on the guides' own examples.

func TestAccGuideRotatesALoginThatIsInUse(t *testing.T) {
	t.Parallel()
	acctest.RequireAWSProvider(t)
	acctest.RequireCLI(t, acctest.Removed)
	r := newRDS(t)
	r.pg.SQL(t, "CREATE DATABASE shop OWNER master")
	r.logInPostgreSQLProvider()
	r.use("providers.tf", "existing-login/before/providers.tf").use("main.tf", "existing-login/before/main.tf")
	r.WriteFile("grant.tf", `
		resource "postgresql_grant" "shop" {
		  role        = postgresql_role.shop.name
		  database    = "shop"
		  object_type = "database"
		  privileges  = ["CREATE"]
		}`).Run("apply")
	original, stop := r.stored("shop/db"), r.startApplication()
	acctest.Secret(t, original.Password)
	const role = "SELECT oid, has_database_privilege(oid, 'shop', 'CREATE') FROM pg_roles WHERE rolname = 'shop'"
	roleBefore := r.pg.SQL(t, role)
	wantFinding := func(want bool) {
		t.Helper()
		report, err := exec.Command(rig.Must(acctest.ProviderBinary()), "audit", r.Dir+"/terraform.tfstate").CombinedOutput()
		if (err != nil) != want {
			t.Fatalf("audit should find a secret: %v, and gave %v:\n%s", want, err, report)
		}
	}
	wantFinding(true)

	t.Log("the takeover")
	r.use("providers.tf", "existing-login/after/providers.tf").use("main.tf", "existing-login/after/main.tf")
	r.use("takeover.tf", "existing-login/after/takeover.tf").edit("grant.tf", "postgresql_role", "secrets_postgresql_role")
	r.Run("apply").Want("1 imported, 1 added, 1 changed, 1 destroyed", "The stored credential is kept")
	if r.stored("shop/db") != original {
		t.Fatal("the takeover has changed the login")
	}
	wantFinding(false)
	var takenOver acctest.Evidence
	takenOver.Add(acctest.InState, "after the takeover", []byte(r.ReadFile("terraform.tfstate")))
	if leaks := takenOver.Search(original.Password); len(leaks) > 0 {
		t.Error(leaks[0])
	}
	r.WriteFile("takeover.tf", "").WriteFile("terraform.tfstate.backup", "")
	if len(r.TakeLeaks()) == 0 {
		t.Fatal("the leak check should have found the password in the old state")
	}
	r.WantEmptyPlan()

	t.Log("the first rotation")
	r.edit("main.tf", "rotation = 1", "rotation = 2").Run("apply")
	rotated := r.stored("shop/db")
	if rotated.Username != "shop_a" || !strings.Contains(r.moto.Secret(r.folder+"shop/db"), `"dbname":"shop"`) {
		t.Errorf("the secret should name shop_a and keep its other key, and names %s", rotated.Username)
	}
	stop()
	stop = r.startApplication()

	t.Log("the end of the old password")
	r.edit("main.tf", `"1d"`, `"0s"`).Run("apply").Want("Previous credential will be ended")
	r.wantRefused(original)
	r.edit("main.tf", `"0s"`, `"1d"`).edit("main.tf", "= true", "= false").Apply()
	stop()
	rig.WantSQL(t, r.pg, roleBefore, role)
	rig.WantSQL(t, r.pg, "t", "SELECT has_database_privilege('shop_a', 'shop', 'CREATE')")
	if r.stored("shop/db") != rotated {
		t.Error("the credential has been rotated again")
	}
}

func TestAccGuideRotatesTheAdministrator(t *testing.T) {
	t.Parallel()
	acctest.EitherCLI(t)
	r := newRDS(t)
	first := r.stored("shop/rds-master")
	_, held := r.withCredential()
	r.use("main.tf", "credentials/administrator/main.tf").Apply()
	if r.wantLogins(first); r.stored("shop/rds-master") != first {
		t.Fatal("the first apply has changed the password")
	}

	t.Log("the same apply rotates a credential, for which it logs in as the administrator")
	r.edit("credential.tf", `"1d"`, `"0s"`).edit("credential.tf", "rotation = 1", "rotation = 2")
	r.edit("main.tf", "rotation = 1", "rotation = 2").Apply()
	second := r.stored("shop/rds-master")
	r.wantLogins(second, r.stored("shop/db"))
	r.wantRefused(first, held)

	t.Log("a run ends after it has written the store")
	r.edit("main.tf", "rotation = 2", "rotation = 3").Run("apply", "-target=secrets_password.master")
	r.Apply()
	r.wantRefused(second)
	r.Destroy()
	r.wantLogins(r.stored("shop/rds-master"))
}

func TestAccGuideMovesACredentialToAnotherState(t *testing.T) {
	t.Parallel()
	acctest.EitherCLI(t)
	acctest.RequireCLI(t, acctest.Removed)
	from := newRDS(t)
	previous, current := from.withCredential()
	to := from.stateOn(from.pg)
	to.use("main.tf", "credentials/move/to/main.tf").Apply().Want("1 imported", "becomes the previous one")
	from.Run("plan").Want("Another resource holds the account")
	from.use("credential.tf", "credentials/move/from/main.tf").Apply()
	if to.wantLogins(previous, current); to.stored("shop/db") != current || len(from.Resources()) > 0 {
		t.Fatal("the credential should be unchanged, and gone from the old state")
	}

	to.edit("main.tf", `"1d"`, "\"0s\"\nkeepers = { rotation = 1 }").Apply()
	to.wantLogins(to.stored("shop/db"))
	to.wantRefused(previous, current)
}

func TestAccGuideStartsAStagingCopyFromASnapshot(t *testing.T) {
	t.Parallel()
	acctest.EitherCLI(t)
	acctest.RequireFull(t)
	production := newRDS(t)
	previous, current := production.withCredential()
	restore := func() *rds {
		staging := production.stateOn(production.pg.Clone(t))
		staging.setMaster("staging/rds-master")
		return staging.use("main.tf", "credentials/staging/main.tf")
	}

	staging := restore()
	staging.edit("main.tf", `"overwrite"`, `"fail"`).Fail("apply").Want("a clone of the database", production.folder+"shop/db")
	staging.edit("main.tf", `"fail"`, `"overwrite"`).Apply()
	staging.wantLogins(staging.stored("staging/db"), current)
	staging.wantRefused(previous)
	staging.edit("main.tf", `"1h"`, `"0s"`).Apply()
	staging.wantRefused(current)

	t.Log("a newer snapshot takes the copy's place")
	state := staging.ReadFile("terraform.tfstate")
	staging = restore()
	staging.WriteFile("terraform.tfstate", state).Fail("apply").Want("has the claim on")
	staging.Run("state", "rm", "secrets_credential.shop")
	staging.Apply()
	staging.wantLogins(staging.stored("staging/db"))

	staging.Destroy()
	if production.wantLogins(previous, current); production.stored("shop/db") != current {
		t.Error("production's secret has changed")
	}
	production.WantEmptyPlan()
}

func TestAccGuideHandsOneSecretOnInThreeWays(t *testing.T) {
	t.Parallel()
	acctest.RequireAWSProvider(t)
	acctest.RequireCLI(t, acctest.WriteOnly)
	r, name := newRDS(t), acctest.Unique("mailer")
	r.logInPostgreSQLProvider()
	r.use("providers.tf", "three-ways/providers.tf").use("main.tf", "three-ways/main.tf")
	r.edit("main.tf", `function_name = "mailer"`, fmt.Sprintf("function_name = %q", name))
	const trust = `{"Version": "2012-10-17", "Statement": [{"Effect": "Allow", "Action": "sts:AssumeRole",
		"Principal": {"Service": ["lambda.amazonaws.com", "ecs-tasks.amazonaws.com"]}}]}`
	aws := func(command string) string {
		return strings.TrimSpace(acctest.Shell(t, "aws --output text "+command, r.moto.Env()))
	}
	r.Var("role_arn", aws("iam create-role --query Role.Arn --role-name "+name+" --assume-role-policy-document '"+trust+"'"))

	handedOn := func() string {
		t.Helper()
		r.Apply()
		password := r.moto.Secret(r.folder + "shop/reports")
		task := r.Attr("aws_ecs_task_definition.reports", "container_definitions")
		for _, attribute := range []string{"store_id", "wo_version"} {
			if !strings.Contains(task, `"`+r.Attr("secrets_password.reports", attribute)+`"`) {
				t.Errorf("the task definition lacks the password's %s", attribute)
			}
		}
		r.wantLogins(login{"reports", password})
		if aws("lambda get-function-configuration --query Environment.Variables.PGPASSWORD --function-name "+name) != password {
			t.Error("the function lacks the stored password")
		}
		return password
	}
	first := handedOn()
	r.edit("main.tf", "rotation = 1", "rotation = 2")
	if handedOn() == first {
		t.Error("the password was not rotated")
	}
}
