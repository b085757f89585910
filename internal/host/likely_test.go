package host

import (
	"encoding/base64"
	"slices"
	"testing"

	"github.com/zclconf/go-cty/cty"
)

func TestSecretsArePickedOutOfSettingsAndScripts(t *testing.T) {
	const generated, handedOut = "q7ZkR2mXw9LpT4vB", "ba!tt%ery-h(rse"
	object := func(pairs ...string) []cty.Value {
		attributes := map[string]cty.Value{}
		for pair := range slices.Chunk(pairs, 2) {
			attributes[pair[0]] = cty.StringVal(pair[1])
		}
		return []cty.Value{cty.ObjectVal(attributes)}
	}
	for name, c := range map[string]struct {
		marked, searched []cty.Value
		want             []string
	}{
		"by name":           {nil, object("METRICS_KEY", "metrics-1", "LOG_LEVEL", "info", "API", "https://example.com"), []string{"metrics-1"}},
		"names of secrets":  {nil, object("secret_name", "shop-db-1", "key", "DB_PASSWORD", "TOKEN", "token-22"), []string{"token-22"}},
		"generated":         {nil, object("user_data", "enrol "+generated+" AWSLambdaBasicExecutionRole"), []string{generated}},
		"handed out":        {nil, object("user_data", "enrol '"+handedOut+"' --all"), []string{handedOut}},
		"in a URL":          {nil, object("url", "postgres://shop:hunter2@db/shop"), []string{"hunter2"}},
		"marked":            {object("A", "first-11", "B", "second-2", "username", "shop-app", "mode", "fast"), nil, []string{"first-11", "second-2"}},
		"a marked word":     {[]cty.Value{cty.StringVal("hunter")}, nil, []string{"hunter"}},
		"a marked document": {[]cty.Value{cty.StringVal("replicas: 2\nauth: " + generated)}, nil, []string{generated}},
		"beside a certificate": {
			object("ca.crt", "-----BEGIN CERTIFICATE-----\nMIIBszCCAVmgAwIBAgIUq7Zk\n-----END CERTIFICATE-----\n", "tls.key", generated),
			nil, []string{generated},
		},
		"beside switches": {
			nil, object("user_data", "token_ttl=7 use_key=true token_file=/etc/agent/token TOKEN=$AGENT_TOKEN "+generated), []string{generated},
		},
		"in an encoded script": {
			nil, object("user_data_base64", base64.StdEncoding.EncodeToString([]byte("#!/bin/sh\nenrol "+generated))), []string{generated},
		},
		"under a misleading name": {
			object("key", generated, "SENDGRID", "second-2", "client_id", "shop-app", "password", "first-11"),
			nil, []string{"first-11", generated, "second-2"},
		},
		"nothing stands out": {nil, object("content", "plain words"), []string{"plain words"}},
	} {
		if got := likelySecrets(c.marked, c.searched, []string{handedOut}); !slices.Equal(got, c.want) {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}
