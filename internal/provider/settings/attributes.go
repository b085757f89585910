package settings

import (
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/provider/schema"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"
	"github.com/hashicorp/terraform-plugin-framework/types"
)

const passEphemeral = " Pass it in an ephemeral value, or a saved plan will hold it."

// text is an optional string.
func text(description string, validators ...validator.String) schema.StringAttribute {
	return schema.StringAttribute{Optional: true, MarkdownDescription: description, Validators: validators}
}

// sensitive is an optional string that the CLI does not show.
func sensitive(description string, validators ...validator.String) schema.StringAttribute {
	attribute := text(description, validators...)
	attribute.Sensitive = true
	return attribute
}

// credential is a sensitive string whose description says how to keep it out of a plan.
func credential(description string, validators ...validator.String) schema.StringAttribute {
	return sensitive(description+passEphemeral, validators...)
}

// textList is an optional list of strings.
func textList(description string, validators ...validator.List) schema.Attribute {
	return schema.ListAttribute{Optional: true, ElementType: types.StringType, MarkdownDescription: description, Validators: validators}
}

// textSet is an optional set of strings.
func textSet(description string, validators ...validator.Set) schema.Attribute {
	return schema.SetAttribute{Optional: true, ElementType: types.StringType, MarkdownDescription: description, Validators: validators}
}

// sensitiveMap is an optional map of strings that the CLI does not show.
func sensitiveMap(description string) schema.Attribute {
	return schema.MapAttribute{Optional: true, Sensitive: true, ElementType: types.StringType, MarkdownDescription: description}
}

// sibling is another argument of the same block.
func sibling(name string) path.Expression { return path.MatchRelative().AtParent().AtName(name) }
