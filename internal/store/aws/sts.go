package aws

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"errors"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/sts"
	"github.com/aws/smithy-go"

	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/secret"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/store/retry"
)

// Account returns the ID of the account that the credentials belong to. STS is asked once.
func (c *Client) Account(ctx context.Context) (string, error) {
	return c.account.First(ctx, struct{}{}, func() (string, error) {
		out, err := Send(ctx, c, Call{Action: "sts:GetCallerIdentity"},
			tokenService(c.config).GetCallerIdentity, &sts.GetCallerIdentityInput{})
		if err != nil {
			return "", err
		}
		if aws.ToString(out.Account) == "" {
			return "", errReplyLacks("STS", "account")
		}
		return *out.Account, nil
	})
}

// checkAccount comes before every use of the credentials.
func (c *Client) checkAccount(ctx context.Context) error {
	allowed, forbidden := c.settings.AllowedAccounts, c.settings.ForbiddenAccounts
	if len(allowed)+len(forbidden) == 0 {
		return nil
	}
	const wrongAccount = "The AWS credentials belong to account %s, which is %s of the provider's aws block. " +
		"Nothing was read or written. Check the profile, the role and the AWS_* variables."
	account, err := c.Account(ctx)
	switch {
	case err != nil:
		return err
	case slices.Contains(forbidden, account):
		return secret.Errorf(secret.Unconfigured, wrongAccount, account, "in forbidden_account_ids")
	case len(allowed) > 0 && !slices.Contains(allowed, account):
		return secret.Errorf(secret.Unconfigured, wrongAccount, account, "not in allowed_account_ids")
	}
	return nil
}

// ProveIdentity returns the fields of a login to Vault's aws auth method: a signed
// sts:GetCallerIdentity request, which Vault sends and we do not.
//
// The signature holds only for the STS endpoint that Vault sends it to. That is
// the global one unless Vault is told otherwise, so an empty region stands for
// it, and the client's own region plays no part.
func (c *Client) ProveIdentity(ctx context.Context, region, serverID string) (map[string]any, error) {
	ctx, cancel := context.WithTimeout(ctx, c.timeout)
	defer cancel()
	config, err := c.SDKConfig(ctx)
	if err != nil {
		return nil, err
	}
	credentials, err := c.credentials(ctx)
	if err != nil {
		return nil, err
	}
	signedFor := cmp.Or(region, globalRegion)
	endpoint, err := sts.NewDefaultEndpointResolverV2().ResolveEndpoint(ctx, sts.EndpointParameters{
		Region: &signedFor, UseGlobalEndpoint: aws.Bool(region == ""), Endpoint: sts.NewFromConfig(config).Options().BaseEndpoint,
	})
	const body = "Action=GetCallerIdentity&Version=2011-06-15"
	var req *http.Request
	if err == nil {
		req, err = http.NewRequestWithContext(ctx, http.MethodPost, strings.TrimSuffix(endpoint.URI.String(), "/")+"/",
			strings.NewReader(body))
	}
	if err == nil {
		req.Header.Set("Content-Type", "application/x-www-form-urlencoded; charset=utf-8")
		if serverID != "" {
			req.Header.Set("X-Vault-AWS-IAM-Server-ID", serverID)
		}
		digest := sha256.Sum256([]byte(body))
		err = v4.NewSigner().SignHTTP(ctx, credentials, req, hex.EncodeToString(digest[:]), "sts", signedFor, time.Now())
	}
	if err != nil {
		return nil, secret.Errorf(secret.Unconfigured, "The aws login has no STS endpoint to sign for: %s. "+
			"Check sts_region in the provider's login block.", secret.Scrub(err.Error()))
	}
	headers, _ := json.Marshal(req.Header) // strings always encode
	return map[string]any{
		"iam_http_request_method": req.Method,
		"iam_request_url":         base64.StdEncoding.EncodeToString([]byte(req.URL.String())),
		"iam_request_headers":     base64.StdEncoding.EncodeToString(headers),
		"iam_request_body":        base64.StdEncoding.EncodeToString([]byte(body)),
	}, nil
}

// A new access key reaches AWS's servers one by one, so one acceptance proves little.
const (
	acceptancesInARow = 5
	keyCheckPause     = 400 * time.Millisecond
	keyCheckTimeout   = 3 * time.Second
	longestKeyWait    = 30 * time.Second
	// unansweredKeyChecks end the wait early, for a machine that has no way to STS.
	unansweredKeyChecks = 2
)

// AwaitAccessKey waits until STS keeps accepting an IAM user's new access key, which takes
// some seconds. The check needs no permission, and the client's own credentials play no part.
func (c *Client) AwaitAccessKey(ctx context.Context, id string, key secret.Value) error {
	ctx, cancel := context.WithTimeout(ctx, min(c.timeout, longestKeyWait))
	defer cancel()
	config := c.config
	config.Credentials = credentials.NewStaticCredentialsProvider(id, key.Text(), "")
	tokens := tokenService(config)

	cause := "the wait ended before STS had accepted the key several times in a row"
	for accepted, unanswered := 0, 0; unanswered < unansweredKeyChecks && ctx.Err() == nil; {
		attempt, stop := context.WithTimeout(ctx, keyCheckTimeout)
		_, err := tokens.GetCallerIdentity(attempt, &sts.GetCallerIdentityInput{})
		stop()
		refusal, refused := errors.AsType[smithy.APIError](err)
		switch {
		case err == nil:
			if accepted, unanswered = accepted+1, 0; accepted == acceptancesInARow {
				return nil
			}
		case refused:
			accepted, unanswered, cause = 0, 0, "it answered "+refusal.ErrorCode()
		case ctx.Err() == nil:
			unanswered, cause = unanswered+1, err.Error()
		}
		_ = retry.Sleep(ctx, keyCheckPause) // the loop notices if ctx has ended
	}
	if errors.Is(ctx.Err(), context.Canceled) {
		return secret.AsError(ctx.Err())
	}
	return secret.Errorf(secret.Unreachable, "STS in %s did not confirm that the new access key works: %s.",
		tokens.Options().Region, secret.Scrub(cause, key, secret.NewValue(id)))
}
