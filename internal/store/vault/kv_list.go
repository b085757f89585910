package vault

import (
	"context"
	"net/url"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/secret"
)

// List implements secret.Lister. On KV v2 it includes secrets whose current
// version is deleted, since a listing does not tell. Each folder gets the whole
// timeout, so that a large tree is not cut short.
func (c *Client) List(ctx context.Context, prefix secret.Ref, limit int) ([]secret.Entry, error) {
	bounded, cancel := c.Bound(ctx)
	defer cancel()
	top, err := c.locateFolder(bounded, prefix, need{"metadata", "list", "list"})
	if err != nil {
		return nil, err
	}
	var entries []secret.Entry
	for depth, folders := 0, []string{""}; len(folders) > 0; depth++ {
		if depth > secret.MaxDepth {
			return nil, secret.Errorf(secret.TooLarge,
				"The folders below %s nest more than %d deep. Use a longer prefix.", prefix.Path, secret.MaxDepth)
		}
		if folders, err = c.listLevel(ctx, top, folders, limit, &entries); err != nil {
			return nil, err
		}
	}
	slices.SortFunc(entries, func(a, b secret.Entry) int { return strings.Compare(a.Name, b.Name) })
	return entries, nil
}

// listLevel lists folders below top concurrently. It adds their secrets to entries, and returns the folders in them.
func (c *Client) listLevel(ctx context.Context, top location, folders []string, limit int, entries *[]secret.Entry) ([]string, error) {
	var mu sync.Mutex
	var below []string
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(maxConnections / 2)
	for _, folder := range folders {
		group.Go(func() error {
			at := top
			at.name += "/" + folder
			names, err := c.children(ctx, at, limit)
			if err != nil {
				return err
			}
			mu.Lock()
			defer mu.Unlock()
			for _, name := range names {
				if strings.HasSuffix(name, "/") {
					below = append(below, folder+name)
					continue
				}
				ref := top.ref.Whole()
				ref.Path += "/" + folder + name
				*entries = append(*entries, secret.Entry{Name: folder + name, Ref: ref})
			}
			// A folder exists only while it holds a secret.
			if len(*entries)+len(below) > limit {
				return secret.Errorf(secret.TooLarge, "There are more than %d secrets below %s. Use a longer prefix.", limit, top.ref.Path)
			}
			return nil
		})
	}
	err := group.Wait()
	return below, err
}

// children returns the names in one folder, or stops once it has more than limit. The names of
// folders end in a slash.
//
// OpenBao cuts a listing to a policy's pagination_limit, and does not say so. The only way to
// know is to ask for what comes after the last name. Vault ignores that and repeats the listing,
// so a mount that does is not asked twice again.
func (c *Client) children(ctx context.Context, folder location, limit int) ([]string, error) {
	mountKey := [2]string{c.namespaceFor(folder.ref.Namespace), folder.mount.path}
	var names []string
	for after := ""; len(names) <= limit; {
		page, err := c.page(ctx, folder, after)
		if err != nil {
			return nil, err
		}
		if after != "" && slices.Contains(page, after) {
			c.listsWhole.Store(mountKey, true)
			return page, nil
		}
		names = append(names, page...)
		if _, whole := c.listsWhole.Load(mountKey); whole || len(page) == 0 {
			break
		}
		after = page[len(page)-1]
	}
	slices.Sort(names)
	return slices.Compact(names), nil
}

func (c *Client) page(ctx context.Context, folder location, after string) ([]string, error) {
	req := folder.request(MethodList, "metadata")
	if after != "" {
		req.Query = url.Values{"after": {after}}
	}
	reply, err := c.Do(ctx, req)
	if err != nil {
		return nil, secret.Unless(err, secret.Missing)
	}
	var listing struct{ Keys []string }
	if reply.Decode(&listing) != nil || listing.Keys == nil {
		return nil, reply.Lacks("the list of secrets")
	}
	// An empty segment would be tidied away, and list its parent again.
	return slices.DeleteFunc(listing.Keys, func(name string) bool { return strings.Trim(name, "/") == "" }), nil
}
