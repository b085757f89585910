package aws

import (
	"maps"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/store/driver"
)

// CheckTags refuses the tags that both stores would, and that STS would on a session.
func CheckTags(tags map[string]string) error {
	forbidden := func(r rune) bool {
		return !unicode.In(r, unicode.L, unicode.N, unicode.Z) && !strings.ContainsRune("_.:/=+-@", r)
	}
	return driver.LabelRules{
		Service: "AWS", Label: "tag", Labels: "tags", Most: 50,
		Fits: func(name, value string) bool {
			return name != "" && !strings.HasPrefix(strings.ToLower(name), "aws:") && !strings.ContainsFunc(name+value, forbidden) &&
				utf8.RuneCountInString(name) <= 128 && utf8.RuneCountInString(value) <= 256
		},
		Rule: "A name takes 1 to 128 characters and does not start with aws:, and a value takes up to 256. " +
			"Both take only letters, digits, spaces and _ . : / = + - @, so no comma. Change the entry; a list can be joined with spaces.",
	}.Check(tags)
}

// tagsAtCreation puts a resource's custom metadata over the default tags.
func (c *Client) tagsAtCreation(labels map[string]string) (map[string]string, error) {
	tags := driver.Relabel(c.settings.DefaultTags, labels, nil)
	return tags, CheckTags(tags)
}

// restoreDefaults turns the removal of a label that overrode a default tag into a
// return to the default, since a policy may demand that tag.
func (c *Client) restoreDefaults(set map[string]string, remove []string) (tag map[string]string, untag []string) {
	tag = map[string]string{}
	for _, name := range remove {
		if value, isDefault := c.settings.DefaultTags[name]; isDefault {
			tag[name] = value
		} else {
			untag = append(untag, name)
		}
	}
	maps.Copy(tag, set)
	return tag, untag
}

// tagList puts tags in order, in a service's own type. With no tags it is nil, which
// a request leaves out.
func tagList[Tag any](tags map[string]string, newTag func(key, value *string) Tag) (list []Tag) {
	for _, key := range slices.Sorted(maps.Keys(tags)) {
		list = append(list, newTag(&key, new(tags[key])))
	}
	return list
}
