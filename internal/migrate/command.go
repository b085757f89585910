package migrate

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/secret"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/tfdata"
)

// The exit codes.
const (
	ExitClean  = 0
	ExitRemain = 1
	ExitError  = 2
)

const usage = `Usage: terraform-provider-secrets migrate --prefix PATH [flags] [DIR]

Rewrites the root module in DIR, and its local child modules, so that one apply
takes their secrets out of state and changes no live value. It prints a diff and
a report. It never writes state or a store, and never prints a value.

Flags:
  --prefix PATH    where the generated secrets go, such as secret/shop or
                   'secret/${terraform.workspace}/shop'
  --store NAME     the store that they go to (default vault)
  --drop-outputs   remove the root outputs that hold a secret
  --host           run a block inside secrets_resource, which seals its state,
                   if its secret has no other way out
  --skip ADDRESS   leave this resource, data source or variable alone; may be
                   given several times
  --write          change the files; without it, nothing is changed
  --cli PROGRAM    the CLI to ask for the state and the providers' schemas
                   (default terraform, or tofu if that ran init or is the
                   only one)

Run init in DIR first. DIR defaults to the current folder.

Exit status: 0 if no secret will remain in state, 1 if some will, 2 on an error.
`

// Command is the migrate subcommand and what it runs in.
type Command struct {
	Stdout, Stderr io.Writer
	Check          Checker
}

type arguments struct {
	options
	cli   string
	write bool
}

func parseArguments(args []string) (arguments, error) {
	var a arguments
	flags := flag.NewFlagSet("migrate", flag.ContinueOnError)
	flags.StringVar(&a.prefix, "prefix", "", "")
	flags.StringVar(&a.store, "store", secret.Vault, "")
	flags.StringVar(&a.cli, "cli", "", "")
	flags.BoolVar(&a.dropOutputs, "drop-outputs", false, "")
	flags.BoolVar(&a.write, "write", false, "")
	flags.BoolVar(&a.host, "host", false, "")
	flags.Func("skip", "", func(address string) error {
		a.skip = append(a.skip, address)
		return nil
	})
	dirs, err := tfdata.ParseFlags(flags, args)
	switch {
	case err != nil:
		return a, err
	case strings.Trim(a.prefix, "/ ") == "" || strings.HasPrefix(a.prefix, "-"):
		return a, errors.New("--prefix needs the path below which the secrets go, such as secret/shop")
	case len(dirs) > 1:
		return a, errors.New("name one folder, that of the root module")
	}
	a.dir = append(dirs, ".")[0]
	return a, nil
}

// Run runs the command with the arguments after "migrate", and returns its exit code.
func (c Command) Run(ctx context.Context, args []string) int {
	a, err := parseArguments(args)
	if errors.Is(err, flag.ErrHelp) {
		_, _ = io.WriteString(c.Stdout, usage)
		return ExitClean
	} else if err != nil {
		_, _ = fmt.Fprintf(c.Stderr, "Error: %s.\n\n%s", err, usage)
		return ExitError
	}
	a.check = c.Check
	r, err := c.run(ctx, a)
	switch {
	case err != nil:
		_, _ = fmt.Fprintf(c.Stderr, "Error: %s.\n", strings.TrimSuffix(err.Error(), "."))
		return ExitError
	case r.leaks:
		return ExitRemain
	}
	return ExitClean
}

func (c Command) run(ctx context.Context, a arguments) (*result, error) {
	if info, err := os.Stat(a.dir); err != nil || !info.IsDir() {
		return nil, fmt.Errorf("%s is not a folder. Name the folder of a root module", a.dir)
	}
	program, err := findCLI(a.cli, a.dir)
	if err != nil {
		return nil, err
	}
	known, err := askCLI(ctx, program, a.options)
	if err != nil {
		return nil, err
	}
	r, err := migrate(a.options, known)
	if err != nil {
		return nil, err
	}
	if _, err := io.WriteString(c.Stdout, r.diff()+r.report()); err != nil {
		return nil, fmt.Errorf("cannot print the report: %w. No file was changed", err)
	}
	if a.write {
		if err := write(r.changes, os.Rename); err != nil {
			return nil, err
		}
	}
	_, _ = io.WriteString(c.Stdout, r.conclusion(filepath.Base(program.name), a.write)) // The exit code says the same.
	return r, nil
}

// askCLI runs the CLI, after the checks that give a better error than it would.
func askCLI(ctx context.Context, program cli, opts options) (known cliOutput, err error) {
	if _, err = newPathScheme(opts.store, opts.prefix, workspaces{}); err != nil {
		return known, err
	}
	if known, err = program.versions(ctx); err != nil {
		return known, err
	}
	if _, err = load(opts.dir, known.tofu, nil); err != nil {
		return known, err
	}
	if known.schemas, err = program.schemas(ctx); err != nil {
		return known, err
	}
	if known.workspaces, err = program.workspaces(ctx); err != nil {
		return known, err
	}
	known.state, err = program.run(ctx, "state", "pull")
	return known, err
}

func (r *result) conclusion(cli string, written bool) string {
	text := "No secret will remain in state."
	if r.leaks {
		text = "Some secrets will remain in state."
	}
	switch files := tfdata.Count(len(r.changes), "file"); {
	case len(r.changes) == 0:
		text = "There is nothing to change. " + text
	case !written:
		text = fmt.Sprintf("With --write, this changes %s. %s", files, text)
	default:
		text = fmt.Sprintf("Changed %s. %s Next, run `%s fmt -recursive` if you keep to its layout, `%[3]s init` and `%[3]s apply`. "+
			"The plan should only update in place: do not approve one that destroys or replaces.", files, text, cli)
	}
	return wrapped(text, "", "")
}
