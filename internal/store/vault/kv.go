package vault

import (
	"context"
	"math"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/secret"
)

var (
	_ secret.Writer  = (*Client)(nil)
	_ secret.Lister  = (*Client)(nil)
	_ secret.Labeler = (*Client)(nil)
)

// location is a place in a KV mount.
type location struct {
	ref   secret.Ref
	mount mount
	name  string // below the mount
}

// locateFolder fails for any engine but KV, where a read might mint.
func (c *Client) locateFolder(ctx context.Context, ref secret.Ref, n need) (location, error) {
	m, err := c.mountOf(ctx, ref, n)
	if err != nil {
		return location{}, err
	}
	if m.kv == 0 {
		return location{}, secret.Errorf(secret.Unsupported, "%s belongs to the %s engine at %s, and only a KV engine holds "+
			"static secrets. Use a path in a KV mount; the secrets_value ephemeral resource reads the other engines.",
			ref.Path, m.engine, m.path).On("path")
	}
	return location{ref: ref, mount: m, name: strings.TrimSuffix(strings.TrimPrefix(ref.Path+"/", m.path), "/")}, nil
}

func (c *Client) locate(ctx context.Context, ref secret.Ref, n need) (location, error) {
	at, err := c.locateFolder(ctx, ref, n)
	if err == nil && at.name == "" {
		return at, secret.Errorf(secret.Invalid,
			"%s is a mount, not a secret. Add the secret's name, as in %[1]s/shop/db.", ref.Path).On("path")
	}
	return at, err
}

// request addresses the location, on KV v2 through the given section of the API.
func (at location) request(method, section string) Request {
	path := at.mount.path + at.name
	if at.mount.kv == 2 {
		path = at.mount.path + section + "/" + at.name
	}
	return Request{Class: Repeatable, Method: method, Path: path, Namespace: at.ref.Namespace}
}

// id is the path as the API and policies spell it, within the namespace.
func (at location) id() string { return at.request(http.MethodGet, "data").Path }

// caution warns of a path that is probably a mistake: one spelled as in the API or a policy,
// or a ref given as a path. For any other it is empty.
func (at location) caution() string {
	if name, key, ok := strings.Cut(at.name, "#"); ok && name != "" && key != "" {
		return "In a path, # is part of the secret's name. You probably mean the key " + key + " of " + at.mount.path + name + "."
	}
	section, name, ok := strings.Cut(at.name, "/")
	if !ok || at.mount.kv != 2 || section != "data" && section != "metadata" {
		return ""
	}
	return "The provider reads a path as `vault kv get` does, so " + section + "/ counts as part of the secret's name. " +
		"You probably mean " + at.mount.path + name + "."
}

// Read implements secret.Reader.
func (c *Client) Read(ctx context.Context, ref secret.Ref) (secret.Secret, error) {
	ctx, cancel := c.Bound(ctx)
	defer cancel()
	at, err := c.locate(ctx, ref, need{"data", "read", "read"})
	if err != nil {
		return secret.Secret{}, err
	}
	req := at.request(http.MethodGet, "data")
	if ref.Version != "" {
		if at.mount.kv == 1 {
			return secret.Secret{}, secret.Errorf(secret.Unsupported,
				"%s is KV v1, which keeps no versions. Remove the version.", at.mount.path).On("version")
		}
		// Vault takes 0 for the current version, which is no pin.
		n, err := strconv.ParseUint(ref.Version, 10, 31)
		if err != nil || n == 0 {
			return secret.Secret{}, secret.Errorf(secret.Invalid,
				"A version in Vault is a whole number from 1 up, and %q is not.", ref.Version).On("version")
		}
		req.Query = url.Values{"version": {strconv.FormatUint(n, 10)}}
	}
	reply, err := c.Do(ctx, req)
	switch {
	case secret.Is(err, secret.Missing):
		return secret.Secret{}, c.absent(at, reply)
	case err != nil:
		return secret.Secret{}, err
	case reply.Data.IsNull():
		return secret.Secret{}, reply.Lacks("the secret")
	case at.mount.kv == 1:
		return secret.Secret{Meta: secret.Meta{Status: secret.StatusLive, ID: at.id()}, Value: reply.Data}, reply.Data.CheckDepth()
	}
	value, _ := reply.Data.Field("data")
	v, ok := versionIn(reply)
	if _, isObject := value.Fields(); !ok || !isObject {
		return secret.Secret{}, reply.Lacks("the secret and its version")
	}
	// Vault gave the value, so it is live whatever our clock makes of its deletion time.
	return secret.Secret{Meta: v.meta(at, secret.StatusLive), Value: value}, nil
}

