package audit

import (
	"regexp"
	"slices"
	"strings"
	"sync"
)

// migrate goes by the rules that make a finding, and by the looser ones in this file as well. There a false alarm
// costs little, and a miss prints a secret or leaves it in state.

const withheld = "(withheld)"

var (
	looseName = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?i)(^|[_-])(pass|pwd?|psk|keys?|secrets?|tokens?)$|passw(or)?d|passphrase`)
	})
	// assignedName matches a name, and what joins it to a value.
	assignedName = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`([\w-]+)\\?["']?[ \t]*[=:][ \t]*`) })
	// authorization matches that header. All but a common or interpolated scheme is secret, however it looks.
	authorization = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?i)authorization[\\"' \t]*[=:][\\"' \t]*(?:(?:bearer|basic|token|\x01+) +)?([^"'\\\r\n]*)`)
	})
)

// MayNameSecret reports whether a name could be that of a secret.
func MayNameSecret(name string) bool { return looseName().MatchString(name) }

// NamesSuffix reports whether a random value of this name seems only to make another name unique.
func NamesSuffix(name string) bool {
	return slices.Contains(suffixWords, strings.ToLower(name[strings.LastIndexAny(name, "_-")+1:]))
}

// A Withholder hides the secrets that a configuration spells out, in its strings, heredocs and comments.
type Withholder struct {
	known *needles
}

// NewWithholder takes the values that are known to be secret. Others are told by their names and their forms.
func NewWithholder(values []string) Withholder {
	var known []Known
	for _, value := range values {
		if len(value) >= minSubstring {
			known = append(known, Known{Value: value}, Known{Value: strings.NewReplacer("${", "$${", "%{", "%%{").Replace(value)})
		}
	}
	return Withholder{newNeedles(known)}
}

// Withhold gives a file's text with the same lines, and a word in the place of each secret.
func (w Withholder) Withhold(config []byte) []byte {
	hidden := make([]bool, len(config))
	before := ""
	for _, p := range passagesIn(config) {
		text, name := string(p.text), p.name
		if strings.HasPrefix(before, "--") && MayNameSecret(before) && !strings.Contains(before, "=") { // as in ["--password", "..."]
			name = before
		}
		before = text
		for _, secret := range w.secretsIn(text, name) {
			for _, after := range around(text, secret) {
				for i := len(text) - len(after) - len(secret); i < len(text)-len(after); i++ {
					hidden[p.start+i] = hidden[p.start+i] || text[i] != interpolated && text[i] != '\n' && text[i] != '\r'
				}
			}
		}
	}
	var out []byte
	for i, char := range config {
		if !hidden[i] {
			out = append(out, char)
		} else if i == 0 || !hidden[i-1] {
			out = append(out, withheld...)
		}
	}
	return out
}

// secretsIn gives the parts of a passage to hide, which is all of it if a secret cannot be told from the rest.
func (w Withholder) secretsIn(text, name string) (secrets []string) {
	isSecretName := func(name string) bool {
		name = strings.TrimRight(name, "_0123456789") // as in token_2, which migrate writes if token is taken
		return name != "key" && name != "sealing_key" && (MayNameSecret(name) || classifyName(name) == nameStrong)
	}
	searched := strings.ReplaceAll(text, `\n`, " \n")
	s := newScanner(nil, newCatalog(nil))
	s.plainText(searched)
	for secret := range s.found {
		secrets = append(secrets, secret)
	}
	w.known.find(text, func(n needle) { secrets = append(secrets, n.text) })
	for _, at := range assignedName().FindAllStringSubmatchIndex(searched, -1) {
		if value, _ := assignedValue(searched, at[1]); value != "" && isSecretName(searched[at[2]:at[3]]) {
			secrets = append(secrets, value)
		}
	}
	for _, header := range authorization().FindAllStringSubmatch(name+": "+searched, -1) {
		if credentials := strings.TrimSpace(header[1]); credentials != "" {
			secrets = append(secrets, credentials)
		}
	}
	isEncoded := func(secret string) bool { return secret == "" || !strings.Contains(text, secret) }
	named := isSecretName(name) || classifyName(name).accepts(text)
	if text != "" && (named || strings.Contains(text, "PRIVATE KEY") || slices.ContainsFunc(secrets, isEncoded)) {
		return []string{text}
	}
	return secrets
}
