package ownership

import (
	"context"
	"maps"
	"strconv"
	"time"

	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/secret"
)

// memStore is one secret that behaves as KV version 2 does, with faults to order.
type memStore struct {
	versions []memVersion
	created  time.Time
	clock    time.Time
	// fault, if set, runs in place of each Write. It may call write itself.
	fault    func(write func() (secret.Meta, error)) (secret.Meta, error)
	denyRead bool
	writes   int
}

type memVersion struct {
	fields map[string]any
	at     time.Time
	status secret.Status
	// removed is true if the provider deleted it, rather than a person.
	removed bool
}

const keptVersions = 10

func (s *memStore) meta(n int) secret.Meta {
	if n == 0 {
		return secret.Meta{}
	}
	v := s.versions[n-1]
	return secret.Meta{Status: v.status, Version: strconv.Itoa(n), Serial: int64(n), WrittenAt: v.at, Undelete: "undelete"}
}

// live returns the current keys, or nil.
func (s *memStore) live() map[string]any {
	if n := len(s.versions); n > 0 && s.versions[n-1].status == secret.StatusLive {
		return maps.Clone(s.versions[n-1].fields)
	}
	return nil
}

func (s *memStore) put(fields map[string]any) secret.Meta {
	if s.clock.IsZero() {
		s.clock = time.Now().Add(-time.Hour)
	}
	s.clock = s.clock.Add(7 * time.Millisecond)
	if len(s.versions) == 0 {
		s.created = s.clock
	}
	s.versions = append(s.versions, memVersion{maps.Clone(fields), s.clock, secret.StatusLive, false})
	return s.meta(len(s.versions))
}

// edit changes one key as a person would, and with a nil value removes it.
func (s *memStore) edit(key string, value any) {
	fields := s.live()
	if fields == nil {
		fields = map[string]any{}
	}
	if fields[key] = value; value == nil {
		delete(fields, key)
	}
	s.put(fields)
}

func (s *memStore) setStatus(status secret.Status) {
	if n := len(s.versions); n > 0 && s.versions[n-1].status != secret.StatusDestroyed {
		s.versions[n-1].status = status
	}
}

func (s *memStore) Read(_ context.Context, ref secret.Ref) (secret.Secret, error) {
	n := len(s.versions)
	if ref.Version != "" {
		n, _ = strconv.Atoi(ref.Version)
	}
	switch {
	case s.denyRead:
		return secret.Secret{}, secret.Errorf(secret.Denied, "denied")
	case n == 0 || n > len(s.versions) || n <= len(s.versions)-keptVersions:
		return secret.Secret{}, secret.Errorf(secret.Missing, "missing")
	case s.versions[n-1].status == secret.StatusDeleted:
		return secret.Secret{}, secret.Errorf(secret.Deleted, "deleted")
	case s.versions[n-1].status == secret.StatusDestroyed:
		return secret.Secret{}, secret.Errorf(secret.Destroyed, "destroyed")
	}
	return secret.Secret{Meta: s.meta(n), Value: secret.NewValue(maps.Clone(s.versions[n-1].fields))}, nil
}

func (s *memStore) Describe(context.Context, secret.Ref) (secret.Meta, error) {
	m := s.meta(len(s.versions))
	m.CreatedAt = s.created
	return m, nil
}

func (s *memStore) Traits(context.Context, secret.Ref) (secret.Traits, error) {
	return secret.Traits{Versioned: true, ChecksAndSets: true, History: true, RoundsNumbers: true}, nil
}

func (s *memStore) Write(
	_ context.Context, _ secret.Ref, value secret.Value, base secret.Meta, _ secret.WriteOptions,
) (secret.Meta, error) {
	write := func() (secret.Meta, error) {
		if base.Serial != int64(len(s.versions)) {
			return secret.Meta{}, secret.Errorf(secret.Conflict, "conflict")
		}
		s.writes++
		fields, _ := value.Fields()
		return s.put(fields), nil
	}
	if fault := s.fault; fault != nil {
		s.fault = nil
		return fault(write)
	}
	return write()
}

func (s *memStore) Remove(_ context.Context, _ secret.Ref, base secret.Meta, _ secret.WriteOptions) error {
	s.versions[base.Serial-1].status, s.versions[base.Serial-1].removed = secret.StatusDeleted, true
	return nil
}

func (s *memStore) Purge(context.Context, secret.Ref) error {
	s.versions = nil
	return nil
}

// loseReply lets a write land, and answers with an error of the given kind.
func loseReply(kind secret.Kind) func(func() (secret.Meta, error)) (secret.Meta, error) {
	return func(write func() (secret.Meta, error)) (secret.Meta, error) {
		_, _ = write()
		return secret.Meta{}, &secret.Error{Kind: kind, Detail: "no reply", Uncertain: true}
	}
}
