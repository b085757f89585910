package kubernetes_test

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/ledger"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/ownership"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/secret"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/secret/storetest"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/store"
)

func TestAccConformance(t *testing.T) {
	c := start(t)
	storetest.Run(t, storetest.Subject{
		Store: c.store, Ref: c.ref, Separator: "-",
		Seed: func(_ *testing.T, ref secret.Ref, value fields) {
			value = maps.Clone(value)
			for key, field := range value {
				if binary, ok := field.(secret.Bytes); ok {
					value[key] = []byte(binary)
				}
			}
			c.Put(ref.Path[len(c.Path("")):], value)
		},
		Versioned: true, Bytes: true, TextOnly: true, EmptyText: true, CompareAndSwap: true,
	})
}

func TestAccWriteChangesOnlyTheData(t *testing.T) {
	c := start(t)
	metadata := fields{
		"name": "app", "labels": fields{"team": "shop"}, "annotations": fields{"note": "kept"}, "finalizers": []any{"example.com/hold"},
		"ownerReferences": []any{fields{"apiVersion": "v1", "kind": "Pod", "name": "owner", "uid": "1"}},
	}
	c.Call(http.MethodPost, c.SecretURL(""), fields{"metadata": metadata, "type": "example.com/license"})
	must(t, c.write("app", fields{"a": "one"}, ""))
	object := c.Object("app")
	for name, want := range metadata {
		if got := object["metadata"].(fields)[name]; !reflect.DeepEqual(got, want) {
			t.Errorf("%s became %v", name, got)
		}
	}
	if object["type"] != "example.com/license" {
		t.Errorf("the type became %v", object["type"])
	}
	wantError(t, c.write("app", fields{"a": "two"}, "Opaque"), secret.Unsupported, `has the type "example.com/license"`)

	c.Call(http.MethodDelete, c.SecretURL("app"), nil)
	wantError(t, c.write("app", fields{"a": "two"}, ""), secret.Unsupported, "is being deleted", "example.com/hold")
}

func TestAccLastKeyTakesOnlyOurOwnSecretAlong(t *testing.T) {
	c := start(t)
	for name, test := range map[string]struct {
		theirs  fields // the Secret that another tool created, if any
		key     string
		policy  secret.OnDestroy
		stays   bool
		refusal string
	}{
		"ours":   {key: "a", policy: secret.RemoveOwn},
		"theirs": {theirs: fields{}, key: "a", policy: secret.RemoveOwn, stays: true},
		"whole":  {theirs: fields{}, key: ownership.WholeSecret, policy: secret.RemoveOwn, stays: true},
		"purged": {theirs: fields{}, key: "a", policy: secret.Purge},
		"tls": {
			theirs: fields{"type": "kubernetes.io/tls", "data": fields{"tls.key": "", "tls.crt": ""}},
			key:    "tls.key", policy: secret.RemoveOwn, stays: true,
		},
		"ssh": {
			theirs: fields{"type": "kubernetes.io/ssh-auth", "stringData": fields{"ssh-privatekey": "to be filled"}},
			key:    "ssh-privatekey", policy: secret.RemoveOwn, stays: true, refusal: `or "purge" to delete the Secret`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			if test.theirs != nil {
				test.theirs["metadata"] = fields{"name": name, "annotations": fields{"note": "kept"}}
				c.Call(http.MethodPost, c.SecretURL(""), test.theirs)
			}
			manager := ownership.Manager{Store: c.store, Timeout: time.Minute}
			keys := ownership.ManagedKeys{Ref: c.ref(name)}
			intent, dataKey := ownership.Intent{RotationDue: true}, cmp.Or(test.key, "a")
			if test.refusal != "" {
				intent.IfExists = secret.Overwrite
			}
			var err error
			// The rotations leave the write that created the Secret with no key.
			for rotation := range 3 {
				manager.Ledger = &ledger.Ledger{}
				var applied ownership.Applied
				transition := ownership.Transition{From: keys, Intent: intent, Keys: []string{test.key}}
				applied, err = manager.Apply(t.Context(), ownership.Prior{}, transition, ownership.Change{
					Value: func() (secret.Value, error) { return secret.NewValue(fields{dataKey: fmt.Sprint(rotation)}), nil },
				})
				keys = applied.ManagedKeys
				must(t, err)
			}
			manager.Ledger = &ledger.Ledger{}
			livesOn, _, err := manager.Destroy(t.Context(), keys, ownership.Removal{Policy: test.policy})
			if test.refusal != "" {
				wantError(t, err, secret.Invalid, test.refusal)
			} else if must(t, err); livesOn != test.stays || c.Get(name)[dataKey] == "2" {
				t.Errorf("Destroy reported %v, and left %v", livesOn, c.Get(name))
			}
			object := c.Object(name)
			if (object != nil) != test.stays || test.stays && object["metadata"].(fields)["annotations"] == nil {
				t.Errorf("what is left is %v", object)
			}
		})
	}
}

