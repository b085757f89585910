package driver

import (
	"maps"
	"slices"
	"strings"

	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/secret"
)

// Page gets one page of a listing. The first has the empty token, and so does the one after the last.
type Page[Item any] func(token string) (items []Item, next string, err error)

// All yields the items of every page, and ends with any error. An empty page may have a next one.
func (page Page[Item]) All(yield func(Item, error) bool) {
	for token, more := "", true; more; {
		items, next, err := page(token)
		if err != nil {
			yield(*new(Item), err)
			return
		}
		for _, item := range items {
			if !yield(item, nil) {
				return
			}
		}
		token, more = next, next != "" && next != token
	}
}

// List serves secret.Lister for a store that lists names. It keeps those for which path gives
// something that goes on after start.
func List[Item any](prefix secret.Ref, start string, limit int, pages Page[Item], path func(Item) string) ([]secret.Entry, error) {
	// A secret that is created meanwhile can push another onto a second page.
	names := map[string]bool{}
	for item, err := range pages.All {
		if err != nil {
			return nil, err
		}
		if name, ok := strings.CutPrefix(path(item), start); ok && name != "" {
			names[name] = true
		}
		if len(names) > limit {
			return nil, secret.Errorf(secret.TooLarge,
				"There are more than %d secrets that start with %s. Use a longer prefix.", limit, prefix.Whole())
		}
	}
	var entries []secret.Entry
	for _, name := range slices.Sorted(maps.Keys(names)) {
		entries = append(entries, secret.Entry{Name: name, Ref: secret.Ref{Store: prefix.Store, Path: start + name}})
	}
	return entries, nil
}
