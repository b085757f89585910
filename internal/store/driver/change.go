package driver

import (
	"fmt"
	"maps"

	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/secret"
)

// Conflict is the error of a change to a secret that is no longer at its base.
func Conflict(name fmt.Stringer) *secret.Error {
	return secret.Errorf(secret.Conflict, "%s was changed by someone else at the same time. Apply again.", name)
}

// Relabel returns the labels after secret.Labeler's change, for a store that replaces them as a whole.
func Relabel(labels, set map[string]string, remove []string) map[string]string {
	next := map[string]string{}
	maps.Copy(next, labels)
	for _, name := range remove {
		delete(next, name)
	}
	maps.Copy(next, set)
	return next
}

// CreatorMark is the text by which a store shows that the provider created a secret. It is a released format.
const CreatorMark = "created-by-terraform-secrets"

// Foreign is the error of a Remove that would delete someone else's secret.
func Foreign(ref secret.Ref) error {
	return secret.Errorf(secret.Foreign, "The provider cannot show that it created %s, so it does not delete it.", ref.Whole())
}
