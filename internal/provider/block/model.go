package block

import (
	"context"
	"fmt"
	"reflect"
	"sync"

	"github.com/hashicorp/terraform-plugin-framework/attr"
	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/types"
	"github.com/hashicorp/terraform-plugin-go/tftypes"
)

// The framework's Get and Set copy the schema for every attribute, and compile a
// regular expression for every struct tag, which would take 40% of a plan. Decode
// and Encode do the same work for a model whose fields are all attr.Values, tagged
// with tfsdk or in embedded structs.

// Schema is a Definition, or the schema of a configuration.
type Schema interface{ Type() attr.Type }

// Decode reads a resource's configuration, plan or state. One that is null gives
// the zero model, in which every attribute is null.
func Decode[M any](ctx context.Context, schema Schema, raw tftypes.Value, diags *diag.Diagnostics) (model M) {
	if raw.IsNull() {
		return model
	}
	values := AttributesOf(raw)
	kinds := schema.Type().(attr.TypeWithAttributeTypes).AttributeTypes()
	fields := reflect.ValueOf(&model).Elem()
	for name, index := range fieldIndexes(fields.Type()) {
		value, err := kinds[name].ValueFromTerraform(ctx, values[name])
		switch {
		case err == nil:
			fields.FieldByIndex(index).Set(reflect.ValueOf(value))
		case kinds[name].Equal(types.Int64Type):
			// The protocol has one type for all numbers, so the CLI lets 1.5 through.
			diags.AddAttributeError(path.Root(name), "Invalid argument", name+" must be a whole number that fits in 64 bits.")
		default:
			addConversionError(diags, name)
		}
	}
	return model
}

// AttributesOf returns an object's own map, which must not be changed. One that is null or unknown has none.
func AttributesOf(object tftypes.Value) (attributes map[string]tftypes.Value) {
	_ = object.As(&attributes)
	return attributes
}

// Encode is the reverse of Decode. An attribute that the model lacks is null.
func Encode(ctx context.Context, schema Schema, model any, diags *diag.Diagnostics) tftypes.Value {
	object := schema.Type().TerraformType(ctx).(tftypes.Object)
	values := make(map[string]tftypes.Value, len(object.AttributeTypes))
	fields := reflect.ValueOf(model)
	for name, index := range fieldIndexes(fields.Type()) {
		field := fields.FieldByIndex(index).Interface().(attr.Value)
		if field.IsNull() {
			continue // the zero value of a collection has no type to convert by
		}
		if value, err := field.ToTerraformValue(ctx); err == nil {
			values[name] = value
		} else {
			addConversionError(diags, name)
		}
	}
	for name, kind := range object.AttributeTypes {
		if _, set := values[name]; !set {
			values[name] = tftypes.NewValue(kind, nil)
		}
	}
	return tftypes.NewValue(object, values)
}

// addConversionError leaves out the library's own error, which may quote a secret.
func addConversionError(diags *diag.Diagnostics, name string) {
	diags.AddError("Could not convert an attribute", fmt.Sprintf(
		"The value of %s does not have the type that the schema gives it. This is a bug in the provider; please report it.", name))
}

var fieldIndexesByModel sync.Map

// fieldIndexes says where in a model each attribute is.
func fieldIndexes(model reflect.Type) map[string][]int {
	if known, ok := fieldIndexesByModel.Load(model); ok {
		return known.(map[string][]int)
	}
	indexes := map[string][]int{}
	for _, field := range reflect.VisibleFields(model) {
		if name := field.Tag.Get("tfsdk"); name != "" {
			indexes[name] = field.Index
		}
	}
	fieldIndexesByModel.Store(model, indexes)
	return indexes
}
