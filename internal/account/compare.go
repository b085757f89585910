package account

import (
	"context"

	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/secret"
)

const (
	obstacleWarning = "%s\n\nAs long as that is so, the provider will not notice if someone changes the password on the server. " +
		"To make the check possible, connect as a role that may read the server's password hashes, such as a superuser. " +
		"This warning stops after the next apply."
	refusedError = "The password of %s cannot be checked: a test login was refused just after the password was set. " +
		"That happens with a connection pooler that keeps its own list of passwords. " +
		"Update the pooler's list, or connect directly to the server."
)

// CompareObstacle is a lasting reason why comparing an account's password decides nothing.
type CompareObstacle string

// The obstacles. Their values are kept in private state.
const (
	NoObstacle CompareObstacle = ""
	// CannotAsk means that the server does not let a password be checked.
	CannotAsk CompareObstacle = "cannot ask"
	// RefusesOwn means that a check refused the password that had just been set, so a refusal proves nothing.
	RefusesOwn CompareObstacle = "refuses own"
)

// CannotCompare reports whether the refresh found that Compare will fail.
func (p PrivateState) CannotCompare() bool { return p.Unread || p.CompareObstacle != NoObstacle }

// Compares reports whether the kind of account and on_mismatch allow a comparison.
func (a Account) Compares() bool {
	_, can := a.Driver.(Comparer)
	return can && a.OnMismatch != Ignore
}

// Compare reports whether the account has another password, and fails if that cannot
// be decided. It is for an account that Compares.
func (a Account) Compare(ctx context.Context, password secret.Value, private PrivateState) (differs bool, err error) {
	if a.Run.MetadataOnly {
		return false, secret.ErrMetadataOnly
	}
	differs, err = a.Driver.(Comparer).PasswordDiffers(ctx, password)
	if differs && private.CompareObstacle == RefusesOwn {
		return false, a.errRefused()
	}
	return differs, err
}

func (a Account) errRefused() error { return secret.Errorf(secret.Unsupported, refusedError, a.Name) }

// checkComparable is what a refresh can find out for password_wo, which it never sees.
func (a Account) checkComparable(ctx context.Context, private *PrivateState) {
	if a.PasswordWO != nil && a.Compares() && private.CompareObstacle != RefusesOwn {
		a.noteCheck(a.Driver.(Comparer).CheckComparable(ctx), CannotAsk, private)
	}
}

// tryComparing checks the password that has just been set, if any. A check that does
// not accept it would otherwise have every later apply set it again.
func (a Account) tryComparing(ctx context.Context, password secret.Value, private *PrivateState) {
	if password.IsNull() || !a.Compares() {
		return
	}
	comparer, obstacle := a.Driver.(Comparer), RefusesOwn
	differs, err := comparer.PasswordDiffers(ctx, password)
	switch {
	case differs:
		err = a.errRefused()
	case secret.Is(err, secret.Unsupported) && comparer.CheckComparable(ctx) != nil:
		obstacle = CannotAsk
	}
	a.noteCheck(err, obstacle, private)
}

// noteCheck records how a check went, and warns when checks stop deciding. A failure that may pass changes nothing.
func (a Account) noteCheck(err error, obstacle CompareObstacle, private *PrivateState) {
	switch {
	case err == nil:
		private.CompareObstacle = NoObstacle
	case secret.Is(err, secret.Unsupported):
		if private.CompareObstacle == NoObstacle {
			a.warnf("", "Password cannot be compared", obstacleWarning, err)
		}
		private.CompareObstacle = obstacle
	}
}
