package kubernetes

import (
	"encoding/json"
	"slices"
	"strconv"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/secret"
)

// object is a Secret as the API has it. Of a request for metadata, only that part is filled in.
type object struct {
	metav1.TypeMeta
	Metadata  metav1.ObjectMeta `json:"metadata"`
	Type      string            `json:"type,omitempty"`
	Immutable *bool             `json:"immutable,omitempty"`
	Data      map[string][]byte `json:"data,omitempty"`

	// servedAt is the second in which the server answered, by its own clock.
	servedAt time.Time
}

// value has each key as text, or as secret.Bytes if it is not UTF-8.
func (o *object) value() secret.Value {
	fields := make(map[string]any, len(o.Data))
	for key, content := range o.Data {
		if len(content) > 0 || !slices.Contains(blankKeys(o.Type), key) {
			fields[key] = secret.TextOrBytes(content)
		}
	}
	return secret.NewValue(fields)
}

func (o *object) meta() secret.Meta {
	meta := secret.Meta{
		Status:    secret.StatusLive,
		ID:        o.Metadata.Namespace + "/" + o.Metadata.Name,
		Version:   o.Metadata.ResourceVersion,
		CreatedAt: o.Metadata.CreationTimestamp.UTC(),
		Labels:    o.Metadata.Labels,
	}
	writers := o.writers()
	meta.WrittenAt, meta.KeyWrites = lastWrite(meta.CreatedAt, writers), o.keyWrites(writers)
	meta.Edits, _ = strconv.ParseInt(meta.Version, 10, 64) // which counts the writes of the whole cluster
	return meta
}

// The types of Secret whose keys the server checks.
const (
	typeTLS          = "kubernetes.io/tls"
	typeBasicAuth    = "kubernetes.io/basic-auth"
	typeSSHAuth      = "kubernetes.io/ssh-auth"
	typeDockerConfig = "kubernetes.io/dockerconfigjson"
	typeDockercfg    = "kubernetes.io/dockercfg"
	typeAccountToken = "kubernetes.io/service-account-token"
)

// checkOptions lets through any type of the user's own. The server would also take a misspelled
// one of Kubernetes's, and the type could never be corrected.
func checkOptions(opts secret.WriteOptions) error {
	builtIn := []string{"Opaque", typeTLS, typeBasicAuth, typeSSHAuth, typeDockerConfig, typeDockercfg}
	spelling := strings.ToLower(strings.TrimSpace(opts.Type))
	switch {
	case opts.Type == "" || slices.Contains(builtIn, opts.Type):
	case opts.Type == typeAccountToken:
		return secret.Errorf(secret.Unsupported, "Kubernetes fills a Secret of the type %s itself. "+
			"Create it with another provider, and read it with an ephemeral secrets_value.", typeAccountToken).On(secret.OptionType)
	case strings.HasPrefix(spelling, "kubernetes.io/") || spelling == "opaque" || slices.Contains(builtIn, "kubernetes.io/"+spelling):
		return secret.Errorf(secret.Invalid, "Kubernetes has no type of Secret that is spelled %q. Use one of %s, "+
			"or a type of your own such as example.com/license.", opts.Type, secret.QuoteKeys(builtIn)).On(secret.OptionType)
	}
	return nil
}

// blankKeys returns the keys that a type demands, and that may be empty. A certificate can only be
// made once its private key is stored, so the one that is not there yet is written blank, and read as absent.
func blankKeys(secretType string) []string {
	if secretType == typeTLS {
		return []string{"tls.crt", "tls.key"}
	}
	return nil
}

// fitToType adds the blank keys to data, or says what the type demands that data lacks.
func fitToType(ref secret.Ref, secretType string, data map[string][]byte) error {
	for _, key := range blankKeys(secretType) {
		if content, given := data[key]; !given {
			data[key] = []byte{}
		} else if len(content) == 0 {
			return secret.Errorf(secret.Invalid, "The key %q of %s is empty. Give it a value, or leave it out.", key, ref.Whole())
		}
	}
	demand := unmetDemand(secretType, data)
	if demand == "" {
		return nil
	}
	remedy := "Correct the name of the key. If another resource writes that key, add depends_on for that resource."
	if len(data) == 0 {
		remedy = `The provider did not create the Secret, so it does not delete it. Apply on_destroy = "keep" to leave the key there, ` +
			`or "purge" to delete the Secret.`
	}
	return secret.Errorf(secret.Invalid, "%s is of the type %s, which must have %s at all times. Nothing was written. %s",
		ref.Whole(), secretType, demand, remedy)
}

func unmetDemand(secretType string, data map[string][]byte) string {
	isObject := func(key string) bool { return json.Unmarshal(data[key], new(map[string]any)) == nil }
	switch {
	case secretType == typeBasicAuth && data["username"] == nil && data["password"] == nil:
		return `the key "username" or "password"`
	case secretType == typeSSHAuth && len(data["ssh-privatekey"]) == 0:
		return `a value in the key "ssh-privatekey"`
	case secretType == typeDockerConfig && !isObject(".dockerconfigjson"):
		return `a JSON object in the key ".dockerconfigjson"`
	case secretType == typeDockercfg && !isObject(".dockercfg"):
		return `a JSON object in the key ".dockercfg"`
	}
	return ""
}
