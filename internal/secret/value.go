package secret

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"math/big"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
)

// Limits on what a store may send.
const (
	MaxReplyBytes = 32 << 20
	MaxDepth      = 200
)

// Value is a secret: any JSON value, in which Bytes may stand for a string. It does
// not print or marshal; the way in is Reveal or Text. The zero Value is null.
type Value struct {
	// A function, because fmt reaches through pointers in unexported fields.
	reveal func() any
	// withheld says, by key, why part of an object is missing. See Withholding.
	withheld map[string]error
}

// Bytes is binary content, which need not be UTF-8. It never equals a string, so a
// store can write it back as what it was. Outside a store it is shown in base64,
// because Terraform's strings and JSON's cannot hold every byte.
type Bytes string

// TextOrBytes is for content that comes with no type: it is text if it is UTF-8.
func TextOrBytes(content []byte) any {
	if utf8.Valid(content) {
		return string(content)
	}
	return Bytes(content)
}

// Base64 is how the bytes are handed to a consumer.
func (b Bytes) Base64() string { return base64.StdEncoding.EncodeToString([]byte(b)) }

// Format keeps the bytes out of every fmt verb.
func (Bytes) Format(f fmt.State, verb rune) { Value{}.Format(f, verb) }

// MarshalJSON serves Value.JSON. As a string, each byte that is not UTF-8 would be lost.
func (b Bytes) MarshalJSON() ([]byte, error) { return json.Marshal(b.Base64()) }

// NewValue wraps nil, bool, string, Bytes, json.Number, []any or map[string]any.
func NewValue(v any) Value { return Value{reveal: func() any { return v }} }

// Reveal returns what NewValue wrapped. Callers must not change it.
func (v Value) Reveal() any {
	if v.reveal == nil {
		return nil
	}
	return v.reveal()
}

// Format keeps the value out of every fmt verb.
func (Value) Format(f fmt.State, _ rune) { _, _ = io.WriteString(f, "(secret)") }

// MarshalJSON keeps the value out of structured logs.
func (Value) MarshalJSON() ([]byte, error) { return []byte(`"(secret)"`), nil }

// IsNull reports whether the value is JSON null.
func (v Value) IsNull() bool { return v.Reveal() == nil }

// Fields returns the keys and values of an object.
func (v Value) Fields() (map[string]any, bool) {
	fields, ok := v.Reveal().(map[string]any)
	return fields, ok
}

// Keys returns an object's keys in order, and none for any other value.
func (v Value) Keys() []string {
	fields, _ := v.Fields()
	return slices.Sorted(maps.Keys(fields))
}

// Field returns one key of an object.
func (v Value) Field(key string) (Value, bool) {
	fields, _ := v.Fields()
	field, ok := fields[key]
	return NewValue(field), ok
}

// Text returns a string as it is, Bytes in base64, and any other value as JSON.
func (v Value) Text() string {
	switch leaf := v.Reveal().(type) {
	case string:
		return leaf
	case Bytes:
		return leaf.Base64()
	}
	return string(v.JSON())
}

// JSON encodes the value compactly, with sorted keys.
func (v Value) JSON() []byte {
	var b bytes.Buffer
	enc := json.NewEncoder(&b)
	enc.SetEscapeHTML(false)
	_ = enc.Encode(v.Reveal()) // the types that NewValue takes always encode
	return bytes.TrimSuffix(b.Bytes(), []byte("\n"))
}

// Strings returns the content of every string, number and Bytes in the value.
func (v Value) Strings() (out []string) {
	for _, leaf := range appendLeaves(nil, v.Reveal()) {
		switch leaf := leaf.(type) {
		case string:
			out = append(out, leaf)
		case Bytes:
			out = append(out, string(leaf))
		case json.Number:
			out = append(out, leaf.String())
		}
	}
	return out
}

// appendLeaves appends all that v holds, at any depth, that is neither an object nor a list.
func appendLeaves(leaves []any, v any) []any {
	items, isNested := itemsOf(v)
	if !isNested {
		return append(leaves, v)
	}
	for _, item := range items {
		leaves = appendLeaves(leaves, item)
	}
	return leaves
}

// itemsOf returns the values of an object or the items of a list.
func itemsOf(v any) (items []any, isNested bool) {
	if fields, isObject := v.(map[string]any); isObject {
		return slices.Collect(maps.Values(fields)), true
	}
	items, isNested = v.([]any)
	return items, isNested
}

