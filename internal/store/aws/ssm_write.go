package aws

import (
	"cmp"
	"context"
	"strconv"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ssm"
	"github.com/aws/aws-sdk-go-v2/service/ssm/types"

	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/secret"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/store/driver"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/store/retry"
)

const (
	secureString = types.ParameterTypeSecureString
	taggedType   = types.ResourceTypeForTaggingParameter
)

// Traits implements secret.Writer.
func (*ParameterStore) Traits(_ context.Context, ref secret.Ref) (secret.Traits, error) {
	return secret.Traits{Versioned: true, History: true, Labels: true}, checkWritableName(ref)
}

// Write implements secret.Writer. SSM has no compare-and-swap, so base is checked
// before the write, and the version number after it.
func (s *ParameterStore) Write(
	ctx context.Context, ref secret.Ref, value secret.Value, base secret.Meta, opts secret.WriteOptions,
) (secret.Meta, error) {
	text, err := driver.EncodeText(ref, value, base.Source, maxAdvancedBytes)
	if err := cmp.Or(err, checkNoReference(ref, text)); err != nil {
		return secret.Meta{}, err
	}
	return s.writeText(ctx, ref, text, base, opts)
}

func (s *ParameterStore) writeText(
	ctx context.Context, ref secret.Ref, text string, base secret.Meta, opts secret.WriteOptions,
) (secret.Meta, error) {
	caller := ctx
	ctx, cancel := context.WithTimeout(ctx, s.client.timeout)
	defer cancel()
	in, err := s.putRequest(ctx, ref, base, opts)
	if err != nil {
		return secret.Meta{}, err
	}
	written, err := s.put(ctx, ref, in, text)
	switch {
	case secret.CodeOf(err) == "ParameterAlreadyExists":
		return secret.Meta{}, conflict(ref, err)
	case secret.CodeOf(err) == "ValidationException" && len(text) > maxStandardBytes &&
		(in.Tier == "" || in.Tier == types.ParameterTierStandard):
		return secret.Meta{}, secret.Errorf(secret.TooLarge, "%s A standard parameter holds %d bytes. "+
			"The advanced tier holds %d and is charged for, so the provider does not choose it: "+
			`set tier = "Advanced".`, err, maxStandardBytes, maxAdvancedBytes)
	case err != nil && secret.AsError(err).Uncertain:
		return secret.Meta{}, cmp.Or(s.putBackAfterLostReply(caller, ref.Whole(), in, base.Version, text), err)
	case err != nil:
		return secret.Meta{}, err
	}
	ref.Version = strconv.FormatInt(written, 10)
	if err := s.history(ref.Whole(), in).PutBackBuried(ctx, base.Version, ref.Version); err != nil {
		return secret.Meta{}, err
	}
	// A new version takes a moment to be seen. If the time runs out, err says so.
	var p *types.Parameter
	err = retry.While(ctx, secret.Missing, func() (err error) {
		p, err = s.get(ctx, ref, false)
		return err
	})
	if err != nil {
		return secret.Meta{}, secret.Uncertain(err)
	}
	meta := parameterMeta(p)
	if base.Status == secret.StatusMissing {
		meta.Labels = opts.Labels
	}
	return meta, nil
}

func (s *ParameterStore) put(ctx context.Context, ref secret.Ref, in *ssm.PutParameterInput, text string) (version int64, err error) {
	in.Value = &text
	parts, _ := driver.DecodeText(text)
	req := changingParameter("PutParameter", ref)
	req.tagging = "ssm:AddTagsToResource"
	req.Once, req.carries = aws.ToBool(in.Overwrite), []secret.Value{parts, secret.NewValue(text)}
	out, err := send(ctx, s.client, req, s.api(ref.Path).PutParameter, in)
	if err != nil {
		return 0, err
	}
	if out.Version < 1 {
		return 0, secret.Uncertain(errReplyLacks("SSM", "version"))
	}
	return out.Version, nil
}

func changingParameter(operation string, ref secret.Ref) Call {
	return Call{Action: "ssm:" + operation, Name: ref.Path, Writes: true}
}

// history copies a version with the settings of the request that buried it.
func (s *ParameterStore) history(ref secret.Ref, in *ssm.PutParameterInput) driver.History {
	return driver.History{
		Ref: ref, Service: "SSM",
		Command: "aws ssm get-parameter-history --region " + s.client.regionOf(ref.Path) + " --name " + ref.Path,
		Between: driver.NumbersBetween,
		Copy: func(ctx context.Context, version string) (string, error) {
			p, err := s.get(ctx, secret.Ref{Store: ref.Store, Path: ref.Path, Version: version}, true)
			if err != nil {
				return "", err
			}
			written, err := s.put(ctx, ref, in, *p.Value)
			return strconv.FormatInt(written, 10), err
		},
	}
}

// putBackAfterLostReply has a timeout of its own, as the wait for the reply may have used up the write's.
func (s *ParameterStore) putBackAfterLostReply(ctx context.Context, ref secret.Ref, in *ssm.PutParameterInput, base, text string) error {
	ctx, cancel := context.WithTimeout(ctx, s.client.timeout)
	defer cancel()
	return s.history(ref, in).PutBackAfterLostReply(ctx, base, text, driver.NumbersAfter(base, func(version string) (string, bool) {
		p, err := s.get(ctx, secret.Ref{Store: ref.Store, Path: ref.Path, Version: version}, true)
		if err != nil {
			return "", false
		}
		return *p.Value, strconv.FormatInt(p.Version, 10) == version
	}))
}

// Remove implements secret.Writer. SSM has no soft delete: the history goes too.
func (s *ParameterStore) Remove(ctx context.Context, ref secret.Ref, base secret.Meta, opts secret.WriteOptions) error {
	// The history is read first, so that nothing comes between the check of base and the deletion.
	all, _, err := s.versions(ctx, ref)
	if err != nil {
		return err
	}
	now, err := s.current(ctx, ref)
	if err != nil || now.Status == secret.StatusMissing {
		return err
	}
	if !now.Revision().Equal(base.Revision()) {
		return conflict(ref, nil)
	}
	if !opts.AnyCreator && !createdHere(all, opts.OwnWrite) {
		return driver.Foreign(ref)
	}
	return s.Purge(ctx, ref)
}

// Purge implements secret.Writer. It waits until the deletion shows, so that a
// replacement which follows at once does not find its predecessor.
func (s *ParameterStore) Purge(ctx context.Context, ref secret.Ref) error {
	ctx, cancel := context.WithTimeout(ctx, s.client.timeout)
	defer cancel()
	old, err := s.current(ctx, ref)
	if err != nil {
		return err
	}
	_, err = send(ctx, s.client, changingParameter("DeleteParameter", ref),
		s.api(ref.Path).DeleteParameter, &ssm.DeleteParameterInput{Name: &ref.Path})
	if err != nil && !secret.Is(err, secret.Missing) {
		return err
	}
	return retry.Await(ctx, func() (bool, error) {
		now, err := s.current(ctx, ref)
		return now.Status == secret.StatusMissing || !now.Revision().Equal(old.Revision()), err
	})
}
