package hosted

import (
	"bytes"
	"context"
	"encoding/json"
	"strings"
	"time"

	"github.com/zclconf/go-cty/cty"

	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/host"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/provider/block"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/seal"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/secret"
)

// unsealedPrefix starts a sealed_state that is plain JSON. A move or an import happens in a plan, which may not create the key.
// Until the key exists, state has only what the CLI gave: the old state, or the ID.
const unsealedPrefix = "unsealed:"

// record is the content of sealed_state.
type record struct {
	Type string `json:"type"`
	host.Saved
	// ImportID takes the place of Saved in a record that is not sealed.
	ImportID string `json:"import_id,omitempty"`
	// Applied is false from a move or an import until the next apply.
	Applied bool `json:"applied,omitempty"`

	// A refresh and a destroy get no configuration, and must still hide its secrets.
	// Hidden is model.hidden, and Secrets are the texts in arguments_wo.
	Hidden  []string `json:"hidden,omitempty"`
	Secrets []string `json:"secrets,omitempty"`
	// Given lets a plan hold arguments_wo at the values that were last applied.
	Given host.Given `json:"given,omitempty"`
	tracked
}

// instance is a record that has been opened, with its object as the installed provider has it.
type instance struct {
	record
	object host.Object
	// content and key are what the record was sealed as, and with. Both are nil if it is not sealed.
	content []byte
	key     *seal.Key
}

// argument has what the object was last given for an argument, also where its provider keeps only a hash of that.
func (inst instance) argument(name string) cty.Value {
	given := cty.StringVal(string(inst.Given[name].Config))
	if kept, found := host.Attributes(inst.object.State)[name]; found {
		return cty.TupleVal([]cty.Value{kept, given})
	}
	return given
}

// load opens a state. One that is not sealed has had no refresh recorded, so its object is read here.
func (op *operation) load(ctx context.Context, state model) (*host.Type, instance, error) {
	if op.MetadataOnly {
		return nil, instance{}, secret.ErrMetadataOnly
	}
	cached, wasRefreshed := op.refreshed.Load(state.text("sealed_state"))
	inst, _ := cached.(instance)
	var err error
	if !wasRefreshed {
		if inst, err = op.open(ctx, state.text("sealed_state")); err != nil {
			return nil, inst, err
		}
	}
	op.report.Secrets.Remember(inst.Secrets)
	op.report.Secrets.Disclose(state["arguments"])
	typ, err := op.providers.Resource(ctx, inst.Type, &op.report)
	switch {
	case err != nil || wasRefreshed:
	case inst.ImportID != "":
		inst.object, err = typ.Import(ctx, inst.ImportID)
	default:
		if inst.object, err = typ.Restore(ctx, inst.Saved); err == nil && inst.key == nil {
			inst.object, err = typ.Refresh(ctx, inst.object)
		}
	}
	op.hide(inst.object.State, inst.Hidden)
	return typ, inst, err
}

func (op *operation) open(ctx context.Context, text string) (inst instance, err error) {
	plain, isUnsealed := strings.CutPrefix(text, unsealedPrefix)
	content := []byte(plain)
	if !isUnsealed {
		inst.key = new(seal.Key)
		if content, *inst.key, err = op.keys.Open(ctx, text); err != nil {
			return inst, withoutArgument(err)
		}
		inst.content = content
	}
	if json.Unmarshal(content, &inst.record) != nil || inst.Type == "" {
		return inst, secret.Errorf(secret.Failed, "sealed_state does not hold a resource's state. Restore it from an earlier copy of the state.")
	}
	return inst, nil
}

func (r record) unsealed() (cty.Value, error) {
	content, err := json.Marshal(r)
	if err != nil {
		return cty.NilVal, errUnreadable()
	}
	return cty.StringVal(unsealedPrefix + string(content)), nil
}

// save sets sealed_state in next. It keeps the prior ciphertext if nothing has changed, since no two are alike.
func (inst *instance) save(typ *host.Type, prior, next model, key seal.Key) (err error) {
	if inst.Saved, err = typ.Save(inst.object); err != nil {
		return err
	}
	inst.ImportID = ""
	content, err := json.Marshal(inst.record)
	if err != nil {
		return errUnreadable()
	}
	sealed := prior.text("sealed_state")
	if !bytes.Equal(content, inst.content) || !seal.IsUnder(sealed, key.Ref) {
		sealed, err = key.Seal(content)
	}
	inst.content, inst.key, next["sealed_state"] = content, &key, cty.StringVal(sealed)
	return err
}

// keyRef is the provider's sealing_key.
func (r *run) keyRef() (secret.Ref, error) {
	switch {
	case r.MetadataOnly:
		return secret.Ref{}, secret.ErrMetadataOnly
	case !r.sealingKey.IsKnown():
		return secret.Ref{}, secret.Errorf(secret.NotYetKnown, "The provider's sealing_key is not known until apply.")
	case r.sealingKey.IsNull():
		return secret.Ref{}, secret.Errorf(secret.Unconfigured, "secrets_resource encrypts its state with a key that one of your stores keeps. "+
			"In the provider's block, set sealing_key to a path for it, such as \"secret/shop/sealing-key\". The first apply creates the key.")
	}
	ref, err := block.ParseRef(r.sealingKey.AsString())
	ref.Rev = ""
	return ref, withoutArgument(err)
}

// hasCurrentKey is false for a value that the next apply must seal again.
func (r *run) hasCurrentKey(sealed string) bool {
	ref, err := r.keyRef()
	return err == nil && seal.IsUnder(sealed, ref)
}

// currentKey gets the key at sealing_key, by the keyring's Find or Ensure.
func (r *run) currentKey(ctx context.Context, get func(context.Context, secret.Ref) (seal.Key, error)) (seal.Key, error) {
	ref, err := r.keyRef()
	if err != nil {
		return seal.Key{}, err
	}
	key, err := get(ctx, ref)
	return key, withoutArgument(err)
}

// withoutArgument is for a store's error, which may name an argument that these blocks do not have.
func withoutArgument(err error) error {
	if err == nil {
		return nil
	}
	return secret.AsError(err).On("")
}

// private is the resource's own private state. It holds no secret.
type private struct {
	// Exposed is true from a move out of a readable state until the secrets have changed.
	Exposed bool `json:"exposed,omitempty"`
	// ChangedAt is when the secrets last changed. Unless AgeKnown, it is when they were taken over.
	ChangedAt time.Time `json:"changed_at,omitzero"`
	AgeKnown  bool      `json:"age_known,omitempty"`

	// The rest goes from a plan to its apply. Change is the token of a plannedChange.
	Change string `json:"change,omitempty"`
	// Destroy is false for the deletion in a replacement.
	Destroy bool `json:"destroy,omitempty"`
	// PriorResults is sealed_results before the change. By it, the second plan of a replacement knows which object it replaces.
	PriorResults string `json:"prior_results,omitempty"`
}

// privateKey is in a map of the framework's form, so that the commands read every resource's private state alike.
const privateKey = "hosted"

func decodePrivate(data []byte) (p private) {
	var byKey map[string][]byte
	if json.Unmarshal(data, &byKey) != nil || json.Unmarshal(byKey[privateKey], &p) != nil {
		return private{}
	}
	return p
}

func (p private) encode() []byte {
	inner, _ := json.Marshal(p) // These types always encode.
	data, _ := json.Marshal(map[string][]byte{privateKey: inner})
	return data
}

// lasting leaves out what was for the apply.
func (p private) lasting() private {
	p.Change, p.Destroy, p.PriorResults = "", false, ""
	return p
}

func now() time.Time { return time.Now().UTC().Truncate(time.Second) }
