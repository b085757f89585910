package hosted_test

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/hashicorp/terraform-plugin-go/tfprotov6"

	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/acctest"
)

// generator writes one recorder_thing in both syntaxes. Each choice depends on its place, and a quarter of them change in each round.
type generator struct {
	seed  string
	round int
}

func (g generator) choose(place string, among int) int {
	roll := func(parts ...any) int {
		sum := sha256.Sum256(fmt.Append(nil, g.seed, place, parts))
		return int(binary.BigEndian.Uint16(sum[:]))
	}
	last := g.round
	for last > 0 && roll(last, "changes")%4 != 0 {
		last--
	}
	return roll(last) % among
}

func (g generator) pick(place string, choices ...string) string {
	return choices[g.choose(place, len(choices))]
}

const unknown = "terraform_data.unknown.id"

// objects returns up to three, each written by write.
func (g generator) objects(place string, single bool, write func(place string)) {
	count := []int{0, 0, 0, 0, 0, 1, 2, 3}[g.choose(place, 8)]
	for i := range count {
		if i == 0 || !single {
			write(fmt.Sprint(place, i))
		}
	}
}

// attributes are written alike in a block and in an object.
func (g generator) attributes(place string, all []*attribute) (text string) {
	for _, a := range all {
		at, value := place+"."+a.Name, ""
		switch a.Name {
		case "plain", "either":
			value = g.pick(at, "", "", "", `"a"`, `"a"`, `"b"`, "7", unknown)
		case "labels":
			value = g.pick(at, "", "", "", "{}", `{ x = "1" }`, `{ x = "2", y = "1" }`, "{ y = "+unknown+" }")
		case "members":
			value = g.pick(at, "", "", "", "", "[]", `["a", "b"]`)
		case "fixed":
			value = g.pick(at, "", "", `"a"`)
		case "anything":
			value = g.pick(at, "", `"a"`, `[1, "a", null]`, `{ x = { y = [] }, z = 0.1 }`, "{ x = "+unknown+" }")
		}
		if a.NestedType != nil {
			var objects []string
			nesting := a.NestedType.Nesting
			g.objects(at, nesting == tfprotov6.SchemaObjectNestingModeSingle, func(place string) {
				objects = append(objects, "{\n"+g.attributes(place, a.NestedType.Attributes)+"}")
			})
			value = collection(objects, int(nesting))
		}
		if value != "" {
			text += a.Name + " = " + value + "\n"
		}
	}
	return text
}

// collection writes objects for a nesting mode, whose numbers are the same for blocks and attributes.
func collection(objects []string, nesting int) string {
	switch mode := tfprotov6.SchemaNestedBlockNestingMode(nesting); {
	case len(objects) == 0:
		return ""
	case mode == tfprotov6.SchemaNestedBlockNestingModeList || mode == tfprotov6.SchemaNestedBlockNestingModeSet:
		return "[" + strings.Join(objects, ", ") + "]"
	case mode == tfprotov6.SchemaNestedBlockNestingModeMap:
		text := ""
		for i, object := range objects {
			text += fmt.Sprintf("k%d = %s\n", i, object)
		}
		return "{\n" + text + "}"
	}
	return objects[0]
}

func (g generator) body(place string, b *body) (native, hosted string) {
	native = g.attributes(place, b.Attributes)
	hosted = native
	for _, block := range b.BlockTypes {
		var objects []string
		single := block.Nesting == tfprotov6.SchemaNestedBlockNestingModeSingle || block.Nesting == tfprotov6.SchemaNestedBlockNestingModeGroup
		g.objects(place+"."+block.TypeName, single, func(place string) {
			label := ""
			if block.Nesting == tfprotov6.SchemaNestedBlockNestingModeMap {
				label = fmt.Sprintf(`"k%d"`, len(objects))
			}
			asBlock, asObject := g.body(place, block.Block)
			native += fmt.Sprintf("%s %s {\n%s}\n", block.TypeName, label, asBlock)
			objects = append(objects, "{\n"+asObject+"}")
		})
		if value := collection(objects, int(block.Nesting)); value != "" {
			hosted += block.TypeName + " = " + value + "\n"
		}
	}
	return native, hosted
}

var ignorable = []string{"", "", "", "", "all", "plain", "labels", `labels["x"]`, "set_block", "list_block[0].either", "fixed", "anything"}

func (g generator) pair(name string) string {
	native, hosted := g.body(name, thing)
	ignored := generator{seed: g.seed}.pick(name, ignorable...)
	inLifecycle, inList := "["+ignored+"]", fmt.Sprintf("[%q]", ignored)
	switch ignored {
	case "":
		inList = "null"
	case "all":
		inLifecycle = "all"
	}
	return fmt.Sprintf(`
		resource "recorder_thing" %[1]q {
		  name = %[1]q
		  %[2]s
		  lifecycle { ignore_changes = %[4]s }
		}
		resource "secrets_resource" %[1]q {
		  type = "recorder_thing"
		  arguments = {
		    name = %[1]q
		    %[3]s
		  }
		  ignore_changes = %[5]s
		}`, name, native, hosted, inLifecycle, inList)
}

// The provider's settings are unknown in each plan, as are some arguments. HOSTED_SEED chooses other cases.
func TestAccAHostedProviderIsSentWhatTheCLISends(t *testing.T) {
	t.Parallel()
	acctest.RequireFull(t)
	const cases, rounds = 30, 4
	s, seed := newStack(t, ""), cmp.Or(os.Getenv("HOSTED_SEED"), "1")
	s.Setenv("TF_LOG", "")
	for round := range rounds + 1 {
		// The round is part of a plan, so it must be known. With nothing left to plan, it need not be.
		command, stamp := "apply", fmt.Sprint(round)
		config := fmt.Sprintf(`resource "terraform_data" "unknown" { triggers_replace = %d }`+"\n", round)
		if round == rounds {
			command, stamp = "plan", unknown
		}
		for i := range cases {
			config += generator{seed, round}.pair(fmt.Sprint("case", i))
		}
		config += fmt.Sprintf("\nprovider \"recorder\" {\n log = %q\n round = %s\n}\n", filepath.Join(s.logs, "native"), stamp)
		s.host(fmt.Sprintf("recorder = { log = %q, round = %s }", filepath.Join(s.logs, "hosted"), stamp), "key")
		s.WriteFile("main.tf", config).Run(command)
		s.wantSameRequests(fmt.Sprint("round ", round, " of seed ", seed), cases)
		if round == rounds {
			s.Run("destroy")
			s.wantSameRequests("the destroy", cases)
		}
	}
}

// wantSameRequests allows the hosted side one thing more: it plans again when only its record of the arguments changes.
func (s *stack) wantSameRequests(when string, atLeast int) {
	s.t.Helper()
	native, hosted := s.takeLog("native"), s.takeLog("hosted")
	if !s.CLI.Has(acctest.Identity) {
		for i := range hosted {
			hosted[i] = strings.Replace(hosted[i], "identity=true", "identity=false", 1)
		}
	}
	if len(native) < atLeast {
		s.t.Fatalf("in %s the CLI sent only %d requests", when, len(native))
	}
	for _, line := range native {
		if !slices.Contains(hosted, line) {
			s.t.Errorf("in %s only the CLI sent %.60s", when, line)
		}
	}
	for _, line := range hosted {
		if !slices.Contains(native, line) && !strings.HasPrefix(line, "plan ") {
			s.t.Errorf("in %s only the host sent %.60s", when, line)
		}
	}
	if s.t.Failed() {
		s.t.FailNow()
	}
}