func TestAccImmutableSecretIsReadLabelledAndRemoved(t *testing.T) {
	c := start(t)
	must(t, c.write("app", fields{"a": "one"}, ""))
	c.Call(http.MethodPatch, c.SecretURL("app"), fields{"immutable": true})
	wantError(t, c.write("app", fields{"a": "two"}, ""), secret.Unsupported, "is immutable")
	wantError(t, c.store.PredictWrite(t.Context(), c.ref("app"), secret.WriteOptions{}), secret.Unsupported, "is immutable")
	must(t, c.store.Label(t.Context(), c.ref("app"), map[string]string{"team": "shop"}, nil))
	must(t, c.store.Remove(t.Context(), c.ref("app"), c.read("app").Meta, secret.WriteOptions{}))
	wantError(t, c.tryRead("app"), secret.Missing)
}

func TestAccTypedSecretTakesWhatTheServerTakes(t *testing.T) {
	c := start(t)
	for name, test := range map[string]struct {
		good, bad fields
		refusal   string
	}{
		"tls":              {fields{"tls.key": "key"}, fields{"tls.crt": ""}, `"tls.crt" of`},
		"basic-auth":       {fields{"username": ""}, fields{"user": "shop"}, `"username" or "password"`},
		"ssh-auth":         {fields{"ssh-privatekey": "key"}, fields{"private_key": "key"}, `"ssh-privatekey"`},
		"dockerconfigjson": {fields{".dockerconfigjson": "{}"}, fields{".dockerconfigjson": "text"}, "a JSON object"},
		"dockercfg":        {fields{".dockercfg": "{}"}, fields{"other": "{}"}, "a JSON object"},
	} {
		must(t, c.write(name, test.good, "kubernetes.io/"+name))
		wantError(t, c.write(name, test.bad, ""), secret.Invalid, test.refusal)
		if got := c.read(name).Value; !got.Equal(secret.NewValue(test.good)) || c.Object(name)["type"] != "kubernetes.io/"+name {
			t.Errorf("%s holds %s", name, got.JSON())
		}
	}
}

func TestAccKeyWritesMoveOnlyWithTheirKeys(t *testing.T) {
	c := start(t)
	patch := func(name, manager string, body fields) {
		c.Call(http.MethodPatch, c.SecretURL(name)+"?fieldManager="+manager, body)
	}
	apply := func(name, part string, a any) {
		patch(name, "gitops&force=true", fields{"apiVersion": "v1", "kind": "Secret", "metadata": fields{"name": name}, part: fields{"a": a}})
	}
	addKeys := func(t *testing.T, name string) {
		value := fields{"a": "one", "b": "one"}
		for i := range 12 {
			value[fmt.Sprint("k", i)] = "more"
			must(t, c.write(name, value, ""))
		}
	}
	// Each starts from a Secret whose keys a and b the store wrote. Every step but the last only prepares.
	type step = func(t *testing.T, name string)
	edit := func(a string) step {
		return func(_ *testing.T, name string) { c.Put(name, fields{"a": a, "b": "one"}) }
	}
	label := func(_ *testing.T, name string) { c.Label(name, "team", "shop") }
	// The server keeps ten managers apart, and merges the oldest by time and then by name.
	labelAs := func(managers int) step {
		return func(_ *testing.T, name string) {
			for i := range managers {
				patch(name, fmt.Sprint("tool-", i), fields{"metadata": fields{"labels": fields{fmt.Sprint("l", i): "set"}}})
			}
		}
	}
	applyText := func(a string) step { return func(_ *testing.T, name string) { apply(name, "stringData", a) } }
	for name, test := range map[string]struct {
		steps []step
		moved []string
	}{
		"label":               {[]step{label}, nil},
		"label-after-edit":    {[]step{edit("two"), label}, nil},
		"nine-other-managers": {[]step{labelAs(9)}, nil},
		"ten-other-managers":  {[]step{labelAs(10)}, []string{"a", "b"}},
		"edit":                {[]step{edit("two")}, []string{"a"}},
		"edit-twice-at-once":  {[]step{edit("two"), edit("three")}, []string{"a"}},
		"twelve-more-writes":  {[]step{addKeys}, nil},
		"our-write":           {[]step{func(t *testing.T, name string) { must(t, c.write(name, fields{"a": "two", "b": "one"}, "")) }}, []string{"a"}},
		"apply":               {[]step{func(_ *testing.T, name string) { apply(name, "data", []byte("two")) }}, []string{"a"}},
		"apply-the-same":      {[]step{func(_ *testing.T, name string) { apply(name, "data", []byte("one")) }}, nil},
		"apply-text":          {[]step{applyText("two")}, []string{"a"}},
		"apply-text-twice":    {[]step{applyText("two"), applyText("three")}, []string{"a"}},
		"apply-the-same-text": {[]step{applyText("two"), applyText("two")}, nil},
		"made-again": {[]step{func(t *testing.T, name string) {
			c.Call(http.MethodDelete, c.SecretURL(name), nil)
			must(t, c.write(name, fields{"a": "two", "b": "two"}, ""))
		}}, []string{"a", "b"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			must(t, c.write(name, fields{"a": "one", "b": "one"}, ""))
			var before secret.Secret
			for _, step := range test.steps {
				before = c.read(name)
				step(t, name)
			}
			after := c.read(name)
			var moved []string
			for _, key := range []string{"a", "b"} {
				if write := after.KeyWrites[key]; write.ID == "" || write != before.KeyWrites[key] {
					moved = append(moved, key)
				}
			}
			if !reflect.DeepEqual(moved, test.moved) {
				t.Errorf("%v moved, want %v:\n%v\n%v", moved, test.moved, before.KeyWrites, after.KeyWrites)
			}
		})
	}
}

