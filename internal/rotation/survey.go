package rotation

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/secret"
)

const (
	claimedError = "Another secrets_credential manages %s, and publishes its credential at %s, so nothing was changed. " +
		"That happens with a copied environment, a clone of the database, lost state, or a replacement under create_before_destroy.\n\n" +
		`If no other state manages the account any more, import that secret or set if_exists = "adopt". ` +
		`For a clone, choose a path of its own and set if_exists = "overwrite". Otherwise give this resource another account.`
	claimLostError = "Another secrets_credential has the claim on %s, and publishes its credential at %s, so this resource changes " +
		"nothing. If that is intended, remove this resource, whose destroy leaves everything. To take the account back, " +
		"remove this resource from state and import the secret."
	unknownPlace = "a place that version 0.2.0 did not record"
	noRoomError  = "There is room for only two credentials on %s, and a new one would need the place of %s. %s Nothing was changed. " +
		"Once no application uses it, end it and apply again. %s Or change revoke_trigger, which ends all credentials at once."
	notOursCause      = "This resource cannot show that it made that one or took it over."
	takingOverCause   = "An apply that takes an account over ends nothing."
	revokesFoundError = "revoke_trigger would end %s of %s, which this new resource has not made or taken over, so nothing was changed. " +
		"That happens with a copied environment. If applications use that credential, remove revoke_trigger. " +
		`To end it now, set if_exists = "overwrite".`
)

// survey is the store and the server at one moment.
type survey struct {
	Findings
	request Request
	// record has only what outlives a change of account, if it was made for another.
	record    Record
	inventory Inventory
	// entries are the inventory's, with the unlisted one if it is in use.
	entries []Entry
	access  access
	origins origins
	// claim is the inventory's, less what does not count for this resource.
	claim Claim
	// stampMoved is true if the record is from 0.2.0, and the account has been given a credential since.
	stampMoved bool
	// here is what the configured place holds, and stored the credential to go on with, which may be from elsewhere.
	here, stored Published
	// recorded is the credential that the record calls current, if the store still shows it.
	recorded Credential
	// quiet is true if the store proves that nothing has been published since the record.
	quiet bool
	// Of the entries, storedKey is the stored credential, pendingKey was added by a run that did not
	// finish, and deadKey is the record's current one if that has been shown not to log in.
	storedKey, pendingKey, deadKey string
	// doubtedKey is the entry that the stored credential may be, if that counts as Broken without having been tried.
	doubtedKey string
}

// survey reads the store before the server. Without the lock, the other order could see a
// new publication and miss the credential that it replaced.
func (r Rotation) survey(ctx context.Context, req Request, record Record) (survey, error) {
	candidates, err := r.Publisher.Read(ctx)
	if err != nil {
		return survey{}, err
	}
	inventory, err := r.Rotator.Inspect(ctx)
	if secret.Is(err, secret.Missing) {
		missing := Findings{Stored: NoAccount, Outlived: newestKey(inventory.Entries, record.Current) != ""}
		return survey{Findings: missing}, secret.AsError(err).On("account")
	} else if err != nil {
		return survey{}, err
	}
	s := newSurvey(req, record, inventory)
	s.here = candidates[0]
	for _, s.stored = range candidates {
		if err := r.judgeStored(ctx, &s); err != nil {
			return s, err
		}
		if s.Stored == Working {
			break
		}
	}
	if record.Stamp != "" && !s.Rotated && s.Stored == Working && s.stored.ID == record.Current && !s.edited() {
		// 0.2.0 did not record which of two passwords was the current one.
		if slices.Contains(s.record.Held, s.storedKey) {
			s.record.Key, s.Replaced = s.storedKey, false
		}
	}
	s.attribute()
	if err := r.judgeRecorded(ctx, &s); err != nil {
		return s, err
	}
	s.conclude(r.Name)
	return s, nil
}

func newSurvey(req Request, record Record, inventory Inventory) survey {
	s := survey{request: req, inventory: inventory, entries: inventory.Entries, claim: inventory.Claim}
	s.OtherAccount = record.Known() && record.Account != inventory.Account
	if s.OtherAccount {
		record = Record{Holder: record.Holder, PutOff: record.PutOff}
	}
	if len(s.entries) == 0 && record.Current != "" && record.Current == inventory.Unlisted.ID {
		s.entries = []Entry{inventory.Unlisted}
	}
	s.record, s.stampMoved = record.withKeys(s.entries, inventory.Stamp), record.Stamp != "" && record.Stamp != inventory.Stamp
	s.pendingKey = inventory.Claim.pending(inventory.Entries)
	return s
}

