package rotation

import (
	"context"

	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/ledger"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/ownership"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/secret"
)

const duplicateError = "Another resource has changed %s in this apply. An account can have only one secrets_credential. " +
	"Remove one of the two, and have its applications read the other's secret."

// LedgerName is what two resources must not both manage. It differs from the name that the account's own resource goes by.
func LedgerName(account string) string { return "the credentials of " + account }

// Rewrites tells a plan whether the apply will write the secret. settled is true if that apply will surely find these steps due.
func (s Steps) Rewrites(record Record, found Findings, settled bool) ownership.Answer {
	switch {
	case s.Publish == Unusable && found.Outlived:
		return ownership.Maybe
	case s.Publish != NoReason || s.Follow:
		return ownership.Yes
	case !settled || !record.Known():
		return ownership.Maybe
	}
	return ownership.No
}

// Update is a resource's apply, given what its refresh found. It needs the server only if a step is due,
// since an edit such as to on_destroy must work when the server is gone.
func (r Rotation) Update(
	ctx context.Context, run *ledger.Ledger, req Request, record Record, found Findings, mayPublish bool,
) (Applied, error) {
	steps := PlanSteps(req, record, found)
	due := mayPublish || steps.Any() || req.Place != req.PriorPlace
	// A state from 0.2.0 claims its account with any change, if it can.
	if due || record.Holder == "" {
		if applied, err := r.applyOnce(ctx, run, req, record, mayPublish); due || err == nil {
			return applied, err
		}
	}
	record.PutOff = steps.Owes()
	if s, err := r.survey(ctx, req, record); err == nil && s.access == refused {
		return Applied{}, s.refusal(r.Name)
	}
	return Applied{Record: record}, nil
}

// applyOnce is Apply, unless another resource of the run has changed the account.
func (r Rotation) applyOnce(ctx context.Context, run *ledger.Ledger, req Request, record Record, mayPublish bool) (Applied, error) {
	lock, err := run.Lock(ctx, LedgerName(r.Name))
	if err != nil {
		return Applied{}, err
	}
	defer lock.Unlock()
	if lock.Claimed() {
		return Applied{}, secret.Errorf(secret.Duplicate, duplicateError, LedgerName(r.Name))
	}
	applied, err := r.Apply(ctx, req, record, mayPublish)
	if err == nil {
		lock.Claim()
	}
	return applied, err
}
