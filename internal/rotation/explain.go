package rotation

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/secret"
)

// The plan of a credential shows little more than times, so its warnings say what the apply will do, and why.

const (
	revokeWarning = "revoke_trigger has changed, so the apply publishes a new credential for %s and ends all earlier ones at once. " +
		"Applications fail to log in until they read the new one. Their sessions are closed, where the server allows it."
	absentWarning = "%s no longer has the credential of %s, so the apply publishes a new one. To keep the old credential instead, " +
		"restore the secret before you apply."
	brokenWarning = "The credential in %s does not log in to %s. Either it was changed or ended on the server, or the secret was " +
		"edited or rolled back. The apply publishes a new credential."
	noAccountWarning = "The refresh did not find %s. If another resource creates the account again in this apply, " +
		"the apply then gives it a credential that works. Otherwise the apply fails: create the account, or remove this resource."
	followWarning = "%s holds a credential that logs in to %s, but it is not the one that the last apply recorded. This happens when " +
		"an apply does not finish, or when the secret is edited or rolled back. The apply keeps the stored credential as the current " +
		"one."
	leftoverWarning = "An apply that did not finish made a second credential for %s, and never published it. This apply ends it."
	foreignWarning  = "This resource cannot show that it made or took over %s of %s, so it never ends that credential. An account " +
		"has room for only two, so a rotation fails while it is there. End it by hand once no application uses it, or change " +
		"revoke_trigger."
	overwriteAdvice = ` To have it become the previous credential instead, create the resource with if_exists = "overwrite".`
	putOffWarning   = "%s, so a rotation is due. But the previous credential of %s is still in its overlap, and an account has room " +
		"for only two. The first apply at or after retire_at ends the previous credential, and then rotates. To rotate now, and end " +
		"the previous credential early, shorten overlap."
	resumeWarning = "The secret already holds a credential that logs in to %s. The apply keeps it as the current one, and does not " +
		"rotate. The values of keepers and of arguments such as length are only recorded: change one in a later apply to rotate."
	newAccountWarning = "The resource now manages %s. If the stored credential logs in there, as it does when a role is renamed, the " +
		"apply keeps it. Otherwise the apply publishes a new credential, and the credentials of %s go on working until you end them by " +
		"hand."
	namesakeWarning = "The refresh found %s, but it is not the account that the last apply saw. Either it was dropped and created " +
		"again, or the provider now reaches another server or AWS account. If you did not intend that, correct the provider's settings " +
		"before you apply. The apply keeps the credential in %s only if it logs in to this account, and otherwise publishes a new one. " +
		"If the old account still exists, its credentials go on working until you end them by hand."
)

// Explainer words the warnings of one resource.
type Explainer struct {
	Warn func(secret.Warning)
	// Name is as in Rotation, and PriorName is that of the account in state. Account is the argument. Each is empty while unknown.
	Name, PriorName, Account string
	// Place is the secret in state.
	Place secret.Ref
	Timing
	// RotateAfterText and OverlapText are those arguments as written, and empty while unknown.
	RotateAfterText, OverlapText string
	Advice
}

// Advice is what a kind of account adds to the warnings. Each is empty, or a format that takes the account's name.
type Advice struct {
	// OnTakeover is for when the account's own password is the current credential.
	OnTakeover string
	// OnRevoke says what else revoke_trigger ends.
	OnRevoke string
}

func (e Explainer) warnf(argument, summary, format string, args ...any) {
	e.Warn(secret.Warningf(argument, summary, format, args...))
}

func (e Explainer) passOn(warnings []secret.Warning) {
	for _, warning := range warnings {
		e.warnf("account", warning.Summary, "%s", warning.Detail)
	}
}

// Plan warns of each step that the configuration alone does not show.
func (e Explainer) Plan(steps Steps, record Record, found Findings, writeFails bool) {
	name, place := e.Name, e.Place
	if found.OtherHolder != "" {
		e.warnf("account", "Another resource holds the account", "%s", found.OtherHolder)
		return
	}
	if found.OtherAccount {
		e.warnf("account", "The account or its server has changed", namesakeWarning, name, place)
	}
	switch {
	case writeFails: // the plan of the keys has warned of that
	case found.Stored == NoAccount:
		e.warnf("account", "The account is gone", noAccountWarning, name)
	case steps.Publish == Revoked:
		e.warnOfRevocation(found)
	case steps.Blocked:
		e.warnf("account", "The apply is expected to fail", "A new credential is due. "+foreignWarning, found.Foreign, name)
		return
	case found.OtherAccount: // its warning covers the remaining cases
	case found.Stored == Absent:
		e.warnf("path", "Credential was deleted outside Terraform", absentWarning+found.noRoomNote(), place, name)
	case found.Stored == Broken:
		e.warnf("path", "Published credential does not work", brokenWarning+found.noRoomNote(), place, name)
	case steps.Follow:
		e.warnf("path", "Another credential has been published", followWarning, place, name)
	}
	switch {
	case steps.EndSecond && found.SecondInactive:
		e.warnf("overlap", "Previous credential will be ended", "The previous credential of %s is deactivated. The apply deletes it.", name)
	case steps.EndSecond && found.Second == Previous:
		e.warnf("overlap", "Previous credential will be ended",
			"The overlap ended at %s, so the apply ends the previous credential of %s. An application that still uses it will fail to "+
				"log in.", Shown(e.RetireAt(record)), name)
	case steps.EndSecond && found.Second == Leftover:
		e.warnf("account", "Unpublished credential will be ended", leftoverWarning, name)
	case steps.EndSecond || steps.StartOverlap:
		e.warnOfSecond(steps.EndSecond)
	}
	switch {
	case steps.Publish == Scheduled:
		e.warnf("rotate_after", "Credential is due for rotation", "rotate_after is %s, so the credential of %s fell due at %s. "+
			"The apply rotates it.", e.RotateAfterText, name, Shown(e.RotateAt(record)))
	case steps.Publish == Owed:
		e.warnf("overlap", "Credential is due for rotation",
			"A rotation of %s was put off until the overlap ended. The apply rotates the credential now.", name)
	case steps.PutOff == Asked:
		e.warnf("overlap", "Rotation is put off", putOffWarning, "keepers, or an argument such as length, has changed", name)
	case steps.PutOff == Scheduled:
		e.warnf("overlap", "Rotation is put off", putOffWarning, "rotate_after has passed", name)
	}
	if steps.Publish != NoReason && record.Current == e.Account {
		e.AdviseOnTakeover()
	}
	if found.Unfinished && steps == (Steps{Repair: true}) {
		e.warnf("account", "An apply did not finish", "The claim on %s shows a step under way. The apply finishes the claim.", name)
	}
	if len(found.Faults) > 0 {
		e.warnf("account", "Logins will be repaired", "For %s, %s. The apply repairs the logins.", name, strings.Join(found.Faults, ", and "))
	}
	e.passOn(found.Warnings)
}

