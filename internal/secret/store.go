package secret

import (
	"context"
	"slices"
	"strconv"
	"strings"
	"time"
)

// A store implements only the interfaces here that it can honour. Each method
// takes a tidied Ref and ignores its Key and Rev, bounds itself by the
// provider's timeout, retries what is safe to retry, is safe for concurrent use,
// and fails with an *Error.

// Status says whether a secret's current version can be read.
type Status int

// The statuses.
const (
	StatusMissing   Status = iota // no version exists
	StatusLive                    // readable
	StatusDeleted                 // soft-deleted, or scheduled for deletion
	StatusDestroyed               // the current version's value is gone for good
)

// Meta is what a store tells about a secret without its value.
type Meta struct {
	Status Status
	// Version is a token that changes with every write, and is empty unless
	// Traits.Versioned. It does not prove that there is a history: only under
	// Traits.History can it be given back as Ref.Version.
	Version string
	// Serial counts the writes, in a store that does.
	Serial int64
	// WrittenAt is when this version was written, by the store's clock. Read,
	// Describe and Write give the same time for the same version.
	WrittenAt time.Time
	// ID is the store's own name for the secret, such as an ARN. A Writer gives the same
	// one from Read, Describe and Write, unless the secret is missing.
	ID string
	// Source is the text that Read decoded, in a store that keeps JSON as text. Decoding
	// loses some of it, so Write copies the keys that stay from the Source of its base.
	Source Value
	// KeyWrites is set in a store that has no history and records who wrote each key. It
	// lacks a key of which there is no record.
	KeyWrites map[string]KeyWrite

	// The rest comes only from Describe, except that Write gives the labels that it set.

	// CreatedAt is when the secret came to be, if the store knows.
	CreatedAt time.Time
	// RolledBackAt is set if this version was made current again after a newer one. It
	// is the time of that change, or of a later one to the secret's settings.
	RolledBackAt time.Time
	// Edits is set in a store where WrittenAt can miss a change, such as the removal of a
	// key. It grows with every edit to the secret, also one that leaves the value as it is.
	Edits  int64
	Labels map[string]string
	// Undelete is the command that brings back a secret with StatusDeleted.
	Undelete string
	// WriteUndeletes is true if the next write has that effect too, so that this version can then be read by its ID.
	WriteUndeletes bool
}

// KeyWrite is a store's record of the write that gave a key its value.
type KeyWrite struct {
	// ID changes whenever the value does, and seldom otherwise. It is not derived from the value.
	ID string
	// At is the time of that write or a later one, by the clock of Meta.WrittenAt.
	At time.Time
}

// Secret is one version of a secret: an object, plain text or Bytes.
type Secret struct {
	Meta
	Value Value
}

// Select returns the key that ref names, or the whole value if it names none.
func (s Secret) Select(ref Ref) (Value, error) {
	if ref.Key == "" {
		return s.Value, nil
	}
	if err := s.Value.Withheld(ref.Key); err != nil {
		return Value{}, err
	}
	if field, ok := s.Value.Field(ref.Key); ok {
		return field, nil
	}
	if _, ok := s.Value.Fields(); !ok {
		return Value{}, Errorf(NoKey,
			"%s is not an object, so it has no key %q. Leave the key out to read all of it.", ref.Whole(), ref.Key).On("key")
	}
	return Value{}, Errorf(NoKey, "%s has no key %q. Its keys are: %s.", ref.Whole(), ref.Key, QuoteKeys(s.Value.Keys())).On("key")
}

// QuoteKeys lists key names for a message.
func QuoteKeys(keys []string) string {
	const most = 30
	if len(keys) == 0 {
		return "none"
	}
	var quoted []string
	for _, key := range slices.Sorted(slices.Values(keys))[:min(len(keys), most)] {
		quoted = append(quoted, strconv.Quote(key))
	}
	if len(keys) > most {
		quoted = append(quoted, "and "+strconv.Itoa(len(keys)-most)+" more")
	}
	return strings.Join(quoted, ", ")
}

// Reader reads static secrets. It never mints a credential.
type Reader interface {
	// Read returns the current version, or the one that ref pins. An absent
	// secret is an error: Missing, Deleted or Destroyed. A pin where there is no
	// history is Unsupported.
	Read(ctx context.Context, ref Ref) (Secret, error)
}

// TextReader is a store whose secrets are documents, which Read parses.
type TextReader interface {
	// ReadText is Read without the parsing: the secret is plain text.
	ReadText(ctx context.Context, ref Ref) (Secret, error)
}

// ValueReader is a store in which a secret's Meta costs more than its value.
type ValueReader interface {
	// ReadValue is Read without the Meta.
	ReadValue(ctx context.Context, ref Ref) (Value, error)
}

// Lister finds the secrets below a prefix.
type Lister interface {
	// List returns every secret at any depth below prefix.Path, in order. It
	// fails with TooLarge as soon as it has seen more than limit.
	List(ctx context.Context, prefix Ref, limit int) ([]Entry, error)
}

// Entry is a secret that List found.
type Entry struct {
	Name string // relative to the prefix
	Ref  Ref
	// Unencrypted is true of a setting that is kept among the secrets, as an SSM parameter of the type String is.
	Unencrypted bool
}

// Describer tells about a secret without reading its value.
type Describer interface {
	// Describe tells about the current version. An absent secret is no error
	// here: Status says so.
	Describe(ctx context.Context, ref Ref) (Meta, error)
}

