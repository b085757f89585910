package rotation

import (
	"context"
	"slices"

	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/secret"
)

const (
	allLeftWarning     = "Destroy left the credentials and the secret as they are. "
	administersWarning = "The provider logs in to the server as %s, so ending its credential would lock the administrator out. " +
		`To silence this warning, set on_destroy = "keep".`
	takenOverLeftWarning = "By default, destroy ends only the credentials that the resource made, so %s still has %s, which it took " +
		`over. End it by hand if it is not needed. With on_destroy = "remove", destroy would have ended it too.`
	foreignLeftWarning = "This resource cannot show that it made or took over %s of %s, so destroy left it. " +
		"End it by hand if it is not needed."
)

// Fate is what a destroy does to the published credential.
type Fate int

// The fates.
const (
	// Stays is for one that goes on working.
	Stays Fate = iota
	// EndsByRecord is for one that could not be tried, or no longer works, where the record's credential is ended.
	EndsByRecord
	// Ends is for one that has been shown to be among those that are ended.
	Ends
)

// Destroy ends the credentials that the resource made, or with all, those that it took over too.
// It calls unpublish first, so that what is published works to the last. The warnings say what it has left, and why.
func (r Rotation) Destroy(
	ctx context.Context, req Request, record Record, all bool, unpublish func(Fate) error,
) (left []secret.Warning, err error) {
	leave := func(format string, args ...any) []secret.Warning {
		return append(left, secret.Warningf("", "Credential left in place", format, args...))
	}
	unlock, err := r.Rotator.Lock(ctx)
	if err != nil {
		return nil, err
	}
	defer unlock()
	s, err := r.survey(ctx, req, record)
	if err != nil {
		s, err = r.surveyServer(ctx, req, record)
	}
	switch {
	case err != nil:
		return nil, err
	// 0.2.0 let two states publish at one place, and the one that has finished a change since has the ID.
	case s.access == refused, record.Holder == "" && s.claim.Holder != "" && s.claim.Step == NoStep:
		return leave(allLeftWarning+"%s", s.refusal(r.Name)), nil
	case s.inventory.Administers:
		return leave(allLeftWarning+administersWarning, r.Name), nil
	}
	least := Made
	if all {
		least = TakenOver
	}
	ending, fate := s.origins.keysOf(s.entries, least), Stays
	if slices.Contains(ending, s.storedKey) {
		fate = Ends
	} else if s.storedKey == "" && (all || s.record.MadeCurrent()) {
		fate = EndsByRecord
	}
	if err := unpublish(fate); err != nil {
		return nil, err
	}
	takenOver := slices.DeleteFunc(slices.Clone(s.entries), func(e Entry) bool { return all || s.origins[e.Key] != TakenOver })
	if len(takenOver) > 0 {
		left = leave(takenOverLeftWarning, r.Name, names(takenOver))
	}
	if foreign := s.foreign(); len(foreign) > 0 {
		left = leave(foreignLeftWarning, names(foreign), r.Name)
	}
	return left, r.Rotator.Destroy(ctx, ending)
}

// surveyServer is for a destroy whose account is gone, or whose published credential cannot be tried.
func (r Rotation) surveyServer(ctx context.Context, req Request, record Record) (survey, error) {
	inventory, err := r.Rotator.Inspect(ctx)
	if secret.Is(err, secret.Missing) {
		inventory.Account, err = record.Account, nil
	}
	s := newSurvey(req, record, inventory)
	s.Stored = Absent
	s.attribute()
	return s, err
}
