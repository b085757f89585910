package migrate

import (
	"bytes"
	"encoding/json"
	"flag"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/rogpeppe/go-internal/diff"
	"github.com/rogpeppe/go-internal/txtar"

	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/provider"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/tfdata"
)

var update = flag.Bool("update", false, "record what the golden cases give")

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

var testSchemas = sync.OnceValue(func() tfdata.Types { return must(tfdata.ParseSchemas(must(os.ReadFile("testdata/schemas.json")))) })

// A goldenCase is an archive of testdata/cases. Its first line may have flags. It has a configuration,
// a state in the form of cannedState, and below want/ the report and the files that change.
type goldenCase struct {
	*txtar.Archive
	name string
}

func goldenCases() []goldenCase {
	var cases []goldenCase
	for _, path := range must(filepath.Glob("testdata/cases/*.txtar")) {
		cases = append(cases, goldenCase{must(txtar.ParseFile(path)), path})
	}
	return cases
}

func isWanted(f txtar.File) bool { return strings.HasPrefix(f.Name, "want/") }

// prepare writes the configuration, each file as respell gives it.
func (c goldenCase) prepare(t testing.TB, respell func(name, text string) (string, string)) (options, cliOutput) {
	dir, known := t.TempDir(), cliOutput{schemas: testSchemas()}
	for _, f := range c.Files {
		if f.Name == "state" {
			known.state = cannedState(string(f.Data))
		} else if !isWanted(f) {
			name, text := respell(f.Name, string(f.Data))
			writeFile(t, filepath.Join(dir, name), text)
		}
	}
	args := []string{"--prefix=secret/shop", dir}
	if first, _, _ := strings.Cut(string(c.Comment), "\n"); strings.HasPrefix(first, "--") {
		args = append(args, strings.Fields(first)...)
	}
	opts := must(parseArguments(args)).options
	opts.check = provider.Check
	return opts, known
}

func asItIs(name, text string) (string, string) { return name, text }

func writeFile(t testing.TB, path, text string) {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
}

var cannedInstance = regexp.MustCompile(`(?m)^(?:(module\.\S+?)\.)??(data\.)?(\w+)\.(\w+)(?:\[(\S+)\])? (\{.*\}) ?(\w*)$`)

// cannedState makes a state from lines of an address, its attributes and any status.
func cannedState(lines string) []byte {
	var resources []any
	for _, match := range cannedInstance.FindAllStringSubmatch(lines, -1) {
		instance := map[string]any{"attributes": json.RawMessage(match[6]), "status": match[7]}
		if match[5] != "" {
			instance["index_key"] = json.RawMessage(match[5])
		}
		mode := "managed"
		if match[2] != "" {
			mode = "data"
		}
		resources = append(resources, map[string]any{
			"module": match[1], "mode": mode, "type": match[3], "name": match[4], "instances": []any{instance},
		})
	}
	return must(json.Marshal(map[string]any{"version": 4, "terraform_version": "1.11.0", "lineage": "test", "resources": resources}))
}

func TestGoldenCases(t *testing.T) {
	for _, c := range goldenCases() {
		t.Run(filepath.Base(c.name), func(t *testing.T) {
			opts, known := c.prepare(t, asItIs)
			r := must(migrate(opts, known))
			got := &txtar.Archive{Comment: c.Comment, Files: slices.DeleteFunc(slices.Clone(c.Files), isWanted)}
			for _, change := range r.changes {
				got.Files = append(got.Files, txtar.File{Name: "want/" + change.name, Data: change.after})
			}
			got.Files = append(got.Files, txtar.File{Name: "want/report", Data: []byte(r.report() + r.conclusion("terraform", false))})
			if *update {
				writeFile(t, c.name, string(txtar.Format(got)))
			} else if difference := diff.Diff("want", txtar.Format(c.Archive), "got", txtar.Format(got)); difference != nil {
				t.Errorf("if this is right, run the test with -update:\n%s", difference)
			}

			if err := write(r.changes, os.Rename); err != nil {
				t.Fatal(err)
			}
			if again := must(migrate(opts, known)); len(again.changes) > 0 || again.leaks != r.leaks {
				t.Errorf("a second run says that secrets remain: %v, and changes:\n%s", again.leaks, again.diff())
			}
		})
	}
}

