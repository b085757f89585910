package aws

import (
	"fmt"
	"maps"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/acctest"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/ledger"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/ownership"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/secret"
)

type fullStore interface {
	secret.Writer
	secret.Labeler
	secret.Configurer
}

// inBothStores gives a name that holds nothing yet in each store.
func inBothStores(client *Client) map[secret.Ref]fullStore {
	name := acctest.Unique("shop/db")
	return map[secret.Ref]fullStore{secretRef(name): client.SecretsManager(), parameterRef(name): client.ParameterStore()}
}

func wantTags(t *testing.T, store secret.Describer, ref secret.Ref, want map[string]string) {
	t.Helper()
	if meta, err := store.Describe(t.Context(), ref); err != nil || !maps.Equal(meta.Labels, want) {
		t.Fatalf("%s has the tags %v, want %v: %v", ref, meta.Labels, want, err)
	}
}

func TestSecretIsTaggedAsItIsCreatedAndADroppedLabelGivesWayToTheDefault(t *testing.T) {
	moto, _ := onMoto(t)
	opts := secret.WriteOptions{Labels: map[string]string{"team": "shop", "tier": "1"}}
	for ref, store := range inBothStores(connect(t, moto.URL, Config{DefaultTags: map[string]string{"team": "all", "env": "prod"}})) {
		var base secret.Meta
		for _, value := range []string{"created", "overwritten"} {
			var err error
			base, err = store.Write(t.Context(), ref, secret.NewValue(value), base, opts)
			must(t, err)
			wantTags(t, store, ref, map[string]string{"env": "prod", "team": "shop", "tier": "1"})
		}
		must(t, store.Label(t.Context(), ref, nil, []string{"team", "tier"}))
		wantTags(t, store, ref, map[string]string{"env": "prod", "team": "all"})
	}
}

func TestDeniedTagsAtCreationNameTheActionThatIsMissing(t *testing.T) {
	for ref, action := range map[secret.Ref]string{
		secretRef("db"): "secretsmanager:TagResource", parameterRef("db"): "ssm:AddTagsToResource",
	} {
		url, _ := scripted(t, func(_ int64, w http.ResponseWriter, r *http.Request) {
			if strings.HasSuffix(r.Header.Get("X-Amz-Target"), "DescribeSecret") {
				refuse(w, 400, "ResourceNotFoundException", "")
			} else {
				refuse(w, 400, "AccessDeniedException", "User ci is not authorized to perform: "+action)
			}
		})
		client := connect(t, url, Config{DefaultTags: map[string]string{"env": "prod"}})
		stores := map[string]secret.Writer{SecretsManagerName: client.SecretsManager(), ParameterStoreName: client.ParameterStore()}
		_, err := stores[ref.Store].Write(t.Context(), ref, secret.NewValue("value"), secret.Meta{}, secret.WriteOptions{})
		wantError(t, err, secret.Denied, `"Action": "`+action+`"`)
	}
}

func TestDescriptionIsSetOnlyIfItDiffersAndKeepsTheValue(t *testing.T) {
	moto, client := onMoto(t)
	for ref, store := range inBothStores(client) {
		_, err := store.Write(t.Context(), ref, secret.NewValue("value"), secret.Meta{}, secret.WriteOptions{Description: new("first")})
		must(t, err)
		for _, description := range []*string{new("first"), nil, new("second"), new("second"), new("")} {
			must(t, store.Configure(t.Context(), ref, secret.WriteOptions{Description: description}))
		}
		wantText(t, store, ref, "value")
	}
	for operation, want := range map[string][]string{
		"CreateSecret": {"first"}, "UpdateSecret": {"second", ""}, "PutParameter": {"first", "second", ""},
	} {
		requests := moto.Requests(operation)
		if len(requests) != len(want) {
			t.Fatalf("%d of %s, want %d", len(requests), operation, len(want))
		}
		for i, req := range requests {
			if !strings.Contains(req.Body, fmt.Sprintf(`"Description":%q`, want[i])) {
				t.Errorf("%s sent %s, want the description %q", operation, req.Body, want[i])
			}
		}
	}
}

func TestTierGoesUpAndNeverDown(t *testing.T) {
	moto, store, ref := newParameter(t)
	moto.PutParameter(ref.Path, "value")
	for _, tier := range []string{"Standard", "Advanced", "Advanced", "Intelligent-Tiering"} {
		must(t, store.Configure(t.Context(), ref, secret.WriteOptions{Tier: tier}))
	}
	wantError(t, store.Configure(t.Context(), ref, secret.WriteOptions{Tier: "Standard"}), secret.Unsupported, "cannot move it back")
	if puts := moto.Requests("PutParameter"); len(puts) != 1 || !strings.Contains(puts[0].Body, `"Tier":"Advanced"`) {
		t.Errorf("sent %v, want one move to the advanced tier", puts)
	}
}

func TestOthersKeysAreWrittenBackAsTheyWereSpelled(t *testing.T) {
	moto, client := onMoto(t)
	const theirs = `"half":"\ud800","nested":{"z":"\udc00","a":1.50},"twice":1,"twice":2,"\ud800":"a","\ud801":"b"`
	for ref, store := range inBothStores(client) {
		put, get := func(name, text string) { moto.PutSecret(name, text) }, moto.Secret
		if ref.Store == ParameterStoreName {
			put, get = moto.PutParameter, moto.Parameter
		}
		put(ref.Path, `{ "changed": "old", `+theirs+" }\n")
		manager := ownership.Manager{Store: store, Ledger: &ledger.Ledger{}, Timeout: time.Minute}
		overwrite := ownership.Transition{
			Source: ownership.Given, From: ownership.ManagedKeys{Ref: ref}, Keys: []string{"added", "changed"},
			Intent: ownership.Intent{Given: true, IfExists: secret.Overwrite},
		}
		_, err := manager.Apply(t.Context(), ownership.Prior{}, overwrite, ownership.Change{
			Value: func() (secret.Value, error) { return secret.NewValue(fields{"added": "new", "changed": "new"}), nil },
		})
		if got, want := get(ref.Path), `{"added":"new","changed":"new",`+theirs+"}"; err != nil || got != want {
			t.Errorf("%s is %s, want %s: %v", ref, got, want, err)
		}
	}
}

