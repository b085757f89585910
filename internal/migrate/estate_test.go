package migrate_test

import (
	"archive/zip"
	"bytes"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/acctest"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/status"
)

// estate is the stack of that name, with the servers that it uses.
type estate struct {
	stack
	moto    *acctest.Moto
	cluster *acctest.Kubernetes
	name    string
	// bastions has the ID of each workspace's instance.
	bastions map[string]string
}

func newEstate(t *testing.T, vault *acctest.Vault) estate {
	acctest.RequireAWSProvider(t)
	acctest.RequireHelmProviders(t)
	e, remote := estate{moto: acctest.NewMoto(t), cluster: acctest.NewKubernetes(t), name: acctest.Unique("shop")}, t.TempDir()
	e.bastions = map[string]string{}
	// The CLIs install a module at an absolute path as they do one from afar.
	e.stack = newStack(t, "estate", strings.NewReplacer("UNIQUE", e.name, "REMOTE", remote, "NAMESPACE", e.cluster.Namespace),
		vault.Env(), e.moto.Env(), e.cluster.Env(), acctest.Env{"KUBE_CONFIG_PATH": e.cluster.Env()["KUBECONFIG"]})
	var code bytes.Buffer
	archive := zip.NewWriter(&code)
	must(archive.Create("h.py"))
	if err := errors.Join(archive.Close(), os.Rename(filepath.Join(e.Dir, "remote", "main.tf"), filepath.Join(remote, "main.tf"))); err != nil {
		t.Fatal(err)
	}
	must(e.moto.Try("ssm", "PutParameter",
		map[string]any{"Name": "/" + e.name + "/metrics-key", "Type": "SecureString", "Value": acctest.NewSecret(t)}))
	// The leak check would take a release's record in a Secret for a secret.
	e.WriteFile("fn.zip", code.String()).Setenv("HELM_DRIVER", "configmap").Setenv("TF_LOG", "").Var("partner_key", acctest.NewSecret(t))
	return e
}

// get asks moto for a service that does not take the JSON calls of Moto.Try.
func (e estate) get(service, path string) []byte {
	e.t.Helper()
	request := must(http.NewRequestWithContext(e.t.Context(), http.MethodGet, e.moto.URL+path, nil))
	request.Header.Set("Authorization", "AWS4-HMAC-SHA256 Credential=dummy/20200101/"+acctest.MotoRegion+"/"+service+"/aws4_request")
	reply, err := http.DefaultClient.Do(request)
	if err != nil {
		e.t.Fatal(err)
	}
	defer reply.Body.Close()
	body, err := io.ReadAll(reply.Body)
	if err != nil || reply.StatusCode != http.StatusOK {
		e.t.Fatalf("%s gives %s, %v: %s", path, reply.Status, err, body)
	}
	return body
}

// userData gives the script of a workspace's bastion.
func (e estate) userData(workspace string) string {
	e.t.Helper()
	var instance struct {
		UserData string `xml:"userData>value"`
	}
	reply := e.get("ec2", "/?Action=DescribeInstanceAttribute&Version=2016-11-15&Attribute=userData&InstanceId="+e.bastions[workspace])
	err := xml.Unmarshal(reply, &instance)
	script, _ := base64.StdEncoding.DecodeString(instance.UserData)
	if err != nil || !regexp.MustCompile(`--token \w{32}\n$`).Match(script) {
		e.t.Fatalf("the bastion's user_data has no token: %v\n%s", err, reply)
	}
	return string(script)
}

// checksum gives the pod's annotation, and checks that it is that of the Secret as it is now.
func (e estate) checksum(workspace string) string {
	e.t.Helper()
	object := e.cluster.Call(http.MethodGet, "/apis/apps/v1/namespaces/"+e.cluster.Namespace+"/deployments/shop-"+workspace, nil)
	for _, key := range []string{"spec", "template", "metadata", "annotations"} {
		object, _ = object[key].(map[string]any)
	}
	want := fmt.Sprintf("%x", sha256.Sum256(must(json.Marshal(e.cluster.Get("app-"+workspace)))))
	if object["checksum"] != want {
		e.t.Fatalf("in %s the pod's checksum is %v, and the Secret's is %s", workspace, object["checksum"], want)
	}
	return want
}

// live gives what the applications of a workspace read.
func (e estate) live(workspace string) map[string]string {
	name, values := e.name+"-"+workspace, map[string]string{}
	for _, key := range []string{"cart/session-key", "pay/session-key", "webhook", "partner-key", "auth-arn"} {
		reply := must(e.moto.Try("ssm", "GetParameter", map[string]any{"Name": "/" + name + "/" + key, "WithDecryption": true}))
		values[key] = reply["Parameter"].(map[string]any)["Value"].(string)
	}
	values["db"] = e.moto.Secret(name + "/db")

	var function struct {
		Environment struct{ Variables map[string]string }
	}
	configuration := e.get("lambda", "/2015-03-31/functions/"+name+"-auth/configuration")
	if err := json.Unmarshal(configuration, &function); err != nil || len(function.Environment.Variables) != 3 {
		e.t.Fatalf("the function has %v: %v", function, err)
	}
	maps.Copy(values, function.Environment.Variables)
	for _, secret := range []string{"app-", "dashboard-"} {
		for key, value := range e.cluster.Get(secret + workspace) {
			values[key] = value.(string)
		}
	}
	values["user_data"], values["checksum"] = e.userData(workspace), e.checksum(workspace)
	acctest.NotSecret(e.t, values["auth-arn"], values["AWS_ACCESS_KEY_ID"], "db1.example.com", "db2.example.com")
	for key, value := range values {
		if key != "auth-arn" && key != "AWS_ACCESS_KEY_ID" && key != "LOG_LEVEL" {
			acctest.Secret(e.t, value)
		}
	}
	return values
}

