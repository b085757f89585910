package aws

import (
	"cmp"
	"context"
	"encoding/json"
	"strconv"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/arn"
	"github.com/aws/aws-sdk-go-v2/service/ssm"
	"github.com/aws/aws-sdk-go-v2/service/ssm/types"

	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/secret"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/store/driver"
)

// ParameterStore is the aws_ssm store.
type ParameterStore struct {
	client *Client
}

// ParameterStore returns that store.
func (c *Client) ParameterStore() *ParameterStore { return &ParameterStore{c} }

// parameterAPI has the operations that the store calls.
type parameterAPI struct {
	GetParameter           operation[ssm.GetParameterInput, ssm.GetParameterOutput, ssm.Options]
	GetParameters          operation[ssm.GetParametersInput, ssm.GetParametersOutput, ssm.Options]
	GetParameterHistory    operation[ssm.GetParameterHistoryInput, ssm.GetParameterHistoryOutput, ssm.Options]
	GetParametersByPath    operation[ssm.GetParametersByPathInput, ssm.GetParametersByPathOutput, ssm.Options]
	PutParameter           operation[ssm.PutParameterInput, ssm.PutParameterOutput, ssm.Options]
	DeleteParameter        operation[ssm.DeleteParameterInput, ssm.DeleteParameterOutput, ssm.Options]
	ListTagsForResource    operation[ssm.ListTagsForResourceInput, ssm.ListTagsForResourceOutput, ssm.Options]
	AddTagsToResource      operation[ssm.AddTagsToResourceInput, ssm.AddTagsToResourceOutput, ssm.Options]
	RemoveTagsFromResource operation[ssm.RemoveTagsFromResourceInput, ssm.RemoveTagsFromResourceOutput, ssm.Options]
}

func (s *ParameterStore) api(name string) parameterAPI {
	return serviceFor(s.client, &s.client.parameterStores, name, func(config aws.Config) parameterAPI {
		c := ssm.NewFromConfig(config)
		return parameterAPI{
			c.GetParameter, c.GetParameters, c.GetParameterHistory, c.GetParametersByPath, c.PutParameter, c.DeleteParameter,
			c.ListTagsForResource, c.AddTagsToResource, c.RemoveTagsFromResource,
		}
	})
}

func parameterMeta(p *types.Parameter) secret.Meta {
	return secret.Meta{
		Status:    secret.StatusLive,
		ID:        aws.ToString(p.ARN),
		Version:   strconv.FormatInt(p.Version, 10),
		Serial:    p.Version,
		WrittenAt: aws.ToTime(p.LastModifiedDate),
	}
}

// parameterSecret decodes a parameter that was asked for with decryption.
func parameterSecret(p *types.Parameter) (secret.Secret, error) {
	found := parameterMeta(p)
	if p.SourceResult != nil {
		// A reference to Secrets Manager is always at version 0. Describe gives the secret's own version.
		var source struct{ VersionID string }
		_ = json.Unmarshal([]byte(*p.SourceResult), &source)
		if found.Version, found.Serial = source.VersionID, 0; source.VersionID == "" {
			found.WrittenAt = time.Time{}
		}
	}
	return driver.TextSecret(found, aws.ToString(p.Value))
}

// referencePrefix starts the names by which SSM reads from Secrets Manager.
const referencePrefix = "/aws/reference/secretsmanager/"

func referencedSecret(ref secret.Ref) (_ secret.Ref, isReference bool) {
	name, isReference := strings.CutPrefix(ref.Path, referencePrefix)
	return secret.Ref{Store: SecretsManagerName, Path: name}, isReference
}

// checkName refuses what SSM would read as another name: it takes what follows a
// colon for a version, and drops spaces at either end.
func checkName(ref secret.Ref) error {
	name := ref.Path
	if parsed, err := arn.Parse(name); err == nil {
		name = parsed.Resource
	}
	if strings.ContainsAny(name, ": ") {
		return secret.Errorf(secret.Invalid, "The name of an SSM parameter has no colon or space. "+
			"To read a version or a label, give it as the version.").On("path")
	}
	return nil
}

// get returns a parameter whose Value is set.
func (s *ParameterStore) get(ctx context.Context, ref secret.Ref, decrypt bool) (*types.Parameter, error) {
	if err := checkName(ref); err != nil {
		return nil, err
	}
	selector := strings.TrimSuffix(ref.Path+":"+ref.Version, ":")
	out, err := send(ctx, s.client, Call{Action: "ssm:GetParameter", Name: ref.Path, pinned: ref.Version != ""},
		s.api(ref.Path).GetParameter, &ssm.GetParameterInput{Name: &selector, WithDecryption: &decrypt})
	switch {
	case secret.Is(err, secret.Missing) && ref.Version != "":
		return nil, secret.Errorf(secret.Missing,
			"%s does not exist, or has no version or label %q. SSM keeps the last 100 versions.", ref.Whole(), ref.Version)
	case err != nil:
		return nil, err
	case out.Parameter == nil || aws.ToString(out.Parameter.Value) == "":
		return nil, errReplyLacks("SSM", "parameter")
	}
	return out.Parameter, nil
}

