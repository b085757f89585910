package vault_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/acctest"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/secret"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/store/vault"
)

// kvFixture is a new KV mount of a real Vault.
type kvFixture struct {
	*acctest.KV
	t      *testing.T
	server *acctest.Vault
	root   *vault.Client
}

func newKV(t *testing.T, version int) kvFixture {
	t.Helper()
	server := acctest.SharedVault(t)
	return kvFixture{server.KV(t, version), t, server, connect(t, vault.Config{}, server.Env())}
}

func (f kvFixture) ref(name string) secret.Ref { return at(f.Path(name)) }

// allowed is a client whose token has the default policy and these stanzas.
func (f kvFixture) allowed(stanzas ...string) *vault.Client {
	return connect(f.t, vault.Config{}, f.server.Env(), withToken(f.server.Token(f.t, "%s", strings.Join(stanzas, "\n"))))
}

func (f kvFixture) describe(name string) secret.Meta {
	f.t.Helper()
	meta, err := f.root.Describe(f.t.Context(), f.ref(name))
	must(f.t, err)
	return meta
}

func (f kvFixture) write(client *vault.Client, name string, base secret.Meta) (secret.Meta, error) {
	return client.Write(f.t.Context(), f.ref(name), object("k", "written"), base, secret.WriteOptions{})
}

var anyData = map[string]any{"k": "v"}

func TestAccKVKeepsEveryTypeUnderAnyName(t *testing.T) {
	t.Parallel()
	value, err := secret.DecodeJSON([]byte(`{"s":"<é>","n":1.5,"b":true,"null":null,"list":[1,"a",{}],"o":{"x":[]}}`))
	must(t, err)
	for _, version := range []int{1, 2} {
		f := newKV(t, version)
		for _, name := range []string{"a", "a/b", "sp ace/#?%2F+ü"} {
			written, err := f.root.Write(t.Context(), f.ref(name), value, secret.Meta{}, secret.WriteOptions{})
			must(t, err)
			read, err := f.root.Read(t.Context(), f.ref(name))
			must(t, err)
			wantEqual(t, "the value", read.Value.Text(), value.Text())
			wantEqual(t, "what Vault holds at "+name, f.String(name, "s"), "<é>")
			wantEqual(t, "Read's revision", read.Revision(), written.Revision())
			wantEqual(t, "Describe's revision", f.describe(name).Revision(), written.Revision())
		}
		traits, err := f.root.Traits(t.Context(), f.ref("a"))
		must(t, err)
		wantEqual(t, "the traits", traits, secret.Traits{
			Versioned: version == 2, History: version == 2, ChecksAndSets: version == 2, RoundsNumbers: version == 2, Labels: version == 2,
		})
	}
}

func TestAccKVTellsMissingFromDeletedFromDestroyed(t *testing.T) {
	t.Parallel()
	f := newKV(t, 2)
	for _, name := range []string{"it's gone", "destroyed"} {
		f.Put(name, anyData)
		f.Put(name, anyData)
	}
	f.Delete("it's gone")
	f.server.Write(t, f.Path("destroy/destroyed"), map[string]any{"versions": []int{2}})
	f.server.Write(t, f.Path("metadata/empty"), map[string]any{"max_versions": 3})
	f.server.Write(t, f.Path("metadata/expiring"), map[string]any{"delete_version_after": "1h"})
	f.Put("expiring", anyData)

	undelete := `vault kv undelete -versions=2 '` + f.Mount + `/it'\''s gone'`
	wantError(t, readError(t, f.root, f.Path("it's gone")), secret.Deleted, undelete)
	wantError(t, readError(t, f.root, f.Path("destroyed")), secret.Destroyed, "Version 2")
	wantError(t, readError(t, f.root, f.Path("empty")), secret.Missing)
	wantError(t, readError(t, f.root, f.Path("data/expiring")), secret.Missing, "probably mean "+f.Path("expiring"))
	wantError(t, readError(t, f.root, f.Mount), secret.Invalid, "is a mount")
	must(t, readError(t, f.root, f.Path("expiring")))

	wantEqual(t, "the command", f.describe("it's gone").Undelete, undelete)
	for name, want := range map[string]secret.Status{
		"it's gone": secret.StatusDeleted, "destroyed": secret.StatusDestroyed, "expiring": secret.StatusLive,
		"empty": secret.StatusMissing, "absent": secret.StatusMissing,
	} {
		base := f.describe(name)
		wantEqual(t, "the status of "+name, base.Status, want)
		_, err := f.write(f.root, name, base)
		must(t, err)
	}
}

