package aws

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"strings"

	sdkretry "github.com/aws/aws-sdk-go-v2/aws/retry"
	"github.com/aws/smithy-go"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/secret"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/store/driver"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/store/retry"
)

// Call is what Send needs to know about one request.
type Call struct {
	Action string // as IAM names it
	Name   string // of what it acts on, such as a secret, a parameter or a key
	Writes bool
	// Once is set on a write that would take effect again if it were repeated.
	Once bool

	// tagging is the action that a creation with tags needs too.
	tagging string
	pinned  bool // reads a given version
	carries []secret.Value
}

// operation is a method of one of the SDK's clients.
type operation[In, Out, Options any] = func(context.Context, *In, ...func(*Options)) (*Out, error)

// send makes a call, if the region and the account allow it. After an error, the reply is empty and not nil.
func send[In, Out, Options any](ctx context.Context, c *Client, req Call, call operation[In, Out, Options], in *In) (out *Out, err error) {
	ctx, cancel := context.WithTimeout(ctx, c.timeout)
	defer cancel()
	if err = checkRegion(c.regionOf(req.Name)); err == nil {
		err = c.checkAccount(ctx)
	}
	if err == nil {
		out, err = Send(ctx, c, req, call, in)
	}
	return cmp.Or(out, new(Out)), err
}

// Send repeats a call through throttling and outages, until the timeout. It also serves a service
// that is not a store, such as IAM, whose client was built from SDKConfig.
func Send[In, Out, Options any](ctx context.Context, c *Client, req Call, call operation[In, Out, Options], in *In) (out *Out, err error) {
	ctx, cancel := context.WithTimeout(ctx, c.timeout)
	defer cancel()
	err = retry.Do(ctx, retry.Request{Changes: req.Writes, NotIdempotent: req.Once}, func() *retry.Failure {
		// Temporary credentials may have ended since the last attempt.
		credentials, err := c.credentials(ctx)
		if err != nil {
			return &retry.Failure{Err: secret.AsError(err)}
		}
		if out, err = call(ctx, in); err == nil {
			return nil
		}
		req.carries = append(req.carries, secret.NewValue(credentials.SessionToken))
		failed := c.classify(req, err)
		failed.CutShort = ctx.Err() != nil && failed.Err.Code == ""
		return failed
	})
	return out, err
}

func checkRegion(region string) error {
	if region == "" {
		return secret.Errorf(secret.Unconfigured,
			"No AWS region is set. Set region in the provider's aws block, or AWS_REGION, or use a profile that has one.")
	}
	// It becomes part of the endpoint's host.
	if !smithyhttp.ValidHostLabel(region) {
		return secret.Errorf(secret.Invalid, "%q is not the name of an AWS region, such as eu-west-1. "+
			"Check the ARN, the provider's aws block and AWS_REGION.", region)
	}
	return nil
}

func (c *Client) classify(req Call, err error) *retry.Failure {
	if refusal, ok := errors.AsType[proxyRefusal](err); ok {
		return &retry.Failure{Err: refusal.explain(), Again: refusal.again()}
	}
	status := 0
	if reply, ok := errors.AsType[*smithyhttp.ResponseError](err); ok && reply.Response != nil && reply.Response.Response != nil {
		status = reply.HTTPStatusCode()
	}
	if api, ok := errors.AsType[smithy.APIError](err); ok && status < http.StatusInternalServerError {
		failed := &retry.Failure{Err: c.classifyRefusal(req, api, status)}
		if failed.Err.Code = api.ErrorCode(); failed.Err.Kind == secret.Unreachable {
			failed.Again = retry.UntilTimeout // It is throttling.
		}
		return failed
	}
	if _, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return retry.Unsure(retry.Never, secret.TooLarge,
			"The reply to %s is over %d MiB. Check the endpoint.", req.Action, secret.MaxReplyBytes>>20)
	}
	_, undecodable := errors.AsType[*smithy.DeserializationError](err)
	sending, notAnswered := errors.AsType[*smithyhttp.RequestSendError](err)
	switch {
	case status >= http.StatusInternalServerError || status == http.StatusTooManyRequests:
		return retry.Unsure(retry.UntilTimeout, secret.Unreachable,
			"AWS answered %s with HTTP %d. Try again, or raise the provider's timeout.", req.Action, status)
	case errors.Is(err, context.DeadlineExceeded) || errors.Is(err, context.Canceled):
		return retry.Unsure(retry.UntilTimeout, secret.Unreachable,
			"AWS did not answer %s within %s. Check the network, or raise the provider's timeout.", req.Action, c.timeout)
	case notAnswered:
		failed := retry.Unsure(retry.UntilTimeout, secret.Unreachable,
			"AWS did not answer %s: %s. Check the network, and the region and endpoint in use.",
			req.Action, secret.Scrub(sending.Err.Error(), req.carries...))
		if driver.NeverSent(err) {
			failed.Again, failed.MayHaveActed = retry.AFewTimes, false
		}
		return failed
	case undecodable || status != 0:
		// The decoder's error may quote the reply.
		return retry.Unsure(retry.Never, secret.BadReply,
			"The reply to %s (HTTP %d) is cut short or is not AWS's. Check the endpoint and any proxy.", req.Action, status)
	}
	return retry.Fail(retry.Never, secret.Failed, "%s could not be sent: %s.", req.Action, secret.Scrub(err.Error(), req.carries...))
}

