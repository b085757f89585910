package aws

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	sm "github.com/aws/aws-sdk-go-v2/service/secretsmanager"
	"github.com/aws/aws-sdk-go-v2/service/secretsmanager/types"

	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/secret"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/store/driver"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/store/retry"
)

const currentStage = "AWSCURRENT"

// SecretsManager is the aws_secretsmanager store.
type SecretsManager struct {
	client *Client
}

// SecretsManager returns that store.
func (c *Client) SecretsManager() *SecretsManager { return &SecretsManager{c} }

func (s *SecretsManager) api(name string) *sm.Client {
	return serviceFor(s.client, &s.client.secretsManagers, name, func(config aws.Config) *sm.Client { return sm.NewFromConfig(config) })
}

// Read implements secret.Reader. A version is an ID or a staging label.
func (s *SecretsManager) Read(ctx context.Context, ref secret.Ref) (secret.Secret, error) {
	get := func(id, stage *string) (*sm.GetSecretValueOutput, error) {
		return send(ctx, s.client, Call{Action: "secretsmanager:GetSecretValue", Name: ref.Path, pinned: ref.Version != ""},
			s.api(ref.Path).GetSecretValue,
			&sm.GetSecretValueInput{SecretId: &ref.Path, VersionId: id, VersionStage: stage})
	}
	var out *sm.GetSecretValueOutput
	var err error
	switch {
	case ref.Version == "":
		out, err = get(nil, aws.String(currentStage))
	case len(ref.Version) >= 32 && len(ref.Version) <= 64:
		// The version is as long as an ID. A label may be as long, so it is tried next.
		if out, err = get(&ref.Version, nil); !secret.Is(err, secret.Missing) {
			break
		}
		fallthrough
	default:
		out, err = get(nil, &ref.Version)
	}
	switch {
	case secret.Is(err, secret.Missing) && ref.Version != "":
		return secret.Secret{}, secret.Errorf(secret.Missing,
			"%s does not exist, or has no version ID or staging label %q.", ref.Whole(), ref.Version)
	case secret.Is(err, secret.Missing):
		return secret.Secret{}, secret.Errorf(secret.Missing, "%s does not exist in %s, or has no value yet. "+
			"Check the name, the region and the account.", ref.Whole(), s.client.regionOf(ref.Path))
	case markedDeleted(err):
		return secret.Secret{}, secret.Errorf(secret.Deleted,
			"%s is scheduled for deletion. To bring it back, run: %s", ref.Whole(), s.command("restore-secret", ref))
	case err != nil:
		return secret.Secret{}, err
	}
	return secretOf(types.SecretValueEntry{
		ARN: out.ARN, VersionId: out.VersionId, CreatedDate: out.CreatedDate,
		SecretString: out.SecretString, SecretBinary: out.SecretBinary,
	})
}

// markedDeleted goes by the message, since the code has other causes and a reader
// may have no right to DescribeSecret.
func markedDeleted(err error) bool {
	if secret.CodeOf(err) != "InvalidRequestException" {
		return false
	}
	return slices.ContainsFunc([]string{"for deletion", "marked deleted", "was deleted"}, func(words string) bool {
		return strings.Contains(err.Error(), words)
	})
}

// command is how the AWS CLI does something to the secret.
func (s *SecretsManager) command(verb string, ref secret.Ref) string {
	return "aws secretsmanager " + verb + " --region " + s.client.regionOf(ref.Path) + " --secret-id '" + ref.Path + "'"
}

func secretOf(entry types.SecretValueEntry) (secret.Secret, error) {
	found := secret.Secret{
		Meta: secret.Meta{
			Status: secret.StatusLive, ID: aws.ToString(entry.ARN),
			Version: aws.ToString(entry.VersionId), WrittenAt: aws.ToTime(entry.CreatedDate),
		},
	}
	switch {
	case entry.SecretString != nil:
		return driver.TextSecret(found.Meta, *entry.SecretString)
	case entry.SecretBinary != nil:
		found.Value = secret.NewValue(secret.Bytes(entry.SecretBinary))
		return found, nil
	}
	return found, errReplyLacks("Secrets Manager", "value")
}

// BatchSize implements secret.BatchReader.
func (*SecretsManager) BatchSize() int { return 20 }

// ReadBatch implements secret.BatchReader.
func (s *SecretsManager) ReadBatch(ctx context.Context, refs []secret.Ref) map[secret.Ref]secret.Secret {
	return s.client.readBatch(refs, func(names []string, found foundFunc) {
		out, _ := send(ctx, s.client, Call{Action: "secretsmanager:BatchGetSecretValue"},
			s.api("").BatchGetSecretValue, &sm.BatchGetSecretValueInput{SecretIdList: names})
		for _, entry := range out.SecretValues {
			if got, err := secretOf(entry); err == nil && slices.Contains(entry.VersionStages, currentStage) {
				found(got, entry.Name, entry.ARN)
			}
		}
	})
}

