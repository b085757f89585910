package account

import (
	"context"

	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/ledger"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/secret"
)

const (
	setAgainWarning = "The apply sets the password of %s, because the secret behind password_from %s."
	keptWarning     = "Adopting or importing an account only records password_wo_version, so %s keeps the password that it has. " +
		"To set password_wo, raise the version after this apply."
	unreadWarning = "This plan changes the password of %s, which the refresh could not read. " +
		"The apply writes a new password to its store first. If the account cannot be changed then, " +
		"logins with the stored password will fail until a later apply sets it. Fix the connection before you apply.\n\n" +
		"For a database, secrets_credential rotates with no failed login: it stores a password only after logging in with it."
)

// Plan says what the apply will do with the password, and warns where the
// configuration alone does not show why.
func (a Account) Plan(ctx context.Context, change Change, private PrivateState) Action {
	s := a.situation(change, private)
	action := Decide(s)
	a.noteOwnLogin(ctx, private)
	if action != Keep {
		if err := a.checkOwnLogin(ctx); err != nil {
			a.warnf("password_from", "The apply will fail", "%s", err)
		}
	}
	if action == Set && s.Stage == Managed && !s.SourceEdited {
		why := "has changed since the account's password was last set"
		if s.Drift == PasswordDiffers {
			why = "holds a different password from the account's"
		}
		a.warnf("password_from", "Password will be set again", setAgainWarning, a.Name, why)
	}
	// The server of a new account may be made by the same apply, so it is not asked.
	if !change.Creates && (action == Set || change.PasswordPending) {
		a.warnIfSettingMayFail(ctx, private)
	}
	if s.Source == PasswordWO {
		a.planPasswordWO(ctx, s)
	}
	return action
}

// warnIfSettingMayFail matters because the apply may have put the new password in its store by then.
func (a Account) warnIfSettingMayFail(ctx context.Context, private PrivateState) {
	if private.Unread {
		a.warnf("", "Logins may fail after this apply", unreadWarning, a.Name)
	} else if driver, ok := a.Driver.(DatabaseRole); ok && a.Name != "" && !a.Run.MetadataOnly && !a.Run.ledger.Applying() {
		if err := driver.CheckAcceptsPasswords(ctx); secret.Is(err, secret.Unsupported) {
			a.warnf("", "The apply will fail", "%s", err)
		}
	}
}

// planPasswordWO warns of a password_wo that the apply will not set, or should not.
func (a Account) planPasswordWO(ctx context.Context, s Situation) {
	if s.Stage == New && a.IfExists == secret.Adopt && a.Name != "" && !a.Run.MetadataOnly {
		if _, err := a.Driver.Read(ctx); err == nil {
			s.Stage = TakenOver
		}
	}
	a.warnIfKept(ctx, s)
}

// warnIfKept warns of an account that is taken over without getting password_wo, unless it has that already.
func (a Account) warnIfKept(ctx context.Context, s Situation) {
	if s.Source != PasswordWO || s.Stage != TakenOver || Decide(s) != Keep {
		return
	}
	if password, err := a.PasswordWO(); err == nil && a.Compares() {
		if differs, err := a.Compare(ctx, password, PrivateState{}); err == nil && !differs {
			return
		}
	}
	a.warnf("password_wo", "Existing password is kept", keptWarning, a.Name)
}

const bothManageWarning = "Another resource also manages %s. Each may undo the other's changes, " +
	"and destroying one can remove the account that the other still manages. Remove one of the two, or give them different names."

// Race is an account that a plan takes from one resource and gives to another, by its
// Name. It is empty if there is none.
type Race string

// NotePlan records what the plan has this resource do, for the other resources of the
// run to check theirs against. prior is the account in state, with no Name if there is none.
//
// Every creation counts as a taking, whatever if_exists says: an account that is
// overwritten keeps its grants and its other settings, and one that is removed first does not.
func (a Account) NotePlan(prior Account, private PrivateState) Race {
	if a.Name == prior.Name && !private.Imported {
		return a.noteUse(ledger.Keeps)
	}
	if a.Name != prior.Name && a.Server == prior.Server {
		if race := prior.NoteDestroyPlan(); race != "" {
			return race
		}
	}
	return a.noteUse(ledger.Takes)
}

// NoteDestroyPlan is NotePlan for a resource that gives up its account.
func (a Account) NoteDestroyPlan() Race {
	if !Removes(a.OnDestroy, a.Owned) {
		return ""
	}
	return a.noteUse(ledger.Removes)
}

func (a Account) object(private PrivateState) ledger.Object {
	return ledger.Object{Name: a.Name, Keys: []string{ledger.Whole}, Marked: private.Marked, Imported: private.Imported}
}

// NoteSuccessor records what becomes of the account in state, a: its resource goes on to
// the account named next, or is destroyed. It reports whether the plan
// must be an update although nothing changes, for the sake of a deposed object.
func (a Account) NoteSuccessor(ctx context.Context, next string, destroys bool, private PrivateState) (mustUpdate bool, err error) {
	switch {
	case a.Name == "" || a.Server != "": // the destroy of a deposed object leaves such an account anyway
		return false, nil
	case next == a.Name:
		return a.Run.ledger.NoteKept(ctx, a.object(private))
	}
	return false, a.Run.ledger.NoteLeft(a.object(private), destroys && Removes(a.OnDestroy, a.Owned))
}

func (a Account) noteUse(use ledger.Use) Race {
	if a.Name == "" {
		return ""
	}
	switch clash, _ := a.Run.ledger.NotePlanned(a.Name, use); clash {
	case ledger.BothManage:
		a.warnf("name", "Two resources manage one account", bothManageWarning, a.Name)
	case ledger.Race:
		return Race(a.Name)
	}
	return ""
}
