package migrate

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/rogpeppe/go-internal/diff"
	"github.com/zclconf/go-cty/cty"

	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/audit"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/host"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/tfdata"
)

// A remark is a sentence or two about a line of the configuration.
type remark struct {
	at   place
	text string
}

func remarkAt(at place, format string, args ...any) *remark {
	return &remark{at, fmt.Sprintf(format, args...)}
}

// after puts another sentence first.
func (r remark) after(format string, args ...any) *remark {
	return &remark{r.at, fmt.Sprintf(format, args...) + " " + r.text}
}

func (r remark) String() string {
	if r.at.file == "" {
		return r.text
	}
	return r.at.String() + ": " + r.text
}

// An entry is what the report says of one block.
type entry struct {
	address string
	at      place
	details []*remark
	others  []entry // the blocks that have the same details
}

// describe fills in what moved, what is left and the notes.
func (m *migration) describe(r *result) {
	r.leaks = len(r.remaining) > 0
	for _, c := range m.conversions {
		switch {
		case c.moves:
			r.moved = append(r.moved, entry{address: c.address, at: c.place(), details: []*remark{{text: m.destination(c)}}})
		case c.isSource(), c.Role == tfdata.Stores && len(c.problems) > 0 && !c.isFedBySource():
			r.left = append(r.left, entry{address: c.address, at: c.place(), details: sorted(c.problems)})
			r.leaks = r.leaks || len(c.instances) > 0 || m.state.empty
		}
	}
	for _, module := range m.config.modules {
		for _, b := range module.blocks {
			if problems := m.hosts.refused[b.key()]; problems != nil && b.conversion == nil && m.hasOwnSecret(b) {
				r.left = append(r.left, entry{address: b.address, at: b.place(), details: sorted(problems)})
				r.leaks = r.leaks || m.state.empty
			}
			if b.conversion != nil && b.conversion.readsOnlyIdentifier() {
				m.note(b.place(), "%s is taken for no secret, since it goes only to arguments that take an ID or a name.", b.address)
			}
		}
		for _, address := range slices.Sorted(maps.Keys(module.readOnly.declared)) {
			typ := tfdata.ParseAddress(address).Type
			next := tfdata.Successors[typ]
			// Whether a random_string, a random_id or a parameter is a secret is for audit to say.
			maybe := slices.Contains([]string{"random_string", "random_id", "aws_ssm_parameter"}, typ.Name)
			if isConverted(next) && next.Role != tfdata.Signs && !maybe && module.byAddress[address] == nil {
				why := module.readOnly.declared[address]
				r.left = append(r.left, entry{address: address, at: why.at, details: []*remark{why}})
				r.leaks = r.leaks || m.state.empty
			}
		}
	}
	if m.noteRemoteSources(); len(r.changes) > 0 {
		m.noteSurroundings(r.changes)
	}
	m.noteWaysAroundHosting()
	if m.state.empty {
		m.note(place{}, "The state is empty, so nothing was checked against it. If the stack exists, check the workspace and the backend.")
	}
	r.notes = sorted(m.notes)
}

func sorted(remarks []*remark) []*remark {
	compare := func(a, b *remark) int {
		return cmp.Or(cmp.Compare(a.at.file, b.at.file), a.at.line-b.at.line, cmp.Compare(a.text, b.text))
	}
	return slices.CompactFunc(slices.SortedFunc(slices.Values(remarks), compare), func(a, b *remark) bool { return *a == *b })
}

const pathsShown = 4

func (m *migration) destination(c *conversion) string {
	if c.Role == tfdata.Input {
		return "It becomes ephemeral. A saved plan no longer has its value, so give it to the apply too."
	}
	text := "It becomes " + c.newAddress()
	if c.Type == "data" && c.newName != "" && c.reader != "" {
		text += " and " + c.readerAddress()
	}
	if c.residence != nil {
		text += ", in the secret that " + c.residence.home.address + " wrote. Renaming that secret will rotate it"
	} else if c.Role == tfdata.Generates && len(c.instances) > 0 {
		var paths []string
		for _, i := range c.instances[:min(len(c.instances), pathsShown)] {
			paths = append(paths, m.instancePath(i, c.segment))
		}
		text += ", in " + m.store + " at " + strings.Join(paths, ", ")
		if more := len(c.instances) - len(paths); more > 0 {
			text += " and " + tfdata.Count(more, "more path") + " below the prefix"
		}
	}
	return text + "."
}