func (c *Client) classifyRefusal(req Call, api smithy.APIError, status int) *secret.Error {
	code := api.ErrorCode()
	said := strings.TrimRight(secret.Scrub(code+": "+api.ErrorMessage(), req.carries...), ".: ")
	name := cmp.Or(req.Name, "the key")
	switch code {
	case "ResourceNotFoundException", "ParameterNotFound", "ParameterVersionNotFound", "InvalidResourceId", "NotFoundException":
		return secret.Errorf(secret.Missing,
			"%s does not exist in %s. Check the name, the region and the account.", name, c.regionOf(req.Name))
	case "AccessDeniedException", "AccessDenied":
		if req.tagging != "" && strings.Contains(said, req.tagging) {
			req.Action = req.tagging
		}
		return secret.Errorf(secret.Denied, "AWS denied %s on %s (%s). This statement allows it, "+
			"unless the denial is about a KMS key or a condition such as a required tag:\n\n"+
			`  {"Effect": "Allow", "Action": %q, "Resource": %q}`,
			req.Action, name, said, req.Action, c.resourceOf(req))
	case "UnrecognizedClientException", "InvalidClientTokenId", "InvalidSignatureException", "IncompleteSignature",
		"ExpiredTokenException", "ExpiredToken", "SignatureDoesNotMatch":
		// The message can quote the signed request.
		return secret.Errorf(secret.BadLogin, "AWS refused the credentials (%s). Renew them, and check this machine's clock.", code)
	case "DecryptionFailure", "EncryptionFailure", "InvalidKeyId":
		kind := secret.Failed
		if req.pinned {
			// An old version may be under a key that has been retired. As a denial, that
			// does not stop a refresh, which reads the version only to compare.
			kind = secret.Denied
		}
		return secret.Errorf(kind, "AWS could not use the KMS key of %s (%s). "+
			"Check that the key exists, is enabled, and lets this identity use it.", name, said)
	case "LimitExceededException", "ParameterLimitExceeded", "ParameterMaxVersionLimitExceeded",
		"HierarchyLevelLimitExceededException", "TooManyTagsError":
		// The SDK takes the first for throttling, but in Secrets Manager it is a quota.
		return secret.Errorf(secret.TooLarge, "%s on %s exceeds an AWS quota (%s).", req.Action, name, said)
	}
	if _, ok := sdkretry.DefaultThrottleErrorCodes[code]; ok || code == "TooManyUpdates" || status == http.StatusTooManyRequests {
		return secret.Errorf(secret.Unreachable,
			"AWS kept throttling %s (%s). Lower -parallelism, or raise the provider's timeout.", req.Action, said)
	}
	if code == "UnknownError" {
		return secret.Errorf(secret.BadReply,
			"The reply to %s (HTTP %d) is not AWS's. Check the endpoint and any proxy.", req.Action, status)
	}
	return secret.Errorf(secret.Failed, "AWS refused %s on %s (%s).", req.Action, name, said)
}

// resourceOf is what a policy names to allow the request.
func (c *Client) resourceOf(req Call) string {
	service, operation, _ := strings.Cut(req.Action, ":")
	switch {
	case operation == "ListSecrets" || service == "kms" && !strings.Contains(req.Name, ":key/"):
		return "*"
	case strings.HasPrefix(req.Name, "arn:"):
		return req.Name
	case service == "ssm":
		return "arn:*:ssm:" + c.config.Region + ":*:parameter/" + strings.TrimPrefix(req.Name, "/")
	}
	// Secrets Manager ends an ARN with six random characters.
	return "arn:*:secretsmanager:" + c.config.Region + ":*:secret:" + req.Name + "-??????"
}

// conflict says that base is no longer current. The cause, if any, tells whether
// an attempt may have landed.
func conflict(ref secret.Ref, cause error) error {
	e := driver.Conflict(ref.Whole())
	e.Uncertain = cause != nil && secret.AsError(cause).Uncertain
	return e
}

// optional leaves an empty text out of a request.
func optional(text string) *string {
	if text == "" {
		return nil
	}
	return &text
}

func errReplyLacks(service, what string) error {
	return secret.Errorf(secret.BadReply, "The reply of %s holds no %s. Check the endpoint and any proxy.", service, what)
}