// HasBytes reports whether the value is or holds Bytes.
func (v Value) HasBytes() bool {
	return slices.ContainsFunc(appendLeaves(nil, v.Reveal()), func(leaf any) bool {
		_, isBytes := leaf.(Bytes)
		return isBytes
	})
}

// Equal compares by meaning: 1, 1.0 and 1e0 are one number.
func (v Value) Equal(other Value) bool { return equal(v.Reveal(), other.Reveal()) }

func equal(a, b any) bool { return alike(a, b, equal) }

// Matches is Equal, except that a null in v, at any depth, matches anything.
func (v Value) Matches(live Value) bool { return fits(v.Reveal(), live.Reveal()) }

func fits(given, live any) bool { return given == nil || alike(given, live, fits) }

// Erases reports whether v has a null, at any depth, where live has a value.
func (v Value) Erases(live Value) bool { return erases(v.Reveal(), live.Reveal()) }

func erases(given, live any) bool {
	switch given := given.(type) {
	case map[string]any:
		live, _ := live.(map[string]any)
		for key, item := range given {
			if erases(item, live[key]) {
				return true
			}
		}
	case []any:
		live, _ := live.([]any)
		for i := range min(len(given), len(live)) {
			if erases(given[i], live[i]) {
				return true
			}
		}
	}
	return given == nil && live != nil
}

func alike(a, b any, items func(a, b any) bool) bool {
	switch a := a.(type) {
	case map[string]any:
		b, ok := b.(map[string]any)
		return ok && maps.EqualFunc(a, b, items)
	case []any:
		b, ok := b.([]any)
		return ok && slices.EqualFunc(a, b, items)
	case json.Number:
		b, ok := b.(json.Number)
		return ok && sameNumber(a.String(), b.String())
	default:
		return a == b
	}
}

func sameNumber(a, b string) bool {
	if a == b {
		return true
	}
	x, okX := new(big.Rat).SetString(a)
	y, okY := new(big.Rat).SetString(b)
	return okX && okY && x.Cmp(y) == 0
}

// SurvivesFloat64 reports whether every number in the value reads back the same
// from a store that keeps numbers as float64.
func (v Value) SurvivesFloat64() bool {
	for _, leaf := range appendLeaves(nil, v.Reveal()) {
		if n, ok := leaf.(json.Number); ok {
			if f, err := n.Float64(); err != nil || !sameNumber(n.String(), strconv.FormatFloat(f, 'g', -1, 64)) {
				return false
			}
		}
	}
	return true
}

// DecodeJSON parses one JSON value and keeps numbers exact. Its errors quote
// nothing, unlike encoding/json's.
func DecodeJSON(data []byte) (Value, error) {
	dec := json.NewDecoder(bytes.NewReader(data))
	dec.UseNumber()
	var v any
	err := dec.Decode(&v)
	if err != nil && strings.Contains(err.Error(), "exceeded max depth") {
		return Value{}, errTooDeep()
	}
	if err != nil || len(bytes.TrimSpace(data[dec.InputOffset():])) > 0 {
		return Value{}, Errorf(BadReply, "The text is not valid JSON.")
	}
	if deeper(v, MaxDepth) {
		return Value{}, errTooDeep()
	}
	return NewValue(v), nil
}

// CheckDepth refuses a value that nests past MaxDepth.
func (v Value) CheckDepth() error {
	if deeper(v.Reveal(), MaxDepth) {
		return errTooDeep()
	}
	return nil
}

func errTooDeep() error {
	return Errorf(TooLarge, "The value nests more than %d levels deep. Flatten it, or keep the deep part as a string.", MaxDepth)
}

func deeper(v any, levels int) bool {
	items, isNested := itemsOf(v)
	return isNested && (levels == 0 || slices.ContainsFunc(items, func(item any) bool { return deeper(item, levels-1) }))
}

// Withholding marks an object that could be read only in part, as when a file's values
// have different passwords. Each reason is for a key that is missing.
func (v Value) Withholding(reasons map[string]error) Value {
	v.withheld = reasons
	return v
}

// Withheld returns the reason why a key is missing, or nil.
func (v Value) Withheld(key string) error { return v.withheld[key] }

// Incomplete returns an error if any key is withheld. Whoever uses all of an object must report it.
func (v Value) Incomplete() error {
	if len(v.withheld) == 0 {
		return nil
	}
	keys := slices.Sorted(maps.Keys(v.withheld))
	first := AsError(v.withheld[keys[0]])
	return Errorf(first.Kind, "Some values could not be read, under these keys: %s. %s", QuoteKeys(keys), first.Detail)
}
