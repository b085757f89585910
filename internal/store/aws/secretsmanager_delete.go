package aws

import (
	"context"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	sm "github.com/aws/aws-sdk-go-v2/service/secretsmanager"

	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/secret"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/store/retry"
)

// Remove implements secret.Writer. The secret can be restored during the recovery window.
func (s *SecretsManager) Remove(ctx context.Context, ref secret.Ref, base secret.Meta, opts secret.WriteOptions) error {
	ctx, cancel := context.WithTimeout(ctx, s.client.timeout)
	defer cancel()
	r, err := s.lookUp(ctx, ref)
	if err != nil || r.status != secret.StatusLive {
		return err
	}
	if r.current != base.Version {
		return conflict(ref, nil)
	}
	if err := s.refuseReplica(ref, r); err != nil {
		return err
	}
	if err := s.checkCreator(ctx, ref, r, opts); err != nil {
		return err
	}
	err = s.delete(ctx, ref, &sm.DeleteSecretInput{SecretId: &ref.Path, RecoveryWindowInDays: opts.RecoveryWindowDays})
	if err != nil && !secret.Is(err, secret.Missing) && !markedDeleted(err) {
		return err
	}
	// A delete takes no condition. If someone wrote a version just before it, it is undone.
	r, err = s.awaitEnd(ctx, ref, func(r record) bool { return r.status != secret.StatusLive })
	if err != nil || r.current == "" || r.current == base.Version {
		return err
	}
	if err := s.restore(ctx, ref); err != nil {
		return err
	}
	return conflict(ref, nil)
}

// Purge implements secret.Writer.
func (s *SecretsManager) Purge(ctx context.Context, ref secret.Ref) error {
	ctx, cancel := context.WithTimeout(ctx, s.client.timeout)
	defer cancel()
	err := s.delete(ctx, ref, &sm.DeleteSecretInput{SecretId: &ref.Path, ForceDeleteWithoutRecovery: aws.Bool(true)})
	if err != nil && !secret.Is(err, secret.Missing) {
		return err
	}
	_, err = s.awaitEnd(ctx, ref, func(r record) bool { return r.DescribeSecretOutput == nil })
	return err
}

// delete leaves replicas alone. Someone else made them, and they would go at once, with
// no recovery window.
func (s *SecretsManager) delete(ctx context.Context, ref secret.Ref, in *sm.DeleteSecretInput) error {
	_, err := send(ctx, s.client, changing("DeleteSecret", ref), s.api(ref.Path).DeleteSecret, in)
	if secret.CodeOf(err) != "InvalidParameterException" {
		return err
	}
	r, _ := s.lookUp(ctx, ref) // a failure only costs the remedy
	if replica := s.refuseReplica(ref, r); replica != nil {
		return replica
	}
	if r.DescribeSecretOutput == nil || len(r.ReplicationStatus) == 0 {
		return err
	}
	var regions []string
	for _, replica := range r.ReplicationStatus {
		regions = append(regions, aws.ToString(replica.Region))
	}
	return secret.Errorf(secret.Failed, "%s has replicas in other regions, and AWS does not delete a secret that has replicas. "+
		`Nothing was deleted. To leave the secret, set on_destroy = "keep" and apply that first. `+
		"Otherwise run this command, which deletes the replicas permanently, and try again:\n\n  %s --remove-replica-regions %s",
		ref.Whole(), s.command("remove-regions-from-replication", ref), strings.Join(regions, " "))
}

// refuseReplica fails for a secret that takes its value from another region.
func (s *SecretsManager) refuseReplica(ref secret.Ref, r record) error {
	if r.DescribeSecretOutput == nil || r.PrimaryRegion == nil || *r.PrimaryRegion == s.client.regionOf(ref.Path) {
		return nil
	}
	return secret.Errorf(secret.Unsupported, "%s is a replica, which can only be read. Manage the secret in its primary region, %s. "+
		`To stop managing it here, set on_destroy = "keep" and apply that first.`, ref.Whole(), *r.PrimaryRegion).On("path")
}

// awaitEnd waits until a deletion shows, so that a replacement which follows at
// once does not find its predecessor.
func (s *SecretsManager) awaitEnd(ctx context.Context, ref secret.Ref, ended func(record) bool) (r record, err error) {
	err = retry.Await(ctx, func() (bool, error) {
		r, err = s.lookUp(ctx, ref)
		return ended(r), err
	})
	return r, err
}