// List implements secret.Lister. AWS may take five minutes to list a new secret.
func (s *SecretsManager) List(ctx context.Context, prefix secret.Ref, limit int) ([]secret.Entry, error) {
	folder := strings.TrimSuffix(prefix.Path, "/") + "/"
	return listFolder(prefix, folder, limit, func(token string) ([]types.SecretListEntry, string, error) {
		in := &sm.ListSecretsInput{
			MaxResults: aws.Int32(100), NextToken: optional(token),
			Filters: []types.Filter{{Key: types.FilterNameStringTypeName, Values: []string{folder}}},
		}
		page, err := send(ctx, s.client, Call{Action: "secretsmanager:ListSecrets", Name: folder}, s.api("").ListSecrets, in)
		return page.SecretList, aws.ToString(page.NextToken), err
	}, func(entry types.SecretListEntry) string { return aws.ToString(entry.Name) })
}

// record is a secret as DescribeSecret tells it.
type record struct {
	*sm.DescribeSecretOutput // nil if there is no such secret
	status                   secret.Status
	current                  string // empty until the secret has a value
}

func (r record) is(base secret.Meta) bool {
	return r.status == base.Status && r.current == base.Version
}

func (s *SecretsManager) lookUp(ctx context.Context, ref secret.Ref) (record, error) {
	out, err := send(ctx, s.client, Call{Action: "secretsmanager:DescribeSecret", Name: ref.Path},
		s.api(ref.Path).DescribeSecret, &sm.DescribeSecretInput{SecretId: &ref.Path})
	if err != nil {
		return record{}, secret.Unless(err, secret.Missing)
	}
	r := record{DescribeSecretOutput: out}
	for id, stages := range out.VersionIdsToStages {
		if slices.Contains(stages, currentStage) {
			r.status, r.current = secret.StatusLive, id
		}
	}
	if out.DeletedDate != nil && r.current != "" {
		r.status = secret.StatusDeleted
	}
	return r, nil
}

// Describe implements secret.Describer.
func (s *SecretsManager) Describe(ctx context.Context, ref secret.Ref) (secret.Meta, error) {
	ctx, cancel := context.WithTimeout(ctx, s.client.timeout)
	defer cancel()
	var meta secret.Meta
	err := retry.While(ctx, secret.Missing, func() (err error) {
		meta, err = s.describe(ctx, ref)
		return err
	})
	if secret.Is(err, secret.Missing) {
		return secret.Meta{}, secret.AsError(ctx.Err())
	}
	return meta, err
}

// describe fails with Missing only as writtenAt does.
func (s *SecretsManager) describe(ctx context.Context, ref secret.Ref) (secret.Meta, error) {
	r, err := s.lookUp(ctx, ref)
	if err != nil || r.status == secret.StatusMissing {
		return secret.Meta{}, err
	}
	meta := secret.Meta{
		Status: r.status, ID: aws.ToString(r.ARN), Version: r.current, CreatedAt: aws.ToTime(r.CreatedDate), Labels: map[string]string{},
	}
	for _, tag := range r.Tags {
		meta.Labels[aws.ToString(tag.Key)] = aws.ToString(tag.Value)
	}
	if r.status == secret.StatusDeleted {
		meta.Undelete, meta.WriteUndeletes = s.command("restore-secret", ref), true
	}
	var rolledBack bool
	if meta.WrittenAt, rolledBack, err = s.writtenAt(ctx, ref, r, r.current); rolledBack {
		meta.RolledBackAt = aws.ToTime(r.LastChangedDate)
	}
	return meta, err
}

// writtenAt finds a version's time without reading its value. It fails with
// Missing while the list of versions, which is eventually consistent, lacks it.
// It also reports whether AWSPREVIOUS is a newer version, as it is after a rollback.
func (s *SecretsManager) writtenAt(ctx context.Context, ref secret.Ref, r record, version string) (time.Time, bool, error) {
	var at, previousAt time.Time
	listed := false
	for entry, err := range s.versions(ctx, ref, version != r.current).All {
		switch {
		case err != nil:
			return time.Time{}, false, err
		case aws.ToString(entry.VersionId) == version:
			at, listed = aws.ToTime(entry.CreatedDate), true
		case slices.Contains(entry.VersionStages, "AWSPREVIOUS"):
			previousAt = aws.ToTime(entry.CreatedDate)
		}
	}
	if !listed {
		return at, false, secret.Errorf(secret.Missing, "%s does not list its version %s yet.", ref.Whole(), version)
	}
	// No version is younger than the secret's last change. An emulator, moto,
	// lists the time of the request, which would look like a write at every plan.
	if version == r.current && r.LastChangedDate != nil && at.Sub(*r.LastChangedDate) >= time.Second {
		at = *r.LastChangedDate
	}
	return at, previousAt.After(at), nil
}

// versions lists those that have a staging label, and if asked also the deprecated ones, which have none.
func (s *SecretsManager) versions(ctx context.Context, ref secret.Ref, deprecated bool) driver.Page[types.SecretVersionsListEntry] {
	return func(token string) ([]types.SecretVersionsListEntry, string, error) {
		in := &sm.ListSecretVersionIdsInput{
			SecretId: &ref.Path, MaxResults: aws.Int32(100), IncludeDeprecated: &deprecated, NextToken: optional(token),
		}
		page, err := send(ctx, s.client, Call{Action: "secretsmanager:ListSecretVersionIds", Name: ref.Path},
			s.api(ref.Path).ListSecretVersionIds, in)
		return page.Versions, aws.ToString(page.NextToken), err
	}
}
