// Package iam rotates the access keys of an AWS IAM user, who can have two.
package iam

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	sdk "github.com/aws/aws-sdk-go-v2/aws"

	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/rotation"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/secret"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/store/aws"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/store/retry"
)

const sessionsLeftWarning = "The access keys of %s are deleted, but temporary credentials that were made with them last until they " +
	"expire, and AWS cannot close them. To deny the user's own, attach this statement to the user. Do the same for each role " +
	"that the user may assume:\n\n" +
	`  {"Effect": "Deny", "Action": "*", "Resource": "*", "Condition": {"DateLessThan": {"aws:TokenIssueTime": %q}}}`

// Rotator is the access keys of one user, for package rotation. One goroutine uses it at a time.
type Rotator struct {
	// Connect is called only when AWS is needed.
	Connect func(ctx context.Context) (*aws.Client, error)
	User    string
	// Verify is false if no key of the user may be tried from here.
	Verify bool

	client *aws.Client
	config sdk.Config
	api    operations
	added  string // the ID of the key that Add made
	// tag is the claim as Inspect last read it. mayTag is false if it could not be read.
	tag    string
	mayTag bool
}

var _ rotation.Rotator = (*Rotator)(nil)

var userName = regexp.MustCompile(`^[\w+=,.@-]{1,64}$`)

// CheckUser refuses what cannot be the name of a user.
func CheckUser(name string) error {
	if !userName.MatchString(name) {
		return secret.Errorf(secret.Invalid, "The name of an IAM user is 1 to 64 of the characters A-Z a-z 0-9 _ + = , . @ -. "+
			"Give the name alone, not the ARN or the path.")
	}
	return nil
}

// Lock implements rotation.Rotator. IAM has no locks.
func (*Rotator) Lock(context.Context) (func(), error) { return func() {}, nil }

// Inspect implements rotation.Rotator. An inactive key counts, since it takes up one of the two places.
func (r *Rotator) Inspect(ctx context.Context) (rotation.Inventory, error) {
	keys, err := r.keys(ctx)
	if err == nil {
		err = r.readClaim(ctx)
	}
	if err != nil {
		return rotation.Inventory{}, err
	}
	owner, err := r.client.Account(ctx)
	// IAM takes a user's name in any case.
	return rotation.Inventory{
		Account: owner + "/" + strings.ToLower(r.User), Entries: r.entries(keys), Claim: rotation.ParseClaim(r.tag), Lockless: true,
	}, err
}

func (r *Rotator) entries(keys []key) (entries []rotation.Entry) {
	for _, k := range slices.SortedStableFunc(slices.Values(keys), func(a, b key) int { return a.created.Compare(b.created) }) {
		status := "inactive"
		if k.active {
			status = "active"
		}
		entries = append(entries, rotation.Entry{
			Key: k.id, ID: k.id, AddedAt: k.created, Inactive: !k.active,
			Name: fmt.Sprintf("the access key %s (%s, made on %s)", k.id, status, k.created.UTC().Format(time.DateOnly)),
			Remedy: fmt.Sprintf("`aws iam get-access-key-last-used --access-key-id %[2]s` tells when it was used, and "+
				"`aws iam delete-access-key --user-name %[1]s --access-key-id %[2]s` ends it.", r.User, k.id),
		})
	}
	return entries
}

// without also leaves out a key that was deleted a moment ago, which IAM may still list.
func without(keys []key, ids ...string) []key {
	return slices.DeleteFunc(keys, func(k key) bool { return slices.Contains(ids, k.id) })
}

func isActive(keys []key, id string) bool {
	return slices.ContainsFunc(keys, func(k key) bool { return k.id == id && k.active })
}

// Try implements rotation.Rotator.
func (r *Rotator) Try(ctx context.Context, c rotation.Credential) (rotation.Verdict, error) {
	// The list may not show a key that was made a moment ago.
	isNew := r.added != "" && c.ID == r.added
	if !isNew {
		keys, err := r.keys(ctx)
		if err != nil || !isActive(keys, c.ID) || c.Secret.IsNull() || c.Secret.Text() == "" {
			return rotation.Verdict{}, err
		}
	}
	var err error
	works := true
	switch {
	case r.Verify && isNew:
		err = r.awaitKey(ctx, c)
	case r.Verify:
		works, err = r.logIn(ctx, c)
	}
	if !works || err != nil {
		return rotation.Verdict{}, err
	}
	return rotation.Verdict{Key: c.ID, Unproven: !r.Verify}, nil
}

// Add implements rotation.Rotator.
func (r *Rotator) Add(ctx context.Context, a rotation.Addition) (rotation.Credential, []rotation.Entry, error) {
	entries, err := r.End(ctx, a.Drop)
	if err != nil {
		return rotation.Credential{}, nil, err
	}
	if slices.ContainsFunc(entries, func(e rotation.Entry) bool { return e.Key != a.Keep }) {
		return rotation.Credential{}, nil, rotation.ChangedByOthers(r.title())
	}
	added, err := r.createBeside(ctx, a)
	r.added = added.ID
	return added, append(entries, r.entries([]key{{added.ID, true, time.Now()}})...), err
}

// createBeside makes a key for a user who has only the kept one. If the reply is lost, so is the
// secret of a key that may exist, and the next attempt deletes that key first.
func (r *Rotator) createBeside(ctx context.Context, a rotation.Addition) (added rotation.Credential, _ error) {
	lost := false
	err := retry.Do(ctx, retry.Request{Changes: true}, func() *retry.Failure {
		if lost {
			if err := r.deleteLostKey(ctx, a); err != nil {
				return &retry.Failure{Err: secret.AsError(err)}
			}
		}
		var err error
		if added, err = r.createKey(ctx); err == nil {
			return nil
		}
		failure := &retry.Failure{Err: secret.AsError(err), MayHaveActed: secret.AsError(err).Uncertain}
		// The list may not have shown the lost key yet, which then takes up the place.
		if lost = failure.MayHaveActed || lost && secret.Is(err, secret.Conflict); lost {
			failure.Again = retry.AFewTimes
		}
		return failure
	})
	return added, err
}

// deleteLostKey reads the claim after the keys. If it has not changed, no other run will publish a key in that list.
func (r *Rotator) deleteLostKey(ctx context.Context, a rotation.Addition) error {
	before := r.tag
	keys, err := r.keys(ctx)
	if err == nil {
		err = r.readClaim(ctx)
	}
	if err == nil && r.tag != before && r.tag != a.Claim.String() {
		err = rotation.ChangedByOthers(r.title())
	}
	for _, k := range without(keys, a.Keep) {
		if err == nil {
			err = r.deleteKeys(ctx, k.id)
		}
	}
	return err
}

// End implements rotation.Rotator.
func (r *Rotator) End(ctx context.Context, ids []string) ([]rotation.Entry, error) {
	if err := r.deleteKeys(ctx, ids...); err != nil {
		return nil, err
	}
	keys, err := r.keys(ctx)
	return r.entries(without(keys, ids...)), err
}

// Evict implements rotation.Rotator.
func (r *Rotator) Evict(context.Context, rotation.Credential) ([]secret.Warning, error) {
	detail := fmt.Sprintf(sessionsLeftWarning, r.title(), time.Now().UTC().Format(time.RFC3339))
	return []secret.Warning{{Summary: "Sessions were not closed", Detail: detail}}, nil
}

// Destroy implements rotation.Rotator.
func (r *Rotator) Destroy(ctx context.Context, ids []string) error {
	if err := r.deleteKeys(ctx, ids...); err != nil {
		return err
	}
	return r.Settle(ctx, rotation.Claim{})
}
