package release

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/acctest"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/acctest/rig"
)

// rds is a state beside Secrets Manager and a PostgreSQL as RDS has it: with TLS, and a master user that is no superuser.
type rds struct {
	*acctest.Workspace
	t    *testing.T
	moto *acctest.Moto
	pg   *acctest.Postgres
	// folder goes before the name of each secret, since all tests share moto.
	folder string
}

func newRDS(t *testing.T) *rds {
	r := &rds{t: t, moto: acctest.NewMoto(t), folder: acctest.Unique("rds") + "/"}
	pg := acctest.NewPostgres(t, acctest.PostgresOptions{TLS: true})
	pg.SQL(t, "CREATE ROLE master LOGIN CREATEROLE")
	r = r.stateOn(pg)
	r.setMaster("shop/rds-master")
	return r
}

// stateOn is another, empty state. It has no login in its environment.
func (r rds) stateOn(pg *acctest.Postgres) *rds {
	// The AWS provider logs requests and replies.
	env := acctest.Env{"PGPORT": fmt.Sprint(pg.Port), "TF_LOG_PROVIDER_AWS": "off"}
	r.Workspace, r.pg = acctest.NewWorkspace(r.t, r.moto.Env(), env), pg
	r.WriteFile("global-bundle.pem", string(read(r.t, pg.CACertFile)))
	return &r
}

// setMaster gives the master user a new password, and stores it.
func (r *rds) setMaster(name string) {
	password := acctest.NewSecret(r.t)
	r.pg.SQL(r.t, "ALTER ROLE master PASSWORD '%s'", password)
	r.moto.PutSecret(r.folder+name, fmt.Sprintf(`{"username": "master", "password": %q}`, password))
}

// logInPostgreSQLProvider gives cyrilgdn/postgresql the master user's login.
func (r *rds) logInPostgreSQLProvider() {
	r.Setenv("PGUSER", "master").Setenv("PGPASSWORD", r.stored("shop/rds-master").Password)
	r.Setenv("PGSSLMODE", "verify-full").Setenv("PGSSLROOTCERT", r.pg.CACertFile)
}

// use writes a file of an example under a name, with the test's server and secrets in it.
func (r *rds) use(name, example string) *rds {
	r.WriteFile(name, strings.NewReplacer("staging-db.example.com", r.pg.Host, "db.example.com", r.pg.Host,
		"shop/", r.folder+"shop/", "staging/", r.folder+"staging/").Replace(exampleFile(example)))
	return r
}

// edit changes a file as the guide tells the reader to.
func (r *rds) edit(name, from, to string) *rds {
	r.t.Helper()
	text := r.ReadFile(name)
	if !strings.Contains(text, from) {
		r.t.Fatalf("%s lacks %q", name, from)
	}
	r.WriteFile(name, strings.Replace(text, from, to, 1))
	return r
}

type login struct{ Username, Password string }

func (r *rds) stored(name string) (l login) {
	_ = json.Unmarshal([]byte(r.moto.Secret(r.folder+name)), &l) // An empty login fails the check that follows.
	return l
}

func (r *rds) wantLogins(logins ...login) {
	r.t.Helper()
	for _, l := range logins {
		rig.WantRoleLogin(r.t, r.pg, l.Username, l.Password)
	}
}

func (r *rds) wantRefused(logins ...login) {
	r.t.Helper()
	for _, l := range logins {
		rig.WantNoRoleLogin(r.t, r.pg, l.Username, l.Password)
	}
}

// startApplication reads shop/db once, and logs in with that until it is stopped. No login may fail.
func (r *rds) startApplication() (stop func()) {
	held, stopping, result := r.stored("shop/db"), make(chan struct{}), make(chan error)
	go func() {
		var failures error
		for stopped := false; !stopped; {
			select {
			case <-stopping:
				stopped = true
			case <-time.After(250 * time.Millisecond):
			}
			failures = errors.Join(failures, r.pg.Login(held.Username, held.Password))
		}
		result <- failures
	}()
	stop = sync.OnceFunc(func() {
		close(stopping)
		if err := <-result; err != nil {
			r.t.Errorf("the application failed to log in as %s: %v", held.Username, err)
		}
	})
	r.t.Cleanup(stop)
	return stop
}

// withCredential starts from a credential at shop/db, in credential.tf, which is inside the overlap of a rotation.
func (r *rds) withCredential() (previous, current login) {
	r.pg.SQL(r.t, "SET ROLE master; CREATE ROLE shop")
	_, resource, _ := strings.Cut(r.use("credential.tf", "credentials/move/to/main.tf").ReadFile("credential.tf"), "}\n")
	r.WriteFile("credential.tf", resource).Run("apply")
	previous = r.stored("shop/db")
	r.edit("credential.tf", "overlap", "keepers = { rotation = 1 }\noverlap").Run("apply")
	return previous, r.stored("shop/db")
}
