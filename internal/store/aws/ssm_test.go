package aws

import (
	"encoding/json"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/acctest"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/secret"
)

func newParameter(t *testing.T) (*acctest.Moto, *ParameterStore, secret.Ref) {
	moto, client := onMoto(t)
	return moto, client.ParameterStore(), parameterRef(acctest.Unique("shop/db"))
}

func TestParameterIsReadByLabelAndByARN(t *testing.T) {
	moto, store, ref := newParameter(t)
	moto.PutParameter(ref.Path, "one")
	moto.Call("ssm", "LabelParameterVersion", fields{"Name": ref.Path, "Labels": []string{"stable"}})
	moto.PutParameter(ref.Path, "two")
	byARN := secret.Ref{Store: ref.Store, Path: "arn:aws:ssm:" + acctest.MotoRegion + ":123456789012:parameter" + ref.Path}
	wantText(t, store, byARN, "two")
	_, err := store.Traits(t.Context(), byARN)
	wantError(t, err, secret.Unsupported, "by name")

	_, err = store.Read(t.Context(), parameterRef(ref.Path+":stable"))
	wantError(t, err, secret.Invalid, "give it as the version")
	ref.Version = "stable"
	wantText(t, store, ref, "one")
}

// moto keeps what a request leaves out and AWS does not, so this reads the request.
func TestOverwriteRepeatsTheParametersSettings(t *testing.T) {
	moto, store, ref := newParameter(t)
	want := fields{
		"Type":           "SecureString",
		"KeyId":          "alias/theirs",
		"Description":    "theirs",
		"AllowedPattern": "^[a-z]+$",
		"Tier":           "Advanced",
	}
	create := fields{"Name": ref.Path, "Value": "old"}
	for name, value := range want {
		create[name] = value
	}
	moto.Call("ssm", "PutParameter", create)
	for i, key := range []string{"", "alias/ours"} {
		_, err := write(t, store, ref, "new", key)
		must(t, err)
		var sent fields
		must(t, json.Unmarshal([]byte(moto.Requests("PutParameter")[i].Body), &sent))
		for name := range want {
			if sent[name] != want[name] {
				t.Errorf("with the key %q, %s was sent as %v", key, name, sent[name])
			}
		}
		want["KeyId"] = "alias/ours"
	}
}

func TestUnencryptedParameterIsReadAndNotWritten(t *testing.T) {
	moto, store, ref := newParameter(t)
	moto.Call("ssm", "PutParameter", fields{"Name": ref.Path, "Value": "a,b", "Type": "StringList"})
	_, err := write(t, store, ref, "new", "")
	wantError(t, err, secret.Unsupported, "StringList", "SecureString")
	wantText(t, store, ref, "a,b")
}

func TestListTellsWhichParametersAreUnencrypted(t *testing.T) {
	moto, store, ref := newParameter(t)
	for _, typ := range []string{"String", "StringList", "SecureString"} {
		moto.Call("ssm", "PutParameter", fields{"Name": ref.Path + "/" + typ, "Value": "a", "Type": typ})
	}
	entries, err := store.List(t.Context(), ref, 10)
	if err != nil || len(entries) != 3 {
		t.Fatalf("got %v, %v", entries, err)
	}
	for _, entry := range entries {
		if entry.Unencrypted == (entry.Name == "SecureString") {
			t.Errorf("got %+v", entry)
		}
	}
}

func TestWriteBuriedByOursIsPutBack(t *testing.T) {
	moto, store, ref := newParameter(t)
	moto.PutParameter(ref.Path, "old")
	onFirst(moto, "PutParameter", func(w http.ResponseWriter, forward forwarder) {
		moto.PutParameter(ref.Path, "theirs")
		forward(w)
	})
	_, err := write(t, store, ref, "ours", "")
	wantError(t, err, secret.Conflict)
	wantText(t, store, ref, "theirs")

	moto.Intercept(func(req acctest.MotoRequest, w http.ResponseWriter, forward forwarder) {
		if req.Operation == "PutParameter" {
			moto.PutParameter(ref.Path, "theirs again")
		}
		forward(w)
	})
	_, err = write(t, store, ref, "ours", "")
	wantError(t, err, secret.Buried, "get-parameter-history", "version 6, and they wrote 5, 7.")
	t.Run("its command lists them", func(t *testing.T) {
		acctest.RequireFull(t)
		listed := acctest.Shell(t, acctest.CommandIn(t, err.Error(), "aws ssm"), moto.Env(), acctest.Env{"AWS_REGION": "ap-south-1"})
		if !strings.Contains(listed, `"Version": 7`) {
			t.Error(listed)
		}
	})
}

func TestOverwriteWithALostReplyIsUncertainAndNotRepeated(t *testing.T) {
	moto, store, ref := newParameter(t)
	moto.PutParameter(ref.Path, "old")
	onFirst(moto, "PutParameter", loseReply)
	_, err := write(t, store, ref, "new", "")
	wantError(t, err, secret.Unreachable)
	if n := len(moto.Requests("PutParameter")); n != 1 || !secret.AsError(err).Uncertain {
		t.Fatalf("%d attempts, and the error %#v", n, secret.AsError(err))
	}
}

func TestWriteBuriedByOursIsPutBackAlthoughTheReplyIsLost(t *testing.T) {
	moto, store, ref := newParameter(t)
	moto.PutParameter(ref.Path, "old")
	onFirst(moto, "PutParameter", func(w http.ResponseWriter, forward forwarder) {
		moto.PutParameter(ref.Path, "theirs")
		loseReply(w, forward)
	})
	_, err := write(t, store, ref, "ours", "")
	wantError(t, err, secret.Conflict)
	wantText(t, store, ref, "theirs")
}

func TestDescribeDecryptsNothing(t *testing.T) {
	moto, store, ref := newParameter(t)
	for _, value := range []string{"one", "two"} {
		_, err := write(t, store, ref, value, "")
		must(t, err)
	}
	for _, req := range moto.Requests("") {
		var sent struct{ WithDecryption bool }
		if must(t, json.Unmarshal([]byte(req.Body), &sent)); sent.WithDecryption {
			t.Errorf("%s asked for decryption", req.Operation)
		}
	}
}

func TestRemoveWaitsUntilTheParameterIsSeenToBeGone(t *testing.T) {
	moto, store, ref := newParameter(t)
	base, err := write(t, store, ref, "old", "")
	must(t, err)
	stale := moto.Call("ssm", "GetParameter", fields{"Name": ref.Path})
	var lagged atomic.Int64
	moto.Intercept(func(req acctest.MotoRequest, w http.ResponseWriter, forward forwarder) {
		if req.Operation == "GetParameter" && len(moto.Requests("DeleteParameter")) > 0 && lagged.Add(1) <= 2 {
			_ = json.NewEncoder(w).Encode(stale)
		} else {
			forward(w)
		}
	})
	must(t, store.Remove(t.Context(), ref, base, secret.WriteOptions{}))
	_, err = store.Read(t.Context(), ref)
	wantError(t, err, secret.Missing)
}
