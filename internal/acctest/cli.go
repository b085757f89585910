package acctest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"sync"
	"testing"

	"github.com/hashicorp/go-version"
)

// CLI is Terraform or OpenTofu.
type CLI struct {
	Name    string // terraform or tofu
	Path    string
	Version *version.Version
}

// FindCLI finds terraform or tofu.
func FindCLI(name string) (*CLI, error) {
	if name != "terraform" && name != "tofu" {
		return nil, fmt.Errorf("the CLI must be terraform or tofu, not %q", name)
	}
	path, err := FindTool(name)
	if err != nil {
		return nil, err
	}
	home, err := TempDir("home")
	if err != nil {
		return nil, err
	}
	cmd := exec.Command(path, "version", "-json")
	cmd.Dir, cmd.Env = home, CleanEnv(home).List()
	out, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("%s version: %w", path, err)
	}
	var reply struct {
		Version *version.Version `json:"terraform_version"`
	}
	if err := json.Unmarshal(out, &reply); err != nil {
		return nil, fmt.Errorf("%s version: %w", path, err)
	}
	return &CLI{Name: name, Path: path, Version: reply.Version}, nil
}

// ChosenCLI finds the CLI that ACCTEST_CLI names.
func ChosenCLI() (*CLI, error) { return chosenCLI() }

var chosenCLI = sync.OnceValues(func() (*CLI, error) {
	return FindCLI(cmp.Or(os.Getenv("ACCTEST_CLI"), "terraform"))
})

// IsTofu reports whether this is OpenTofu.
func (c *CLI) IsTofu() bool { return c.Name == "tofu" }

// Registry is the host of a provider whose source names none.
func (c *CLI) Registry() string {
	if c.IsTofu() {
		return "registry.opentofu.org"
	}
	return "registry.terraform.io"
}

// Feature is a part of the language that older CLIs lack.
type Feature struct {
	name            string
	terraform, tofu string
	use             *regexp.Regexp
}

// The features that a workspace detects in a configuration.
var (
	Ephemeral = Feature{"ephemeral values", "1.10", "1.11", regexp.MustCompile(`\bephemeral(\s+"|\s*=\s*true|asnull)|terraform\.applying`)}
	WriteOnly = Feature{"write-only arguments", "1.11", "1.11", regexp.MustCompile(`_wo\s*=`)}
	Removed   = Feature{"removed blocks", "1.7", "1.7", regexp.MustCompile(`\bremoved\s*\{`)}
	MovedType = Feature{"moves between types", "1.8", "1.10", regexp.MustCompile(`\bfrom\s*=\s*(random|tls|vault|aws)_`)}
	Identity  = Feature{"imports by identity", "1.12", "1.12", regexp.MustCompile(`\bidentity\s*=\s*\{`)}
)

// BuiltOutputs is not detected, so a test must ask RequireCLI for it.
var BuiltOutputs = Feature{name: "ephemeral outputs with a value that is built", terraform: "1.12.2", tofu: "1.11"}

// Has reports whether the CLI is new enough for a feature.
func (c *CLI) Has(feature Feature) bool {
	since := feature.terraform
	if c.IsTofu() {
		since = feature.tofu
	}
	return c.Version.Core().GreaterThanOrEqual(version.Must(version.NewVersion(since)))
}

// RequireCLI gives the CLI under test. If that lacks one of the features, the test is skipped in the
// version matrix and fails elsewhere.
func RequireCLI(t testing.TB, features ...Feature) *CLI {
	t.Helper()
	Require(t)
	cli, err := ChosenCLI()
	check(t, err)
	for _, feature := range features {
		if cli.Has(feature) {
			continue
		}
		if inMatrix() {
			t.Skipf("%s %s has no %s", cli.Name, cli.Version, feature.name)
		}
		t.Fatalf("%s is version %s, which has no %s: run `make tools`", cli.Path, cli.Version, feature.name)
	}
	return cli
}

func requireCLIFor(t testing.TB, config string) {
	t.Helper()
	for _, feature := range []Feature{Ephemeral, WriteOnly, Removed, MovedType} {
		if feature.use.MatchString(config) {
			RequireCLI(t, feature)
		}
	}
}

// EitherCLI says that nothing in the test depends on which CLI runs it: it is about a store, a server or the
// provider's settings. Only a full run then repeats it on OpenTofu. Call it first.
func EitherCLI(t testing.TB) {
	t.Helper()
	if RequireCLI(t).IsTofu() && !isFullRun() {
		t.Skip("it is the same on both CLIs: run it on Terraform, or set ACCTEST_FULL=1")
	}
}
