package audit

import (
	"fmt"
	"slices"
	"strings"

	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/tfdata"
)

// file searches a saved plan, or the documents in a text and the log lines around them.
func (s *scanner) file(f tfdata.File) {
	s.allowance = f.Allowance
	if f.Archive != nil {
		s.fail(s.savedPlan(f.Archive))
		return
	}
	for _, root := range f.Documents {
		if s.err == nil {
			s.document(root)
		}
	}
	s.numberLines(f.Text)
	if s.fail(f.Err); s.err == nil {
		s.offset = 0
		s.searchAgain("(text around the JSON)", f.Log)
	}
}

// numberLines turns the hits' offsets into lines, in one pass over the text.
func (s *scanner) numberLines(text string) {
	line, pos := 1, 0
	for _, h := range slices.SortedFunc(slices.Values(s.hits), func(a, b *hit) int { return a.offset - b.offset }) {
		if h.offset > 0 {
			line += strings.Count(text[pos:h.offset], "\n")
			h.line, pos = line, h.offset
		}
	}
}

// document searches a state or the output of `show -json`, and then every value in it that this has left out.
func (s *scanner) document(root tfdata.Value) {
	if tfdata.IsShown(root) {
		s.show(root)
	} else {
		s.state(root)
	}
	s.enter(subject{address: "(document)"})
	s.walk(root, evidence{})
}

func (s *scanner) stateReader() tfdata.StateReader {
	return tfdata.StateReader{Instance: s.instance, Output: s.output, Fail: s.fail}
}

func (s *scanner) state(root tfdata.Value) {
	s.stateReader().State(root)
	if s.lackedSchema && s.part == "" && !writesSchemaMarks(root.Get("terraform_version").Text()) {
		s.note(noteUnmarked)
	}
	// .terraform/terraform.tfstate holds the backend's settings.
	if backend := root.Get("backend"); backend.IsObject() {
		s.backend(backend.Get("type").Text(), backend.Get("config"))
	}
	if store := root.Get("state_store"); store.IsObject() {
		s.stateStore(store.Get("type").Text(), store.Get("config"), store.Get("provider").Get("config"))
	}
}

const noteUnmarked = "The CLI that wrote this state may not have recorded which attributes its providers call sensitive, " +
	"so secrets can be missed. To find more, audit the output of `terraform show -json` or `tofu show -json`, " +
	"or pass the output of `providers schema -json` with --schemas."

// writesSchemaMarks reports whether a CLI of this version copies the schemas' sensitive marks into state. A state
// does not say which of the two CLIs wrote it, but version 1.9 of each does.
func writesSchemaMarks(version string) bool {
	var major, minor int
	_, _ = fmt.Sscanf(version, "%d.%d", &major, &minor) // An unreadable version counts as an old one.
	return major > 1 || major == 1 && minor >= 9
}

// stateStore searches the settings of a backend that a provider implements, and those of that provider.
func (s *scanner) stateStore(typ string, config, providerConfig tfdata.Value) {
	s.enter(subject{kind: backendSubject, address: "state_store." + typ})
	s.walk(config, evidence{})
	s.enter(s.subject, "provider")
	s.walk(providerConfig, evidence{})
}

func (s *scanner) backend(typ string, config tfdata.Value) {
	s.enter(subject{kind: backendSubject, address: "backend." + typ})
	s.walk(config, evidence{})
}

func (s *scanner) output(module, name string, output tfdata.Value) {
	v := output.Get("value")
	if !output.IsObject() {
		v = output
	}
	s.namedValue(outputSubject, tfdata.Qualify(module, "output."), name, v, marksIf(output.Get("sensitive").IsTrue(), ruleSensitiveOutput))
	s.matchOnly(output.Get("type"))
	s.enter(s.subject)
	s.walk(output, evidence{})
}

func (s *scanner) instance(i tfdata.Instance) {
	s.attributes(i, marksAt(i.Sensitive, ruleSensitive))
	if flat := i.Object.Get("attributes_flat"); flat.Exists() {
		s.resource(i.Address, flat, nil)
	}
	s.matchOnly(i.Object.Get("sensitive_attributes"))
	s.walk(i.Object, evidence{})
}

// resource searches a resource's attributes where a file has nothing else of the instance, as in a planned change.
func (s *scanner) resource(a tfdata.Address, attributes tfdata.Value, m *marks) {
	s.attributes(tfdata.Instance{Address: a, Attributes: attributes}, m)
}

func (s *scanner) attributes(i tfdata.Instance, m *marks) {
	sub := instanceSubject(i.Address)
	if tfdata.Successors[i.Type].Migrates() {
		sub.migrateLeaves, sub.unversioned = migrateLeaves(i), !tfdata.HasVersions(i.Type, i)
		sub.defiesTakeover = tfdata.DefiesTakeover(i)
	}
	s.enter(sub)
	s.store.consider(i.Type, i.Attributes)
	if s.catalog.given[i.Type] == nil && !isOwnType(i.Type.Name) && i.Type.Name != "terraform_data" {
		s.lackedSchema = true
	}
	s.walk(i.Attributes, evidence{marks: s.addKnown(m, i.Attributes)})
}

// action searches the arguments that a plan has recorded for an action.
func (s *scanner) action(address, typ string, config tfdata.Value, m *marks) {
	s.part = partActions
	s.enter(subject{kind: actionSubject, address: address, typ: tfdata.TypeOf("action", typ)}, "config")
	s.lackedSchema = s.lackedSchema || s.catalog.given[s.subject.typ] == nil
	s.walk(config, evidence{marks: m.with(s.catalog.sensitive(s.subject.typ))})
}

// namedValue searches the value of an output or a variable.
func (s *scanner) namedValue(kind subjectKind, prefix, name string, v tfdata.Value, m *marks) {
	s.enter(subject{kind: kind, address: prefix + name}, "value")
	s.walk(v, evidence{marks: m, name: s.classifyKey(name)})
}
