package gcp

import (
	"context"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/secret"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/store/driver"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/store/retry"
)

// What Secret Manager would refuse is refused here with no request, so that validation finds it.

const maxPayloadBytes = 64 << 10

// decode gives a payload that is not UTF-8 as bytes.
func decode(data []byte) (value, source secret.Value, err error) {
	if !utf8.Valid(data) {
		return secret.NewValue(secret.Bytes(data)), secret.Value{}, nil
	}
	value, err = driver.DecodeText(string(data))
	return value, secret.NewValue(string(data)), err
}

// encode is the reverse of decode.
func encode(ref secret.Ref, value, source secret.Value) ([]byte, error) {
	if data, ok := value.Reveal().(secret.Bytes); ok && !utf8.ValidString(string(data)) && len(data) <= maxPayloadBytes {
		return []byte(data), nil
	}
	text, err := driver.EncodeText(ref, value, source, maxPayloadBytes)
	if err == nil && text == "" {
		err = secret.Errorf(secret.Unsupported, "The value for %s is empty, which Secret Manager refuses. "+
			"Give it a value, or put it under a key.", ref.Whole())
	}
	return []byte(text), err
}

func checkWrite(ref secret.Ref, value secret.Value) error {
	err := checkName(ref.Path)
	if err == nil && !value.IsNull() {
		_, err = encode(ref, value, secret.Value{})
	}
	return err
}

func checkLabels(labels map[string]string) error {
	isLetter := func(r rune) bool { return unicode.In(r, unicode.Ll, unicode.Lo) }
	isForbidden := func(r rune) bool { return !isLetter(r) && !unicode.IsNumber(r) && r != '_' && r != '-' }
	fits := func(text string) bool {
		return len(text) <= 128 && utf8.RuneCountInString(text) <= 63 && !strings.ContainsFunc(text, isForbidden)
	}
	return driver.LabelRules{
		Service: "Secret Manager", Label: "label", Labels: "labels", Most: 64,
		Fits: func(name, value string) bool {
			return strings.IndexFunc(name, isLetter) == 0 && fits(name) && fits(value)
		},
		Rule: "A name and a value each take up to 63 lower-case letters, digits, _ and -, in at most 128 bytes, " +
			"and a name starts with a letter. Change the entry.",
	}.Check(labels)
}

// quota is a kind of request that Secret Manager counts, with its default limit for a minute.
type quota struct {
	kind      string
	perMinute int
}

var (
	// These three are counted for a project.
	accesses = quota{"access", 90_000}
	reads    = quota{"read", 600}
	writes   = quota{"write", 600}
	// New versions and changes of labels are also counted for each global secret.
	writesToOne = quota{"write to one secret", 120}
)

type quotaKey struct {
	quota
	of string
}

func (s *Store) quota(q quota, of string) *retry.Quota {
	pace, ok := s.quotas.Load(quotaKey{q, of})
	if !ok {
		pace, _ = s.quotas.LoadOrStore(quotaKey{q, of}, retry.NewQuota(q.perMinute, time.Minute))
	}
	return pace.(*retry.Quota)
}

// shareQuotas counts the requests that name a project by its number with those that name it by its ID.
func (s *Store) shareQuotas(id, number string) {
	for _, q := range []quota{accesses, reads, writes} {
		s.quotas.Store(quotaKey{q, number}, s.quota(q, id))
	}
}

// waitToChange waits for a secret's own quota. That of a regional secret is above the project's.
func (s *Store) waitToChange(ctx context.Context, n name) error {
	if n.location != "" {
		return nil
	}
	return s.quota(writesToOne, n.String()).Wait(ctx)
}
