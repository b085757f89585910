package account

import (
	"cmp"
	"context"

	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/secret"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/store"
)

const (
	notComparedWarning = "The password of %s was left as it is, because it could not be compared. %s"
	notFollowedWarning = "The secret behind password_from could not be used, so %s keeps the password that it has. %s"
	noVersionsWarning  = "%s keeps no versions, and the provider does not compare the password of %s with it. " +
		"If the stored password changes, the account will not get the new one. " +
		"Use the ref of a secrets_password resource, or a store with versions, such as KV v2."
	notAPasswordError = "%s is empty or is not a string, so it cannot be a password. " +
		"Store the password there as a string, or name another key after the #."
)

// Change is how the configuration differs from state.
type Change struct {
	// Creates is true if the apply may have to create the account.
	Creates bool
	// Renames is true if the account keeps its identity and gets another name.
	Renames bool
	// Settings is true if the server has to be told of something other than the password.
	Settings bool
	// PasswordFromAdded is true if state has no password_from and the configuration has one.
	PasswordFromAdded bool
	// PasswordPending is true if the password, or the ref to it, comes from a change that this apply makes first.
	PasswordPending bool
	// SourceEdited and Recheck are as in Situation.
	SourceEdited, Recheck bool
}

func (a Account) source() Source {
	switch {
	case a.PasswordFrom != "":
		return PasswordFrom
	case a.PasswordWO != nil:
		return PasswordWO
	}
	return NoSource
}

func (a Account) situation(change Change, private PrivateState) Situation {
	s := Situation{
		Source: a.source(), Stage: Managed, OnMismatch: a.OnMismatch, SourceEdited: change.SourceEdited, Recheck: change.Recheck,
		Drift: private.Drift, CannotCompare: private.CannotCompare(),
	}
	switch {
	case change.Creates:
		s.Stage = New
	case private.Imported || change.PasswordFromAdded:
		s.Stage = TakenOver
	}
	if !a.Compares() {
		s.OnMismatch = Ignore
	}
	return s
}

// passwordToSet returns the password that the action calls for, or null to keep the account's.
func (a Account) passwordToSet(ctx context.Context, action Action, private *PrivateState) (secret.Value, error) {
	var none secret.Value
	if action == Keep {
		return none, nil
	}
	if err := a.checkOwnLogin(ctx); err != nil {
		return none, err
	}
	password, revision, err := a.configuredPassword(ctx)
	if action != Set && a.PasswordFrom == "" && password.IsNull() {
		return none, nil // password_wo is null in this apply, so there is nothing to compare
	}
	if err != nil {
		return none, err
	}
	if action != Set {
		switch differs, err := a.Compare(ctx, password, *private); {
		case err != nil && action == SetIfDifferent:
			a.warnf(string(a.source()), "Password not compared", notComparedWarning, a.Name, err)
			return none, nil
		case err == nil && !differs:
			password = none
		}
	}
	if ref, err := store.ParseRef(a.PasswordFrom); err == nil {
		private.PasswordRevision = revision
		if ref.Rev == "" && !a.Compares() && revision.Equal(secret.Revision{}) {
			a.warnf("password_from", "Changes to the stored password will go unnoticed", noVersionsWarning, ref.Whole(), a.Name)
		}
	}
	return password, nil
}

// configuredPassword returns a revision only for password_from.
func (a Account) configuredPassword(ctx context.Context) (password secret.Value, revision secret.Revision, err error) {
	if a.PasswordFrom == "" {
		if password, err = a.PasswordWO(); err == nil {
			err = a.Driver.CheckPassword(password)
		}
		return password, revision, Blame("password_wo", err)
	}
	ref, err := store.ParseRef(a.PasswordFrom)
	if err == nil {
		password, revision, err = a.readPassword(ctx, ref)
	}
	return password, revision, Blame("password_from", err)
}

// readPassword also tells which write the password is from.
func (a Account) readPassword(ctx context.Context, ref secret.Ref) (secret.Value, secret.Revision, error) {
	s, err := a.Run.secrets.ReadStatic(ctx, ref)
	if err != nil {
		return secret.Value{}, secret.Revision{}, err
	}
	password, err := PasswordIn(s, ref)
	if err == nil {
		err = a.Driver.CheckPassword(password)
	}
	return password, s.Revision(), err
}

// LineBreakAdvice ends the error for a refused login. `vault kv put password=@file` keeps the file's line break.
const LineBreakAdvice = "If the password was stored from a file, check that it does not end in a line break."

const passwordKey = "password"

// PasswordIn returns the key that ref names, or else the key "password", or else
// the whole secret if that is plain text.
func PasswordIn(s secret.Secret, ref secret.Ref) (secret.Value, error) {
	if _, isObject := s.Value.Fields(); isObject && ref.Key == "" {
		ref.Key = passwordKey
	}
	password, err := s.Select(ref)
	if text, _ := password.Reveal().(string); err == nil && text == "" {
		ref.Rev = ""
		return secret.Value{}, secret.Errorf(secret.Invalid, notAPasswordError, ref)
	}
	return password, err
}

// findDrift reports whether the account has fallen behind password_from. If it finds
// the account to hold the secret's current password, it moves PasswordRevision to that write.
func (a Account) findDrift(ctx context.Context, private *PrivateState) Drift {
	held := &private.PasswordRevision
	ref, err := store.ParseRef(a.PasswordFrom)
	// A ref that a resource exports changes with its value, so its secret needs no
	// watching, and that resource deals with a secret that is gone.
	exported := ref.Rev != ""
	if err != nil || exported && !a.Compares() {
		return NoDrift
	}
	password, current, err := a.readPassword(ctx, ref)
	if err != nil {
		if !exported {
			a.warnf("password_from", "Password not followed", notFollowedWarning, a.Name, err)
		}
		return NoDrift
	}
	if a.Compares() {
		differs, err := a.Compare(ctx, password, *private)
		a.noteCheck(err, cmp.Or(private.CompareObstacle, CannotAsk), private)
		switch {
		case differs:
			return PasswordDiffers
		case err == nil:
			*held = current
			return NoDrift
		}
	}
	// With no answer from the account, only the secret's versions can tell.
	switch {
	case exported || current.Equal(*held):
	case a.hadPassword(ctx, ref, *held, password):
		*held = current
	default:
		return SecretChanged
	}
	return NoDrift
}

// hadPassword reports whether an earlier write to the secret had the same password,
// as it does when only another key has changed since.
func (a Account) hadPassword(ctx context.Context, ref secret.Ref, earlier secret.Revision, password secret.Value) bool {
	if ref.Version = earlier.Version; ref.Version == "" {
		return false
	}
	old, revision, err := a.readPassword(ctx, ref)
	return err == nil && revision.Equal(earlier) && old.Equal(password)
}
