package file

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"

	"go.yaml.in/yaml/v3"

	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/secret"
)

// A variablesReader reads a file of Ansible variables, in YAML or JSON, and
// decrypts the !vault values in it. A lockedValue stands for each that it cannot decrypt.
type variablesReader struct {
	path      string
	open      func(envelope string, line int) ([]byte, error)
	encrypted bool // the file was encrypted as a whole, and has been opened

	opened    map[*yaml.Node][]byte
	locked    map[*yaml.Node]*lockedValue
	size      int  // with aliases expanded
	malformed bool // the error is that the text is no YAML
}

var (
	errorLine = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^yaml: (line \d+):`) })
	decimal   = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^-?(0|[1-9]\d*)(\.\d+)?$`) })
)

func (r *variablesReader) notYAML(detail string) error {
	r.malformed = true
	return secret.Errorf(secret.Invalid, "%s is not a YAML file of variables: %s. "+
		"Correct it, with `ansible-vault edit` if it is encrypted as a whole.", r.path, detail)
}

func (r *variablesReader) read(text []byte) (any, error) {
	// Ansible tries JSON first too. YAML refuses some JSON, such as an emoji's escapes.
	if !bytes.Contains(text, []byte(vaultMagic)) {
		if v, err := secret.DecodeJSON(text); !secret.Is(err, secret.BadReply) {
			return v.Reveal(), err
		}
	}
	dec := yaml.NewDecoder(bytes.NewReader(text))
	var root, next yaml.Node
	err := dec.Decode(&root)
	if err == nil {
		err = dec.Decode(&next)
	}
	switch {
	case err != nil && !errors.Is(err, io.EOF):
		// The parser's message may quote the text.
		if line := errorLine().FindStringSubmatch(err.Error()); line != nil {
			return nil, r.notYAML("there is a mistake near " + line[1])
		}
		return nil, r.notYAML("there is a mistake in it, such as a value that starts with * and has no quotes")
	case len(next.Content) > 0 && next.Content[0].ShortTag() != "!!null":
		return nil, r.notYAML("it holds several documents")
	case len(root.Content) == 0:
		return nil, nil
	}
	return r.value(root.Content[0], 0)
}

func (r *variablesReader) value(node *yaml.Node, depth int) (any, error) {
	// Aliases let a small file describe a huge value, or an endless one.
	if r.size += 16 + len(node.Value); r.size > 2*secret.MaxReplyBytes || depth > secret.MaxDepth {
		return nil, secret.Errorf(secret.TooLarge, "%s is too large, or nests more than %d levels deep, "+
			"with its aliases expanded. Split or flatten it.", r.path, secret.MaxDepth)
	}
	switch node.Kind {
	case yaml.AliasNode:
		return r.value(node.Alias, depth)
	case yaml.MappingNode:
		return r.mapping(node, depth)
	case yaml.SequenceNode:
		list := make([]any, len(node.Content))
		for i, element := range node.Content {
			var err error
			if list[i], err = r.value(element, depth+1); err != nil {
				return nil, err
			}
		}
		return list, nil
	default:
		return r.scalar(node)
	}
}

func (r *variablesReader) mapping(node *yaml.Node, depth int) (any, error) {
	// This is !vault in JSON.
	if len(node.Content) == 2 && node.Content[0].Value == "__ansible_vault" {
		return r.decrypt(node.Content[1])
	}
	fields := map[string]any{}
	var merged []any
	for i := 0; i+1 < len(node.Content); i += 2 {
		key := node.Content[i]
		if key.Kind == yaml.AliasNode {
			key = key.Alias
		}
		if key.Kind != yaml.ScalarNode {
			return nil, r.notYAML("a key is not text, as when a value starts with {{ and has no quotes")
		}
		r.size += len(key.Value)
		v, err := r.value(node.Content[i+1], depth+1)
		if err != nil {
			return nil, err
		}
		if key.Tag == "!!merge" {
			merged = append(merged, v)
		} else {
			fields[key.Value] = v // the last of a repeated key wins, as in Ansible
		}
	}
	for _, source := range merged {
		if !inherit(fields, source) {
			return nil, r.notYAML("<< is given something that is not a mapping")
		}
	}
	return fields, nil
}

