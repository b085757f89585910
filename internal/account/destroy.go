package account

import (
	"cmp"
	"context"

	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/ledger"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/secret"
)

// UnknownServer stands for the address of a server that is not known until apply.
const UnknownServer = "unknown"

// Removes reports whether destroy takes away an account that has no successor.
func Removes(onDestroy secret.OnDestroy, owned bool) bool {
	return onDestroy == secret.Remove || onDestroy == secret.RemoveOwn && owned
}

// The reasons to leave an account. Each completes "Destroy left the account, because".
const (
	leftClaimed  = "another resource has created or adopted it in this apply."
	leftNotOwned = `this resource did not create it. To have such an account removed, apply on_destroy = "remove" before you destroy. ` +
		`To silence this warning, set on_destroy = "keep".`
	leftDeposed = "it was replaced under create_before_destroy, and the new resource may manage the same account, " +
		"or one on another server. If nothing uses it any more, remove it yourself."
	leftUnknownServer = "the server of its replacement was not known at plan, and the provider never removes an account when the " +
		`server changes. If it is the same server, set if_exists = "overwrite".`
	leftOtherServer = "its replacement is on another server, and the provider never removes an account when the server changes."
	leftForLogins   = "the logins of a secrets_credential get their rights from it, and applications would lose those. " +
		"A replacement of the same name takes the account over as it is. Otherwise, remove it yourself once nothing uses it."
	leftRecreated = "someone has removed the account that this resource created, and made another of the same name."
)

const serverGoneAdvice = `If the server no longer exists, apply on_destroy = "keep" first, or remove the resource from state.`

// reasonToLeave is empty if destroy may remove the account. It is claimed if another
// resource has created or adopted it in this run.
func (a Account) reasonToLeave(claimed bool, private PrivateState, note ledger.Note) string {
	// A kind that has a server of its own may have moved to another, and such a move never removes an account.
	mayBeInUse := a.Server != "" || a.Run.ledger.Survived(a.object(private))
	switch {
	case claimed:
		return leftClaimed
	case !Removes(a.OnDestroy, a.Owned):
		return leftNotOwned
	case note.Cause == ledger.Deposed && mayBeInUse:
		return leftDeposed
	case note.Successor.Place == UnknownServer:
		return leftUnknownServer
	case note.Successor.Place != "" && note.Successor.Place != a.Server:
		return leftOtherServer
	}
	return ""
}

// Delete removes the account, or leaves it with a warning that says why. The place of the note's successor is its server.
func (a Account) Delete(ctx context.Context, private PrivateState, note ledger.Note) error {
	if a.OnDestroy == secret.Keep {
		return nil
	}
	lock, err := a.Run.ledger.Lock(ctx, a.Name)
	if err != nil {
		return err
	}
	defer lock.Unlock()
	reason := a.reasonToLeave(lock.Claimed(), private, note)
	if reason == "" {
		if a.OnDestroy == secret.Remove {
			private.ID = 0 // whichever account has the name
		}
		switch kept, err := a.removeOrHandOver(ctx, private, note); {
		case kept:
			reason = leftForLogins
		case secret.Is(err, secret.Exists):
			reason = leftRecreated
		case secret.Is(err, secret.Unreachable):
			return secret.Errorf(secret.Unreachable, "%s %s", err, serverGoneAdvice)
		default:
			return err
		}
	}
	a.warnf("", "Account left in place", "Destroy left %s, because %s", a.Name, reason)
	return nil
}

// handOver is an account that a replacement keeps.
type handOver struct {
	name   string
	driver Driver
	id     int64
	owned  bool
}

// removeOrHandOver keeps an account that is being replaced while logins get their rights from it. A new account
// would lack the old one's grants and members, so such a replacement does only what an update would.
func (a Account) removeOrHandOver(ctx context.Context, private PrivateState, note ledger.Note) (kept bool, err error) {
	if role, ok := a.Driver.(DatabaseRole); ok && note.Successor.Place != "" {
		if kept, err = role.HasLogins(ctx); err != nil {
			return false, err
		}
	}
	if !kept {
		a.Run.removed.Store(a.Name, true)
		return false, a.Driver.Delete(ctx, private.ID)
	}
	live, err := a.Driver.Read(ctx)
	if err == nil {
		a.Run.ledger.HandOver(handOver{name: a.Name, driver: a.Driver, id: cmp.Or(private.ID, live.ID()), owned: a.Owned})
	}
	return err == nil, err
}