// IsMissingAccount reports whether a Rotation failed because the server has no such account.
func IsMissingAccount(err error) bool {
	return secret.Is(err, secret.Missing) && secret.AsError(err).Argument == "account"
}

// judgeStored finds out whether the stored credential works, and whether it is the record's.
func (r Rotation) judgeStored(ctx context.Context, s *survey) (err error) {
	record, stored := s.record, s.stored
	s.quiet = record.Known() && stored.Revision.Version != "" && stored.Revision.Equal(record.Revision)
	if s.recorded = (Credential{}); s.quiet {
		s.recorded = stored.Credential
	} else if record.Known() {
		if s.recorded, err = r.Publisher.ReadEarlier(ctx, record.Revision); err != nil {
			return err
		}
	}
	var verdict Verdict
	if s.Stored = Absent; !stored.Secret.IsNull() {
		if verdict, err = r.Rotator.Try(ctx, stored.Credential); err != nil {
			return err
		}
		s.Stored = Broken
	}
	// A key that is gone says nothing, since a positional one changes while its credential stays.
	otherKey := verdict.Key != "" && verdict.Key != record.currentKey() &&
		(hasKey(s.entries, record.currentKey()) || verdict.Key == s.pendingKey)
	s.Replaced = !record.Known() || stored.ID != record.Current || s.edited() || otherKey
	s.Rotated = record.Known() && s.Replaced && verdict.Key != "" && !slices.Contains(record.Held, verdict.Key)

	s.storedKey, s.doubtedKey = "", ""
	switch {
	case verdict.Unproven && s.doubts(verdict.Key):
		s.doubtedKey = verdict.Key
	case verdict.Key != "":
		s.Stored, s.storedKey = Working, verdict.Key
	}
	return nil
}

// doubts decides for a stored credential that cannot be tried, and has the ID of the entry with this key.
// Doubt costs only a new credential, where trust in a wrong one would end the one that works.
func (s survey) doubts(key string) bool {
	stored, claim := s.stored, s.claim
	writtenBefore := func(t time.Time) bool {
		return !stored.Elsewhere && stored.Revision.Version != "" && stored.Revision.At.Before(t)
	}
	switch {
	case s.OtherAccount, writtenBefore(s.record.Revision.At): // the store was restored from a backup
		return true
	case !s.record.Known() || !s.Replaced:
		return false
	case !s.Rotated || claim.Holder != "" && originsOf(s.entries, s.record, claim, holds)[key] != Made:
		return true // only a run that died is trusted to have published another
	case key == stored.ID:
		return false
	}
	// The ID is one that credentials take in turn, so the store has to show that it was written for this one.
	return key == s.pendingKey && writtenBefore(claim.Since) || stored.ID == s.record.Current && !s.edited()
}

// edited reports whether the store's history shows that the credential is not the record's.
func (s survey) edited() bool {
	return !s.recorded.Secret.IsNull() && !s.recorded.Equal(s.stored.Credential)
}

// attribute decides whose the account is, and whose each credential.
func (s *survey) attribute() {
	s.access = admit(s.request, s.record.Holder, s.claim, !s.OtherAccount || s.Stored == Working)
	switch {
	case s.access == refused && s.cameFirst():
		s.access, s.claim, s.pendingKey = holds, Claim{}, ""
	case s.claim.Holder == "" && s.stampMoved && !s.Rotated:
		s.claim.Credentials = nil // what was added since, and is not in the store, may be another state's
	}
	s.origins = originsOf(s.inventory.Entries, s.record, s.claim, s.access)
	if s.Stored == Working {
		if !hasKey(s.entries, s.storedKey) && s.storedKey == s.inventory.Unlisted.Key {
			s.entries = append([]Entry{s.inventory.Unlisted}, s.entries...)
		}
		if s.origins.raise(s.storedKey, TakenOver); !s.Replaced && s.record.MadeCurrent() {
			s.origins.raise(s.storedKey, Made)
		}
	}
	// Of two unknown credentials one would have to end at once, which is more than "overwrite" asks for.
	if s.request.overwrites() && (s.Stored == Working || len(s.entries) == 1) {
		for _, e := range s.entries {
			s.origins.raise(e.Key, TakenOver)
		}
	}
}