func TestAccKVReadsAPinnedVersion(t *testing.T) {
	t.Parallel()
	f, v1 := newKV(t, 2), newKV(t, 1)
	f.Put("a", map[string]any{"k": "old"})
	f.Put("a", map[string]any{"k": "new"})
	pinned := func(f kvFixture, version string) (secret.Secret, error) {
		return f.root.Read(t.Context(), secret.Ref{Path: f.Path("a"), Version: version})
	}
	old, err := pinned(f, "1")
	must(t, err)
	wantEqual(t, "version 1", old.Value.Text(), `{"k":"old"}`)
	_, err = pinned(f, "3")
	wantError(t, err, secret.Missing, "no version 3")
	for _, bad := range []string{"0", "-1", "latest"} {
		_, err = pinned(f, bad)
		wantError(t, err, secret.Invalid, "whole number")
	}
	_, err = pinned(v1, "1")
	wantError(t, err, secret.Unsupported, "KV v1")
}

func TestAccKVLetsOnlyOneOfConcurrentWritesWin(t *testing.T) {
	t.Parallel()
	f := newKV(t, 2)
	var won atomic.Int64
	concurrently(8, 8, func(int) {
		if _, err := f.write(f.root, "a", secret.Meta{}); err == nil {
			won.Add(1)
		} else if wantError(t, err, secret.Conflict).Uncertain {
			t.Error("a plain conflict is uncertain")
		}
	})
	wantEqual(t, "winners", won.Load(), 1)
}

func TestAccKVWriteWhoseReplyWasLostIsUncertainAndLandsOnce(t *testing.T) {
	t.Parallel()
	eachProtocol(t, func(t *testing.T, protocol acctest.Protocol) {
		f := newKV(t, 2)
		proxy := acctest.NewProxy(t, f.server.Addr, protocol)
		proxy.Inject("POST", 1, acctest.DropReply)
		_, err := f.write(connect(t, vault.Config{}, f.server.Env(), proxy.Env()), "a", secret.Meta{})
		wantEqual(t, "uncertain", wantError(t, err, secret.Conflict).Uncertain, true)
		wantEqual(t, "the version", f.describe("a").Serial, 1)
	})
}

func TestAccKVRemoveLeavesANewerVersion(t *testing.T) {
	t.Parallel()
	f := newKV(t, 2)
	f.Put("a", anyData)
	base := f.describe("a")
	f.Put("a", anyData)
	must(t, f.root.Remove(t.Context(), f.ref("a"), base, secret.WriteOptions{}))
	must(t, readError(t, f.root, f.Path("a")))

	must(t, f.root.Remove(t.Context(), f.ref("a"), f.describe("a"), secret.WriteOptions{}))
	wantEqual(t, "the status", f.describe("a").Status, secret.StatusDeleted)
	for range 2 {
		must(t, f.root.Purge(t.Context(), f.ref("a")))
		wantEqual(t, "metadata", len(f.Metadata("a")), 0)
	}
}

