package migrate

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"

	goversion "github.com/hashicorp/go-version"

	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/tfdata"
)

// oldestCLI is the first release of either CLI that has write-only arguments.
const oldestCLI = "1.11"

// lenientOutputsSince is the first Terraform whose ephemeral outputs take a list, a default or any other value that is built.
const lenientOutputsSince = "1.12.2"

// A cli is the user's Terraform or OpenTofu, which knows their backend and providers.
type cli struct {
	name, path, dir string
}

func findCLI(name, dir string) (cli, error) {
	names := []string{"terraform", "tofu"}
	if name != "" {
		names = []string{name}
	} else if isLockedByTofu(dir) {
		slices.Reverse(names)
	}
	for _, name := range names {
		if path, err := exec.LookPath(name); err == nil {
			path, err = filepath.Abs(path) // It runs in another folder.
			return cli{name: name, path: path, dir: dir}, err
		}
	}
	return cli{}, fmt.Errorf("cannot find %s. Put Terraform or OpenTofu on PATH, or name it with --cli", strings.Join(names, " or "))
}

// isLockedByTofu reports whether OpenTofu ran init in the folder, after which Terraform does not find the providers.
func isLockedByTofu(dir string) bool {
	lock, _ := os.ReadFile(filepath.Join(dir, ".terraform.lock.hcl")) // The CLI reports a missing one.
	return bytes.Contains(lock, []byte(`"registry.opentofu.org/`)) && !bytes.Contains(lock, []byte(`"registry.terraform.io/hashicorp/`))
}

// run gives what a command prints. An error has only what it printed as errors, which is never the state.
func (c cli) run(ctx context.Context, args ...string) ([]byte, error) {
	command := exec.CommandContext(ctx, c.path, args...)
	command.Dir, command.Env = c.dir, append(command.Environ(), "TF_CLI_ARGS=-no-color", "TF_LOG=", "CHECKPOINT_DISABLE=1")
	var stderr bytes.Buffer
	command.Stderr = &stderr
	out, err := command.Output()
	if err != nil {
		return nil, fmt.Errorf("`%s %s` failed (%w):\n\n%s", c.name, strings.Join(args, " "), err, withoutSource(stderr.String()))
	}
	return out, nil
}

// withoutSource drops the numbered lines of configuration that a diagnostic quotes, which may hold a secret.
func withoutSource(diagnostics string) string {
	var out strings.Builder
	for line := range strings.Lines(strings.TrimSpace(diagnostics)) {
		if number, _, _ := strings.Cut(strings.TrimSpace(line), ":"); number == "" || strings.Trim(number, "0123456789") != "" {
			out.WriteString("    " + line)
		}
	}
	return out.String()
}

// versions also refuses a CLI that could not run what migrate writes. The program's name may be a wrapper's.
func (c cli) versions(ctx context.Context) (known cliOutput, _ error) {
	out, err := c.run(ctx, "version")
	if err != nil {
		return known, err
	}
	var product, number string
	_, _ = fmt.Sscan(string(out), &product, &number) // The version's parser reports a failure.
	version, err := goversion.NewVersion(number)
	if err != nil {
		return known, fmt.Errorf("`%s version` does not print a version of Terraform or OpenTofu. Name one with --cli", c.name)
	}
	if version.Core().LessThan(goversion.Must(goversion.NewVersion(oldestCLI))) {
		return known, fmt.Errorf("%s %s has no write-only arguments. Upgrade to %s or later, or name a newer CLI with --cli",
			product, version, oldestCLI)
	}
	providers := map[string]*goversion.Version{}
	for line := range strings.Lines(string(out)) {
		var source string
		_, _ = fmt.Sscanf(line, "+ provider %s %s", &source, &number) // Other lines leave the source empty.
		name := strings.TrimSuffix(path.Base(source), "-beta")        // google-beta has google's resources.
		if v, err := goversion.NewVersion(number); source != "" && err == nil && (providers[name] == nil || v.LessThan(providers[name])) {
			providers[name] = v
		}
	}
	known.tofu, known.providers = product == "OpenTofu", providers
	known.strictOutputs = !known.tofu && version.Core().LessThan(goversion.Must(goversion.NewVersion(lenientOutputsSince)))
	return known, nil
}

func (c cli) workspaces(ctx context.Context) (workspaces, error) {
	current, err := c.run(ctx, "workspace", "show")
	if err != nil {
		return workspaces{}, err
	}
	known := workspaces{current: strings.TrimSpace(string(current))}
	list, err := c.run(ctx, "workspace", "list")
	if err != nil && !strings.Contains(err.Error(), "not supported") { // as by the http backend
		return known, err
	}
	for line := range strings.Lines(string(list)) {
		// A name has no space. The list may be followed by a sentence.
		if name := strings.TrimSpace(strings.TrimPrefix(line, "*")); name != "" && name != known.current && !strings.Contains(name, " ") {
			known.others = append(known.others, name)
		}
	}
	return known, nil
}

func (c cli) schemas(ctx context.Context) (tfdata.Types, error) {
	out, err := c.run(ctx, "providers", "schema", "-json")
	if err != nil {
		return nil, fmt.Errorf("cannot get the providers' schemas. Run `%s init` in the root module first, "+
			"and again after `migrate --write`. If you use another CLI, name it with --cli. %w", c.name, err)
	}
	return tfdata.ParseSchemas(out)
}