// judgeRecorded tries the record's credential, if the store has another and the answer may decide what is ended.
func (r Rotation) judgeRecorded(ctx context.Context, s *survey) error {
	if s.quiet && s.Stored == Broken {
		s.deadKey = s.record.currentKey()
	}
	if !s.edited() || s.Stored == Working && hasKey(s.entries, s.record.currentKey()) {
		return nil
	}
	verdict, err := r.Rotator.Try(ctx, s.recorded)
	switch {
	case err != nil, verdict.Unproven:
	case verdict.Key == "":
		s.deadKey = s.record.currentKey()
	case s.record.MadeCurrent():
		s.origins.raise(verdict.Key, Made)
	default:
		s.origins.raise(verdict.Key, TakenOver)
	}
	return err
}

// conclude fills in the rest of the findings.
func (s *survey) conclude(name string) {
	if s.access == refused {
		s.Findings = Findings{Stored: s.Stored, OtherHolder: s.refusal(name).Error()}
		return
	}
	s.Second, s.Faults, s.Warnings = s.classifySecond(), s.inventory.Faults, s.inventory.Warnings
	if obstacle := s.inventory.Obstacle; obstacle != nil {
		s.Warnings = append(s.Warnings, secret.Warningf("", "A rotation will fail", "%s", obstacle))
	}
	s.SecondInactive = slices.ContainsFunc(s.entries, func(e Entry) bool { return e.Inactive })
	s.Revoked, s.Unfinished = s.claim.Revoked, s.claim.Step != NoStep
	s.Unused = len(s.entries) == 0 && s.inventory.Unlisted.Key == ""
	s.Foreign = names(s.foreign())
	_, _, hasRoom := s.room(false)
	s.NoRoom = !hasRoom
	// What "overwrite" finds in its own keys, it replaces, unless the run that died had put it there.
	if s.request.overwrites() && s.access != resumes && !s.stored.Elsewhere {
		s.request.Rotate = true
	}
}

func (s survey) refusal(name string) error {
	place, text := s.claim.Place, claimedError
	if s.claim.Holder == "" {
		place = unknownPlace
	}
	if s.request.Arrival == InState {
		text = claimLostError
	}
	return secret.Errorf(secret.Exists, text, name, secret.Scrub(place)).On("account")
}

func (s survey) foreign() []Entry {
	return slices.DeleteFunc(slices.Clone(s.entries), func(e Entry) bool { return s.origins[e.Key] > Foreign })
}

func names(entries []Entry) string {
	var each []string
	for _, e := range entries {
		each = append(each, e.Name)
	}
	return strings.Join(each, " and ")
}

// check returns the steps to take, or the error of an apply that must change nothing.
func (r Rotation) check(ctx context.Context, s survey) (Steps, error) {
	if s.access == refused {
		return Steps{}, s.refusal(r.Name)
	}
	// A creation keeps a credential that is in its keys only if it was told to, or put it there itself.
	mayKeep := s.request.Arrival != Created || s.access != holds
	if err := r.Publisher.Check(ctx, mayKeep && s.Stored == Working && !s.stored.Elsewhere); err != nil {
		return Steps{}, err
	}
	steps := PlanSteps(s.request, s.record, s.Findings)
	switch {
	case steps.Publish != NoReason && s.inventory.Obstacle != nil:
		return steps, secret.AsError(s.inventory.Obstacle).On("account")
	case !steps.Blocked:
		return steps, nil
	case steps.Publish == Revoked:
		return steps, secret.Errorf(secret.Exists, revokesFoundError, s.Foreign, r.Name).On("revoke_trigger")
	}
	inTheWay, cause := s.foreign(), notOursCause
	if len(inTheWay) == 0 {
		inTheWay, cause = s.entries, takingOverCause
	}
	which := strings.ReplaceAll(names(inTheWay), " and the ", " or the ")
	return steps, secret.Errorf(secret.Exists, noRoomError, r.Name, which, cause, inTheWay[0].Remedy).On("account")
}

// Refresh compares the store and the server with the record, and changes neither.
//
// While all is in order it moves the record on to the secret's latest version, so that
// writes to the secret's other keys do not later pass for a publication.
func (r Rotation) Refresh(ctx context.Context, req Request, record Record) (Record, Findings, error) {
	s, err := r.survey(ctx, req, record)
	if IsMissingAccount(err) {
		return record, s.Findings, nil // the same apply may make the account again
	} else if err != nil {
		return record, Findings{}, err
	}
	if s.access == refused || s.Stored != Working || s.Replaced || s.Second == Leftover || s.Second == Untracked {
		return record, s.Findings, nil
	}
	if s.Second != Previous {
		record.ReplacedAt = time.Time{}
	}
	if !s.recorded.Secret.IsNull() {
		record.Revision = s.stored.Revision
	}
	return record, s.Findings, nil
}