// scalar follows Ansible's YAML 1.1, except that only a plain decimal is a
// number: as a password, 0123 must not become 83.
func (r *variablesReader) scalar(node *yaml.Node) (any, error) {
	text := node.Value
	switch {
	case node.Tag == "!vault" || node.Tag == "!vault-encrypted":
		return r.decrypt(node)
	case node.Style&yaml.TaggedStyle != 0 && !strings.HasPrefix(node.Tag, "!!") && node.Tag != "!unsafe":
		// Ansible refuses it too. Dropping the tag would change a password.
		return nil, r.notYAML("a value starts with ! and has no quotes")
	case node.Style != 0:
		return text, nil
	case decimal().MatchString(text):
		return json.Number(text), nil
	}
	switch text {
	case "", "~", "null", "Null", "NULL":
		return nil, nil
	case "true", "True", "TRUE", "yes", "Yes", "YES", "on", "On", "ON":
		return true, nil
	case "false", "False", "FALSE", "no", "No", "NO", "off", "Off", "OFF":
		return false, nil
	}
	return text, nil
}

func (r *variablesReader) decrypt(node *yaml.Node) (any, error) {
	if plain, ok := r.opened[node]; ok {
		r.size += len(plain)
		return secret.TextOrBytes(plain), nil
	}
	if locked, ok := r.locked[node]; ok {
		return locked, nil
	}
	if r.opened == nil {
		r.opened, r.locked = map[*yaml.Node][]byte{}, map[*yaml.Node]*lockedValue{}
	}
	plain, err := r.open(node.Value, node.Line)
	if errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded) {
		return nil, err
	} else if err != nil {
		r.locked[node] = &lockedValue{reason: err, line: node.Line, header: strings.SplitN(node.Value, "\n", 2)[0]}
		return r.locked[node], nil
	}
	r.opened[node] = plain
	return secret.TextOrBytes(plain), nil
}

// A lockedValue is a !vault value that could not be decrypted. Ansible decrypts a value
// only when it is used, so one file may hold values that different people can read.
type lockedValue struct {
	reason error
	line   int
	header string // it has the vault ID
}

// secretOf makes the secret from what r has read, and withholds the keys that hold a locked value.
func (r *variablesReader) secretOf(v any) (secret.Value, error) {
	if len(r.locked) == 0 {
		return secret.NewValue(v), nil
	}
	fields, isMapping := v.(map[string]any)
	// If nothing opens, the password is most likely wrong, and the plain values alone are not the secret.
	if !isMapping || len(r.opened) == 0 && !r.encrypted {
		return secret.Value{}, r.lockedError()
	}
	readable, reasons := map[string]any{}, map[string]error{}
	for key, field := range fields {
		if reason := whyLocked(field); reason != nil {
			reasons[key] = reason
		} else {
			readable[key] = field
		}
	}
	return secret.NewValue(readable).Withholding(reasons), nil
}

// whyLocked returns the reason for the first locked value in v, or nil if there is none.
func whyLocked(v any) error {
	var parts []any
	switch v := v.(type) {
	case *lockedValue:
		return v.reason
	case []any:
		parts = v
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(v)) {
			parts = append(parts, v[key])
		}
	}
	for _, part := range parts {
		if reason := whyLocked(part); reason != nil {
			return reason
		}
	}
	return nil
}

// lockedError gives the reason for the first value of each vault ID.
func (r *variablesReader) lockedError() error {
	const most = 5
	locked := slices.SortedFunc(maps.Values(r.locked), func(a, b *lockedValue) int { return a.line - b.line })
	var headers, reasons []string
	for _, value := range locked {
		if len(reasons) < most && !slices.Contains(headers, value.header) {
			headers, reasons = append(headers, value.header), append(reasons, value.reason.Error())
		}
	}
	return secret.Errorf(secret.AsError(locked[0].reason).Kind, "%s", strings.Join(reasons, "\n\n"))
}
