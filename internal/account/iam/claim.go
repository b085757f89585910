package iam

import (
	"context"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/iam"
	"github.com/aws/aws-sdk-go-v2/service/iam/types"

	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/rotation"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/secret"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/store/aws"
)

// claimTag is the tag on the user that holds the rotation.Claim. The permissions for tags are optional.
const claimTag = "terraform-provider-secrets:claim"

func (r *Rotator) readClaim(ctx context.Context) error {
	// IAM may cut a list short however few its entries.
	tag := ""
	for in := (&iam.ListUserTagsInput{UserName: &r.User}); ; {
		page, err := send(ctx, r, aws.Call{Action: "iam:ListUserTags"}, &r.api.ListUserTags, in)
		if err != nil {
			return unlessRefused(err)
		}
		for _, listed := range page.Tags {
			if sdk.ToString(listed.Key) == claimTag {
				tag = sdk.ToString(listed.Value)
			}
		}
		if in.Marker = page.Marker; !page.IsTruncated || page.Marker == nil {
			r.tag, r.mayTag = tag, true
			return nil
		}
	}
}

// Settle implements rotation.Rotator. It follows Inspect, and never writes over a claim that it could not read.
func (r *Rotator) Settle(ctx context.Context, claim rotation.Claim) (err error) {
	switch {
	case !r.mayTag:
	case claim.Holder == "":
		in := &iam.UntagUserInput{UserName: &r.User, TagKeys: []string{claimTag}}
		_, err = send(ctx, r, aws.Call{Action: "iam:UntagUser", Writes: true}, &r.api.UntagUser, in)
	default:
		in := &iam.TagUserInput{UserName: &r.User, Tags: []types.Tag{{Key: new(claimTag), Value: new(claim.String())}}}
		_, err = send(ctx, r, aws.Call{Action: "iam:TagUser", Writes: true}, &r.api.TagUser, in)
		if holder := rotation.ParseClaim(r.tag).Holder; holder != "" && holder != claim.Holder {
			return err // the other holder's claim would stay, and refuse this one from now on
		}
	}
	return unlessRefused(err)
}

// unlessRefused lets a rotation go on without the permission to tag, room for a tag, or a user to tag.
func unlessRefused(err error) error {
	if secret.Is(err, secret.Denied, secret.Conflict, secret.Missing) {
		return nil
	}
	return err
}
