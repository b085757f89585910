package vault

import (
	"cmp"
	"context"
	"net/http"
	"net/url"
	"strings"

	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/lease"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/secret"
)

var _ secret.Issuer = (*Client)(nil)

// Dynamic implements secret.Issuer. Outside KV, any read may mint.
func (c *Client) Dynamic(ctx context.Context, ref secret.Ref) (bool, error) {
	ctx, cancel := c.Bound(ctx)
	defer cancel()
	m, err := c.mountOf(ctx, ref, need{"data", "read", "read"})
	return err == nil && m.kv == 0, err
}

// Issue implements secret.Issuer.
func (c *Client) Issue(ctx context.Context, ref secret.Ref, ask secret.IssueRequest) (secret.Secret, secret.Lease, error) {
	unbounded := ctx
	ctx, cancel := c.Bound(ctx)
	defer cancel()
	req, err := issueRequest(ref, ask)
	if err != nil {
		return secret.Secret{}, nil, err
	}
	m, err := c.mountOf(ctx, ref, need{other: capabilityFor(req.Method)})
	switch {
	case err != nil:
		return secret.Secret{}, nil, err
	case m.kv != 0:
		// A POST here would overwrite the secret.
		return secret.Secret{}, nil, secret.Errorf(secret.Unsupported,
			"%s is a KV secret, which takes no parameters and no method. Remove them.", ref.Path).On("parameters")
	case ref.Version != "":
		return secret.Secret{}, nil, secret.Errorf(secret.Unsupported,
			"%s belongs to the %s engine, which keeps no versions. Remove the version.", ref.Path, m.engine).On("version")
	}
	reply, held, err := c.DoLeased(ctx, req, func(reply *Reply) *lease.Terms { return c.issuedTerms(m, ref, reply) })
	if err != nil {
		return secret.Secret{}, nil, err
	}
	s := secret.Secret{Meta: secret.Meta{Status: secret.StatusLive}, Value: reply.Data}
	if token := reply.Auth; token != nil {
		fields, _ := s.Value.Fields()
		s.Value = secret.NewValue(merged(fields, map[string]any{"client_token": token.Value.Reveal(), "accessor": token.Accessor}))
	}
	if err = s.Value.CheckDepth(); s.Value.IsNull() {
		err = reply.Lacks("any data")
	}
	if held == nil {
		return s, nil, err // not a nil *Lease, which would not compare as nil
	}
	if err != nil {
		_ = held.End(ctx) // the sweep tries again
		return secret.Secret{}, nil, err
	}
	if m.engine == awsEngine {
		awaitIAMKey(unbounded, reply, ask)
	}
	return s, held, nil
}

// issuedTerms are the terms of the lease or the token that a request for ref made, if any.
func (c *Client) issuedTerms(m mount, ref secret.Ref, reply *Reply) *lease.Terms {
	switch {
	case renewsExisting(m, ref.Path):
		return nil
	case m.engine == awsEngine && isSTS(reply.Data):
		return stsTerms(c.LeaseTerms(reply, ref.Namespace))
	}
	return cmp.Or(c.LeaseTerms(reply, ref.Namespace), c.tokenTerms(reply.Auth, ref.Namespace, false))
}

// renewsExisting reports a path whose reply holds a token or a lease that this run did not make.
func renewsExisting(m mount, path string) bool {
	below := strings.TrimPrefix(path, m.path)
	switch strings.TrimPrefix(m.engine, "ns_") {
	case "token", "system":
		return strings.HasPrefix(below, "renew") || strings.HasPrefix(below, "leases/renew")
	}
	return false
}

func issueRequest(ref secret.Ref, ask secret.IssueRequest) (Request, error) {
	req := Request{Class: Mints, Method: ask.Method, Path: ref.Path, Namespace: ref.Namespace, Secrets: []secret.Value{ask.Parameters}}
	parameters, ok := ask.Parameters.Fields()
	if !ok && !ask.Parameters.IsNull() {
		return req, secret.Errorf(secret.Invalid, `The parameters must be an object, such as { ttl = "15m" }.`).On("parameters")
	}
	if req.Method == "" {
		if req.Method = http.MethodGet; ok {
			req.Method = http.MethodPost
		}
	}
	switch req.Method {
	case http.MethodPost, http.MethodPut:
		req.Body = parameters
		return req, nil
	case http.MethodGet:
		var err error
		req.Query, err = queryOf(parameters)
		return req, err
	}
	return req, secret.Errorf(secret.Invalid, "The method must be GET, POST or PUT.").On("method")
}

func queryOf(parameters map[string]any) (url.Values, error) {
	query := url.Values{}
	for name, value := range parameters {
		items, isList := value.([]any)
		if !isList {
			items = []any{value}
		}
		for _, item := range items {
			switch item.(type) {
			case nil:
			case map[string]any, []any:
				return nil, secret.Errorf(secret.Invalid, "The parameter %q is nested, and the query of a GET takes only "+
					"plain values and lists of them. Flatten it, or use POST.", name).On("parameters")
			default:
				query.Add(name, secret.NewValue(item).Text())
			}
		}
	}
	return query, nil
}

// awsEngine is the type of the secrets engine that issues AWS credentials.
const awsEngine = "aws"

// isSTS tells temporary credentials from an IAM user's key. Older versions of the engine have
// only the second name.
func isSTS(data secret.Value) bool {
	return textField(data, "session_token") != "" || textField(data, "security_token") != ""
}

// stsTerms adapts the terms of a lease to STS credentials. AWS honours those until they expire,
// whatever becomes of the lease or its token. Revoking the lease only clears Vault's record of
// it, so a failure is nothing to report.
func stsTerms(ofLease *lease.Terms) *lease.Terms {
	if ofLease == nil {
		return nil
	}
	return &lease.Terms{
		Kind: "STS credential", ID: ofLease.ID, TTL: ofLease.TTL, Standalone: true,
		End: func(ctx context.Context) error {
			_ = ofLease.End(ctx)
			return nil
		},
	}
}

// awaitIAMKey waits for a key that the engine has just made. A static role's key has no lease,
// and is not new.
func awaitIAMKey(ctx context.Context, reply *Reply, ask secret.IssueRequest) {
	id, key := textField(reply.Data, "access_key"), textField(reply.Data, "secret_key")
	if ask.AwaitAWSKey != nil && reply.LeaseID != "" && id != "" && key != "" && !isSTS(reply.Data) {
		ask.AwaitAWSKey(ctx, id, secret.NewValue(key))
	}
}
