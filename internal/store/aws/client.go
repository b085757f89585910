// Package aws speaks to AWS: Secrets Manager and SSM Parameter Store as stores,
// KMS to decrypt, and STS to prove an identity to Vault.
package aws

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/arn"
	sdkretry "github.com/aws/aws-sdk-go-v2/aws/retry"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/smithy-go"

	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/secret"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/store/driver"
)

// Client holds the settings and credentials that the services share.
type Client struct {
	settings Config
	config   aws.Config
	timeout  time.Duration
	// The SDK's clients, by region. They are kept because each remembers how far this
	// machine's clock is off.
	secretsManagers, parameterStores, keyServices sync.Map
	// spellings holds what Identify answered for each ARN.
	spellings driver.Cache[secret.Ref, string]
	account   driver.Cache[struct{}, string]
}

// New reads the environment and the shared files. Credentials are fetched by the
// first request.
func New(ctx context.Context, c Config) (*Client, error) {
	options, err := c.loadOptions()
	if err != nil {
		return nil, err
	}
	loaded, err := config.LoadDefaultConfig(ctx, options...)
	if err != nil {
		return nil, secret.Errorf(secret.Unconfigured, "The AWS settings could not be loaded: %s. "+
			"Check the provider's aws block, the AWS_* variables and the files in ~/.aws.", secret.Scrub(err.Error()))
	}
	if loaded.Credentials, err = c.assumeRoles(loaded); err != nil {
		return nil, err
	}
	loaded.Retryer = func() aws.Retryer { return clockSkewRetryer{} }
	loaded.RetryMaxAttempts = 0
	loaded.HTTPClient = boundedReplies{loaded.HTTPClient}
	return &Client{settings: c, config: loaded, timeout: c.Timeout}, nil
}

// SDKConfig returns the region, endpoint and credentials for a client of another service,
// once the account has been checked. Such a client repeats no request by itself.
func (c *Client) SDKConfig(ctx context.Context) (aws.Config, error) {
	if err := c.checkAccount(ctx); err != nil {
		return aws.Config{}, err
	}
	return c.config, nil
}

// clockSkewRetryer lets the SDK repeat only a request that AWS refused because this
// machine's clock is off. Such a request had no effect, and the SDK signs it again by
// the server's clock. Every other failure is left to send, which knows whether the
// request is safe to repeat.
type clockSkewRetryer struct{ aws.NopRetryer }

func (clockSkewRetryer) MaxAttempts() int { return 2 }

func (clockSkewRetryer) RetryDelay(int, error) (time.Duration, error) { return 0, nil }

// IsErrorRetryable looks for the SDK's unexported error for a clock that is off: a
// refusal, wrapped in an error that calls itself retryable.
func (clockSkewRetryer) IsErrorRetryable(err error) bool {
	_, refused := errors.AsType[smithy.APIError](err)
	return refused && sdkretry.RetryableError{}.IsErrorRetryable(err).Bool()
}

// boundedReplies limits the size of a reply. It reads all of it first, so that a
// connection that drops half way is not taken for a reply that cannot be decoded.
type boundedReplies struct{ aws.HTTPClient }

func (b boundedReplies) Do(req *http.Request) (*http.Response, error) {
	resp, err := b.HTTPClient.Do(req)
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(http.MaxBytesReader(nil, resp.Body, secret.MaxReplyBytes))
	if err != nil {
		return nil, err
	}
	resp.Body = io.NopCloser(bytes.NewReader(body))
	return resp, nil
}

// serviceFor returns a service's operations for the region of name, from kept or else from build.
//
// Service is not the SDK's client where that has many operations that we never call. The linker keeps every method of
// a type that reflection can reach, and the CLI hashes the whole program before each command.
func serviceFor[Service any](c *Client, kept *sync.Map, name string, build func(aws.Config) Service) Service {
	region := c.regionOf(name)
	service, ok := kept.Load(region)
	if !ok {
		config := c.config
		config.Region = region
		service, _ = kept.LoadOrStore(region, build(config))
	}
	return service.(Service)
}

// regionOf is where a secret, parameter or key lives: an ARN says so itself.
func (c *Client) regionOf(name string) string {
	if parsed, err := arn.Parse(name); err == nil && parsed.Region != "" {
		return parsed.Region
	}
	return c.config.Region
}
