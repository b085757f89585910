package host

import (
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/zclconf/go-cty/cty"

	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/secret"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/tfdata"
)

// A write-only argument has settings and scripts beside its secrets. Secrets keeps all of that out of sight. To tell
// whether the secrets have been rotated, they must be picked out, so that an edit of the rest does not count.

var (
	// namesSomething is for a name whose value only points to a secret, such as secret_name.
	namesSomething = regexp.MustCompile(`(?i:name|path|file|(^|[_.-])(id|arn|ref))$|[a-z](Id|ID|Arn|ARN|Ref)$`)
	// notASecret is for what a script may assign to a name such as token: a switch, a number, a path or a variable.
	notASecret = regexp.MustCompile(`^(.{0,5}|(/[\w.-]+){2,}|\$[A-Z_]+|\$[{(].*)$`)
	longWord   = regexp.MustCompile(`[[:alnum:]+/]{16,}`)
	publicPEM  = regexp.MustCompile(`(?s)-----BEGIN (CERTIFICATE|PUBLIC KEY)-----.*?-----END [A-Z ]+-----\s*`)
)

// mostWords bounds the work on a text that is an encoded file, whose every line looks generated.
const mostWords = 100

// LikelySecrets picks the secrets out of an object and its write-only arguments. hidden names the attributes that may
// hold some although the schema does not say so, and known are texts that are secret wherever they appear.
func (t *Type) LikelySecrets(state, writeOnly cty.Value, hidden, known []string) []string {
	var marked []cty.Value
	searched := []cty.Value{writeOnly}
	for name, f := range t.fields {
		v := attribute(state, f)
		f.visit(v, func(inner *field, v cty.Value) {
			if inner.isSecret() {
				marked = append(marked, v)
			}
		})
		if slices.Contains(hidden, name) {
			searched = append(searched, cty.ObjectVal(map[string]cty.Value{name: v}))
		}
	}
	return likelySecrets(marked, searched, known)
}

// likelySecrets takes the marked values for secrets, and searches the others. If it finds none, every text counts.
func likelySecrets(marked, searched []cty.Value, known []string) (found []string) {
	var all []string
	for i, v := range slices.Concat(marked, searched) {
		eachText(v, "", func(name, text string) {
			all = append(all, text)
			text = publicPEM.ReplaceAllString(asDocument(text), "")
			if text == "" || namesSomething.MatchString(name) || tfdata.DescribesSecret(name) {
				return
			}
			isMarked := i < len(marked)
			// A bare key mostly names an entry, as in a Kubernetes secret_key_ref.
			isNamed := !strings.EqualFold(name, "key") && (isMarked || secretName.MatchString(name))
			if isMarked && name == "" || isNamed && !secret.CouldBeProse(text) {
				found = append(found, text)
			}
			generated := slices.DeleteFunc(longWord.FindAllString(text, -1), isReadable)
			assigned := slices.DeleteFunc(embeddedIn(text), notASecret.MatchString)
			found = append(append(found, assigned[:min(len(assigned), mostWords)]...), generated[:min(len(generated), mostWords)]...)
		})
	}
	isHeld := Holding(all)
	found = append(found, slices.DeleteFunc(slices.Clone(known), func(text string) bool { return !isHeld(text) })...)
	if len(found) == 0 {
		found = all
	}
	found = slices.Compact(slices.Sorted(slices.Values(found)))
	// A document changes with its other lines, so only the secret inside it counts.
	return slices.DeleteFunc(slices.Clone(found), func(outer string) bool {
		return slices.ContainsFunc(found, func(inner string) bool { return inner != outer && strings.Contains(outer, inner) })
	})
}

// asDocument decodes a script or the like that is given in base64. Any other text stays as it is.
func asDocument(text string) string {
	if forms := withDecoded(text); len(forms) > 1 && utf8.ValidString(forms[1]) && strings.Contains(forms[1], "\n") {
		return forms[1]
	}
	return text
}

// isReadable is false for a word that keeps switching among capitals, small letters and digits, as a generated one does.
func isReadable(word string) bool {
	switches := 0
	for i := 1; i < len(word); i++ {
		a, b := rune(word[i-1]), rune(word[i])
		if unicode.IsDigit(a) != unicode.IsDigit(b) || unicode.IsUpper(a) != unicode.IsUpper(b) {
			switches++
		}
	}
	return switches < len(word)/3
}

// Holding returns a function that reports whether one of the texts has a secret in it, however that is quoted or encoded.
func Holding(texts []string) func(string) bool {
	var all []string
	for _, text := range texts {
		all = append(all, withDecoded(text)...)
	}
	joined := strings.Join(all, "\x00")
	return func(sought string) bool {
		return slices.ContainsFunc(secret.Spellings(sought), func(form string) bool { return form != "" && strings.Contains(joined, form) })
	}
}
