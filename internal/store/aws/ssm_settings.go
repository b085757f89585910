package aws

import (
	"cmp"
	"context"
	"slices"
	"strconv"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ssm"
	"github.com/aws/aws-sdk-go-v2/service/ssm/types"

	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/secret"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/store/driver"
)

// creatorPattern allows every value, and marks a parameter that the provider created. A tag would
// need a permission of its own, and the description is the user's.
const creatorPattern = `[\s\S]*|` + driver.CreatorMark

// createdHere reports whether a version of the parameter shows that the provider created it.
func createdHere(history []types.ParameterHistory, own secret.Revision) bool {
	return slices.ContainsFunc(history, func(p types.ParameterHistory) bool {
		written := secret.Meta{Version: strconv.FormatInt(p.Version, 10), WrittenAt: aws.ToTime(p.LastModifiedDate)}
		return aws.ToString(p.AllowedPattern) == creatorPattern || p.Version == 1 && written.Revision().Equal(own)
	})
}

// putRequest returns the request that writes over base, all but its value.
func (s *ParameterStore) putRequest(
	ctx context.Context, ref secret.Ref, base secret.Meta, opts secret.WriteOptions,
) (*ssm.PutParameterInput, error) {
	in := &ssm.PutParameterInput{Name: aws.String(ref.Path), Type: secureString}
	if base.Status == secret.StatusMissing {
		// SSM takes tags only in a request that does not overwrite.
		tags, err := s.client.tagsAtCreation(opts.Labels)
		if err != nil {
			return nil, err
		}
		in.Tags, in.AllowedPattern = tagList(tags, parameterTag), aws.String(creatorPattern)
	} else if err := s.keepSettings(ctx, ref, base, opts.OwnWrite, in); err != nil {
		return nil, err
	}
	tier := types.ParameterTier(opts.Tier)
	if in.Tier == types.ParameterTierAdvanced && tier == types.ParameterTierStandard {
		return nil, secret.Errorf(secret.Unsupported, "%s is in the advanced tier, and SSM cannot move it back. "+
			`Set tier = "Advanced" or leave it out, or move the value to another path.`, ref.Whole()).On(secret.OptionTier)
	}
	in.Tier = cmp.Or(in.Tier, tier)
	in.KeyId, in.Description = cmp.Or(optional(opts.KMSKeyID), in.KeyId), cmp.Or(opts.Description, in.Description)
	return in, nil
}

// versions returns every version with its settings, which only the history tells.
// The latest is zero if the parameter does not exist.
func (s *ParameterStore) versions(
	ctx context.Context, ref secret.Ref,
) (all []types.ParameterHistory, latest types.ParameterHistory, err error) {
	var pages driver.Page[types.ParameterHistory] = func(token string) ([]types.ParameterHistory, string, error) {
		in := &ssm.GetParameterHistoryInput{Name: &ref.Path, MaxResults: aws.Int32(50), NextToken: optional(token)}
		page, err := send(ctx, s.client, Call{Action: "ssm:GetParameterHistory", Name: ref.Path}, s.api(ref.Path).GetParameterHistory, in)
		return page.Parameters, aws.ToString(page.NextToken), err
	}
	for p, err := range pages.All {
		if err != nil {
			return all, latest, secret.Unless(err, secret.Missing)
		}
		if all = append(all, p); p.Version > latest.Version {
			latest = p
		}
	}
	return all, latest, nil
}

// keepSettings turns the request into an overwrite of base that changes only the value. SSM
// resets what a request leaves out: with no KMS key, it would use the account's default.
func (s *ParameterStore) keepSettings(
	ctx context.Context, ref secret.Ref, base secret.Meta, own secret.Revision, in *ssm.PutParameterInput,
) error {
	all, last, err := s.versions(ctx, ref)
	if err != nil {
		return err
	}
	if last.Type != secureString && last.Version == base.Serial {
		return secret.Errorf(secret.Unsupported, "%s is a %s parameter, which is not encrypted. "+
			"The provider writes only SecureString, and does not change a type that other readers rely on. "+
			"Recreate it as a SecureString, or use another path.", ref.Whole(), last.Type).On("path")
	}
	// A parameter that was deleted and made anew can reach the same version, so compare the
	// time too.
	now, err := s.current(ctx, ref)
	if err != nil {
		return err
	}
	if last.Version != base.Serial || !now.Revision().Equal(base.Revision()) {
		return conflict(ref, nil)
	}
	in.Overwrite = aws.Bool(true)
	unlessEmpty := func(setting *string) *string { return optional(aws.ToString(setting)) }
	in.KeyId, in.Description = unlessEmpty(last.KeyId), unlessEmpty(last.Description)
	in.AllowedPattern, in.DataType = unlessEmpty(last.AllowedPattern), unlessEmpty(last.DataType)
	if in.AllowedPattern == nil && createdHere(all, own) {
		in.AllowedPattern = aws.String(creatorPattern)
	}
	// Naming the standard tier would keep the account's default from raising it.
	if last.Tier == types.ParameterTierAdvanced {
		in.Tier = last.Tier
	}
	return nil
}

// Configure implements secret.Configurer. SSM changes a setting only in a new version,
// so the same text is written again.
func (s *ParameterStore) Configure(ctx context.Context, ref secret.Ref, opts secret.WriteOptions) error {
	ctx, cancel := context.WithTimeout(ctx, s.client.timeout)
	defer cancel()
	_, last, err := s.versions(ctx, ref)
	if err != nil || last.Version == 0 {
		return err
	}
	tier := types.ParameterTier(opts.Tier)
	sameTier := tier == "" || tier == types.ParameterTierIntelligentTiering || tier == cmp.Or(last.Tier, types.ParameterTierStandard)
	if sameTier && (opts.Description == nil || *opts.Description == aws.ToString(last.Description)) {
		return nil
	}
	p, err := s.get(ctx, ref.Whole(), true)
	if err == nil {
		_, err = s.writeText(ctx, ref, *p.Value, parameterMeta(p), secret.WriteOptions{Description: opts.Description, Tier: opts.Tier})
	}
	return err
}

func parameterTag(key, value *string) types.Tag { return types.Tag{Key: key, Value: value} }

// Label implements secret.Labeler with tags.
func (s *ParameterStore) Label(ctx context.Context, ref secret.Ref, set map[string]string, remove []string) error {
	set, remove = s.client.restoreDefaults(set, remove)
	var err error
	if len(remove) > 0 {
		_, err = send(ctx, s.client, changingParameter("RemoveTagsFromResource", ref), s.api(ref.Path).RemoveTagsFromResource,
			&ssm.RemoveTagsFromResourceInput{ResourceType: taggedType, ResourceId: &ref.Path, TagKeys: remove})
	}
	if len(set) > 0 && err == nil {
		_, err = send(ctx, s.client, changingParameter("AddTagsToResource", ref), s.api(ref.Path).AddTagsToResource,
			&ssm.AddTagsToResourceInput{ResourceType: taggedType, ResourceId: &ref.Path, Tags: tagList(set, parameterTag)})
	}
	return err
}
