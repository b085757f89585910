package gcp

import (
	"cmp"
	"context"

	pb "cloud.google.com/go/secretmanager/apiv1/secretmanagerpb"
	"google.golang.org/grpc/codes"
	"google.golang.org/protobuf/types/known/fieldmaskpb"

	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/secret"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/store/driver"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/store/retry"
)

// Traits implements secret.Writer.
func (*Store) Traits(_ context.Context, ref secret.Ref) (secret.Traits, error) {
	return secret.Traits{Versioned: true, History: true, Labels: true}, checkName(ref.Path)
}

// Write implements secret.Writer. Adding a version takes no condition, so base is checked
// before the write, and the version's number after it.
func (s *Store) Write(
	ctx context.Context, ref secret.Ref, value secret.Value, base secret.Meta, opts secret.WriteOptions,
) (secret.Meta, error) {
	caller := ctx
	ctx, cancel := retry.WithTimeout(ctx, s.config.Timeout)
	defer cancel()
	n, err := s.resolve(ref)
	if err != nil {
		return secret.Meta{}, err
	}
	data, err := encode(ref, value, base.Source)
	if err == nil {
		err = s.waitToChange(ctx, n) // before the check, so that the wait does not make that stale
	}
	if err != nil {
		return secret.Meta{}, err
	}
	held, newest, err := s.inspect(ctx, n, true)
	if err != nil {
		return secret.Meta{}, err
	}
	if !metaOf(n, newest).Revision().Equal(base.Revision()) {
		s.written.Delete(n) // or Read might date the next base wrongly again
		return secret.Meta{}, driver.Conflict(n)
	}
	var added *pb.SecretVersion
	var labels map[string]string
	if held != nil {
		added, err = s.add(ctx, n, data)
	} else if labels, err = s.create(ctx, n, opts.Labels); err == nil {
		added, err = await(ctx, n.String(), func() (*pb.SecretVersion, error) { return s.add(ctx, n, data) })
	}
	switch {
	case secret.Is(err, secret.Missing):
		return secret.Meta{}, driver.Conflict(n) // It was deleted after the check.
	case err != nil && secret.AsError(err).Uncertain:
		return secret.Meta{}, cmp.Or(s.putBackAfterLostReply(caller, ref, n, base.Version, data), err)
	case err != nil:
		return secret.Meta{}, err
	}
	meta := metaOf(n, added)
	if err := s.history(ref, n).PutBackBuried(ctx, base.Version, meta.Version); err != nil {
		return secret.Meta{}, err
	}
	meta.Labels = labels
	return meta, nil
}

// create makes a secret with no version, and returns the labels that it set. It is no
// failure if someone else was first, since the number of our version then tells what they wrote.
func (s *Store) create(ctx context.Context, n name, labels map[string]string) (map[string]string, error) {
	in := &pb.CreateSecretRequest{Parent: n.parent(), SecretId: n.id, Secret: &pb.Secret{Labels: labels}}
	if n.location == "" {
		in.Secret.Replication = &pb.Replication{Replication: &pb.Replication_Automatic_{Automatic: &pb.Replication_Automatic{}}}
	}
	_, err := send(ctx, s, call{method: creating, about: n, resource: in.Parent}, api.CreateSecret, in)
	switch {
	case err == nil:
		return labels, nil
	case driver.HasStatus(err, codes.AlreadyExists):
		return nil, nil
	case secret.Is(err, secret.Missing):
		return nil, secret.Errorf(secret.Unconfigured, "%s does not exist (%s). Check the project and the location.",
			in.Parent, saidBy(err, secret.Missing))
	}
	return nil, secret.Certain(err) // Even if the secret was made, no value has been sent.
}

func (s *Store) add(ctx context.Context, n name, data []byte) (*pb.SecretVersion, error) {
	parts, whole, _ := decode(data)
	c := call{method: adding, about: n, carries: secret.NewValue([]any{parts.Reveal(), whole.Reveal()})}
	in := &pb.AddSecretVersionRequest{Parent: n.String(), Payload: &pb.SecretPayload{Data: data, DataCrc32C: new(checksum(data))}}
	added, err := send(ctx, s, c, api.AddSecretVersion, in)
	if err != nil {
		return nil, err
	}
	if numberOf(added) < 1 {
		return nil, secret.Uncertain(errNoNumber())
	}
	s.written.Store(n, ownWrite{added, checksum(data)})
	return added, nil
}

