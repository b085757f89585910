package audit

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/tfdata"
)

// A Redactor hides the names that are secrets themselves: people use a token as
// a for_each key or a map's key.
type Redactor struct {
	byRules *scanner // tells whether the rules would report a name
	// secrets holds what was found in any file of the run: a backup may still have
	// the value that the state has only as a key.
	secrets     map[string]bool
	bySecrets   *scanner        // finds one of secrets inside a key, even if it is encoded
	secretParts map[string]bool // the keys that are part of a secret
}

// NewRedactor returns a Redactor that goes by the rules alone, for another command.
func NewRedactor() *Redactor { return newRedactor(nil) }

func newRedactor(known *needles) *Redactor {
	return &Redactor{
		byRules:     newScanner(known, nil),
		secrets:     map[string]bool{},
		bySecrets:   newScanner(emptyNeedles(), nil),
		secretParts: map[string]bool{},
	}
}

// learn takes in a file's secrets. They are copied, so that the file can be freed.
func (r *Redactor) learn(found map[string]bool) {
	for secret, sure := range found {
		if !sure || len(secret) < anchorSize || r.secrets[secret] {
			continue
		}
		secret = strings.Clone(secret)
		r.secrets[secret] = true
		if len(secret) >= minSubstring && len(secret) <= tfdata.LongestName {
			r.bySecrets.needles.add(needle{text: secret})
		}
	}
}

// findSecretParts finds the keys that are part of a secret, and must run after learn has seen every file. It considers
// only keys that look random, since a sensitive document is full of ordinary words.
func (r *Redactor) findSecretParts(hits []*hit) {
	keys := emptyNeedles()
	add := func(key string) {
		if looksRandom(key) {
			keys.add(needle{text: key})
		}
	}
	for _, h := range hits {
		for _, st := range h.path {
			add(st.key)
		}
		for _, piece := range addressPieces().FindAllString(h.subject.address, -1) {
			if key, err := strconv.Unquote(piece); err == nil {
				add(key)
			}
		}
	}
	for secret := range r.secrets {
		keys.find(secret, func(nd needle) { r.secretParts[nd.text] = true })
	}
}

// findsSecretIn reports whether the scanner finds a secret in text, or fails to search it.
func (s *scanner) findsSecretIn(text string) bool {
	reports := s.reportCount
	s.content(text)
	failed := s.err != nil
	s.err = nil
	return failed || s.reportCount > reports
}

// name hides a name that the rules would report.
func (r *Redactor) name(name string) string {
	if r.byRules.findsSecretIn(name) {
		return tfdata.Hidden
	}
	return tfdata.HideIfTooLong(name)
}

// key hides what name does, and also a key that holds a secret found elsewhere, or part of one. The names of
// resources and attributes are not treated so. They can be read in the configuration, and to hide the name of a
// resource called "postgres" would reveal that "postgres" is the password.
func (r *Redactor) key(key string) string {
	if r.secrets[key] || r.secretParts[key] || r.bySecrets.findsSecretIn(key) {
		return tfdata.Hidden
	}
	return r.name(key)
}

// addressPieces matches a quoted key, which a damaged file may leave open, or the names between two keys.
var addressPieces = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?s)"(\\.|[^"])*"?|[^"\[\] ]+`) })

// Address makes the address of an instance safe to print.
func (r *Redactor) Address(address string) string {
	return tfdata.Printable(addressPieces().ReplaceAllStringFunc(address, func(piece string) string {
		if piece[0] != '"' {
			return r.joinedNames(piece, ".")
		}
		key, err := strconv.Unquote(piece)
		if err != nil {
			return tfdata.Hidden
		}
		return strconv.Quote(r.key(key))
	}))
}

// Path makes the path of a file or a secret safe to print. It may be a signed URL that was given by mistake.
func (r *Redactor) Path(path string) string {
	return tfdata.Printable(r.joinedNames(path, "/"))
}

// joinedNames hides the secret parts of a list of names, such as a.b.c, or all of it if that is not enough.
func (r *Redactor) joinedNames(names, separator string) string {
	if r.name(names) == names {
		return names
	}
	parts := strings.Split(names, separator)
	for i := range parts {
		parts[i] = r.name(parts[i])
	}
	return r.name(strings.Join(parts, separator))
}

// finding makes a hit safe to print.
func (r *Redactor) finding(h *hit, c *catalog) Finding {
	path := slices.Clone(h.path)
	for i := range path {
		if i == 0 {
			path[i].key = r.name(path[i].key)
		} else {
			path[i].key = r.key(path[i].key)
		}
	}
	sub := h.subject
	sub.address, sub.module, sub.name = r.Address(sub.address), r.Address(sub.module), tfdata.Printable(r.name(sub.name))
	unnamed := sub
	unnamed.name, unnamed.module = "", sub.module[:min(len(sub.module), len("module"))]
	return Finding{
		File:      h.file,
		Address:   sub.address,
		Attribute: formatPath(path),
		Rule:      rules[h.rule].id,
		Reason:    tfdata.Printable(h.reason),
		Remedy:    c.remedy(sub, h.rule, names(h.path)),
		Parts:     h.parts,
		line:      h.line,
		fix:       c.remedy(unnamed, h.rule, names(h.path)),
	}
}
