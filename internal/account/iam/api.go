package iam

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"time"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/iam"
	"github.com/aws/aws-sdk-go-v2/service/iam/types"
	"github.com/aws/aws-sdk-go-v2/service/sts"
	"github.com/aws/smithy-go"

	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/rotation"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/secret"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/store/aws"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/store/retry"
)

// globalRegion stands in where none is set. IAM has one endpoint for a whole partition.
const globalRegion = "us-east-1"

// key is an access key as IAM lists it.
type key struct {
	id      string
	active  bool
	created time.Time
}

func (r *Rotator) connect(ctx context.Context) (err error) {
	if r.api.ListAccessKeys != nil {
		return nil
	}
	if r.client, err = r.Connect(ctx); err != nil {
		return err
	}
	if r.config, err = r.client.SDKConfig(ctx); err != nil {
		return err
	}
	r.config.Region = cmp.Or(r.config.Region, globalRegion)
	c := iam.NewFromConfig(r.config, func(o *iam.Options) {
		if o.BaseEndpoint != nil { // The SDK refuses an endpoint together with either of these.
			o.EndpointOptions.UseFIPSEndpoint = sdk.FIPSEndpointStateDisabled
			o.EndpointOptions.UseDualStackEndpoint = sdk.DualStackEndpointStateDisabled
		}
	})
	r.api = operations{c.ListAccessKeys, c.CreateAccessKey, c.DeleteAccessKey, c.ListUserTags, c.TagUser, c.UntagUser}
	return nil
}

// operations are those that a rotation calls. If a Rotator held the SDK's client, all of IAM's would be linked.
type operations struct {
	ListAccessKeys  operation[iam.ListAccessKeysInput, iam.ListAccessKeysOutput]
	CreateAccessKey operation[iam.CreateAccessKeyInput, iam.CreateAccessKeyOutput]
	DeleteAccessKey operation[iam.DeleteAccessKeyInput, iam.DeleteAccessKeyOutput]
	ListUserTags    operation[iam.ListUserTagsInput, iam.ListUserTagsOutput]
	TagUser         operation[iam.TagUserInput, iam.TagUserOutput]
	UntagUser       operation[iam.UntagUserInput, iam.UntagUserOutput]
}

type operation[In, Out any] = func(context.Context, *In, ...func(*iam.Options)) (*Out, error)

// send makes a call about the user, and words the refusals that are IAM's own. op points into r.api, which connect fills in.
func send[In, Out any](ctx context.Context, r *Rotator, call aws.Call, op *operation[In, Out], in *In) (*Out, error) {
	if err := r.connect(ctx); err != nil {
		return nil, err
	}
	call.Name = r.title()
	var refusal smithy.APIError
	out, err := aws.Send(ctx, r.client, call, func(ctx context.Context, in *In, _ ...func(*iam.Options)) (*Out, error) {
		out, err := (*op)(ctx, in)
		refusal, _ = errors.AsType[smithy.APIError](err)
		return out, err
	}, in)
	if err == nil || refusal == nil {
		return out, err
	}
	switch refusal.ErrorCode() {
	case "NoSuchEntity":
		err = secret.Errorf(secret.Missing, "There is no IAM user %q. Create it first, or check account, "+
			"and which AWS account the provider's aws block leads to.", r.User)
	case "LimitExceeded":
		err = secret.Errorf(secret.Conflict, "AWS refused %s, because %s has reached a limit (%s). "+
			"If another run is changing its keys, apply again when that has ended.", call.Action, r.title(), said(refusal))
	case "AccessDenied":
		err = secret.Errorf(secret.Denied, "AWS denied %s on %s (%s). This statement allows a rotation, "+
			"with the user's path before its name if it has one:\n\n"+
			`  {"Effect": "Allow", "Action": ["iam:ListAccessKeys", "iam:CreateAccessKey", "iam:DeleteAccessKey", `+
			`"iam:ListUserTags", "iam:TagUser", "iam:UntagUser"], `+
			`"Resource": "arn:*:iam::*:user/%s"}`, call.Action, r.title(), said(refusal), r.User)
	}
	return nil, err
}

func said(refusal smithy.APIError) string {
	return strings.TrimRight(secret.Scrub(refusal.ErrorMessage()), ".")
}