// ownWrite is a version that this run added. The service may take minutes to show its metadata.
type ownWrite struct {
	version  *pb.SecretVersion
	checksum int64
}

// lastWrite has a nil version if this run has not written the secret.
func (s *Store) lastWrite(n name) ownWrite {
	stored, _ := s.written.Load(n)
	own, _ := stored.(ownWrite)
	return own
}

// Remove implements secret.Writer. It disables the version, and latest does not fall back
// to an earlier one. The secret stays, with its permissions and its history.
func (s *Store) Remove(ctx context.Context, ref secret.Ref, base secret.Meta, _ secret.WriteOptions) error {
	ctx, cancel := retry.WithTimeout(ctx, s.config.Timeout)
	defer cancel()
	n, err := s.resolve(ref)
	if err != nil {
		return err
	}
	_, newest, err := s.inspect(ctx, n, true)
	switch now := metaOf(n, newest); {
	case err != nil || now.Status != secret.StatusLive:
		return err
	case !now.Revision().Equal(base.Revision()):
		return driver.Conflict(n)
	}
	in := &pb.DisableSecretVersionRequest{Name: n.version(base.Version), Etag: newest.GetEtag()}
	_, err = send(ctx, s, call{method: disabling, about: n, resource: in.Name}, api.DisableSecretVersion, in)
	if err != nil && !secret.Is(err, secret.Missing) {
		return err
	}
	return waitUntilGone(ctx, func() bool {
		v, _ := s.getVersion(ctx, n, base.Version)
		return v.GetState() != pb.SecretVersion_ENABLED || !metaOf(n, v).Revision().Equal(base.Revision())
	})
}

// Purge implements secret.Writer.
func (s *Store) Purge(ctx context.Context, ref secret.Ref) error {
	ctx, cancel := retry.WithTimeout(ctx, s.config.Timeout)
	defer cancel()
	n, err := s.resolve(ref)
	if err != nil {
		return err
	}
	old, _ := s.getSecret(ctx, n) // It only tells a secret that lingers from one that was made again.
	_, err = send(ctx, s, call{method: deleting, about: n}, api.DeleteSecret, &pb.DeleteSecretRequest{Name: n.String()})
	if err != nil && !secret.Is(err, secret.Missing) {
		return err
	}
	s.written.Delete(n)
	return waitUntilGone(ctx, func() bool {
		held, _ := s.getSecret(ctx, n)
		return held == nil || !held.GetCreateTime().AsTime().Equal(old.GetCreateTime().AsTime())
	})
}

// waitUntilGone waits for a removal to show, so that a creation which follows at once does not find
// the old value. The removal itself has succeeded, so running out of time is no failure.
func waitUntilGone(ctx context.Context, gone func() bool) error {
	if stopped := retry.Until(ctx, gone); secret.Is(stopped, secret.Interrupted) {
		return secret.Uncertain(stopped)
	}
	return nil
}

// Label implements secret.Labeler. An update replaces all labels, so it carries the etag of those that were read.
func (s *Store) Label(ctx context.Context, ref secret.Ref, set map[string]string, remove []string) error {
	ctx, cancel := retry.WithTimeout(ctx, s.config.Timeout)
	defer cancel()
	n, err := s.resolve(ref)
	if err != nil {
		return err
	}
	return retry.While(ctx, secret.Conflict, func() error { return s.relabel(ctx, n, set, remove) })
}

func (s *Store) relabel(ctx context.Context, n name, set map[string]string, remove []string) error {
	if err := s.waitToChange(ctx, n); err != nil {
		return err
	}
	held, err := s.getSecret(ctx, n)
	if s.lastWrite(n).version != nil && secret.Is(err, secret.Missing) {
		held, err = await(ctx, n.String(), func() (*pb.Secret, error) { return s.getSecret(ctx, n) })
	}
	if err != nil {
		return err
	}
	labels := driver.Relabel(held.GetLabels(), set, remove)
	_, err = send(ctx, s, call{method: updating, about: n}, api.UpdateSecret, &pb.UpdateSecretRequest{
		Secret:     &pb.Secret{Name: n.String(), Labels: labels, Etag: held.GetEtag()},
		UpdateMask: &fieldmaskpb.FieldMask{Paths: []string{"labels"}},
	})
	return err
}