func TestAccKVv1IsDescribedAndWrittenWithoutBeingRead(t *testing.T) {
	t.Parallel()
	f := newKV(t, 1)
	client := f.allowed(`path "` + f.Mount + `/*" { capabilities = ["list", "create", "update", "delete"] }`)
	for _, name := range []string{"top", "dir/a"} {
		base, err := f.write(client, name, secret.Meta{})
		must(t, err)
		_, err = f.write(client, name, secret.Meta{})
		wantError(t, err, secret.Conflict)
		wantEqual(t, "the status of a folder", f.describe("dir").Status, secret.StatusMissing)
		must(t, client.Remove(t.Context(), f.ref(name), base, secret.WriteOptions{}))
		_, err = f.write(client, name, base)
		wantError(t, err, secret.Conflict)
	}
	exact := secret.NewValue(map[string]any{"n": json.Number("123456789012345678901234567890")})
	_, err := client.Write(t.Context(), f.ref("n"), exact, secret.Meta{}, secret.WriteOptions{})
	must(t, err)
	read, err := f.root.Read(t.Context(), f.ref("n"))
	must(t, err)
	wantEqual(t, "a long number", read.Value.Text(), exact.Text())
}

func TestAccKVv1IsWrittenWithoutBeingListed(t *testing.T) {
	t.Parallel()
	f := newKV(t, 1)
	client := f.allowed(`path "` + f.Mount + `/shop/*" { capabilities = ["create", "read", "update", "delete"] }`)
	base, err := f.write(client, "shop/db", secret.Meta{})
	must(t, err)
	_, err = f.write(client, "shop/db", secret.Meta{})
	wantError(t, err, secret.Conflict)
	_, err = f.write(client, "shop/db", base)
	must(t, err)
	must(t, client.Remove(t.Context(), f.ref("shop/db"), base, secret.WriteOptions{}))
	_, err = f.write(client, "shop/db", base)
	wantError(t, err, secret.Conflict)

	_, err = f.allowed(grant("elsewhere", "read")).Traits(t.Context(), f.ref("shop/db"))
	wantError(t, err, secret.Denied, grant(f.Path("shop/db"), "read"))
}

func TestAccKVLabelsLeaveOthersWithOrWithoutPatch(t *testing.T) {
	t.Parallel()
	f := newKV(t, 2)
	for name, capabilities := range map[string]string{"patch": `"patch"`, "update": `"read", "update"`} {
		client := f.allowed(`path "` + f.Path("metadata/"+name) + `" { capabilities = [` + capabilities + `] }`)
		must(t, f.root.Label(t.Context(), f.ref(name), map[string]string{"theirs": "1", "old": "2"}, nil))
		must(t, client.Label(t.Context(), f.ref(name), map[string]string{"new": "3"}, []string{"old"}))
		wantEqual(t, "the labels", fmt.Sprint(f.describe(name).Labels), "map[new:3 theirs:1]")
		must(t, client.Label(t.Context(), f.ref(name), nil, []string{"new", "theirs"}))
		wantEqual(t, "labels left", len(f.describe(name).Labels), 0)
	}
}