func TestSpacesAtTheEndsOfLinesChangeNothingElse(t *testing.T) {
	trimmed := func(text []byte) string { return regexp.MustCompile(`(?m)[ \t]+$`).ReplaceAllString(string(text), "") }
	withSpaces := func(name, text string) (string, string) { return name, strings.ReplaceAll(text, "}\n", "} \t\n") }
	for _, c := range goldenCases() {
		changes := must(migrate(c.prepare(t, withSpaces))).changes
		for i, plain := range must(migrate(c.prepare(t, asItIs))).changes {
			if got, want := trimmed(changes[i].after), trimmed(plain.after); got != want {
				t.Errorf("%s:\n%s", c.name, diff.Diff("want", []byte(want), "got", []byte(got)))
			}
		}
	}
}

func TestTheDiffWithholdsTheDefaultOfASensitiveVariable(t *testing.T) {
	c := goldenCase{Archive: txtar.Parse([]byte(`-- main.tf --
variable "conn" {
  sensitive = true
  default   = "Zebra-plain-4711"
}
provider "postgresql" { password = var.conn }
`))}
	if text := must(migrate(c.prepare(t, asItIs))).diff(); strings.Contains(text, "Zebra") || !strings.Contains(text, "(withheld)") {
		t.Error(text)
	}
}

func TestAVariableThatIsLeftCountsAsASecretBeforeThereIsAState(t *testing.T) {
	c := goldenCase{Archive: txtar.Parse([]byte(`-- main.tf --
variable "pw" { sensitive = true }
resource "aws_db_instance" "db" { password = var.pw }
`))}
	if r := must(migrate(c.prepare(t, asItIs))); !r.leaks {
		t.Errorf("no secret is said to remain:\n%s", r.report())
	}
}

func TestFilesKeepTheirLineEndsMarksAndNames(t *testing.T) {
	for name, respell := range map[string]func(name, text string) (string, string){
		"CRLF":                  func(name, text string) (string, string) { return name, strings.ReplaceAll(text, "\n", "\r\n") },
		"a byte-order mark":     func(name, text string) (string, string) { return name, "\ufeff" + text },
		"no last line break":    func(name, text string) (string, string) { return name, strings.TrimSuffix(text, "\n") },
		"the names of OpenTofu": func(name, text string) (string, string) { return strings.Replace(name, ".tf", ".tofu", 1), text },
	} {
		onlyNative := func(name, text string) (string, string) {
			if strings.HasSuffix(name, ".json") {
				return name, text
			}
			return respell(name, text)
		}
		for _, c := range goldenCases() {
			t.Run(name+"/"+filepath.Base(c.name), func(t *testing.T) {
				changesOf := func(opts options, known cliOutput) []change {
					known.tofu = true
					return must(migrate(opts, known)).changes
				}
				changes, wanted := changesOf(c.prepare(t, onlyNative)), changesOf(c.prepare(t, asItIs))
				if len(changes) != len(wanted) {
					t.Fatalf("%d files change, want %d", len(changes), len(wanted))
				}
				for i, plain := range wanted {
					name, text := onlyNative(plain.name, string(plain.after))
					if changes[i].name != name || !bytes.Equal(changes[i].after, []byte(text)) {
						t.Errorf("%s is\n%q\nwant %s:\n%q", changes[i].name, changes[i].after, name, text)
					}
				}
			})
		}
	}
}

func TestAnOutputThatAnOlderTerraformWouldRefuseStopsTheRun(t *testing.T) {
	for value, refused := range map[string]bool{
		"random_password.p[0].result": false, "random_password.p[*].result": true, `try(random_password.p[1].result, "none")`: true,
	} {
		c := goldenCase{Archive: &txtar.Archive{Files: []txtar.File{
			{Name: "main.tf", Data: []byte(`module "m" { source = "./m" }`)},
			{Name: "m/main.tf", Data: []byte("resource \"random_password\" \"p\" {\n count = 1\n length = 20\n}\noutput \"o\" { value = " + value + " }")},
		}}}
		opts, known := c.prepare(t, asItIs)
		known.strictOutputs = true
		if _, err := migrate(opts, known); (err != nil) != refused || refused && !strings.Contains(err.Error(), "m/main.tf:5: output.o") {
			t.Errorf("%s: %v", value, err)
		}
	}
}