// version is KV v2's record of one version.
type version struct {
	Number       int64     `json:"version"`
	CreatedTime  time.Time `json:"created_time"`
	DeletionTime string    `json:"deletion_time"`
	Destroyed    bool      `json:"destroyed"`
}

func versionIn(reply *Reply) (version, bool) {
	var v version
	metadata, _ := reply.Data.Field("metadata")
	err := (&Reply{Data: metadata}).Decode(&v)
	return v, err == nil && v.Number > 0
}

func (v version) meta(at location, status secret.Status) secret.Meta {
	return secret.Meta{Status: status, ID: at.id(), Version: strconv.FormatInt(v.Number, 10), Serial: v.Number, WrittenAt: v.CreatedTime}
}

func (v version) status(now time.Time) secret.Status {
	if v.Destroyed {
		return secret.StatusDestroyed
	}
	// With delete_version_after, a live version has a deletion time in the future.
	if at, err := time.Parse(time.RFC3339Nano, v.DeletionTime); err == nil && !at.After(now) {
		return secret.StatusDeleted
	}
	return secret.StatusLive
}

// absent explains a 404, which carries metadata if the version once existed.
func (c *Client) absent(at location, reply *Reply) error {
	place := c.place(at.ref.Path, at.ref.Namespace)
	v, existed := versionIn(reply)
	switch {
	case existed && v.Destroyed:
		return secret.Errorf(secret.Destroyed, "Version %d of %s was destroyed, and cannot be brought back. "+
			"Write a new version, or read another one.", v.Number, place)
	case existed:
		return secret.Errorf(secret.Deleted,
			"Version %d of %s is deleted. This brings it back:\n\n  %s", v.Number, place, c.undelete(at, v.Number))
	case at.caution() != "":
		return secret.Errorf(secret.Missing, "Vault has no secret at %s. %s", place, at.caution())
	case at.ref.Version != "":
		return secret.Errorf(secret.Missing, "Vault has no version %s of %s. "+
			"It was never written, or is older than the versions that the mount keeps; `%s` lists them.",
			at.ref.Version, place, c.cli("kv metadata get", at.ref.Namespace, at.ref.Path))
	}
	return secret.Errorf(secret.Missing, "Vault has no secret at %s. Check the path, or write the secret first.", place)
}

func (c *Client) undelete(at location, version int64) string {
	return c.cli("kv undelete -versions="+strconv.FormatInt(version, 10), at.ref.Namespace, at.ref.Path)
}

// Describe implements secret.Describer. It reads only metadata/ on KV v2, and
// lists the parent on KV v1.
func (c *Client) Describe(ctx context.Context, ref secret.Ref) (secret.Meta, error) {
	ctx, cancel := c.Bound(ctx)
	defer cancel()
	at, err := c.locate(ctx, ref, need{"metadata", "read", listParent})
	if err != nil {
		return secret.Meta{}, err
	}
	return c.describe(ctx, at)
}

func (c *Client) describe(ctx context.Context, at location) (secret.Meta, error) {
	if at.mount.kv == 1 {
		parent, cut := at, strings.LastIndex(at.name, "/")+1
		parent.name = at.name[:cut]
		names, err := c.children(ctx, parent, math.MaxInt)
		if slices.Contains(names, at.name[cut:]) {
			return secret.Meta{Status: secret.StatusLive, ID: at.id()}, nil
		}
		return secret.Meta{}, err
	}
	reply, err := c.Do(ctx, at.request(http.MethodGet, "metadata"))
	if err != nil {
		return secret.Meta{}, secret.Unless(err, secret.Missing)
	}
	var record struct {
		Current     *int64            `json:"current_version"`
		CreatedTime time.Time         `json:"created_time"`
		Labels      map[string]string `json:"custom_metadata"`
		Versions    map[int64]version `json:"versions"`
	}
	if err := reply.Decode(&record); err != nil || record.Current == nil {
		return secret.Meta{}, reply.Lacks("the secret's metadata")
	}
	var meta secret.Meta
	if *record.Current > 0 {
		v, ok := record.Versions[*record.Current]
		if !ok {
			return secret.Meta{}, reply.Lacks("the current version")
		}
		v.Number = *record.Current
		if meta = v.meta(at, v.status(reply.serverTime())); meta.Status == secret.StatusDeleted {
			meta.Undelete = c.undelete(at, v.Number)
		}
	}
	meta.CreatedAt, meta.Labels = record.CreatedTime, record.Labels
	return meta, nil
}
