package gcp

import (
	"context"
	"errors"
	"path"
	"strings"

	pb "cloud.google.com/go/secretmanager/apiv1/secretmanagerpb"

	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/secret"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/store/driver"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/store/retry"
)

func (s *Store) getSecret(ctx context.Context, n name) (*pb.Secret, error) {
	return send(ctx, s, call{method: getting, about: n}, api.GetSecret, &pb.GetSecretRequest{Name: n.String()})
}

func (s *Store) getVersion(ctx context.Context, n name, version string) (*pb.SecretVersion, error) {
	in := &pb.GetSecretVersionRequest{Name: n.version(version)}
	v, err := send(ctx, s, call{method: gettingVersion, about: n, resource: in.Name}, api.GetSecretVersion, in)
	if err == nil && numberOf(v) < 1 {
		return nil, errNoNumber()
	}
	return v, err
}

func numberOf(v *pb.SecretVersion) int64 {
	_, number := splitVersion(v.GetName())
	return number
}

// await repeats a request about something that is known to exist, until the service shows it.
func await[T any](ctx context.Context, what string, request func() (*T, error)) (found *T, err error) {
	lagged := false
	stopped := retry.Until(ctx, func() bool {
		found, err = request()
		lagged = lagged || secret.Is(err, secret.Missing)
		return !secret.Is(err, secret.Missing)
	})
	if lagged && err != nil && errors.Is(ctx.Err(), context.DeadlineExceeded) {
		late := secret.Errorf(secret.Unreachable, "%s was there a moment ago, but Secret Manager does not show it. "+
			"The service is lagging, or someone has just deleted the secret. Try again in a few minutes.", what)
		late.Uncertain = secret.AsError(err).Uncertain
		return nil, late
	}
	if stopped != nil {
		return nil, secret.AsError(stopped)
	}
	return found, err
}

func (s *Store) awaitVersion(ctx context.Context, n name, number int64) (*pb.SecretVersion, error) {
	return await(ctx, n.version(decimal(number)), func() (*pb.SecretVersion, error) { return s.getVersion(ctx, n, decimal(number)) })
}

// metaOf tells about a version, which is nil if the secret has none.
func metaOf(n name, v *pb.SecretVersion) secret.Meta {
	if v == nil {
		return secret.Meta{}
	}
	id, number := splitVersion(v.GetName())
	meta := secret.Meta{Status: secret.StatusLive, ID: id, Version: decimal(number), Serial: number, WrittenAt: v.GetCreateTime().AsTime()}
	switch v.GetState() {
	case pb.SecretVersion_DISABLED:
		meta.Status, meta.Undelete = secret.StatusDeleted, enableCommand(n, number)
	case pb.SecretVersion_DESTROYED:
		meta.Status = secret.StatusDestroyed
	}
	return meta
}

// inspect returns a secret and its newest version. Either is nil if it does not exist.
//
// It accesses the numbers after latest only where lag would do harm: before a change, when the secret
// seems to have no value, and when this run has added a later version. A refresh then needs no right to
// read values, and at worst sees someone else's write one run late.
func (s *Store) inspect(ctx context.Context, n name, beforeChange bool) (held *pb.Secret, newest *pb.SecretVersion, err error) {
	if held, err = s.getSecret(ctx, n); err == nil {
		newest, err = s.getVersion(ctx, n, latest)
	}
	if err != nil && !secret.Is(err, secret.Missing) {
		return nil, nil, err
	}
	if held.GetState() == pb.Secret_STATE_RESTORING {
		// A version that is not back yet must not pass for one that is gone.
		return nil, nil, secret.Errorf(secret.Failed, "%s is being restored from a backup. Run again when that has finished.", n)
	}
	ours := numberOf(s.lastWrite(n).version)
	if !beforeChange && newest.GetState() == pb.SecretVersion_ENABLED && ours <= numberOf(newest) {
		return held, newest, nil
	}
	newer, err := s.accessNewer(ctx, n, numberOf(newest))
	if err != nil || newer.number == 0 {
		return held, newest, err
	}
	if newest, err = s.awaitVersion(ctx, n, newer.number); err == nil && held == nil {
		held, err = await(ctx, n.String(), func() (*pb.Secret, error) { return s.getSecret(ctx, n) })
	}
	return held, newest, err
}

// Describe implements secret.Describer. A secret that has no version is missing.
func (s *Store) Describe(ctx context.Context, ref secret.Ref) (secret.Meta, error) {
	ctx, cancel := retry.WithTimeout(ctx, s.config.Timeout)
	defer cancel()
	n, err := s.resolve(ref)
	if err != nil {
		return secret.Meta{}, err
	}
	held, newest, err := s.inspect(ctx, n, false)
	if err != nil || newest == nil {
		return secret.Meta{}, err
	}
	meta := metaOf(n, newest)
	meta.CreatedAt, meta.Labels = held.GetCreateTime().AsTime(), held.GetLabels()
	return meta, nil
}

// List implements secret.Lister. IDs have no levels, so a prefix is any start of one. The
// service's own filter is left out, since it cannot ask for the start of an ID.
func (s *Store) List(ctx context.Context, prefix secret.Ref, limit int) ([]secret.Entry, error) {
	n, err := s.resolvePrefix(prefix)
	if err != nil {
		return nil, err
	}
	start := prefix.Path
	if n.id == "" {
		start += "/"
	}
	var pages driver.Page[*pb.Secret] = func(token string) ([]*pb.Secret, string, error) {
		in := &pb.ListSecretsRequest{Parent: n.parent(), PageSize: 1000, PageToken: token}
		page, err := send(ctx, s, call{method: listing, about: n, resource: in.Parent}, api.ListSecrets, in)
		return page.GetSecrets(), page.GetNextPageToken(), err
	}
	return driver.List(prefix, start, limit, pages, func(held *pb.Secret) string {
		return strings.TrimSuffix(start, n.id) + path.Base(held.GetName())
	})
}
