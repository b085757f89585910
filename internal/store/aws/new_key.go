package aws

import (
	"context"
	"errors"
	"time"

	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/sts"
	"github.com/aws/smithy-go"

	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/secret"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/store/retry"
)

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
