package audit

import (
	"fmt"
	"strings"

	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/tfdata"
)

const (
	fixOutput = "Remove the output, or output the secret's ref and let the reader fetch it. " +
		"`sensitive` hides a value only from the terminal."
	fixVariable = "Declare the variable with `ephemeral = true` and no default, and give it only to write-only arguments and providers."
	fixBackend  = "Give the backend its credentials through environment variables, not through its block or -backend-config."
	fixLiteral  = "Take the literal out of the configuration, which a plan embeds. "
	fixAction   = "A plan records the arguments of each action that it triggers. " +
		"Give the secret to a write-only argument of the action, or pass its ref and let the action's target fetch it."
	fixStore = "The store block records what its input is given, even an ephemeral value. " +
		`Keep the secret in a store with resource "secrets_value", and read it with ephemeral "secrets_value".`
	fixTerraformData = "terraform_data records its arguments. Give it the secret's ref or wo_version, " +
		`and give a provisioner the value from ephemeral "secrets_value".`
	fixUUID = `random_uuid always records its result. Make a new secret with resource "secrets_password", ` +
		`and read it with ephemeral "secrets_value".`
	fixOwnArgument = "This argument is recorded, so take the secret out of it. Give a secret only to a write-only argument, or by its ref."
	fixMoved       = "A moved block brought the secret here, and it is not in the store yet. " +
		"Run `terraform apply`, which stores it and drops it from state."
	byRef = "give the resource the secret's ref and let the application fetch it, or make the secret outside Terraform."
)

// remedy says how to get a secret out. The names in sub are safe to print. The path has no indexes, and is never printed.
func (c *catalog) remedy(sub subject, r rule, path []string) string {
	switch sub.kind {
	case outputSubject:
		return fixOutput
	case variableSubject:
		return fixVariable
	case backendSubject:
		return fixBackend
	case actionSubject:
		return fixAction
	case configSubject:
		return c.literalRemedy(sub, r, path)
	case dataSubject:
		return c.dataSourceRemedy(sub.typ) + sub.offer
	case resourceSubject:
		return c.resourceRemedy(sub, path)
	default:
		if r == ruleMatch {
			return "Find the value in this part of the file, and remove it where it comes from."
		}
		return "Remove the secret where this part of the file comes from: " +
			"a comment or an expression in the configuration, or a wrapper's log."
	}
}

// literalRemedy suggests an ephemeral value only where the CLI accepts one.
func (c *catalog) literalRemedy(sub subject, r rule, path []string) string {
	switch {
	case r == ruleWriteOnly || c.takesEphemeral(sub.typ, path):
	case sub.typ.Kind == tfdata.Resource:
		return fixLiteral + c.argumentRemedy(sub, path)
	case sub.typ.Kind == tfdata.Data:
		return fixLiteral + c.dataSourceRemedy(sub.typ)
	case sub.typ.Kind == tfdata.Action:
		return fixLiteral + fixAction
	}
	return fixLiteral + `Read it with ephemeral "secrets_value", or pass an ephemeral variable that has no default.`
}

// takesEphemeral reports whether a path leads into a write-only argument, a provisioner or a connection.
func (c *catalog) takesEphemeral(typ tfdata.Type, path []string) bool {
	for i, name := range path {
		if i == 0 && oneOf(name, "provisioner", "connection") || c.isWriteOnly(typ, path[:i+1]) {
			return true
		}
	}
	return false
}

func (c *catalog) dataSourceRemedy(typ tfdata.Type) string {
	var choices []string
	if c.hasEphemeral(typ) && !isOwnType(typ.Name) {
		choices = append(choices, fmt.Sprintf("ephemeral %q", typ.Name))
	}
	next, hasSuccessor := tfdata.Successors[typ]
	switch ours := fmt.Sprintf("ephemeral %q ", next.NewType); {
	case next.Store != "" && next.Store != "vault":
		choices = append(choices, fmt.Sprintf("%swith store = %q", ours, next.Store))
	case hasSuccessor:
		choices = append(choices, strings.TrimSpace(ours+next.Advice))
	}
	if len(choices) == 0 {
		return fixHostedData
	}
	return "Replace the data source with " + strings.Join(choices, ", or with ") + "."
}

