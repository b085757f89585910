package vault

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/secret"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/store/retry"
)

const mountLookupPath = "sys/internal/ui/mounts"

// preflightRefusal is how a node that knows the token refuses a mount lookup: nothing is
// mounted at the path, or the token has no grant under the mount.
const preflightRefusal = "preflight capability check"

// need is what an operation will ask of a path, for the policy advice when the
// token cannot even see the mount.
type need struct {
	section string // on KV v2
	v2      string // the capability on KV v2
	other   string // the capability on any other engine
}

// listParent is the need to list the folder that holds a path.
const listParent = "list the parent"

// policyPaths returns the path that a policy must name on KV v2, and on any other engine.
func (n need) policyPaths(path string) (v2, other string) {
	first, rest, _ := strings.Cut(path, "/")
	v2, other = first+"/"+n.section+"/"+rest, path
	if n.other == listParent {
		other = cmp.Or(path[:strings.LastIndex(path, "/")+1], path)
	}
	if n.other == listParent || n.other == "list" {
		other = strings.TrimSuffix(other, "/") + "/"
	}
	if n.v2 == "list" {
		v2 = strings.TrimSuffix(v2, "/") + "/"
	}
	return v2, other
}

// askForMount sends the mount lookup, and finds the cause of a 403. That is the answer to a bad
// token, to a missing mount and to a mount that the token has no grant under. It is also the
// answer of a standby that has not yet heard of the token, its policy or the mount, since a
// standby never forwards this request.
//
// NoMount lets destroy forget a secret, so it takes proof: Vault has no route for the path.
func (c *Client) askForMount(ctx context.Context, as *session, ref secret.Ref, n need) (*Reply, error) {
	lookup := Request{
		Class: Repeatable, Path: mountLookupPath + "/" + ref.Path, Namespace: ref.Namespace, as: as,
		shownPath: mountLookupPath, Secrets: []secret.Value{secret.NewValue(ref.Path)},
	}
	reply, err := c.Do(ctx, lookup)
	refused := func() bool { return secret.Is(err, secret.Denied, secret.BadLogin) }
	switch {
	case secret.Is(err, secret.Missing, secret.NoMount):
		return nil, c.cannotSayMount(ref)
	case !refused():
		return reply, err
	}

	scope := c.scopeOf(ctx, as, ref.Namespace)
	granted, askErr := c.hasGrant(ctx, as, scope, ref, n)
	if secret.Is(askErr, secret.BadLogin, secret.Interrupted) {
		return nil, secret.Certain(askErr) // the question changes nothing
	}
	var verdict error
	start := time.Now()
	stopped := retry.Until(ctx, func() bool {
		preflight := reply.Says(preflightRefusal)
		switch {
		case !granted && (preflight || askErr != nil):
			verdict = c.noAccess(scope, ref, n, askErr)
		case preflight && c.hasNoRoute(ctx, as, ref):
			verdict = c.noMount(ref.Path, ref.Namespace).On("path")
		case time.Since(start) > briefWait:
			verdict = secret.Errorf(secret.Unreachable, mountLookupKeepsFailing, c.shown, c.place(mountLookupPath, ref.Namespace))
		default:
			reply, err = c.Do(ctx, lookup)
			return !refused()
		}
		return true
	})
	switch {
	case stopped != nil:
		return nil, c.stopped(ctx, nil)
	case verdict != nil:
		return nil, verdict
	case secret.Is(err, secret.Missing, secret.NoMount):
		return nil, c.cannotSayMount(ref)
	}
	return reply, err
}

const mountLookupKeepsFailing = "Vault at %s accepts the token, but keeps refusing to say what is mounted, at %s. " +
	"A standby may be lagging behind the active node, or a gateway may block that path. " +
	"Run again, or use the active node's address. If the secret's path begins with a namespace, move that to the namespace argument."

// cannotSayMount is for a 404 to the lookup itself. The kind must not be Missing, which would let a
// default stand in for a secret that may exist. Nor may it be NoMount.
func (c *Client) cannotSayMount(ref secret.Ref) error {
	return secret.Errorf(secret.Unconfigured, "Vault at %s cannot say what is mounted: it has no %s. "+
		"Check the address and the namespace.", c.shown, c.place(mountLookupPath, ref.Namespace))
}

// hasGrant reports whether the token's policies allow anything at the path. It asks in the
// token's own namespace, the only one in which the default policy allows the question.
func (c *Client) hasGrant(ctx context.Context, as *session, scope policyScope, ref secret.Ref, n need) (bool, error) {
	v2, other := n.policyPaths(ref.Path)
	v2, other = scope.prefix+v2, scope.prefix+other
	namespace := scope.home
	if scope.outside {
		namespace = ref.Namespace
	}
	reply, err := c.postAs(ctx, as, namespace, "sys/capabilities-self", map[string]any{"paths": []any{other, v2}})
	var granted map[string][]string
	if err == nil {
		err = reply.Decode(&granted)
	}
	return slices.ContainsFunc(append(granted[other], granted[v2]...), func(capability string) bool { return capability != "deny" }), err
}

// hasNoRoute asks for the path's help, which any token may, and which no engine acts on.
func (c *Client) hasNoRoute(ctx context.Context, as *session, ref secret.Ref) bool {
	_, err := c.Do(ctx, Request{
		Class: Repeatable, Path: ref.Path, Query: url.Values{"help": {"1"}}, Namespace: ref.Namespace, as: as,
	})
	return secret.Is(err, secret.NoMount)
}

func (c *Client) noAccess(scope policyScope, ref secret.Ref, n need, askErr error) error {
	v2, other := n.policyPaths(ref.Path)
	if n.other == listParent {
		n.other = "list"
	}
	advice := "this stanza in one of the token's policies would allow the request:\n\n" + scope.stanza(other, n.other)
	if n.section != "" {
		first, _, _ := strings.Cut(ref.Path, "/")
		advice = fmt.Sprintf("this stanza in one of the token's policies would allow the request on a KV v2 mount at "+
			"%s/:\n\n%s\n\nOn any other engine:\n\n%s", first, scope.stanza(v2, n.v2), scope.stanza(other, n.other))
	}
	advice += scope.note()
	if secret.Is(askErr, secret.Denied) && !scope.outside {
		advice += "\n\nVault also refused to list the token's own capabilities. " +
			"Either the token lacks the default policy, or it is not valid here: it has expired, or is bound to other IP addresses."
	}
	return secret.Errorf(secret.Denied, "The token has no access to %s, or nothing is mounted there. "+
		"Vault gives this token the same answer in both cases. If the path is right, %s", c.place(ref.Path, ref.Namespace), advice)
}
