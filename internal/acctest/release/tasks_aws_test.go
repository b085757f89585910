package release

import (
	"cmp"
	"encoding/json"
	"encoding/xml"
	"io/fs"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/url"
	"path"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/acctest"
)

// inFolder moves the examples' secrets to a folder of the test's own, since all tests share one moto.
func inFolder(folder, text string) string {
	return strings.NewReplacer(`"shop/`, `"`+folder+"/", `"/shop/`, `"/`+folder+"/", "=shop/", "="+folder+"/", ":shop/", ":"+folder+"/").
		Replace(text)
}

// dateAsAWSDoes mends two of moto's replies, from which the provider tells a rollback. moto lists each
// version with the time of the request, and does not count the move of a label as a change to the secret.
func dateAsAWSDoes(t *testing.T, moto *acctest.Moto) {
	var labelMovedAt atomic.Int64
	moto.Intercept(func(req acctest.MotoRequest, w http.ResponseWriter, forward func(http.ResponseWriter)) {
		recorded := httptest.NewRecorder()
		forward(recorded)
		var reply object
		_ = json.Unmarshal(recorded.Body.Bytes(), &reply)
		switch req.Operation {
		case "UpdateSecretVersionStage":
			labelMovedAt.Store(time.Now().Unix())
		case "DescribeSecret":
			if changed, ok := reply["LastChangedDate"].(float64); ok {
				reply["LastChangedDate"] = max(int64(changed), labelMovedAt.Load())
			}
		case "ListSecretVersionIds":
			versions, _ := reply["Versions"].([]any)
			for _, listed := range versions {
				version := listed.(object)
				read, err := moto.Try("secretsmanager", "GetSecretValue", object{"SecretId": reply["Name"], "VersionId": version["VersionId"]})
				if err != nil {
					t.Error(err)
				}
				version["CreatedDate"] = read["CreatedDate"]
			}
		}
		w.WriteHeader(recorded.Code)
		_ = json.NewEncoder(w).Encode(reply)
	})
}

// rollBack runs the guide's commands on a secret, and returns the second in which it began.
func rollBack(t *testing.T, moto *acctest.Moto, secret string) time.Time {
	began := time.Now().Truncate(time.Second)
	acctest.Shell(t, strings.Replace(exampleFile("aws-rollback/rollback.sh"), "shop/api-key", secret, 1), moto.Env(), acctest.Env{
		"AWS_DEFAULT_REGION": acctest.MotoRegion,
	})
	return began
}

// wantNotDueBefore fails if the next rotation could undo a rollback at once, as it would if it counted from the old value's write.
func wantNotDueBefore(t *testing.T, ws *acctest.Workspace, address string, earliest time.Time) {
	t.Helper()
	due, err := time.Parse(time.RFC3339, ws.Attr(address, "rotate_at"))
	check(t, err)
	if due.Before(earliest) {
		t.Errorf("%s is due at %s, want %s or later", address, due, earliest.UTC())
	}
}

const thirtyDays = 30 * 24 * time.Hour

func TestAccGuideRollsBackAPasswordInSecretsManager(t *testing.T) {
	t.Parallel()
	acctest.RequireFull(t)
	moto, folder := acctest.NewMoto(t), acctest.Unique("shop")
	dateAsAWSDoes(t, moto)
	ws := acctest.NewWorkspace(t, moto.Env()).WriteFile("main.tf", inFolder(folder, exampleFile("aws-rollback/main.tf")))
	secret := folder + "/api-key"
	ws.Run("apply")
	first := moto.Secret(secret)
	time.Sleep(2 * time.Second) // moto's times are whole seconds, and rotate_at is rounded up.
	ws.Run("apply", "-replace=secrets_password.api")
	if moto.Secret(secret) == first {
		t.Fatal("the password was not rotated")
	}

	rolledBackAt := rollBack(t, moto, secret)
	plan := ws.Plan().WantActions(map[string]string{"secrets_value.worker": "update"})
	plan.Want("The store has gone back to an older value")
	plan.Apply()
	if moto.Secret(secret) != first || !strings.Contains(moto.Parameter("/"+folder+"/worker"), first) {
		t.Error("the secret and its consumer do not both have the first password")
	}
	wantNotDueBefore(t, ws, "secrets_password.api", rolledBackAt.Add(thirtyDays))

	ws.Destroy().Want("Warning:", "on_destroy")
	if moto.Secret(secret) != first {
		t.Error("destroy removed a password that someone else had put back")
	}
}

func TestAccGuideRollsBackACredentialInSecretsManager(t *testing.T) {
	t.Parallel()
	acctest.RequireFull(t)
	secret := acctest.Unique("shop") + "/db"
	config := strings.Replace(exampleFile("rotation/main.tf"), `"secret/shop/db"`, `"`+secret+`"`+"\nstore = \"aws_secretsmanager\"", 1)
	w := newWorld(t, config)
	dateAsAWSDoes(t, w.aws())
	published := func() (login object) {
		check(t, json.Unmarshal([]byte(w.moto.Secret(secret)), &login))
		return login
	}
	w.Run("apply")
	first := published()
	time.Sleep(2 * time.Second) // moto's times are whole seconds, and rotate_at is rounded up.
	w.WriteFile("main.tf", w.local(strings.Replace(config, "rotation = 1", "rotation = 2", 1))).Run("apply")
	second := published()

	rolledBackAt := rollBack(t, w.moto, secret)
	w.Apply().Want("Another credential has been published")
	w.wantLogins(true, first, second)
	if user := w.Attr("secrets_credential.shop", "username"); user != first["username"] || !maps.Equal(published(), first) {
		t.Errorf("after the rollback, the current login is %s, and %s is published", user, published()["username"])
	}
	wantNotDueBefore(t, w.Workspace, "secrets_credential.shop", rolledBackAt.Add(thirtyDays))
}