func TestAccDenialPrintsTheStanzaThatAllowsTheRequest(t *testing.T) {
	t.Parallel()
	v2, v1 := newKV(t, 2), newKV(t, 1)
	v2.Put("old", anyData)
	v1.Put("dir/old", anyData)
	v2.server.Write(t, v2.Path("metadata/empty"), map[string]any{"max_versions": 3})
	ctx := t.Context()
	write := func(f kvFixture, name string) func(*vault.Client) error {
		return func(c *vault.Client) error { _, err := f.write(c, name, f.describe(name)); return err }
	}
	for _, c := range []struct {
		path, capability string
		call             func(*vault.Client) error
	}{
		{v2.Path("data/old"), "read", func(c *vault.Client) error { return readError(t, c, v2.Path("old")) }},
		{v2.Path("metadata/old"), "read", func(c *vault.Client) error { _, err := c.Describe(ctx, v2.ref("old")); return err }},
		{v2.Path("metadata/"), "list", func(c *vault.Client) error { _, err := c.List(ctx, at(v2.Mount), 9); return err }},
		{v2.Path("data/new"), "create", write(v2, "new")},
		{v2.Path("data/old"), "update", write(v2, "old")},
		{v2.Path("data/empty"), "update", write(v2, "empty")},
		{v2.Path("metadata/old"), "patch", func(c *vault.Client) error {
			return c.Label(ctx, v2.ref("old"), map[string]string{"a": "b"}, nil)
		}},
		{v2.Path("delete/old"), "update", func(c *vault.Client) error {
			return c.Remove(ctx, v2.ref("old"), v2.describe("old"), secret.WriteOptions{})
		}},
		{v2.Path("metadata/old"), "delete", func(c *vault.Client) error { return c.Purge(ctx, v2.ref("old")) }},
		{v1.Path("dir/old"), "read", func(c *vault.Client) error { return readError(t, c, v1.Path("dir/old")) }},
		{v1.Path("dir/"), "list", func(c *vault.Client) error { _, err := c.Describe(ctx, v1.ref("dir/old")); return err }},
		{v1.Path("dir/old"), "delete", func(c *vault.Client) error { return c.Purge(ctx, v1.ref("dir/old")) }},
	} {
		stanza := grant(c.path, c.capability)
		seesMounts := v2.allowed(grant(v2.Path("x"), "read"), grant(v1.Path("x"), "read"))
		seesNothing := v2.allowed(grant("elsewhere", "read"))
		wantError(t, c.call(seesMounts), secret.Denied, stanza)
		wantError(t, c.call(seesNothing), secret.Denied, stanza, "or nothing is mounted there")
		must(t, c.call(v2.allowed(stanza)))
	}
}

func TestAccBadTokenAndWrongMountHaveTheirOwnErrors(t *testing.T) {
	t.Parallel()
	f := newKV(t, 2)
	stranger := connect(t, vault.Config{}, f.server.Env(), withToken("hvs.mistyped"))
	wantHidden(t, wantError(t, readError(t, stranger, f.Path("a")), secret.BadLogin, "VAULT_TOKEN"), "hvs.")
	wantError(t, readError(t, f.root, "nowhere/a"), secret.NoMount, "vault secrets list")
	wantError(t, readError(t, f.allowed(grant("nowhere/data/*", "read")), "nowhere/a"), secret.NoMount)

	wantError(t, readError(t, f.root, f.Path("a")), secret.Missing)
	f.server.Delete(t, "sys/mounts/"+f.Mount)
	wantError(t, readError(t, f.root, f.Path("a")), secret.NoMount)
}

func TestAccKVSizeErrorsAreNotRetried(t *testing.T) {
	t.Parallel()
	f := newKV(t, 2)
	proxy := acctest.NewProxy(t, f.server.Addr, acctest.HTTP1)
	client := connect(t, vault.Config{}, f.server.Env(), proxy.Env())
	writes, err := 1, writeError(t, client, f.Path("a"), strings.Repeat("x", 1<<20+1))
	if err == nil { // Vault 1.19 limits only the whole request.
		writes, err = 2, writeError(t, client, f.Path("b"), strings.Repeat("x", 32<<20))
	}
	wantError(t, err, secret.TooLarge, "size limit")
	wantEqual(t, "writes", proxy.Count("POST"), writes)
}

func TestAccKVListsEveryDepthUpToTheLimit(t *testing.T) {
	t.Parallel()
	for _, version := range []int{1, 2} {
		f := newKV(t, version)
		for _, name := range []string{"app/b", "app/a", "app/a/x/y", "apple", "top"} {
			f.Put(name, anyData)
		}
		for prefix, want := range map[string]string{
			f.Path("app"): "a a/x/y b", f.Mount: "app/a app/a/x/y app/b apple top", f.Path("none"): "",
		} {
			entries, err := f.root.List(t.Context(), at(prefix), 5)
			must(t, err)
			var names []string
			for _, entry := range entries {
				names = append(names, entry.Name)
				wantEqual(t, "the ref", entry.Ref, at(prefix+"/"+entry.Name))
			}
			wantEqual(t, "below "+prefix, strings.Join(names, " "), want)
		}
		_, err := f.root.List(t.Context(), at(f.Mount), 4)
		wantError(t, err, secret.TooLarge, "more than 4")
	}
}

