package migrate

import (
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
)

// Stacks often read a password back from the resource that stores it. After a takeover or a switch to the twin,
// that resource no longer has it. So such a reference goes to what the resource was given.

const secretVersionPrefix = "aws_secretsmanager_secret_version."

// storing gives the resource that a reference names, if that writes text to a store.
func (r *reference) storing() *conversion {
	if b := r.site.block.module.byAddress[r.target]; b != nil && b.conversion != nil && b.conversion.Text {
		return b.conversion
	}
	return nil
}

// readsBack gives the argument whose value a reference reads back, if that is one name.
func (r *reference) readsBack() *site {
	c := r.storing()
	if c == nil || c.repetition() != "" || c.block == r.site.block || r.site.onlyOrders() || r.site.triggersReplacement() ||
		len(r.attributes) != 1 || r.attributes[0].name != c.DataArgument() || !r.attributes[0].direct {
		return nil
	}
	given := c.data()
	if _, isName := given.Expr.(*hclsyntax.ScopeTraversalExpr); !isName || len(given.references) != 1 {
		return nil
	}
	if first := given.references[0]; first.repetition() != "" || strings.HasPrefix(first.target, "module.") || first.storing() != nil {
		return nil
	}
	return given
}

// resolveReadBack has a reference read what that argument does.
func (r *reference) resolveReadBack() {
	if r.given = r.readsBack(); r.given != nil {
		r.from = r.given.references[0].from
	}
}

// rewriteReadBacks follows the edits of the references that it copies.
func (m *migration) rewriteReadBacks() {
	for s := range m.sites {
		for _, r := range s.references {
			if r.given == nil || r.readsAny(carries) && m.isRootOutput(s) || !r.readsAny(carries) && !r.storing().moves {
				continue
			}
			text := r.given.edited(r.given.Expr)
			if !r.readsAny(carries) {
				text = "tostring(" + text + ")"
			}
			r.edits = []edit{replacing(hcl.RangeBetween(r.head, r.attributes[0].at), text)}
			s.block.file.edits = append(s.block.file.edits, r.edits...)
		}
	}
}