// wantChanged gives the live values, and checks which of them differ from before.
func (e estate) wantChanged(workspace string, before map[string]string, want ...string) map[string]string {
	e.t.Helper()
	after := e.live(workspace)
	changed := slices.DeleteFunc(slices.Sorted(maps.Keys(before)), func(key string) bool { return after[key] == before[key] })
	if slices.Sort(want); !slices.Equal(changed, want) {
		e.t.Fatalf("in %s these changed: %v, want %v", workspace, changed, want)
	}
	return after
}

// hosted gives what status tells of each hosted object in a workspace other than the default, by the block's name.
func (e estate) hosted(workspace string) map[string]status.Secret {
	e.t.Helper()
	var report struct{ Secrets []status.Secret }
	output := e.command(0, "status", "--format", "json", filepath.Join("terraform.tfstate.d", workspace, "terraform.tfstate"))
	if err := json.Unmarshal([]byte(output), &report); err != nil {
		e.t.Fatal(err)
	}
	objects := map[string]status.Secret{}
	for _, s := range report.Secrets {
		if name, isHosted := strings.CutPrefix(s.Address, "secrets_resource."); isHosted {
			objects[name] = s
		}
	}
	return objects
}

// wantStatus checks which hosted objects are still exposed, and which have another age than before.
func (e estate) wantStatus(workspace string, before map[string]status.Secret, wantExposed, wantYounger []string) {
	e.t.Helper()
	var exposed, younger []string
	after := e.hosted(workspace)
	for _, name := range slices.Sorted(maps.Keys(after)) {
		if *after[name].Exposed {
			exposed = append(exposed, name)
		}
		if !after[name].ChangedAt.Equal(*before[name].ChangedAt) {
			younger = append(younger, name)
		}
	}
	if !slices.Equal(exposed, wantExposed) || !slices.Equal(younger, wantYounger) {
		e.t.Errorf("%v are exposed and %v have a new age, want %v and %v", exposed, younger, wantExposed, wantYounger)
	}
}

func TestAccAnEstateIsHostedWithNoHandEdit(t *testing.T) {
	t.Parallel()
	acctest.RequireFull(t)
	vault := acctest.SharedVault(t)
	kv, e := vault.KV(t, 2), newEstate(t, vault)
	workspaces, before := []string{"default", "second"}, map[string]map[string]string{}
	for _, workspace := range workspaces {
		e.Run("workspace", "select", "-or-create", workspace)
		output := e.Run("apply").Text()
		created := regexp.MustCompile(`aws_instance\.bastion: Creation complete .*?\[id=(i-\w+)\]`).FindStringSubmatch(output)
		if created == nil {
			t.Fatal("the apply did not name the bastion")
		}
		e.bastions[workspace] = created[1]
		before[workspace] = e.live(workspace)
	}

	flags := []string{"--prefix", kv.Path("shop"), "--host", "--drop-outputs", "--write"}
	e.migrate(0, flags...)
	e.initialize()
	for _, workspace := range workspaces {
		e.Run("workspace", "select", workspace)
		e.Run("apply").Want("0 added", "0 destroyed").WantNo("Warning: Hosted")
		e.wantChanged(workspace, before[workspace])
	}
	for _, backup := range []string{"terraform.tfstate.backup", "terraform.tfstate.d/second/terraform.tfstate.backup"} {
		e.command(0, "audit", strings.TrimSuffix(backup, ".backup"))
		if err := os.Remove(filepath.Join(e.Dir, backup)); err != nil {
			t.Fatal(err)
		}
	}
	e.TakeLeaks() // of the states from before the move
	for _, workspace := range workspaces {
		e.Run("workspace", "select", workspace)
		e.WantEmptyPlan()
	}
	wantTexts(t, e.migrate(0, flags...), "There is nothing to change. No secret will remain")

	moved := e.hosted("second")
	e.WriteFile("aws.tf", strings.NewReplacer(`"info"`, `"debug"`, "db1.", "db2.").Replace(e.ReadFile("aws.tf"))).Run("apply")
	edited := e.wantChanged("second", before["second"], "LOG_LEVEL", "db")
	e.wantStatus("second", moved, []string{"app", "auth", "bastion", "dashboard", "shop", "uploader"}, nil)
	e.Var("rotation", "2").Plan().Apply().Want("secrets_resource.shop: Modifications complete")
	rotated := e.wantChanged("second", edited, "db", "DB_PASSWORD", "JWT_SECRET", "password", "webhook", "checksum")
	if password := kv.String("shop/second/all/db", "password"); rotated["DB_PASSWORD"] != password || !strings.Contains(rotated["db"], password) {
		t.Error("a consumer has another password than the stored one")
	}
	// The function still has its METRICS_KEY, and the Secret its access key.
	e.wantStatus("second", moved, []string{"app", "auth", "bastion", "uploader"}, []string{"app", "auth", "dashboard", "shop"})
	e.WantEmptyPlan()
	e.wantChanged("default", before["default"])
}
