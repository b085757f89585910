package secret

import (
	"context"
	"errors"
	"fmt"
	"slices"
)

// Kind classifies a failure once, where it happens. Callers branch on it, and it
// picks a diagnostic's summary.
type Kind int

// The kinds of failure.
const (
	Failed       Kind = iota // none of the others
	Missing                  // the secret or version does not exist
	Deleted                  // soft-deleted, and can be brought back
	Destroyed                // the version's value is gone for good
	NoKey                    // the secret exists and the key does not
	NoMount                  // nothing is mounted at the path
	Denied                   // logged in, but not allowed
	BadLogin                 // the token or the login was refused
	Sealed                   // Vault is sealed
	Unreachable              // no connection, or no good answer in time
	BadReply                 // an answer that is not the API's
	Conflict                 // a check-and-set write lost to another write
	Buried                   // a write landed, and may have replaced someone else's
	Exists                   // something is already there
	Foreign                  // the store does not show that the provider created the secret
	Duplicate                // two resources create the same thing
	Invalid                  // bad input
	Unsupported              // the store cannot do this
	TooLarge                 // past a limit of ours or the store's
	Unconfigured             // a provider setting is absent or wrong
	NotYetKnown              // a provider setting is unknown until apply
	Interrupted              // the run was cancelled
)

// Error is a failure that is fit to show: Detail gives the cause and the remedy
// in whole sentences, and holds no secret.
type Error struct {
	Kind   Kind
	Detail string
	// Argument is the name of the argument at fault, where that is known.
	Argument string
	// Uncertain marks a write that may have taken effect all the same: some
	// attempt at it was sent and not answered.
	Uncertain bool
	// Code is the service's own name for its refusal, and Said is its scrubbed message, where the store needs them.
	Code, Said string
}

// Errorf makes an Error. Text from a server goes through Scrub first.
func Errorf(kind Kind, format string, args ...any) *Error {
	return &Error{Kind: kind, Detail: fmt.Sprintf(format, args...)}
}

func (e *Error) Error() string { return e.Detail }

// On returns the error with the argument at fault named.
func (e *Error) On(argument string) *Error {
	named := *e
	named.Argument = argument
	return &named
}

// CodeOf returns the Code of an error, which may be nil.
func CodeOf(err error) string {
	if err == nil {
		return ""
	}
	return AsError(err).Code
}

// AsError classifies any non-nil error.
func AsError(err error) *Error {
	if e, ok := errors.AsType[*Error](err); ok {
		return e
	}
	switch {
	case errors.Is(err, context.Canceled):
		return Errorf(Interrupted, "The run was interrupted.")
	case errors.Is(err, context.DeadlineExceeded):
		return Errorf(Unreachable, "There was no answer in time. Check the server, or raise the provider's timeout.")
	}
	return &Error{Kind: Failed, Detail: err.Error()}
}

// Uncertain returns a non-nil err as the error of a write that may have taken effect.
func Uncertain(err error) error {
	e := *AsError(err)
	e.Uncertain = true
	return &e
}

// Certain returns a non-nil err as the error of an operation that surely changed nothing.
func Certain(err error) *Error {
	e := *AsError(err)
	e.Uncertain = false
	return &e
}

// Is reports whether err is of one of the kinds.
func Is(err error, kinds ...Kind) bool {
	return err != nil && slices.Contains(kinds, AsError(err).Kind)
}

// IsAbsent reports whether err proves that there is no value, as opposed to
// failing to find out.
func IsAbsent(err error) bool { return Is(err, Missing, Deleted, Destroyed, NoKey) }

const metadataOnlyCode = "metadata_only"

// ErrMetadataOnly takes the place of a request for a value, in a run whose identity may read none.
var ErrMetadataOnly = &Error{Kind: Denied, Code: metadataOnlyCode, Detail: "That needs a secret's value, and metadata_only or " +
	"SECRETS_METADATA_ONLY says that this identity may read none. Run it without that setting, as an identity that may."}

// IsMetadataOnly reports whether err comes from ErrMetadataOnly, so that no request was made.
func IsMetadataOnly(err error) bool { return CodeOf(err) == metadataOnlyCode }

// Unless returns nil for an error of one of the kinds, and any other as it is.
func Unless(err error, kinds ...Kind) error {
	if Is(err, kinds...) {
		return nil
	}
	return err
}
