package aws

import (
	"context"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/arn"

	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/secret"
)

// parameterIdentity allows for SSM taking db and /db as one parameter.
func parameterIdentity(ref secret.Ref) string {
	if !arn.IsARN(ref.Path) {
		ref.Path = "/" + strings.TrimPrefix(ref.Path, "/")
	}
	return ref.String()
}

// Identify implements secret.Identifier.
func (s *SecretsManager) Identify(ctx context.Context, ref secret.Ref) (secret.Ref, error) {
	return s.client.identify(ctx, ref, "secret:", func(ref secret.Ref) (string, error) {
		r, err := s.lookUp(ctx, ref)
		if r.DescribeSecretOutput == nil {
			return "", err
		}
		// A full ARN ends in a hyphen and six random characters. A name may end like
		// that too, so only AWS can say where the name ends.
		start, _, _ := strings.Cut(aws.ToString(r.ARN), ":secret:")
		return start + ":secret:" + aws.ToString(r.Name), nil
	})
}

// Identify implements secret.Identifier.
func (s *ParameterStore) Identify(ctx context.Context, ref secret.Ref) (secret.Ref, error) {
	return s.client.identify(ctx, ref, "parameter", func(ref secret.Ref) (string, error) {
		p, err := s.get(ctx, ref, false)
		if err != nil {
			return "", err
		}
		return aws.ToString(p.ARN), nil
	})
}

// locator returns the ARN that ends in the name of the secret at ref. If there is no
// such secret, it returns "" or fails with Missing.
type locator func(ref secret.Ref) (string, error)

// identify spells a secret by its name if the name alone would reach it, and otherwise
// by the ARN that ends in its name. In an ARN, the name follows resourceType.
func (c *Client) identify(ctx context.Context, ref secret.Ref, resourceType string, locate locator) (secret.Ref, error) {
	if !arn.IsARN(ref.Path) {
		return ref, nil
	}
	// The first answer stands, since a full ARN means nothing once its secret is purged.
	path, err := c.spellings.First(ctx, ref, func() (string, error) { return c.usualPath(ctx, ref, resourceType, locate) })
	return secret.Ref{Store: ref.Store, Path: path}, err
}

func (c *Client) usualPath(ctx context.Context, ref secret.Ref, resourceType string, locate locator) (string, error) {
	visible := func(path string) (string, error) {
		found, err := locate(secret.Ref{Store: ref.Store, Path: path})
		// AWS denies a request for what another account does not have.
		return found, secret.Unless(err, secret.Missing, secret.Denied)
	}
	found, err := visible(ref.Path)
	if err != nil {
		return "", err
	}
	// Nobody can create a secret with a given full ARN, so an absent one is taken as partial.
	usual := ref.Path
	if found != "" {
		usual = found
	}
	parsed, _ := arn.Parse(usual)
	name, isSecret := strings.CutPrefix(parsed.Resource, resourceType)
	if !isSecret || name == "" || parsed.Region != c.config.Region {
		return usual, nil
	}
	var reachedByName bool
	if found != "" {
		// This spares a request to STS, which a private network may have no route to.
		var byName string
		byName, err = visible(name)
		reachedByName = byName == found
	} else {
		var account string
		account, err = c.Account(ctx)
		reachedByName = account == parsed.AccountID
	}
	if reachedByName {
		return name, err
	}
	return usual, err
}