// noteSurroundings tells of what the edits bear on, and migrate does not edit.
func (m *migration) noteSurroundings(changes []change) {
	for _, at := range m.config.unread {
		m.note(at, "This CLI does not read the file, so it is unchanged. If you use the other CLI too, make the same edits in it.")
	}
	for _, c := range changes {
		if strings.HasPrefix(c.name, "../") {
			m.note(place{file: c.name},
				"This is outside the root module. Any other configuration that calls the module needs migrating too.")
		}
	}
	m.noteWorkspaces()
	m.noteDeferredReads()
}

func (m *migration) noteWorkspaces() {
	generates := func(c *conversion) bool { return c.moves && c.Role == tfdata.Generates && c.residence == nil }
	if m.paths.addsWorkspace && slices.ContainsFunc(m.conversions, generates) {
		m.note(place{}, "The new paths have the workspace in them, so that no two workspaces share a secret. "+
			"To choose its place, put %s in --prefix. Only the current workspace's state was checked.", workspaceInPath)
	}
}

// report is what follows the diff, up to the last lines.
func (r *result) report() string {
	return section("Moves:", r.moved, entry.String) +
		section("Left as it is:", withoutRepeats(r.left), entry.String) +
		section("Notes:", r.notes, func(note *remark) string { return wrapped(note.String(), "  ", "    ") }) +
		section("Still in state after the apply (`audit` has advice for each):", r.remaining,
			func(address string) string { return wrapped(address, "  ", "    ") })
}

// withoutRepeats says each reason once. Blocks that stay for the very same reasons are listed together, and
// advice that was given before is referred to.
func withoutRepeats(entries []entry) (shown []entry) {
	byReasons, advisedAt := map[string]int{}, map[string]place{}
	for _, e := range entries {
		reasons := fmt.Sprint(e.details)
		if i, seen := byReasons[reasons]; seen {
			shown[i].others = append(shown[i].others, e)
			continue
		}
		e.details = slices.Clone(e.details)
		for i, detail := range e.details {
			cause, advice, _ := strings.Cut(detail.text, ". ")
			if first, seen := advisedAt[advice]; seen && advice != "" {
				e.details[i] = remarkAt(detail.at, "%s. See %s above.", cause, first)
			} else {
				advisedAt[advice] = detail.at
			}
		}
		byReasons[reasons], shown = len(shown), append(shown, e)
	}
	return shown
}

func section[T any](title string, items []T, lines func(T) string) string {
	if len(items) == 0 {
		return ""
	}
	var out strings.Builder
	for _, item := range items {
		out.WriteString(lines(item))
	}
	return title + "\n" + out.String() + "\n"
}

func (e entry) String() string {
	var text string
	for _, block := range append([]entry{e}, e.others...) {
		text += wrapped(fmt.Sprintf("%s (%s)", block.address, block.at), "  ", "  ")
	}
	for _, detail := range e.details {
		text += wrapped(detail.String(), "    ", "      ")
	}
	return text
}

const reportWidth = 110

// wrapped breaks text into lines. It drops what a name in state could use to command a terminal.
func wrapped(text, first, rest string) string {
	var out strings.Builder
	line := first
	for i, word := range strings.FieldsFunc(text, func(r rune) bool { return r == ' ' || unicode.IsControl(r) }) {
		switch {
		case i == 0:
		case len(line)+1+len(word) > reportWidth:
			out.WriteString(line + "\n")
			line = rest
		default:
			line += " "
		}
		line += word
	}
	return out.String() + line + "\n"
}

// knownSecrets gives those in state, and the defaults of the sensitive variables.
func (m *migration) knownSecrets() map[string]bool {
	values := maps.Clone(m.state.values)
	for s := range m.sites {
		if s.block.Type == "variable" && s.is("default") && literal(s.block.argument("sensitive")).RawEquals(cty.True) {
			for _, text := range host.Texts(s.block.module.constant(s.Expr)) {
				values[text] = true
			}
		}
	}
	return values
}

// diff shows the changes. A configuration may spell a secret out, so those in its lines are withheld.
func (r *result) diff() string {
	var out strings.Builder
	w := audit.NewWithholder(slices.Collect(maps.Keys(r.values)))
	for _, c := range r.changes {
		_, text, _ := strings.Cut(string(diff.Diff("a/"+c.name, w.Withhold(c.before), "b/"+c.name, w.Withhold(c.after))), "\n")
		out.WriteString(text + "\n")
	}
	return out.String()
}
