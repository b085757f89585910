package host

import (
	"crypto/md5"
	"crypto/sha1"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/base64"
	"encoding/hex"
	"hash"
	"regexp"
	"slices"
	"strings"

	"github.com/zclconf/go-cty/cty"
	"go.yaml.in/yaml/v3"

	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/secret"
)

const (
	// A text shorter than shortestWord is found only by its hash, and one shorter than shortestDistinct only as a whole word.
	shortestWord     = 4
	shortestDistinct = 8
	// digestPrefix is as much of a hash as is looked for, since an ID may be a shortened one.
	digestPrefix = 16
)

var (
	secretName = regexp.MustCompile(`(?i)pass|pwd|secret|token|key$|credential|authorization`)
	// embedded finds the password in a URL, a connection string or a line of settings.
	embedded = regexp.MustCompile(`(?i)://[^/:@\s]*:([^@\s]+)@|(?:pass|pwd|secret|token|key)\w*\s*=\s*["']?([^\s;&"']+)` +
		`|^(?:bearer|basic) (\S+)`)
	// placeNames are the attributes that say where an object is. IDs are made of them, and they often stand beside a secret.
	placeNames = []string{"region", "location", "zone", "project"}
)

// Secrets are the values that a hosted provider may echo or hash in another attribute, or quote in a diagnostic.
// The CLI does not say which values are ephemeral, so all of a write-only argument counts. The zero value is empty.
type Secrets struct {
	texts []string
	// ofProvider are those in the provider's settings.
	ofProvider []string
	// public are texts that are recorded anyway. What they contain is no secret.
	public []string
	// excepted do not count, not even as a part of another secret.
	excepted []string
}

// Texts returns the strings and numbers in a value.
func Texts(v cty.Value) (texts []string) {
	eachText(v, "", func(_, text string) { texts = append(texts, text) })
	return texts
}

// eachText gives each string and number in v, with the nearest name above it.
func eachText(v cty.Value, name string, see func(name, text string)) {
	switch {
	case !isSet(v):
	case v.Type() == cty.String && v.AsString() != "":
		see(name, v.AsString())
	case v.Type() == cty.Number:
		see(name, v.AsBigFloat().Text('f', -1))
	case v.CanIterateElements():
		for key, element := range v.Elements() {
			if IsObject(v.Type()) {
				name = key.AsString()
			}
			eachText(element, name, see)
		}
	}
}

// Remember adds secrets.
func (s *Secrets) Remember(texts []string) { s.texts = append(s.texts, texts...) }

// Except leaves some texts out. A URL or a document that has one of them in it still counts.
func (s *Secrets) Except(texts []string) { s.excepted = append(s.excepted, texts...) }

// AddUnlikely adds the texts in a value that may be secret or not, unless they could be words. Hiding those would hide whole sentences.
func (s *Secrets) AddUnlikely(v cty.Value) {
	s.addSuspects(v)
	s.Remember(slices.DeleteFunc(Texts(v), secret.CouldBeProse))
}

// Disclose says that a value is recorded in the clear.
func (s *Secrets) Disclose(v cty.Value) { s.public = append(s.public, Texts(v)...) }

// NamesPlace reports whether an attribute is one that DisclosePlace discloses.
func NamesPlace(name string) bool { return slices.Contains(placeNames, name) }

// DisclosePlace does so for the region and the like, unless those are among the hidden attributes.
func (s *Secrets) DisclosePlace(t *Type, state cty.Value, hidden []string) {
	for _, name := range placeNames {
		if t.fields[name] != nil && !t.IsSensitive(name) && !slices.Contains(hidden, name) {
			s.Disclose(attribute(state, t.fields[name]))
		}
	}
}

// SensitiveTexts returns what the schema calls sensitive in one attribute of an object.
func (t *Type) SensitiveTexts(state cty.Value, name string) []string {
	return t.fields[name].sensitiveTexts(attribute(state, t.fields[name]))
}

func (f *field) sensitiveTexts(v cty.Value) (texts []string) {
	f.visit(v, func(inner *field, v cty.Value) {
		if inner.isSecret() {
			texts = append(texts, Texts(v)...)
		}
	})
	slices.Sort(texts)
	return texts
}

func (s *Secrets) addSensitive(b *block, object cty.Value) {
	for _, f := range b.fields {
		s.Remember(f.sensitiveTexts(attribute(object, f)))
	}
}