func TestReplicatedSecretIsLeftWithItsRemedy(t *testing.T) {
	moto, store, ref := newSecret(t)
	base, err := write(t, store, ref, "value", "")
	must(t, err)
	moto.Call("secretsmanager", "ReplicateSecretToRegions",
		fields{"SecretId": ref.Path, "AddReplicaRegions": []fields{{"Region": "us-west-2"}}})
	moto.Intercept(func(req acctest.MotoRequest, w http.ResponseWriter, forward forwarder) {
		if req.Operation == "DeleteSecret" {
			refuse(w, 400, "InvalidParameterException", "You can't delete secret that still has replica regions [us-west-2].")
		} else {
			forward(w)
		}
	})
	for _, err := range []error{store.Remove(t.Context(), ref, base, secret.WriteOptions{}), store.Purge(t.Context(), ref)} {
		wantError(t, err, secret.Failed, "remove-regions-from-replication --region eu-west-1", "--remove-replica-regions us-west-2")
	}
	t.Run("its command removes them", func(t *testing.T) {
		acctest.RequireFull(t)
		acctest.Shell(t, acctest.CommandIn(t, store.Purge(t.Context(), ref).Error(), "aws secretsmanager"), moto.Env())
		if r, err := store.lookUp(t.Context(), ref); err != nil || len(r.ReplicationStatus) > 0 {
			t.Errorf("the replicas are %v, %v", r.ReplicationStatus, err)
		}
	})
}

func TestReplicaNamesItsPrimaryRegion(t *testing.T) {
	url, _ := scripted(t, func(_ int64, w http.ResponseWriter, r *http.Request) {
		if strings.HasSuffix(r.Header.Get("X-Amz-Target"), "DescribeSecret") {
			fmt.Fprint(w, `{"PrimaryRegion": "us-west-2", "VersionIdsToStages": {"v": ["AWSCURRENT"]}}`)
		} else {
			refuse(w, 400, "InvalidParameterException", "Operation not permitted on a replica secret.")
		}
	})
	store, base := connect(t, url, Config{}).SecretsManager(), secret.Meta{Status: secret.StatusLive, Version: "v"}
	_, err := store.Write(t.Context(), secretRef("db"), secret.NewValue("value"), base, secret.WriteOptions{})
	for _, err := range []error{err, store.Remove(t.Context(), secretRef("db"), base, secret.WriteOptions{})} {
		wantError(t, err, secret.Unsupported, "replica", "us-west-2")
	}
}

func TestReferenceToSecretsManagerIsDescribedWithoutItsValue(t *testing.T) {
	moto, manager, ref := newSecret(t)
	want, err := manager.Write(t.Context(), ref, secret.NewValue("value"), secret.Meta{},
		secret.WriteOptions{Labels: map[string]string{"team": "shop"}})
	must(t, err)
	store, reference := manager.client.ParameterStore(), parameterRef(referencePrefix+ref.Path)
	got, err := store.Describe(t.Context(), reference)
	if err != nil || got.ID != want.ID || !got.Revision().Equal(want.Revision()) || got.Labels["team"] != "shop" {
		t.Errorf("described %+v, want %+v: %v", got, want, err)
	}
	if n := len(moto.Requests("GetParameter")) + len(moto.Requests("GetSecretValue")); n > 0 {
		t.Errorf("the value was asked for %d times", n)
	}
	wantText(t, store, reference, "value")

	onFirst(moto, "GetParameter", func(w http.ResponseWriter, _ forwarder) {
		fmt.Fprintf(w, `{"Parameter": {"Value": "value", "Version": 0, "SourceResult": "{\"versionId\": \"%s\"}"}}`, want.Version)
	})
	if read, err := store.Read(t.Context(), reference); err != nil || read.Version != want.Version {
		t.Errorf("read version %q, want the secret's own: %v", read.Version, err)
	}
}

func TestParameterHasItsTagsByARNUnlessItIsAnotherAccounts(t *testing.T) {
	moto, store, ref := newParameter(t)
	tags := map[string]string{"team": "shop"}
	written, err := store.Write(t.Context(), ref, secret.NewValue("value"), secret.Meta{}, secret.WriteOptions{Labels: tags})
	must(t, err)
	byARN := secret.Ref{Store: ref.Store, Path: written.ID}
	wantTags(t, connect(t, moto.URL, Config{Region: "us-west-2"}).ParameterStore(), byARN, tags)

	onFirst(moto, "ListTagsForResource", func(w http.ResponseWriter, _ forwarder) { refuse(w, 400, "AccessDeniedException", "no") })
	wantTags(t, store, byARN, nil)

	byARN.Path = strings.Replace(written.ID, "123456789012", "111122223333", 1)
	onFirst(moto, "GetParameter", func(w http.ResponseWriter, _ forwarder) {
		fmt.Fprintf(w, `{"Parameter": {"Value": "shared", "Version": 1, "ARN": %q}}`, byARN.Path)
	})
	wantTags(t, store, byARN, nil)
}
