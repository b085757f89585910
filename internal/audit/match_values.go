package audit

import (
	"context"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/secret"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/store"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/tfdata"
)

// Stores opens a store by its name.
type Stores func(ctx context.Context, name string) (secret.Reader, error)

// replicaWait is how long a replica may lag behind the rev of a ref.
const replicaWait = time.Minute

// A collector gathers the values that --match and --match-env name.
type collector struct {
	known []Known
	// skipped holds the names of the keys that were taken for no secret.
	skipped map[string]bool
	// settings has the refs of what was found below a prefix, and taken for no secret as a whole.
	settings []string
}

// env reads the variable of the nth --match-env.
func (c *collector) env(n int, name string, getenv func(string) string) error {
	v := getenv(name)
	if strings.TrimSpace(v) != "" {
		c.known = append(c.known, Known{Source: "$" + name, Value: v})
		return nil
	}
	// If the user wrote "$NAME" by mistake, name is the secret itself. So it is shown only if it looks like a name.
	label := "number " + strconv.Itoa(n+1)
	if name != "" && !digits[name[0]] && chars(upperList+digitList+"_").all(name) && !looksRandom(name) {
		label = name
	}
	return fmt.Errorf("--match-env %s: the variable is unset or empty. Give its name, without a $", label)
}

// ref reads the secret that a ref names, and the secrets below it.
func (c *collector) ref(ctx context.Context, stores Stores, text string) error {
	ref, err := store.ParseRef(text)
	if err != nil {
		return err
	}
	reader, err := stores(ctx, ref.Store)
	if err != nil {
		return err
	}
	before := len(c.known)
	one, readErr := store.Fetch(ctx, reader, ref, replicaWait)
	if readErr == nil {
		readErr = c.add(ref, one)
	}
	// A path may be a secret and a prefix at once.
	var listErr error
	storeIsDown := secret.Is(readErr, secret.Unreachable, secret.Sealed, secret.BadLogin)
	if lister, ok := reader.(secret.Lister); ok && ref.Version == "" && !storeIsDown {
		var entries []secret.Entry
		if entries, listErr = lister.List(ctx, ref.Whole(), store.MaxSecrets); listErr == nil {
			if err := c.below(ctx, reader, entries, ref.Key); err != nil {
				return err
			}
		}
	}
	// A user may have the right to read a secret and not to list below it, or the reverse.
	refused := func(err error) bool { return secret.Is(err, secret.Denied, secret.Unsupported, secret.Invalid) }
	switch found := len(c.known) > before; {
	case listErr != nil && !secret.IsAbsent(listErr) && (secret.IsAbsent(readErr) || !refused(listErr)):
		return listErr
	case readErr != nil && (!found || !secret.IsAbsent(readErr) && !refused(readErr)):
		return readErr
	case !found:
		return secret.Errorf(secret.Missing,
			"%s holds no value to search for. To search for one of its keys, name it: %[1]s#key.", ref.Whole())
	}
	return nil
}

func (c *collector) below(ctx context.Context, reader secret.Reader, entries []secret.Entry, key string) error {
	// A listing includes soft-deleted secrets, so an entry may have no value.
	values, err := store.ReadMany(ctx, reader, entries, true)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if key == "" && isSetting(entry, values[entry.Name]) {
			c.settings = append(c.settings, entry.Ref.String())
			continue
		}
		entry.Ref.Key = key
		if err := c.add(entry.Ref, secret.Secret{Value: values[entry.Name]}); err != nil && !secret.IsAbsent(err) {
			return err
		}
	}
	return nil
}

// isSetting reports whether an entry of plain text is no secret. An unencrypted one is judged as it is in a state.
func isSetting(entry secret.Entry, v secret.Value) bool {
	text, isText := v.Reveal().(string)
	return isPublic(text) || isText && entry.Unencrypted && readsAsSetting(entry.Ref.Path, tfdata.ValueOf(text))
}

func (c *collector) add(ref secret.Ref, s secret.Secret) error {
	v, err := s.Select(ref)
	if err == nil {
		err = v.Incomplete() // a value that is not searched for would pass as not found
	}
	if err != nil {
		return err
	}
	ref.Rev = ""
	c.leaves(ref, v.Reveal(), ref.Key == "")
	return nil
}

// leaves adds every string and number in v. With top set, v is a whole secret.
func (c *collector) leaves(ref secret.Ref, v any, top bool) {
	switch v := v.(type) {
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(v)) {
			if describesSecret(key, v[key]) || isPublic(v[key]) {
				c.skipped[key] = true
				continue
			}
			if top {
				ref.Key = key
			}
			c.leaves(ref, v[key], false)
		}
	case []any:
		for _, element := range v {
			c.leaves(ref, element, false)
		}
	default:
		for _, text := range secret.NewValue(v).Strings() {
			if strings.TrimSpace(text) != "" {
				c.known = append(c.known, Known{Source: ref.String(), Value: text})
			}
		}
	}
}

// describesSecret is tfdata.DescribesSecret for a field that is not a collection of others.
func describesSecret(key string, v any) bool {
	switch v.(type) {
	case map[string]any, []any:
		return false
	}
	return tfdata.DescribesSecret(key)
}

var publicText = sync.OnceValue(func() *regexp.Regexp {
	const (
		label    = `(CERTIFICATE|CERTIFICATE REQUEST|PUBLIC KEY|RSA PUBLIC KEY)`
		pem      = `(-----BEGIN ` + label + `-----[A-Za-z0-9+/=\s]+-----END ` + label + `-----\s*)+`
		sshKey   = `(ssh|ecdsa)-[a-z0-9-]+ AAAA[A-Za-z0-9+/=]+`
		awsKeyID = `A[KS]IA[A-Z0-9]{16}`
		arn      = `arn:aws[a-z-]*:[a-z0-9-]+:[a-z0-9-]*:(\d*|aws):[\w/:+=.@*-]+`
	)
	return regexp.MustCompile(`^\s*(` + pem + `|` + sshKey + `|` + awsKeyID + `|` + arn + `)\s*$`)
})

// isPublic reports whether a field, whatever its name, holds only what is made to be handed out: certificates, public keys,
// the ID of an AWS access key, or an ARN.
func isPublic(v any) bool {
	text, _ := v.(string)
	return publicText().MatchString(text)
}

func (c *collector) notes() []Message {
	var notes []Message
	if len(c.skipped) > 0 {
		keys := secret.QuoteKeys(slices.Collect(maps.Keys(c.skipped)))
		notes = append(notes, Message{Message: tfdata.Printable("--match left out the keys " + keys +
			", which are seldom secret. To search for one, name it: PATH#KEY.")})
	}
	if len(c.settings) > 0 {
		notes = append(notes, Message{Message: tfdata.Printable("--match left out " + secret.QuoteKeys(c.settings) +
			", in which nothing looks secret. To search for one, give it a --match of its own.")})
	}
	if slices.ContainsFunc(c.known, func(k Known) bool { return len(k.Value) < minSubstring }) {
		note := fmt.Sprintf("Values shorter than %d characters were searched for only as whole words.", minSubstring)
		notes = append(notes, Message{Message: note})
	}
	return notes
}
