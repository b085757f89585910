package account

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/ledger"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/secret"
)

// ninthVersion is a store whose secrets are at version 9, and hold their version as the password. kv1/ has no history.
type ninthVersion struct{}

func (ninthVersion) ReadStatic(_ context.Context, ref secret.Ref) (secret.Secret, error) {
	return secret.Secret{Value: secret.NewValue(ref.Version)}, nil
}

func (ninthVersion) Credentials(context.Context, secret.Ref) (secret.Secret, bool, error) {
	return secret.Secret{Value: secret.NewValue("9"), Meta: secret.Meta{Serial: 9}}, false, nil
}

func (ninthVersion) Identify(_ context.Context, ref secret.Ref) (string, error) { return ref.Path, nil }

func (ninthVersion) HasHistory(_ context.Context, ref secret.Ref) bool {
	return !strings.HasPrefix(ref.Path, "kv1/")
}

func TestOnlyAnAdministratorThatSetsItsOwnPasswordTriesEarlierOnes(t *testing.T) {
	for _, c := range []struct{ passwordFrom, lastSet, want string }{
		{"", "", "[9]"},
		{"kv/other", "7", "[9]"},
		{"kv/admin#other", "7", "[9]"},
		{"kv/admin", "9", "[9]"},
		{"kv/admin?rev=x#password", "7", "[9 7 8]"},
		{"kv/admin", "1", "[9 1 8 7 6 5]"},
		{"kv/admin", "", "[9 8 7 6 5 4]"},
	} {
		a := Account{Run: NewRun(new(ledger.Ledger), ninthVersion{}), PasswordFrom: c.passwordFrom, LoginFrom: "kv/admin"}
		a.noteOwnLogin(t.Context(), PrivateState{PasswordRevision: secret.Revision{Version: c.lastSet}})
		login, err := a.Run.Login(t.Context(), a.LoginFrom, "admin")
		if err != nil {
			t.Fatal(err)
		}
		var tried []string
		for _, other := range login.Others(t.Context()) {
			tried = append(tried, other.Password.Text())
		}
		if fmt.Sprint(tried) != c.want {
			t.Errorf("%+v: tried %v", c, tried)
		}
	}
}

func TestAPendingPasswordIsRefusedOnlyIfItLocksTheAdministratorOut(t *testing.T) {
	for _, c := range []struct {
		priorFrom, loginFrom string
		refused              bool
	}{
		{"kv1/admin?rev=x#password", "kv1/admin", true},
		{"kv/admin", "kv/admin", false},
		{"kv1/app", "kv1/admin", false},
		{"kv1/admin#app", "kv1/admin", false},
		{"kv1/admin", "", false},
	} {
		a := Account{Run: NewRun(nil, ninthVersion{}), LoginFrom: c.loginFrom}
		if err := a.CheckPendingPassword(t.Context(), c.priorFrom); (err != nil) != c.refused {
			t.Errorf("%+v: got %v", c, err)
		}
	}
}

func TestAnAccountIsNotRenamedOntoOneThatTheRunRemoved(t *testing.T) {
	a := Account{Run: NewRun(new(ledger.Ledger), nil), Driver: removable{}, Name: "intern", Owned: true}
	if err := a.Delete(t.Context(), PrivateState{}, ledger.Note{Cause: ledger.Destroyed}); err != nil {
		t.Fatal(err)
	}
	if _, err := a.Update(t.Context(), Change{Renames: true}, false, new(PrivateState)); !secret.Is(err, secret.Conflict) {
		t.Errorf("the rename gave %v", err)
	}
}

type removable struct{ Driver }

func (removable) Delete(context.Context, int64) error { return nil }
