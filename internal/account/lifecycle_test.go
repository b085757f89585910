package account

import (
	"context"
	"encoding/json"
	"errors"
	"strings"
	"testing"

	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/ledger"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/secret"
)

// comparison is a driver and a store that has only what choosing a password needs.
type comparison struct {
	Driver
	Secrets
	differs bool
	err     error
}

func (comparison) CheckPassword(secret.Value) error { return nil }

func (c comparison) PasswordDiffers(context.Context, secret.Value) (bool, error) {
	return c.differs, c.err
}

func (c comparison) CheckComparable(context.Context) error { return c.err }

func (comparison) Read(context.Context) (Live, error) { return live{}, nil }

type live struct{}

func (live) ID() int64 { return 0 }

func (live) ShowsNewPassword() bool { return false }

func (comparison) ReadStatic(context.Context, secret.Ref) (secret.Secret, error) {
	return secret.Secret{Value: secret.NewValue("password"), Meta: secret.Meta{Version: "7"}}, nil
}

func TestAComparisonDecidesWhetherThePasswordIsSetAndRecorded(t *testing.T) {
	same, different, undecided := comparison{}, comparison{differs: true}, comparison{err: errors.New("expired")}
	for _, c := range []struct {
		action        Action
		comparison    comparison
		set, recorded bool
	}{
		{Keep, different, false, false},
		{Set, same, true, true},
		{SetIfDifferent, same, false, true},
		{SetIfDifferent, different, true, true},
		{SetIfDifferent, undecided, false, false},
		{SetUnlessSame, same, false, true},
		{SetUnlessSame, different, true, true},
		{SetUnlessSame, undecided, true, true},
	} {
		a := Account{Run: NewRun(nil, c.comparison), Driver: c.comparison, PasswordFrom: "secret/db", Warn: func(secret.Warning) {}}
		var private PrivateState
		password, err := a.passwordToSet(t.Context(), c.action, &private)
		if set, recorded := !password.IsNull(), private.PasswordRevision.Version == "7"; err != nil || set != c.set || recorded != c.recorded {
			t.Errorf("%s with %+v: set is %t, recorded is %t, and the error is %v", c.action, c.comparison, set, recorded, err)
		}
	}
}

func TestWhenDestroyLeavesAnAccount(t *testing.T) {
	const server = "db:5432"
	role := Account{Server: server, Owned: true, IfExists: secret.Fail}
	user := Account{Owned: true, IfExists: secret.Fail}
	overwriting := Account{Owned: true, IfExists: secret.Overwrite}
	deposed := ledger.Note{Cause: ledger.Deposed}
	replacedOn := func(server string) ledger.Note {
		return ledger.Note{Cause: ledger.Replaced, Successor: ledger.Successor{Place: server}}
	}
	for name, c := range map[string]struct {
		account           Account
		note              ledger.Note
		claimed, survived bool
		want              string
	}{
		"a plain destroy":                       {account: role, note: ledger.Note{Cause: ledger.Destroyed}},
		"an adopted account":                    {want: leftNotOwned},
		"an adopted one under remove":           {account: Account{OnDestroy: secret.Remove}},
		"one that another resource took":        {account: Account{OnDestroy: secret.Remove}, claimed: true, want: leftClaimed},
		"a replacement on the same server":      {account: role, note: replacedOn(server)},
		"a replacement on another server":       {account: role, note: replacedOn("new:5432"), want: leftOtherServer},
		"a replacement on an unknown server":    {account: role, note: replacedOn(UnknownServer), want: leftUnknownServer},
		"a deposed role":                        {account: role, note: deposed, want: leftDeposed},
		"a deposed user whose successor has it": {account: user, note: deposed, survived: true, want: leftDeposed},
		"a user deposed by a rename":            {account: user, note: deposed},
		"whatever its if_exists":                {account: overwriting, note: deposed},
	} {
		c.account.Run = NewRun(new(ledger.Ledger), nil)
		if got := c.account.reasonToLeave(c.claimed, PrivateState{Marked: c.survived}, c.note); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestPrivateStateKeepsItsReleasedForm(t *testing.T) {
	const released = `{"source":{"version":"3","at":"2026-01-02T03:04:05Z"},"lag":"source","imported":true,"oid":16384}`
	// A saved plan's note never outlived the plan, but a failed destroy left one in state.
	withNote := strings.TrimSuffix(released, "}") + `,"handover":{"successor":"unknown","destroy_planned_in":"run"}}`
	var private PrivateState
	if err := json.Unmarshal([]byte(withNote), &private); err != nil {
		t.Fatal(err)
	}
	if private.Drift != SecretChanged || private.ID != 16384 {
		t.Errorf("it opened as %+v", private)
	}
	if again, _ := json.Marshal(private); string(again) != released {
		t.Errorf("it was saved as %s", again)
	}
}