func (r *Rotator) title() string { return "the IAM user " + r.User }

func (r *Rotator) keys(ctx context.Context) (keys []key, _ error) {
	for in := (&iam.ListAccessKeysInput{UserName: &r.User}); ; {
		page, err := send(ctx, r, aws.Call{Action: "iam:ListAccessKeys"}, &r.api.ListAccessKeys, in)
		if err != nil {
			return nil, err
		}
		for _, listed := range page.AccessKeyMetadata {
			active := listed.Status == types.StatusTypeActive
			keys = append(keys, key{sdk.ToString(listed.AccessKeyId), active, sdk.ToTime(listed.CreateDate)})
		}
		// IAM may cut a list short however few its entries.
		if in.Marker = page.Marker; !page.IsTruncated || page.Marker == nil {
			return keys, nil
		}
	}
}

// createKey is sent again only if AWS surely did not act on it. Otherwise its error is Uncertain.
func (r *Rotator) createKey(ctx context.Context) (rotation.Credential, error) {
	call := aws.Call{Action: "iam:CreateAccessKey", Writes: true, Once: true}
	out, err := send(ctx, r, call, &r.api.CreateAccessKey, &iam.CreateAccessKeyInput{UserName: &r.User})
	if err != nil {
		return rotation.Credential{}, err
	}
	made := cmp.Or(out.AccessKey, &types.AccessKey{})
	if sdk.ToString(made.AccessKeyId) == "" || sdk.ToString(made.SecretAccessKey) == "" {
		return rotation.Credential{}, secret.Uncertain(
			secret.Errorf(secret.BadReply, "The reply to iam:CreateAccessKey holds no key. Check the endpoint and any proxy."))
	}
	return rotation.Credential{ID: *made.AccessKeyId, Secret: secret.NewValue(*made.SecretAccessKey)}, nil
}

// deleteKeys succeeds if the keys, or the user, are gone already.
func (r *Rotator) deleteKeys(ctx context.Context, ids ...string) error {
	for _, id := range ids {
		in := &iam.DeleteAccessKeyInput{UserName: &r.User, AccessKeyId: &id}
		_, err := send(ctx, r, aws.Call{Action: "iam:DeleteAccessKey", Writes: true}, &r.api.DeleteAccessKey, in)
		if err != nil && !secret.Is(err, secret.Missing) {
			return err
		}
	}
	return nil
}

// awaitKey waits until STS keeps accepting a new key. One wait gives up after two slow
// answers, which is too soon to abandon a rotation for.
func (r *Rotator) awaitKey(ctx context.Context, c rotation.Credential) error {
	return retry.Do(ctx, retry.Request{}, func() *retry.Failure {
		if err := r.client.AwaitAccessKey(ctx, c.ID, c.Secret); err != nil {
			return &retry.Failure{Err: secret.AsError(err), Again: retry.AFewTimes}
		}
		return nil
	})
}

// logIn asks STS who an active key of the user is, which needs no permission. Only a wrong
// signature proves that the secret is wrong: STS also refuses a key that has not reached it yet.
func (r *Rotator) logIn(ctx context.Context, c rotation.Credential) (bool, error) {
	config := r.config
	config.Credentials = credentials.NewStaticCredentialsProvider(c.ID, c.Secret.Text(), "")
	var refusal smithy.APIError
	ask := func(ctx context.Context, in *sts.GetCallerIdentityInput, _ ...func(*sts.Options)) (*sts.GetCallerIdentityOutput, error) {
		out, err := sts.NewFromConfig(config).GetCallerIdentity(ctx, in)
		refusal, _ = errors.AsType[smithy.APIError](err)
		return out, err
	}
	_, err := aws.Send(ctx, r.client, aws.Call{Action: "sts:GetCallerIdentity", Name: r.title()}, ask, &sts.GetCallerIdentityInput{})
	switch {
	case err == nil || refusal == nil:
	case refusal.ErrorCode() == "InvalidClientTokenId":
		err = r.client.AwaitAccessKey(ctx, c.ID, c.Secret)
	case refusal.ErrorCode() == "SignatureDoesNotMatch" && strings.Contains(refusal.ErrorMessage(), "signature we calculated"):
		return false, nil // With another message, the same code is about this machine's clock or the region.
	}
	return err == nil, err
}