// NewAccount is for a plan that points the resource at another account.
func (e Explainer) NewAccount() {
	e.warnf("account", "The account or its server has changed", newAccountWarning, e.Name, e.PriorName)
}

// Preview is Plan for an account that no refresh has looked at. It looks itself. arrival is Created for the replacement
// of a tainted resource too, and copies is true if initial_value_from is set.
func (e Explainer) Preview(ctx context.Context, r Rotation, req Request, record Record, arrival Arrival, copies bool) {
	var steps Steps
	found, err := r.survey(ctx, req, record)
	if err == nil {
		steps, err = r.check(ctx, found)
	}
	switch {
	case secret.Is(err, secret.Exists, secret.Unsupported, secret.Invalid):
		e.warnf("account", "The apply is expected to fail", "As things stand, it will stop with this error:\n\n%s", err)
		return
	case secret.IsAbsent(err) && secret.AsError(err).Argument == "initial_value_from":
		e.warnf("initial_value_from", "Nothing to copy",
			"The apply will fail, unless it first writes the value that initial_value_from names. %s", err)
		return
	case err != nil:
		return // the same apply may make the server, the account or the login
	case steps.Publish == Revoked:
		if !found.Unused {
			e.warnOfRevocation(found.Findings)
		}
		return
	case found.Stored == Working && arrival != InState && steps.Publish == NoReason:
		e.warnf("path", "The stored credential is kept", resumeWarning, e.Name)
	case found.Stored != Working && (arrival == Imported || found.Stored == Broken && copies):
		e.warnf("account", "The credential to take over does not work", "The stored credential does not log in to %s, so the apply "+
			"publishes a new one instead. If you expected it to work, check account and the server before you apply.", e.Name)
	}
	switch {
	case found.Foreign != "" && req.Arrival == Created:
		e.warnf("account", "The account has another credential", foreignWarning+overwriteAdvice, found.Foreign, e.Name)
	case found.Foreign != "":
		e.warnf("account", "The account has another credential", foreignWarning, found.Foreign, e.Name)
	case found.Second == Untracked || found.Stored == Working && steps.Publish != NoReason:
		e.warnOfSecond(!req.EndsNothing())
	}
}

// Applied says what an apply has left to the user, or done that its plan may not have shown.
func (e Explainer) Applied(applied Applied) {
	e.passOn(applied.Warnings)
	switch {
	case applied.Findings.OtherAccount && applied.Steps.Publish != NoReason && e.Name != e.PriorName:
		e.warnf("account", "Old credentials left in place",
			"The credentials of %s still work, and no resource manages them any more. End them by hand once no application uses them.",
			e.PriorName)
	case applied.Findings.Stored == Broken && applied.Steps.Publish == Unusable:
		e.warnf("path", "Stored credential was replaced",
			"The credential in the secret did not log in to %s, so a new one was published.", e.Name)
	}
}

// AdviseOnTakeover gives the kind's advice, if it has any.
func (e Explainer) AdviseOnTakeover() {
	if e.OnTakeover != "" {
		e.warnf("account", "Applications must read username from the secret", e.OnTakeover, cmp.Or(e.Account, "<account>"))
	}
}

func (e Explainer) warnOfRevocation(found Findings) {
	detail := fmt.Sprintf(revokeWarning, e.Name)
	if found.Foreign != "" {
		detail += " That includes " + found.Foreign + ", which this resource did not make."
	}
	if e.OnRevoke != "" {
		detail += " " + fmt.Sprintf(e.OnRevoke, e.Account)
	}
	e.warnf("revoke_trigger", "All earlier credentials will be ended", "%s", detail)
}

// noRoomNote ends the warning of a new credential that may take the place of the previous one.
func (f Findings) noRoomNote() string {
	if f.Second == NoSecond || f.Second == Unowned {
		return ""
	}
	return " An account has room for only two credentials, so the apply may also end the older one, even before retire_at."
}

// warnOfSecond says when a credential that the account has beside the published one will end.
func (e Explainer) warnOfSecond(mayEndNow bool) {
	when := "in the next apply, since overlap is zero"
	switch {
	case e.OverlapText == "":
		when = "once overlap has passed"
	case e.Overlap > 0:
		when = fmt.Sprintf("in the first apply that comes at least %s after this one", e.OverlapText)
	case mayEndNow:
		when = "in this apply, since overlap is zero"
	}
	e.warnf("overlap", "An existing credential becomes the previous one",
		"Besides the credential that this resource publishes, %s has one that applications may be using. That one will be ended %s.",
		e.Name, when)
}
