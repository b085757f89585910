package aws

import (
	"context"
	"crypto/rand"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/arn"
	sm "github.com/aws/aws-sdk-go-v2/service/secretsmanager"

	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/secret"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/store/driver"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/store/retry"
)

// pendingStage holds a version until it becomes current. It is not AWSPENDING,
// which would tell a rotation function that a rotation is under way. All
// writers share it, since a secret has room for only 20 labels.
const pendingStage = "TERRAFORM_SECRETS_PENDING"

// Traits implements secret.Writer.
func (*SecretsManager) Traits(context.Context, secret.Ref) (secret.Traits, error) {
	return secret.Traits{Versioned: true, History: true, Labels: true}, nil
}

func changing(operation string, ref secret.Ref, carries ...secret.Value) Call {
	return Call{Action: "secretsmanager:" + operation, Name: ref.Path, Writes: true, carries: carries}
}

// Write implements secret.Writer.
func (s *SecretsManager) Write(
	ctx context.Context, ref secret.Ref, value secret.Value, base secret.Meta, opts secret.WriteOptions,
) (secret.Meta, error) {
	ctx, cancel := context.WithTimeout(ctx, s.client.timeout)
	defer cancel()
	text, err := driver.EncodeText(ref, value, base.Source, maxSecretBytes)
	if err != nil {
		return secret.Meta{}, err
	}
	r, err := s.lookUp(ctx, ref)
	if err != nil {
		return secret.Meta{}, err
	}
	if !r.is(base) {
		return secret.Meta{}, conflict(ref, nil)
	}
	if err := s.refuseReplica(ref, r); err != nil {
		return secret.Meta{}, err
	}
	// The new version's ID is also the token that makes a repeated request harmless.
	id := idInOtherSecret + rand.Text()
	if r.DescribeSecretOutput == nil || s.createdHere(ref, r, opts) {
		id = idInOwnSecret + rand.Text()
	}
	next := version{id: id, text: text, opts: opts, carries: []secret.Value{value, secret.NewValue(text)}}
	switch {
	case r.DescribeSecretOutput == nil:
		err = s.create(ctx, ref, next)
	case r.DeletedDate != nil:
		err = s.revive(ctx, ref, r, next)
	default:
		err = s.swap(ctx, ref, r, next)
	}
	if err != nil {
		return secret.Meta{}, err
	}
	meta, err := s.await(ctx, ref, id, r.current)
	if err != nil {
		return secret.Meta{}, secret.Uncertain(err)
	}
	if r.DescribeSecretOutput == nil {
		meta.Labels = opts.Labels
	}
	return meta, nil
}

// version is one that is about to be written.
type version struct {
	id, text string
	opts     secret.WriteOptions
	carries  []secret.Value
}

func (s *SecretsManager) create(ctx context.Context, ref secret.Ref, next version) error {
	if arn.IsARN(ref.Path) {
		return secret.Errorf(secret.Missing, "%s does not exist, and AWS creates a secret only by name. "+
			"Give its name as the path, or create it first.", ref.Whole()).On("path")
	}
	tags, err := s.client.tagsAtCreation(next.opts.Labels)
	if err != nil {
		return err
	}
	req := changing("CreateSecret", ref, next.carries...)
	req.tagging = "secretsmanager:TagResource"
	_, err = send(ctx, s.client, req, s.api(ref.Path).CreateSecret, &sm.CreateSecretInput{
		Name:               &ref.Path,
		ClientRequestToken: &next.id,
		SecretString:       &next.text,
		KmsKeyId:           optional(next.opts.KMSKeyID),
		Description:        next.opts.Description,
		Tags:               tagList(tags, secretTag),
	})
	// A name stays taken for a moment after a purge.
	if secret.CodeOf(err) == "ResourceExistsException" || markedDeleted(err) {
		return conflict(ref, err)
	}
	return err
}

