package kubernetes

import (
	"cmp"
	"context"
	"net/url"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/secret"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/store/driver"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/store/retry"
)

// Traits implements secret.Writer.
func (*Store) Traits(context.Context, secret.Ref) (secret.Traits, error) {
	// A GET that names no resourceVersion is a quorum read.
	return secret.Traits{Versioned: true, ChecksAndSets: true, NeverLags: true, Labels: true}, nil
}

// Write implements secret.Writer. It sends the Secret back as it was read, with other data. A patch
// could not add to managedFields, and the server's error for a bad one quotes the whole Secret.
func (s *Store) Write(
	ctx context.Context, ref secret.Ref, value secret.Value, base secret.Meta, opts secret.WriteOptions,
) (secret.Meta, error) {
	data, err := dataOf(ref, value)
	if err != nil {
		return secret.Meta{}, err
	}
	verb, next := verbCreate, newObject(ref, opts)
	if base.Status == secret.StatusLive {
		verb = verbUpdate
		if next, err = s.getAt(ctx, ref, base); err != nil {
			return secret.Meta{}, err
		}
	}
	if err := cmp.Or(next.checkWritable(ref, opts), fitToType(ref, next.Type, data)); err != nil {
		return secret.Meta{}, err
	}
	next.Data = data
	written, err := s.sendForObject(ctx, request{verb: verb, ref: ref, query: managedBy(next.addDataManager()), body: next})
	if err != nil {
		return secret.Meta{}, err
	}
	return written.meta(), nil
}

func dataOf(ref secret.Ref, value secret.Value) (map[string][]byte, error) {
	fields, _ := value.Fields()
	data := make(map[string][]byte, len(fields))
	for key, field := range fields {
		var ok bool
		if data[key], ok = contentOf(field); !ok {
			return nil, errNotText(key)
		}
	}
	return data, checkWrite(ref, value)
}

func newObject(ref secret.Ref, opts secret.WriteOptions) *object {
	namespace, name, _ := strings.Cut(ref.Path, "/")
	return &object{
		TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Secret"},
		Metadata: metav1.ObjectMeta{Namespace: namespace, Name: name, Labels: opts.Labels},
		Type:     opts.Type,
	}
}

func managedBy(manager string) url.Values { return url.Values{"fieldManager": {manager}} }

// getAt fails with Conflict unless the Secret is still at base.
func (s *Store) getAt(ctx context.Context, ref secret.Ref, base secret.Meta) (*object, error) {
	found, err := s.get(ctx, ref)
	if secret.Is(err, secret.Missing) || err == nil && found.Metadata.ResourceVersion != base.Version {
		return nil, driver.Conflict(ref.Whole())
	}
	return found, err
}

func (s *Store) get(ctx context.Context, ref secret.Ref) (*object, error) {
	return s.sendForObject(ctx, request{verb: verbGet, ref: ref})
}

func (o *object) checkWritable(ref secret.Ref, opts secret.WriteOptions) error {
	switch {
	case o.Immutable != nil && *o.Immutable:
		return secret.Errorf(secret.Unsupported, "%s is immutable, so none of its keys can be added, changed or removed. "+
			`Use another name, or delete the Secret first. To stop managing a key and leave it there, set on_destroy = "keep".`, ref.Whole())
	case o.Metadata.DeletionTimestamp != nil:
		return secret.Errorf(secret.Unsupported, "%s is being deleted, and what is written to it would be lost. "+
			"Apply again when its finalizers have let it go: %s.", ref.Whole(), secret.QuoteKeys(o.Metadata.Finalizers))
	}
	return o.checkType(ref, opts)
}

func (o *object) checkType(ref secret.Ref, opts secret.WriteOptions) error {
	if opts.Type == "" || opts.Type == o.Type {
		return nil
	}
	return secret.Errorf(secret.Unsupported, "%s has the type %q, and Kubernetes cannot change that to %q. "+
		"Use another name, or delete the Secret first. If several resources share the Secret, give each the same secret_type.",
		ref.Whole(), o.Type, opts.Type).On(secret.OptionType)
}

// PredictWrite implements secret.WritePredictor.
func (s *Store) PredictWrite(ctx context.Context, ref secret.Ref, opts secret.WriteOptions) error {
	found, err := s.get(ctx, ref)
	if err != nil {
		return nil // the Secret is new, or the write reports what is wrong
	}
	return found.checkWritable(ref, opts)
}

// Configure implements secret.Configurer. A type cannot change, so it only checks.
func (s *Store) Configure(ctx context.Context, ref secret.Ref, opts secret.WriteOptions) error {
	found, err := s.get(ctx, ref)
	if err != nil {
		return err
	}
	return found.checkType(ref, opts)
}

// Label implements secret.Labeler. It updates the Secret, so that it needs no more rights than Write.
func (s *Store) Label(ctx context.Context, ref secret.Ref, set map[string]string, remove []string) error {
	ctx, cancel := context.WithTimeout(ctx, s.timeout)
	defer cancel()
	return retry.While(ctx, secret.Conflict, func() error {
		next, err := s.get(ctx, ref)
		if err != nil {
			return err
		}
		next.Metadata.Labels = driver.Relabel(next.Metadata.Labels, set, remove)
		_, err = s.sendForObject(ctx, request{verb: verbUpdate, ref: ref, query: managedBy(labelManager), body: next})
		return err
	})
}

// Remove implements secret.Writer. There is no soft delete.
func (s *Store) Remove(ctx context.Context, ref secret.Ref, base secret.Meta, opts secret.WriteOptions) error {
	found, err := s.get(ctx, ref)
	switch {
	case err != nil:
		return secret.Unless(err, secret.Missing)
	case opts.AnyCreator, slices.ContainsFunc(found.writers(), writer.isCreator):
	case found.Metadata.DeletionTimestamp == nil: // Otherwise it takes no write, and has nothing left to keep.
		return driver.Foreign(ref)
	}
	return s.delete(ctx, ref, &metav1.Preconditions{ResourceVersion: &base.Version})
}

// Purge implements secret.Writer.
func (s *Store) Purge(ctx context.Context, ref secret.Ref) error { return s.delete(ctx, ref, nil) }

func (s *Store) delete(ctx context.Context, ref secret.Ref, only *metav1.Preconditions) error {
	_, err := s.send(ctx, request{verb: verbDelete, ref: ref, body: metav1.DeleteOptions{Preconditions: only}}, &struct{}{})
	return secret.Unless(err, secret.Missing)
}
