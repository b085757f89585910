package block

import (
	"context"
	"encoding/json"
	"errors"
	"math/big"

	"github.com/hashicorp/terraform-plugin-framework/attr"
	"github.com/hashicorp/terraform-plugin-framework/types"
	"github.com/hashicorp/terraform-plugin-go/tftypes"
	"golang.org/x/text/unicode/norm"

	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/secret"
)

const (
	// numberPrecision is the CLI's own, in bits: about 154 digits.
	numberPrecision = 512
	// maxExponent is the largest power of two in a number: about 1e1023. The protocol
	// spells a number out in full, so 1e999999999 would take a gigabyte.
	maxExponent = 3400
)

// ToTerraform gives a value the types that jsondecode would: objects and tuples.
func ToTerraform(value secret.Value) (tftypes.Value, error) {
	if err := value.CheckDepth(); err != nil {
		return tftypes.Value{}, err
	}
	return JSONToTerraform(value.Reveal())
}

// JSONToTerraform is ToTerraform for decoded JSON whose depth has been checked.
func JSONToTerraform(v any) (tftypes.Value, error) {
	switch v := v.(type) {
	case string:
		return tftypes.NewValue(tftypes.String, v), nil
	case secret.Bytes:
		return JSONToTerraform(map[string]any{bytesAttribute: v.Base64()})
	case bool:
		return tftypes.NewValue(tftypes.Bool, v), nil
	case json.Number:
		n, _, err := big.ParseFloat(v.String(), 10, numberPrecision, big.ToNearestEven)
		if err != nil || !inNumberRange(n) {
			return tftypes.Value{}, errNumberRange()
		}
		return tftypes.NewValue(tftypes.Number, n), nil
	case []any:
		items, kinds := make([]tftypes.Value, len(v)), make([]tftypes.Type, len(v))
		for i, item := range v {
			encoded, err := JSONToTerraform(item)
			if err != nil {
				return tftypes.Value{}, err
			}
			items[i], kinds[i] = encoded, encoded.Type()
		}
		return tftypes.NewValue(tftypes.Tuple{ElementTypes: kinds}, items), nil
	case map[string]any:
		fields := make(map[string]tftypes.Value, len(v))
		for key, field := range v {
			encoded, err := JSONToTerraform(field)
			if err != nil {
				return tftypes.Value{}, err
			}
			// The CLI normalises keys, and cannot decode an object in which two collide.
			key = norm.NFC.String(key)
			if _, twice := fields[key]; twice {
				return tftypes.Value{}, secret.Errorf(secret.Unsupported,
					"Two keys are different Unicode spellings of %q, and Terraform treats them as one key. Rename one of them.", key)
			}
			fields[key] = encoded
		}
		return ObjectOf(fields), nil
	}
	// What is left is null. It needs some type, and a null string converts to the most other types.
	return tftypes.NewValue(tftypes.String, nil), nil
}

// ObjectOf is the object with these attributes, whatever their types.
func ObjectOf(fields map[string]tftypes.Value) tftypes.Value {
	kinds := make(map[string]tftypes.Type, len(fields))
	for key, field := range fields {
		kinds[key] = field.Type()
	}
	return tftypes.NewValue(tftypes.Object{AttributeTypes: kinds}, fields)
}

func inNumberRange(n *big.Float) bool {
	exponent := n.MantExp(nil)
	return !n.IsInf() && exponent <= maxExponent && exponent >= -maxExponent
}

func errNumberRange() error {
	return secret.Errorf(secret.TooLarge, "A number in the value is infinite, or has an exponent beyond about 1000. "+
		"Quote it, to keep it as a string.")
}

var errUnknown = errors.New("not known until apply")

// FromDynamic reads an argument of any type as JSON, with exact numbers. If any
// part of it is unknown, known is false and the value is null.
func FromDynamic(ctx context.Context, argument attr.Value) (value secret.Value, known bool, err error) {
	if dynamic, ok := argument.(types.Dynamic); ok && IsSet(dynamic) {
		argument = dynamic.UnderlyingValue()
	}
	raw, err := argument.ToTerraformValue(ctx)
	if err != nil {
		return secret.Value{}, true, errNotJSON()
	}
	return fromTerraform(raw)
}

// KnownPart converts a dynamic argument with null in the place of each unknown part. FromDynamic reports what is wrong with it.
func KnownPart(ctx context.Context, argument attr.Value) secret.Value {
	raw, _ := argument.ToTerraformValue(ctx)
	raw, _ = tftypes.Transform(raw, func(_ *tftypes.AttributePath, part tftypes.Value) (tftypes.Value, error) {
		if !part.IsKnown() {
			return tftypes.NewValue(part.Type(), nil), nil
		}
		return part, nil
	})
	value, _, _ := fromTerraform(raw)
	return value
}

func fromTerraform(raw tftypes.Value) (value secret.Value, known bool, err error) {
	decoded, err := terraformToJSON(raw)
	if errors.Is(err, errUnknown) {
		return secret.Value{}, false, nil
	}
	if err == nil {
		err = secret.NewValue(decoded).CheckDepth()
	}
	if err != nil {
		return secret.Value{}, true, err
	}
	return secret.NewValue(decoded), true, nil
}

// errNotJSON stands in for the library's errors, which may quote the value.
func errNotJSON() error {
	return secret.Errorf(secret.Invalid, "The value cannot be written as JSON. Use strings, numbers, booleans, lists and objects.")
}

func terraformToJSON(raw tftypes.Value) (any, error) {
	if !raw.IsKnown() {
		return nil, errUnknown
	}
	var (
		text   string
		truth  bool
		number big.Float
		items  []tftypes.Value
		fields map[string]tftypes.Value
		err    error
	)
	switch {
	case raw.IsNull():
		return nil, nil
	case raw.As(&text) == nil:
		return text, nil
	case raw.As(&truth) == nil:
		return truth, nil
	case raw.As(&number) == nil:
		return numberToJSON(&number)
	case raw.As(&items) == nil:
		list := make([]any, len(items))
		for i, item := range items {
			if list[i], err = terraformToJSON(item); err != nil {
				return nil, err
			}
		}
		return list, nil
	case raw.As(&fields) == nil:
		object := make(map[string]any, len(fields))
		for key, field := range fields {
			if object[key], err = terraformToJSON(field); err != nil {
				return nil, err
			}
		}
		return object, nil
	}
	return nil, errNotJSON()
}

func numberToJSON(n *big.Float) (any, error) {
	if !inNumberRange(n) {
		return nil, errNumberRange()
	}
	// A number that fits a float64 arrives as one. Text gives the fewest digits that identify
	// a number at its precision, so the precision is raised first to get the exact digits.
	return json.Number(new(big.Float).SetPrec(numberPrecision).Set(n).Text('f', -1)), nil
}
