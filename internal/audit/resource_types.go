package audit

import (
	"regexp"
	"strconv"
	"strings"
	"sync"

	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/tfdata"
)

// secretAttributes lists, by type, the secrets that neither their names nor the table of schemas give away.
// A * is any index or key.
var secretAttributes = map[string]string{
	"sops_file":                     "data raw",
	"sops_external":                 "data raw",
	"ansible_vault":                 "yaml",
	"aws_vpn_connection":            "customer_gateway_configuration",
	"google_redis_instance":         "auth_string",
	"yandex_lockbox_secret_version": "entries.*.text_value",
	"cloudflare_api_token":          "value",
	hostedType:                      "sealed_state", // unless it is sealed
}

// movedPrefix begins the attributes in which this provider's resources hold a secret between a move and its apply.
const movedPrefix = "moved_"

func isOwnType(name string) bool { return strings.HasPrefix(name, "secrets_") }

// addKnown corrects the marks of the current resource by what is known of its type.
func (s *scanner) addKnown(m *marks, attributes tfdata.Value) *marks {
	typ := s.subject.typ
	paths := secretAttributes[typ.Name]
	switch {
	case oneOf(typ.Name, "random_string", "random_id", "random_uuid"):
		paths = s.randomPaths(attributes)
	case typ.Name == "terraform_data":
		paths = s.storePaths(attributes)
	case isOwnType(typ.Name):
		for name := range attributes.Members() {
			if strings.HasPrefix(name, movedPrefix) {
				m = m.add(ruleKnownType, name)
			}
		}
	}
	for path := range strings.FieldsSeq(paths) {
		m = m.add(ruleKnownType, strings.Split(strings.ReplaceAll(path, "*", anyStep), ".")...)
	}
	m = m.with(s.catalog.sensitive(typ))
	switch {
	case typ.Name == "aws_ssm_parameter" && isPlainParameter(attributes.Get("name"), attributes.Get("type"), attributes.Get("value")):
		return m.without("value")
	case typ.Name == "aws_ssm_parameters_by_path" && arePlainParameters(attributes):
		return m.without("values")
	}
	return m
}

// isPlainParameter reports whether an SSM parameter holds no secret. The provider marks every one, even the IDs
// of images that AWS publishes.
func isPlainParameter(name, typ, v tfdata.Value) bool {
	unencrypted := oneOf(typ.Text(), "String", "StringList")
	return strings.HasPrefix(name.Text(), "/aws/service/") || unencrypted && readsAsSetting(name.Text(), v)
}

// readsAsSetting reports whether neither the name nor the value of an unencrypted parameter suggests a secret.
func readsAsSetting(name string, v tfdata.Value) bool {
	return !classifyName(name).isSecret() && looksPlain(v)
}

// arePlainParameters is isPlainParameter for the three parallel lists of aws_ssm_parameters_by_path.
func arePlainParameters(attributes tfdata.Value) bool {
	names, types, values := attributes.Get("names").Elements(), attributes.Get("types").Elements(), attributes.Get("values").Elements()
	if len(values) == 0 || len(names) != len(values) || len(types) != len(values) {
		return false
	}
	for i := range values {
		if !isPlainParameter(names[i], types[i], values[i]) {
			return false
		}
	}
	return true
}

var awsID = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[a-z-]+-[0-9a-f]{8,17}$`) })

// looksPlain reports whether no word in a value looks generated, apart from ARNs and the IDs of AWS resources.
func looksPlain(v tfdata.Value) bool {
	plain := true
	v.Leaves(func(_ []string, leaf tfdata.Value) {
		for word := range strings.FieldsFuncSeq(leaf.Text(), func(r rune) bool { return strings.ContainsRune(" \t\r\n,\"", r) }) {
			symbolsAndCases := len(word) >= minSubstring && !pathChars.all(word) && hasBothCases(word)
			if (symbolsAndCases || looksRandom(word)) && !isHarmless(word) && !awsID().MatchString(word) {
				plain = false
			}
		}
	})
	return plain
}

// suffixWords end the name of a random value that only makes another name unique.
var suffixWords = []string{"suffix", "prefix", "postfix", "name", "id"}

// randomPaths judges a random_string, a random_id or a random_uuid. Most are suffixes for names, so only the
// resource's own name or the value's size can tell.
func (s *scanner) randomPaths(attributes tfdata.Value) string {
	const (
		results = "result hex b64_std b64_url"
		// These count bytes or characters. Some names have a suffix of the first size, and none of the second.
		shortKey, longKey = 16, 32
	)
	size, _ := strconv.Atoi(attributes.Get("byte_length").Text() + attributes.Get("length").Text())
	switch words := tfdata.SplitWords(s.subject.name); {
	case classifyName(s.subject.name).isSecret():
		return results
	case size < shortKey || len(words) > 0 && oneOf(words[len(words)-1], suffixWords...):
	case size >= longKey || !nameChars.all(attributes.Get("result").Text()):
		return results
	default:
		s.noteUncertain("is long enough to be a key or a password. If it is one, move it to secrets_password. " +
			"If not, silence this note with --ignore.")
	}
	return ""
}

// storePaths judges the store block of terraform_data, which Terraform 1.16 added. Its input is write-only, and it
// copies the input to one of two outputs.
func (s *scanner) storePaths(attributes tfdata.Value) string {
	switch output := attributes.Get("store").Get("output"); {
	case !looksPlain(output):
		return "store.sensitive_output store.output"
	case !output.IsNull():
		s.noteUncertain("records the input of its store block, which may be an ephemeral value. " +
			"If the input is no secret, silence this note with --ignore.")
	}
	return "store.sensitive_output"
}

// inOwnMetadata reports whether the scanner is in the keepers or the metadata of one of this
// provider's secrets, where a key such as rotate_password holds a date or a remark.
func (s *scanner) inOwnMetadata() bool {
	return len(s.path) > 0 && oneOf(s.path[0].key, "keepers", "custom_metadata") && isOwnType(s.subject.typ.Name)
}