// addSuspects goes by names. Many providers do not mark their own credentials as sensitive.
func (s *Secrets) addSuspects(v cty.Value) {
	eachText(v, "", func(name, text string) {
		if secretName.MatchString(name) {
			s.texts = append(s.texts, text)
		}
		s.Remember(embeddedIn(text))
	})
}

func embeddedIn(text string) (found []string) {
	for _, match := range embedded.FindAllStringSubmatch(text, -1) {
		found = append(found, strings.Join(match[1:], ""))
	}
	return found
}

// all returns each secret, and the parts of it that a provider may use by themselves.
func (s *Secrets) all() (all []string) {
	for _, text := range slices.Compact(slices.Sorted(slices.Values(slices.Concat(s.texts, s.ofProvider)))) {
		for _, whole := range withDecoded(text) {
			all = append(append(all, whole, strings.TrimSpace(whole)), embeddedIn(whole)...)
			// Helm, for one, takes YAML and gives it back as JSON. JSON is YAML too.
			var document yaml.Node
			if yaml.Unmarshal([]byte(whole), &document) == nil {
				all = append(all, scalarsIn(&document, false)...)
			}
		}
	}
	return slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(all))), func(text string) bool {
		return text == "" || slices.Contains(s.excepted, text) ||
			slices.ContainsFunc(s.public, func(public string) bool { return strings.Contains(public, text) })
	})
}

// withDecoded returns the text, and its content if it is base64.
func withDecoded(text string) []string {
	if decoded, err := base64.StdEncoding.DecodeString(text); err == nil && len(decoded) >= shortestWord {
		return []string{text, string(decoded)}
	}
	return []string{text}
}

// scalarsIn returns the values in a document that are long, or have a name such as password.
func scalarsIn(node *yaml.Node, named bool) (found []string) {
	if node.Kind == yaml.ScalarNode && (named || len(node.Value) >= shortestDistinct) {
		return append(embeddedIn(node.Value), node.Value)
	}
	for i, child := range node.Content {
		if node.Kind != yaml.MappingNode {
			found = append(found, scalarsIn(child, named)...)
		} else if i%2 == 1 {
			found = append(found, scalarsIn(child, secretName.MatchString(node.Content[i-1].Value))...)
		}
	}
	return found
}

// digests spells the common hashes of a text.
func digests(text string) (all []string) {
	for _, h := range []hash.Hash{md5.New(), sha1.New(), sha256.New224(), sha256.New(), sha512.New384(), sha512.New()} {
		h.Write([]byte(text))
		sum := h.Sum(nil)
		inHex := hex.EncodeToString(sum)
		all = append(all, inHex, strings.ToUpper(inHex), base64.RawStdEncoding.EncodeToString(sum), base64.RawURLEncoding.EncodeToString(sum))
	}
	return all
}

// Detector returns a function that reports whether a value, in its texts or its keys, holds a secret or the hash of one.
func (s *Secrets) Detector() func(cty.Value) bool {
	var distinct, words []string
	for _, text := range s.all() {
		for _, digest := range digests(text) {
			distinct = append(distinct, digest[:digestPrefix])
		}
		for _, form := range append(secret.Spellings(text), hex.EncodeToString([]byte(text))) {
			if len(text) >= shortestDistinct && len(form) >= shortestDistinct {
				distinct = append(distinct, form)
			} else if len(text) >= shortestWord && form != "" {
				words = append(words, form)
			}
		}
	}
	holds := func(text string) bool {
		return slices.ContainsFunc(distinct, func(form string) bool { return strings.Contains(text, form) }) ||
			slices.ContainsFunc(words, func(word string) bool { return secret.HasWord(text, word) })
	}
	return func(v cty.Value) bool {
		texts := Texts(v)
		for _, part := range cty.DeepValues(v) {
			if part.Type().IsMapType() {
				texts = append(texts, Names(part)...)
			}
		}
		return slices.ContainsFunc(texts, func(text string) bool { return slices.ContainsFunc(withDecoded(text), holds) })
	}
}

// scrubber returns a function that makes a diagnostic's text fit to show, line by line.
func (s *Secrets) scrubber() func(string) string {
	var hidden []any
	for _, text := range s.all() {
		for _, form := range append(digests(text), text) {
			hidden = append(hidden, form)
		}
		for line := range strings.Lines(text) {
			if line = strings.TrimSpace(line); len(line) >= shortestWord {
				hidden = append(hidden, line)
			}
		}
	}
	return func(text string) string {
		lines := strings.Split(text, "\n")
		for i, line := range lines {
			lines[i] = secret.Scrub(line, secret.NewValue(hidden))
		}
		return strings.Join(lines, "\n")
	}
}