// rolePolicies stands for IAM, since moto enforces no policy.
type rolePolicies struct {
	t      *testing.T
	folder string

	mu    sync.Mutex
	roles map[string]string   // The role of each session, by the ID of its access key.
	used  map[string][]string // The actions that each role has taken.
}

// statement reads the example's policy for shop-plan or shop-apply.
func (p *rolePolicies) statement(role string) (actions []string, resource string) {
	var policy struct {
		Statement [1]struct {
			Action   []string
			Resource string
		}
	}
	text := exampleFile("aws-two-roles/" + strings.TrimPrefix(role, "shop-") + ".json")
	if err := json.Unmarshal([]byte(inFolder(p.folder, text)), &policy); err != nil {
		p.t.Errorf("the role %q has no policy: %v", role, err)
	}
	return policy.Statement[0].Action, policy.Statement[0].Resource
}

// enforce fails the test for each request that AWS would deny.
func (p *rolePolicies) enforce(req acctest.MotoRequest, w http.ResponseWriter, forward func(http.ResponseWriter)) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if req.Operation == "AssumeRole" {
		recorded := httptest.NewRecorder()
		forward(recorded)
		var session struct {
			KeyID string `xml:"AssumeRoleResult>Credentials>AccessKeyId"`
		}
		_ = xml.Unmarshal(recorded.Body.Bytes(), &session)
		form, _ := url.ParseQuery(req.Body)
		p.roles[session.KeyID] = path.Base(form.Get("RoleArn"))
		_, _ = recorded.Body.WriteTo(w)
		return
	}
	_, credential, _ := strings.Cut(req.Header.Get("Authorization"), "Credential=")
	keyID, _, _ := strings.Cut(credential, "/")
	var named struct{ SecretID, Name string }
	_ = json.Unmarshal([]byte(req.Body), &named)
	role, action := p.roles[keyID], "secretsmanager:"+req.Operation
	arn := "arn:aws:secretsmanager:" + acctest.MotoRegion + ":123456789012:secret:" + cmp.Or(named.SecretID, named.Name)
	actions, resource := p.statement(role)
	if covered, _ := path.Match(resource, arn); !covered || !slices.Contains(actions, action) {
		p.t.Errorf("the role %q may not call %s on %s", role, action, arn)
	}
	p.used[role] = append(p.used[role], action)
	forward(w)
}

func TestAccGuidePlansWithOneAWSRoleAndAppliesWithAnother(t *testing.T) {
	t.Parallel()
	acctest.RequireFull(t)
	moto, folder := acctest.NewMoto(t), acctest.Unique("shop")
	policies := &rolePolicies{t: t, folder: folder, roles: map[string]string{}, used: map[string][]string{}}
	moto.Intercept(policies.enforce)
	ws := acctest.NewWorkspace(t, moto.Env()).WriteFile("main.tf", inFolder(folder, exampleFile("aws-two-roles/main.tf")))

	guide, err := fs.ReadFile(project, "templates/guides/permissions.md.tmpl")
	check(t, err)
	planCommand := strings.Fields(acctest.CommandIn(t, string(guide), "SECRETS_METADATA_ONLY=true terraform plan -var"))
	applyCommand := strings.Fields(acctest.CommandIn(t, string(guide), "terraform apply -var"))
	plan := func(flags ...string) acctest.Outcome {
		ws.Setenv("SECRETS_METADATA_ONLY", "true")
		defer ws.Setenv("SECRETS_METADATA_ONLY", "")
		return ws.Run(slices.Concat(planCommand[2:], flags)...).WantNo("Warning:")
	}

	// A creation, a rotation, a destroy, and a creation over the deleted secrets.
	var before string
	for _, flags := range [][]string{nil, {"-replace=secrets_password.cache"}, {"-destroy"}, nil} {
		plan(flags...)
		ws.Run(applyCommand[1:]...)
		password, consumer := moto.Secret(folder+"/cache"), moto.Secret(folder+"/app")
		if password == before || (password == "") != slices.Contains(flags, "-destroy") || !strings.Contains(consumer, password) {
			t.Fatalf("the plan with %q did not change the password and its consumer as it should", flags)
		}
		before = password
	}
	plan("-detailed-exitcode")

	for _, role := range []string{"shop-plan", "shop-apply"} {
		actions, _ := policies.statement(role)
		for _, action := range actions {
			if !slices.Contains(policies.used[role], action) {
				t.Errorf("the policy of %s allows %s, which it did not need", role, action)
			}
		}
	}
}