// resourceRemedy is for a value that a resource has recorded.
func (c *catalog) resourceRemedy(sub subject, path []string) string {
	name, next := sub.typ.Name, sub.successor(path)
	twin, hasTwin := c.block(sub.typ).Twin(path...)
	switch {
	case next.Role == tfdata.Generates || next.Role == tfdata.Signs:
		return movedRemedy(sub, next)
	case isOwnType(name) && len(path) > 0 && strings.HasPrefix(path[0], movedPrefix):
		return fixMoved
	case name == "random_uuid":
		return fixUUID
	case next.Role == tfdata.Stores:
		return takeoverRemedy(next) + sub.offer
	case next.Role == tfdata.Borrows:
		return fmt.Sprintf("Replace the resource with ephemeral %q, "+
			"and drop it from state with a `removed` block that has `destroy = false`.", next.NewType)
	case hasTwin:
		text := twinRemedy(sub.typ, twin, path) + sub.offer
		if name == "postgresql_role" {
			text += ` Or manage the role with resource "secrets_postgresql_role" and password_from.`
		}
		return text
	case c.isResult(sub.typ, path) && !isOwnType(name) && name != "terraform_data":
		text := "The provider computes this value and always records it, so no write-only argument can replace it. " +
			fixHost + "Hand the secret on with export_sealed. "
		if c.hasEphemeral(sub.typ) {
			return text + fmt.Sprintf("If only the run needs the secret, use ephemeral %q.", name)
		}
		return text + "Or turn the credential off if nothing uses it, or make it outside Terraform."
	}
	return c.argumentRemedy(sub, path)
}

// argumentRemedy says how else a resource can be given a secret. It does not point to migrate, which moves no literal.
func (c *catalog) argumentRemedy(sub subject, path []string) string {
	typ := sub.typ
	twin, hasTwin := c.block(typ).Twin(path...)
	switch next := sub.successor(path); {
	case typ.Name == hostedType:
		return hostedRemedy(path)
	case isOwnType(typ.Name):
		return fixOwnArgument
	case typ.Name == "terraform_data" && len(path) > 0 && path[0] == "store":
		return fixStore
	case typ.Name == "terraform_data":
		return fixTerraformData
	case next.Role == tfdata.Stores:
		return takeoverRemedy(next)
	case next.Role == tfdata.Signs:
		return fmt.Sprintf("Keep the key in a store, replace the resource with resource %q, and add a moved block. %s",
			next.NewType, next.Advice)
	case hasTwin:
		return twinRemedy(typ, twin, path)
	}
	return c.noTwinRemedy(typ)
}

// isResult reports whether a path leads to a result, or into one.
func (c *catalog) isResult(typ tfdata.Type, path []string) bool {
	for i := range path {
		if a := c.block(typ).Attribute(path[:i+1]...); a != nil && a.IsResult() {
			return true
		}
	}
	return false
}

// twinRemedy prints a part of the path, which is safe because the schema has the same names.
func twinRemedy(typ tfdata.Type, twin tfdata.Twin, path []string) string {
	text := "Replace " + twin.Replaces + " with " + twin.Name
	if twin.Depth > 0 {
		text += " in the " + path[twin.Depth-1] + " block"
	}
	text += `, given by ephemeral "secrets_value"`
	if twin.Version != "" {
		text += ", and set " + twin.Version + " to the secret's wo_version"
	}
	if !twin.SameType {
		text += ". " + twin.Name + " takes another type of value"
	}
	return strings.TrimSpace(tfdata.Printable(text) + ". " + twinCaution(typ.Name, twin))
}

func (c *catalog) noTwinRemedy(typ tfdata.Type) string {
	if provider := c.describeProvider(typ); provider != "" {
		return provider + " has no write-only twin for this attribute. " + fixHost + "Give the secret in arguments_wo. Or " + byRef
	}
	return `Use the argument's write-only twin if the provider has one, given by ephemeral "secrets_value". ` +
		"With --schemas, this report names the twin. With no twin, there are two ways. " + fixHost + "Or " + byRef
}