func TestAccReadsCostOneRequestEachAndOneForEachMount(t *testing.T) {
	t.Parallel()
	server, team := acctest.SharedVault(t), acctest.Unique("team")
	var mounts []*acctest.KV
	for _, version := range []int{1, 2} {
		mount := fmt.Sprint(team, "/kv", version)
		server.Write(t, "sys/mounts/"+mount, map[string]any{"type": "kv", "options": map[string]any{"version": fmt.Sprint(version)}})
		mounts = append(mounts, server.KVAt(t, mount, version))
		mounts[version-1].Put("a", anyData)
	}
	proxy := acctest.NewProxy(t, server.Addr, acctest.HTTP1)
	client := connect(t, vault.Config{}, server.Env(), proxy.Env())
	wantEqual(t, "connections before any use", proxy.Connections(), 0)

	concurrently(400, 100, func(i int) {
		if err := readError(t, client, mounts[i%2].Path("a")); err != nil {
			t.Error(err)
		}
	})
	wantEqual(t, "requests", proxy.Count(""), 402)
	if n := proxy.Connections(); n > 40 {
		t.Errorf("%d connections, want at most 40", n)
	}
}

func TestAccReadsPassUnderARealQuota(t *testing.T) {
	t.Parallel()
	f := newKV(t, 2)
	f.Put("a", anyData)
	f.server.Write(t, "sys/quotas/rate-limit/"+f.Mount, map[string]any{"path": f.Mount + "/", "rate": 50, "interval": "10s"})
	proxy := acctest.NewProxy(t, f.server.Addr, acctest.HTTP1)
	client := connect(t, vault.Config{}, f.server.Env(), proxy.Env())
	concurrently(100, 10, func(int) {
		if err := readError(t, client, f.Path("a")); err != nil {
			t.Error(err)
		}
	})
	if n := proxy.Count("/data/"); n <= 100 {
		t.Errorf("%d requests, so the quota refused none", n)
	}
}

func TestAccDenialOfAnAgentsTokenIsNotTakenForNoToken(t *testing.T) {
	t.Parallel()
	f := newKV(t, 2)
	token := f.server.Token(t, "%s", grant(f.Path("data/a"), "read"))
	agent := acctest.NewProxy(t, f.server.Addr, acctest.HTTP1)
	agent.Inject("", acctest.Always, func(w http.ResponseWriter, r *http.Request, forward http.Handler) {
		r.Header.Set("X-Vault-Token", token)
		forward.ServeHTTP(w, r)
	})
	// A blank token keeps the developer's own ~/.vault-token out of it.
	client := connect(t, vault.Config{}, agent.Env(), withToken(" "))
	wantError(t, readError(t, client, f.Path("b")), secret.Denied, grant(f.Path("data/b"), "read"))
	agent.Heal()
	wantError(t, readError(t, client, f.Path("b")), secret.BadLogin, "No token was found")
}

func TestAccMountUpgradedDuringTheRunDoesNotLookEmpty(t *testing.T) {
	t.Parallel()
	f := newKV(t, 1)
	f.Put("a", anyData)
	must(t, readError(t, f.root, f.Path("a")))
	f.server.Write(t, "sys/mounts/"+f.Mount+"/tune", map[string]any{"options": map[string]string{"version": "2"}})
	f.server.KVAt(t, f.Mount, 2)
	wantError(t, readError(t, f.root, f.Path("a")), secret.Failed, "Check the mount", "upgraded to KV v2")
}
