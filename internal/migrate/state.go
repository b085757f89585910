package migrate

import (
	"bytes"
	"errors"
	"slices"
	"strings"

	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/tfdata"
)

// state is the evidence for what a configuration cannot show: how many instances a block
// has, and what sort of values they hold.
type state struct {
	empty     bool
	instances map[blockID][]instance
	keys      map[blockID][]string // of each block or module call that has for_each
	paths     map[string]bool      // the secrets that the stack reads or writes already
	engines   map[string]bool      // the mounts of Vault that are known not to be KV
	values    map[string]bool      // what a diff must not show

	remoteReaders map[blockID]bool // the calls of remote modules that have a data source
}

type blockID struct {
	module  *module
	address string
}

type instance struct {
	tfdata.Instance
	steps []addressStep // the module calls on the way, and then its own block
}

// An addressStep is a block with the key of one of its instances.
type addressStep struct {
	block blockID
	key   any // as in tfdata.Instance
}

func (i instance) text(name string) string { return i.Attributes.Get(name).Text() }

func (i instance) number(name string) float64 { return i.Attributes.Get(name).Number() }

// valuesAt gives an argument's value in each of the nested blocks that a path of names leads through.
func valuesAt(v tfdata.Value, path []string) (values []tfdata.Value) {
	switch {
	case len(path) == 0:
		return []tfdata.Value{v}
	case v.IsObject():
		return valuesAt(v.Get(path[0]), path[1:])
	}
	for _, element := range v.Elements() {
		values = append(values, valuesAt(element, path)...)
	}
	return values
}

func (s *state) of(b *block) []instance { return s.instances[blockID{b.module, b.address}] }

func readState(text []byte, root *module) (*state, error) {
	s := &state{
		empty: true, instances: map[blockID][]instance{}, keys: map[blockID][]string{}, paths: map[string]bool{}, values: map[string]bool{},
		engines: map[string]bool{"sys": true, "auth": true, "identity": true, "cubbyhole": true}, remoteReaders: map[blockID]bool{},
	}
	if len(bytes.TrimSpace(text)) == 0 {
		return s, nil
	}
	document, err := tfdata.ParseJSON(string(text))
	tfdata.StateReader{
		Instance: func(i tfdata.Instance) { s.add(root, instance{Instance: i}) },
		Output:   func(string, string, tfdata.Value) {},
		Fail:     func(damage error) { err = damage },
	}.State(document)
	if err != nil || document.Get("version").Raw() != "4" {
		return nil, errors.New("`state pull` did not print a state of version 4. Check that no wrapper adds to its output")
	}
	s.empty = len(document.Get("resources").Elements()) == 0
	return s, nil
}

func (s *state) add(root *module, i instance) {
	s.addPath(i)
	i.Sensitive(func(path []string) {
		if len(path) > 0 {
			i.Attributes.Get(path[0]).Leaves(s.addValue)
		}
	})
	id, calls, local := resolve(root, tfdata.Qualify(i.Module, i.Type.Address(i.Name)))
	if !local {
		if id.module == nil && i.Type.Kind == tfdata.Data && !makesPolicy(i.Type) {
			s.remoteReaders[calls[len(calls)-1].block] = true
		}
		return
	}
	i.steps = append(calls, addressStep{id, i.Key})
	s.instances[id] = append(s.instances[id], i)
	for _, step := range i.steps {
		if key, ok := step.key.(string); ok {
			s.keys[step.block] = append(s.keys[step.block], key)
		}
	}
}

// addPath records the secret or the mount that an instance stands for.
func (s *state) addPath(i instance) {
	resourceType, path := i.Type.Name, tfdata.StoredAt(i.Type.Name, i.Attributes)
	s.paths[strings.Trim(path, "/")] = true
	isKV := slices.Contains([]string{"kv", "kv-v2", "generic"}, i.text("type"))
	isEngine := strings.HasPrefix(resourceType, "vault_") && strings.HasSuffix(resourceType, "_secret_backend")
	if isEngine || resourceType == "vault_mount" && !isKV {
		s.engines[strings.Trim(path, "/")] = true
	}
}

// isInOtherEngine reports whether a path of Vault's is known to be outside KV.
func (s *state) isInOtherEngine(path string) bool {
	for end, character := range path {
		if character == '/' && s.engines[path[:end]] {
			return true
		}
	}
	return false
}

// addValue records each line of a string, and of the strings inside it if it is a JSON object.
func (s *state) addValue(_ []string, v tfdata.Value) {
	if !v.IsString() {
		return
	}
	if inner, _ := tfdata.ParseJSON(v.Text()); inner.IsObject() {
		inner.Leaves(s.addValue)
	}
	for line := range strings.Lines(v.Text()) {
		s.values[strings.TrimSpace(line)] = true
	}
}

// resolve finds the block at an address whose last part has no key, if that is in a local module.
// Otherwise the steps end at the call of the remote one.
func resolve(root *module, address string) (id blockID, steps []addressStep, local bool) {
	calls, address := tfdata.SplitModule(address)
	m := root
	for _, call := range calls {
		steps = append(steps, addressStep{blockID{m, "module." + call.Name}, call.Key})
		if m = m.children[call.Name]; m == nil {
			return id, steps, false
		}
	}
	// A finding of audit's may be of a deposed object, or of no block at all.
	return blockID{m, address}, steps, areIdentifiers(strings.Split(address, "."))
}