// Read implements secret.Reader. A version is a number or a label.
func (s *ParameterStore) Read(ctx context.Context, ref secret.Ref) (secret.Secret, error) {
	p, err := s.get(ctx, ref, true)
	if err != nil {
		return secret.Secret{}, err
	}
	return parameterSecret(p)
}

// BatchSize implements secret.BatchReader.
func (*ParameterStore) BatchSize() int { return 10 }

// ReadBatch implements secret.BatchReader.
func (s *ParameterStore) ReadBatch(ctx context.Context, refs []secret.Ref) map[secret.Ref]secret.Secret {
	return s.client.readBatch(refs, func(names []string, found foundFunc) {
		out, _ := send(ctx, s.client, Call{Action: "ssm:GetParameters"},
			s.api("").GetParameters, &ssm.GetParametersInput{Names: names, WithDecryption: aws.Bool(true)})
		for _, p := range out.Parameters {
			if got, err := parameterSecret(&p); err == nil && aws.ToString(p.Value) != "" && aws.ToString(p.Selector) == "" {
				found(got, p.Name, p.ARN)
			}
		}
	})
}

// List implements secret.Lister. DescribeParameters has larger pages, but cannot
// be allowed for one path alone.
func (s *ParameterStore) List(ctx context.Context, prefix secret.Ref, limit int) ([]secret.Entry, error) {
	path := "/" + strings.Trim(prefix.Path, "/")
	nameOf := func(p types.Parameter) string { return "/" + strings.TrimPrefix(aws.ToString(p.Name), "/") }
	unencrypted := map[string]bool{}
	entries, err := listFolder(prefix, strings.TrimSuffix(path, "/")+"/", limit, func(token string) ([]types.Parameter, string, error) {
		in := &ssm.GetParametersByPathInput{Path: &path, Recursive: aws.Bool(true), MaxResults: aws.Int32(10), NextToken: optional(token)}
		page, err := send(ctx, s.client, Call{Action: "ssm:GetParametersByPath", Name: path}, s.api(path).GetParametersByPath, in)
		for _, p := range page.Parameters {
			unencrypted[nameOf(p)] = p.Type == types.ParameterTypeString || p.Type == types.ParameterTypeStringList
		}
		return page.Parameters, aws.ToString(page.NextToken), err
	}, nameOf)
	for i, entry := range entries {
		entries[i].Unencrypted = unencrypted[entry.Ref.Path]
	}
	return entries, err
}

// current tells about the current version, and leaves a SecureString encrypted.
func (s *ParameterStore) current(ctx context.Context, ref secret.Ref) (secret.Meta, error) {
	p, err := s.get(ctx, ref.Whole(), false)
	if err != nil {
		return secret.Meta{}, secret.Unless(err, secret.Missing)
	}
	return parameterMeta(p), nil
}

// Describe implements secret.Describer.
func (s *ParameterStore) Describe(ctx context.Context, ref secret.Ref) (secret.Meta, error) {
	if referenced, isReference := referencedSecret(ref); isReference {
		// SSM tells nothing about such a secret without giving its value.
		return s.client.SecretsManager().Describe(ctx, referenced)
	}
	meta, err := s.current(ctx, ref)
	if err != nil || meta.Status == secret.StatusMissing {
		return meta, err
	}
	meta.Labels, err = s.tags(ctx, ref)
	// The right to read by ARN, as for a parameter that another account shares, is enough.
	if secret.Is(err, secret.Missing) || arn.IsARN(ref.Path) && secret.Is(err, secret.Denied) {
		return meta, nil
	}
	return meta, err
}

// tags finds none for a parameter of another account.
func (s *ParameterStore) tags(ctx context.Context, ref secret.Ref) (map[string]string, error) {
	api, name, tags := s.api(ref.Path), ref.Path, map[string]string{}
	if parsed, err := arn.Parse(ref.Path); err == nil {
		// SSM lists tags only by name, and in this account the name may be another parameter's.
		name = strings.TrimPrefix(parsed.Resource, "parameter")
		own, err := send(ctx, s.client, Call{Action: "ssm:GetParameter", Name: ref.Path},
			api.GetParameter, &ssm.GetParameterInput{Name: &name})
		if err != nil || own.Parameter == nil || aws.ToString(own.Parameter.ARN) != ref.Path {
			return tags, err
		}
		name = cmp.Or(aws.ToString(own.Parameter.Name), name)
	}
	out, err := send(ctx, s.client, Call{Action: "ssm:ListTagsForResource", Name: ref.Path},
		api.ListTagsForResource, &ssm.ListTagsForResourceInput{ResourceType: taggedType, ResourceId: &name})
	for _, tag := range out.TagList {
		tags[aws.ToString(tag.Key)] = aws.ToString(tag.Value)
	}
	return tags, err
}
