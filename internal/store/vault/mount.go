package vault

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/secret"
)

// mount is a secrets engine or an auth method.
type mount struct {
	path   string // with a trailing slash
	engine string
	kv     int // the KV version, or 0 for any other engine
}

// mountGroup is the mounts that share a first segment. Its paths are looked up
// one at a time, because until the answer comes any two may share a mount. Mounts never
// nest, so a known one that is a prefix of a path is that path's.
type mountGroup struct {
	lookup      gate
	known       sync.Map // path to mount
	firstMissed atomic.Pointer[time.Time]
}

func (g *mountGroup) find(path string) (mount, bool) {
	path += "/"
	for i, c := range []byte(path) {
		if c != '/' {
			continue
		}
		if m, ok := g.known.Load(path[:i+1]); ok {
			return m.(mount), true
		}
	}
	return mount{}, false
}

// mountLag is how long a standby is given to hear of a new mount.
const mountLag = time.Second

// mayStillAppear is asked when Vault has no route for a path of the group. The wait counts from
// the first such answer, so that a mount that is gone does not cost it for each secret.
func (g *mountGroup) mayStillAppear() bool {
	now := time.Now()
	g.firstMissed.CompareAndSwap(nil, &now)
	return now.Sub(*cmp.Or(g.firstMissed.Load(), &now)) < mountLag
}

func (c *Client) mountGroupOf(namespace, path string) *mountGroup {
	first, _, _ := strings.Cut(path, "/")
	entry, _ := c.mountGroups.LoadOrStore([2]string{c.namespaceFor(namespace), first}, &mountGroup{lookup: newGate()})
	return entry.(*mountGroup)
}

func (c *Client) mountOf(ctx context.Context, ref secret.Ref, n need) (mount, error) {
	group := c.mountGroupOf(ref.Namespace, ref.Path)
	if m, ok := group.find(ref.Path); ok {
		return m, nil
	}
	if err := c.enter(ctx, group.lookup); err != nil {
		return mount{}, err
	}
	defer group.lookup.leave()
	if m, ok := group.find(ref.Path); ok {
		return m, nil
	}
	m, err := c.lookUpMount(ctx, ref, n)
	if err == nil {
		group.known.Store(m.path, m)
		group.firstMissed.Store(nil)
	}
	return m, err
}

// lookUpMount asks as the vault CLI does, which needs no policy of its own.
//
// Until Vault has shown a mount, the path may be a password that was given as a ref by
// mistake. So only the errors of kind Denied and NoMount quote it, and the provider replaces those for a ref.
func (c *Client) lookUpMount(ctx context.Context, ref secret.Ref, n need) (mount, error) {
	reply, err := c.withSession(ctx, Request{}, func(ctx context.Context, as *session) (*Reply, error) {
		return c.askForMount(ctx, as, ref, n)
	})
	if err != nil {
		return mount{}, err
	}
	var info struct {
		Path, Type string
		Options    struct{ Version string }
	}
	if err := reply.Decode(&info); err != nil {
		return mount{}, err
	}
	m := mount{path: info.Path, engine: info.Type}
	if strings.HasPrefix(ref.Path, "auth/") {
		m.path = "auth/" + strings.TrimPrefix(m.path, "auth/")
	}
	// A mount in a child namespace comes with that namespace's whole path, of
	// which the ref spells only the end.
	for !strings.HasPrefix(ref.Path+"/", m.path) {
		_, m.path, _ = strings.Cut(m.path, "/")
	}
	if !strings.HasSuffix(m.path, "/") || m.engine == "" {
		return mount{}, reply.Lacks("the mount of the path")
	}
	if slices.Contains([]string{"kv", "generic", "cubbyhole", "ns_cubbyhole"}, m.engine) {
		m.kv = 1
		if info.Options.Version == "2" {
			m.kv = 2
		}
	}
	return m, nil
}

// AuthMethodAt says where the auth method that serves a path below auth/ is
// mounted, and what type it has, such as "userpass".
func (c *Client) AuthMethodAt(ctx context.Context, ref secret.Ref) (path, method string, err error) {
	m, err := c.mountOf(ctx, ref, need{other: "read"})
	return m.path, m.engine, err
}