// revive writes to a secret that is scheduled for deletion.
func (s *SecretsManager) revive(ctx context.Context, ref secret.Ref, r record, next version) error {
	if err := s.restore(ctx, ref); secret.Is(err, secret.Missing) || markedDeleted(err) {
		return conflict(ref, nil)
	} else if err != nil {
		return err
	}
	err := s.swap(ctx, ref, r, next)
	if err != nil && !secret.Is(err, secret.Conflict) && !secret.AsError(err).Uncertain {
		// Otherwise a refused write would leave the deleted value live.
		next.opts.AnyCreator = true
		if s.Remove(ctx, ref, secret.Meta{Status: secret.StatusLive, Version: r.current}, next.opts) != nil {
			return secret.Errorf(secret.AsError(err).Kind,
				"%s\n\nThe secret was scheduled for deletion, and the provider restored it for this write. "+
					"It could not schedule the deletion again, so the old value is live.", err)
		}
	}
	return err
}

func (s *SecretsManager) restore(ctx context.Context, ref secret.Ref) error {
	_, err := send(ctx, s.client, changing("RestoreSecret", ref),
		s.api(ref.Path).RestoreSecret, &sm.RestoreSecretInput{SecretId: &ref.Path})
	return err
}

// swap is a compare-and-swap: the version goes in under a label that no reader
// uses, and AWS moves AWSCURRENT to it only from the version that we name.
func (s *SecretsManager) swap(ctx context.Context, ref secret.Ref, r record, next version) error {
	api := s.api(ref.Path)
	if err := s.update(ctx, ref, r, next.opts); err != nil {
		return err
	}
	var put *sm.PutSecretValueOutput
	var err error
	// If the time runs out, AWS's last answer says more than that.
	_ = retry.Until(ctx, func() bool {
		put, err = send(ctx, s.client, changing("PutSecretValue", ref, next.carries...), api.PutSecretValue,
			&sm.PutSecretValueInput{
				SecretId:           &ref.Path,
				ClientRequestToken: &next.id,
				SecretString:       &next.text,
				VersionStages:      []string{pendingStage},
			})
		// A restore takes a moment to be seen.
		return r.DeletedDate == nil || !markedDeleted(err)
	})
	if secret.Is(err, secret.Missing) || markedDeleted(err) {
		return conflict(ref, err)
	} else if err != nil {
		return err
	}
	move := func(stage string, from, to *string) error {
		_, err := send(ctx, s.client, changing("UpdateSecretVersionStage", ref), api.UpdateSecretVersionStage,
			&sm.UpdateSecretVersionStageInput{SecretId: &ref.Path, VersionStage: &stage, RemoveFromVersionId: from, MoveToVersionId: to})
		return err
	}
	// A failure to remove the pending label is harmless: the next write moves it.
	defer func() { _ = move(pendingStage, &next.id, nil) }()
	if slices.Contains(put.VersionStages, currentStage) {
		return nil // AWS makes a secret's first version current by itself.
	}
	_ = retry.Until(ctx, func() bool {
		err = move(currentStage, optional(r.current), &next.id)
		if secret.CodeOf(err) != "InvalidParameterException" && !secret.Is(err, secret.Missing) && !markedDeleted(err) {
			return true
		}
		// AWS refuses the move in the same way if another writer won, if an earlier attempt
		// moved the label and its reply was lost, or if it does not see the new version yet.
		// Only the first is a Conflict, after which the caller writes one more version.
		now, lookErr := s.lookUp(ctx, ref)
		switch {
		case lookErr == nil && now.current == next.id:
			err = nil
		case markedDeleted(err) || lookErr == nil && (now.DescribeSecretOutput == nil || now.current != r.current):
			err = conflict(ref, err)
		case lookErr == nil:
			return false
		}
		return true
	})
	return err
}

// await waits until AWS, which is eventually consistent, shows the write.
func (s *SecretsManager) await(ctx context.Context, ref secret.Ref, id, previous string) (secret.Meta, error) {
	meta := secret.Meta{Status: secret.StatusLive, Version: id}
	err := retry.Await(ctx, func() (bool, error) {
		r, err := s.lookUp(ctx, ref)
		if err != nil || r.current == "" || r.current == previous {
			return false, err
		}
		meta.ID = aws.ToString(r.ARN)
		meta.WrittenAt, _, err = s.writtenAt(ctx, ref, r, id)
		return err == nil, secret.Unless(err, secret.Missing)
	})
	return meta, err
}