func TestAccObservedWOVersionGrowsWithEachChange(t *testing.T) {
	c := start(t)
	whole, keyA := c.ref("app"), c.ref("app")
	keyA.Key = "a"
	observe := func() (ofWhole, ofA int64) {
		meta, err := store.DescribeSettled(t.Context(), c.store, whole)
		must(t, err)
		return secret.ObservedWOVersion(whole, meta), secret.ObservedWOVersion(keyA, meta)
	}
	patch := func(body fields) func() {
		return func() { c.Call(http.MethodPatch, c.SecretURL("app")+"?fieldManager=kubectl-patch", body) }
	}
	c.Put("app", fields{"a": "one", "b": "one", "c": "one"})
	lastOfWhole, lastOfA := observe()
	for _, step := range []struct {
		name     string
		do       func()
		changesA bool
	}{
		{"a label", func() { c.Label("app", "team", "shop") }, false},
		{"the removal of a key", patch(fields{"data": fields{"c": nil}}), false},
		{"an edit of another key", patch(fields{"stringData": fields{"b": "two"}}), false},
		{"the removal of the key that was written last", patch(fields{"data": fields{"b": nil}}), false},
		{"an edit", func() { c.Put("app", fields{"a": "two", "b": "one"}) }, true},
		{"our removal of a key", func() { must(t, c.write("app", fields{"a": "two"}, "")) }, false},
		{"our write", func() { must(t, c.write("app", fields{"a": "three"}, "")) }, true},
	} {
		step.do()
		ofWhole, ofA := observe()
		if ofWhole <= lastOfWhole || ofA < lastOfA || (ofA > lastOfA) != step.changesA {
			t.Errorf("after %s, the Secret's number went from %d to %d, and the key's from %d to %d",
				step.name, lastOfWhole, ofWhole, lastOfA, ofA)
		}
		lastOfWhole, lastOfA = ofWhole, ofA
	}

	patch(fields{"metadata": fields{"managedFields": []any{fields{}}}})()
	_, lastOfA = observe()
	c.Put("app", fields{"a": "four"})
	if _, ofA := observe(); ofA <= lastOfA {
		t.Errorf("after an edit with no managedFields, the key's number went from %d to %d", lastOfA, ofA)
	}
	if writes := c.read("app").KeyWrites; writes == nil || len(writes) > 0 {
		t.Errorf("with no managedFields, the record is %v", writes)
	}
	must(t, c.write("app", fields{"a": "five"}, ""))
	if c.read("app").KeyWrites["a"].ID == "" {
		t.Error("our write did not start the record again")
	}
}

func TestAccNamespaceIsListedByPagesWithoutValues(t *testing.T) {
	c, proxy := start(t).throughProxy(time.Minute)
	for i := range 251 {
		c.Call(http.MethodPost, c.SecretURL(""), fields{"metadata": fields{"name": fmt.Sprintf("app-%03d", i)}})
	}
	entries, err := c.store.List(t.Context(), secret.Ref{Path: c.Namespace}, 1000)
	must(t, err)
	if len(entries) != 251 || entries[250] != (secret.Entry{Name: "app-250", Ref: c.ref("app-250")}) || proxy.Count("") != 2 {
		t.Errorf("%d requests listed %d Secrets", proxy.Count(""), len(entries))
	}
	if accept := proxy.Requests("")[0].Header.Get("Accept"); !strings.HasPrefix(accept, "application/json;as=PartialObjectMetadataList;") {
		t.Errorf("the listing asked for %s", accept)
	}
	if entries, err := c.store.List(t.Context(), c.ref("app-25"), 1000); len(entries) != 1 || entries[0].Name != "0" {
		t.Errorf("the start of a name as the prefix gave %v, %v", entries, err)
	}
}
