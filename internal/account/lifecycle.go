package account

import (
	"context"
	"errors"

	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/ledger"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/secret"
)

const (
	existsError    = "Nothing was changed, because %s already exists."
	duplicateError = "Another resource has created or adopted %s in this apply. Remove one of the two, or give them different names."

	// A plan refuses this too, if it knows the names.
	renameOntoRemovedError = "This apply has removed %s, and would now give that name to another account, which would keep its own " +
		"grants. Nothing was renamed. That happens when a list under count gets shorter: use for_each and moved blocks. " +
		"If the rename is meant, apply again."
)

// Created is the result of Create.
type Created struct {
	// Live has the settings that the configuration leaves unset.
	Live               Live
	Owned, PasswordSet bool
	Private            PrivateState
}

// Create makes the account, or does what if_exists says with one that is there.
// It fails with Exists if that is to fail.
func (a Account) Create(ctx context.Context) (created Created, err error) {
	if err := a.Driver.CheckServer(ctx); err != nil {
		return Created{}, err
	}
	err = a.claim(ctx, func() error {
		live, err := a.Driver.Read(ctx)
		exists, owned := err == nil, true
		from, handedOver := ledger.TakeOver(a.Run.ledger, func(h handOver) bool { return h.name == a.Name })
		if handedOver && exists && from.id == live.ID() {
			a.Driver, a.IfExists, owned = a.Driver.(DatabaseRole).After(from.driver), secret.Overwrite, from.owned
		}
		switch {
		case !exists && !secret.Is(err, secret.Missing):
			return err
		case exists && a.IfExists == secret.Fail:
			return secret.Errorf(secret.Exists, existsError, a.Name).On("name")
		}
		s := a.situation(Change{Creates: true}, PrivateState{})
		if exists && a.IfExists == secret.Adopt {
			s.Stage, owned = TakenOver, false
		}
		password, err := a.passwordToSet(ctx, Decide(s), &created.Private)
		if err != nil {
			return err
		}
		if exists {
			err = a.Driver.Update(ctx, password)
		} else {
			live, err = a.Driver.Create(ctx, password)
		}
		if err != nil {
			return err
		}
		a.warnIfKept(ctx, s)
		if !live.ShowsNewPassword() {
			a.tryComparing(ctx, password, &created.Private)
		}
		created.Live, created.Owned, created.PasswordSet, created.Private.ID = live, owned, !password.IsNull(), live.ID()
		return nil
	})
	return created, err
}

// claim runs take, which makes the account this resource's, unless another
// resource has done so in this run.
func (a Account) claim(ctx context.Context, take func() error) error {
	lock, err := a.Run.ledger.Lock(ctx, a.Name)
	if err != nil {
		return err
	}
	defer lock.Unlock()
	if lock.Claimed() {
		return secret.Errorf(secret.Duplicate, duplicateError, a.Name).On("name")
	}
	if err := take(); err != nil {
		return err
	}
	lock.Claim()
	return nil
}

// Refreshed is the result of Refresh.
type Refreshed struct {
	// Live is nil if the account is gone or could not be read.
	Live        Live
	Gone, Owned bool
}

// Refresh reads the account, and notes any drift in private. A failure is only a
// warning, so that the plan goes on and corrected settings can be applied.
func (a Account) Refresh(ctx context.Context, private *PrivateState) Refreshed {
	if a.Run.MetadataOnly {
		private.Marked = a.Run.ledger.NoteRefreshed(a.object(*private))
		return Refreshed{}
	}
	a.noteOwnLogin(ctx, *private)
	live, err := a.Driver.Read(ctx)
	if secret.Is(err, secret.Missing, secret.NoMount) {
		return Refreshed{Gone: true}
	}
	private.Marked = a.Run.ledger.NoteRefreshed(a.object(*private))
	if private.Unread = err != nil; private.Unread {
		a.warnf("", "Account not refreshed",
			"The refresh could not read %s, so the plan assumes that nothing has changed since the last apply. %s", a.Name, err)
		return Refreshed{}
	}
	recreated := private.ID != 0 && private.ID != live.ID()
	private.ID = live.ID()
	private.Drift = a.findDrift(ctx, private)
	a.checkComparable(ctx, private)
	return Refreshed{Live: live, Owned: a.Owned && !recreated}
}

// Update applies a change that creates nothing. It leaves the password alone unless
// the plan showed that it may be set. The error is ErrGone if the account is not there.
func (a Account) Update(ctx context.Context, change Change, passwordPlanned bool, private *PrivateState) (passwordSet bool, err error) {
	var password secret.Value
	if passwordPlanned {
		if password, err = a.passwordToSet(ctx, Decide(a.situation(change, *private)), private); err != nil {
			return false, err
		}
	}
	// Any other edit, such as to on_destroy, has to work when the server is gone.
	switch _, removed := a.Run.removed.Load(a.Name); {
	case change.Renames && removed:
		err = secret.Errorf(secret.Conflict, renameOntoRemovedError, a.Name).On("name")
	case change.Renames:
		err = a.claim(ctx, func() error { return a.Driver.Update(ctx, password) })
	case change.Settings || !password.IsNull():
		err = a.Driver.Update(ctx, password)
	}
	if secret.Is(err, secret.Missing) {
		err = errors.Join(secret.Errorf(secret.Failed, "%s", err), ErrGone)
	}
	if err == nil {
		a.tryComparing(ctx, password, private)
	}
	private.Drift, private.Imported, private.Unread = NoDrift, false, false
	return !password.IsNull(), err
}

// ErrGone marks the failure of an update that reached the server and found no account.
var ErrGone = errors.New("the account is gone")