// Identifier is a store in which only the server can tell that two paths, such as a
// name and an ID, are one secret.
type Identifier interface {
	// Identify returns the one ref that it gives for every spelling of the secret. The
	// answer is the same before and after the secret is created, so it is the name
	// rather than an ID that the server makes up. An absent secret is no error.
	Identify(ctx context.Context, ref Ref) (Ref, error)
}

// Traits say how the place that a ref names keeps what is written to it.
type Traits struct {
	// Versioned is true where Meta.Version tells one write from the next.
	Versioned bool
	// History is true where a read can also pin an earlier version. A store that is
	// Versioned without it, as Kubernetes is, shows that a secret was written but not
	// what it held before. There, a change of labels may move the version too, though
	// not Meta.WrittenAt.
	History bool
	// ChecksAndSets is true if the store itself refuses a write whose base is no longer current.
	ChecksAndSets bool
	// NeverLags is true if the store has no replica or cache that could give an older version.
	NeverLags bool
	// RoundsNumbers is true where numbers are kept as float64.
	RoundsNumbers bool
	// Labels is true where Labeler works.
	Labels bool
	// Caution, if set, is shown when a secret is first written here, or is absent
	// and falls back to a default: the path is probably not the one meant.
	Caution string
}

// WriteOptions are the settings that only some stores take. A store's driver lists
// those that it does. One that is zero leaves the secret's setting as it is.
type WriteOptions struct {
	KMSKeyID string
	// Description, if it points to an empty text, removes the secret's.
	Description *string
	Tier        string
	// Type is given to a secret that the write creates. One that exists must have it already.
	Type string
	// RecoveryWindowDays is how long a secret that Remove deletes can be restored.
	RecoveryWindowDays *int64
	// Labels go on a secret that the write creates, for a store whose policies can
	// refuse one without them. Write says in Meta.Labels which it set, and Label sets the rest.
	Labels map[string]string

	// OwnWrite is a version that state shows the provider to have written. A secret that began with
	// that version is the provider's even if it has no mark, and Write then marks it.
	OwnWrite Revision
	// AnyCreator lets Remove delete a secret whoever created it.
	AnyCreator bool
}

// The names of the arguments that set WriteOptions.
const (
	OptionKMSKey         = "kms_key_id"
	OptionDescription    = "description"
	OptionTier           = "tier"
	OptionType           = "secret_type"
	OptionRecoveryWindow = "recovery_window_in_days"
)

// Given returns the arguments that are set, of those above.
func (o WriteOptions) Given() (names []string) {
	for name, given := range map[string]bool{
		OptionKMSKey: o.KMSKeyID != "", OptionDescription: o.Description != nil,
		OptionTier: o.Tier != "", OptionRecoveryWindow: o.RecoveryWindowDays != nil, OptionType: o.Type != "",
	} {
		if given {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

// Writer changes secrets. Package ownership is built on it.
type Writer interface {
	Reader
	Describer
	// Traits fails with Unsupported where ref cannot hold a static secret.
	Traits(ctx context.Context, ref Ref) (Traits, error)
	// Write makes value the whole of the secret, whatever base.Status is,
	// provided that base is still current. Otherwise it fails with Conflict, as
	// far as the store can tell. Any error, a Conflict too, is Uncertain if an
	// attempt may have landed.
	//
	// What Read gave must be written back unchanged, since callers read a secret,
	// change their own keys and write all of it. So a store that reads Bytes writes
	// them byte for byte, and any other store refuses them with Unsupported.
	Write(ctx context.Context, ref Ref, value Value, base Meta, opts WriteOptions) (Meta, error)
	// Remove soft-deletes the secret at base. If a newer version exists, it leaves
	// that readable or fails with Conflict, as far as the store can tell.
	//
	// It deletes a secret's settings and history only if the store shows that the provider
	// created the secret. So Write marks a secret that it creates, in a way that needs no
	// further permission. From any other secret, Remove takes away only the version. If the
	// store cannot do that, Remove fails with Foreign, and Write takes an object with no keys.
	Remove(ctx context.Context, ref Ref, base Meta, opts WriteOptions) error
	// Purge deletes the secret and its history. An absent secret is no error.
	Purge(ctx context.Context, ref Ref) error
}

// Labeler keeps custom metadata beside a secret.
type Labeler interface {
	// Label sets and removes the given labels, and leaves all others.
	Label(ctx context.Context, ref Ref, set map[string]string, remove []string) error
}

// Configurer changes a secret's settings, and not its value.
type Configurer interface {
	// Configure gives a live secret the description and tier in opts, if it lacks them. In a
	// store that keeps those with the value, that makes a new version. It fails if the
	// secret has another type than that in opts.
	Configure(ctx context.Context, ref Ref, opts WriteOptions) error
}

// WritePredictor is a store in which a secret itself can refuse a write, so that a plan can warn of it.
type WritePredictor interface {
	// PredictWrite returns the error, of the kind Unsupported, that a Write with opts would meet whatever its value.
	PredictWrite(ctx context.Context, ref Ref, opts WriteOptions) error
}

// BatchReader reads several secrets in one request.
type BatchReader interface {
	// BatchSize is the most refs that ReadBatch takes.
	BatchSize() int
	// ReadBatch returns the secrets that it could get. It is only a short cut:
	// Read the others, which also tells why they were left out.
	ReadBatch(ctx context.Context, refs []Ref) map[Ref]Secret
}
