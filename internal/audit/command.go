package audit

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/tfdata"
)

// The exit codes. An error outranks findings: the findings may not be all.
const (
	ExitClean    = 0
	ExitFindings = 1
	ExitError    = 2
)

const usage = `Usage: terraform-provider-secrets audit [flags] FILE|DIR|-...

Finds the secrets in Terraform and OpenTofu files: states and their backups,
saved plans, and the output of "state pull" and "show -json". A folder is
searched for such files, and - is standard input. No value is ever printed.

Flags:
  --format FORMAT    text (the default), json or sarif
  --ignore PATTERN   leave out the findings at or below an address; * stands for
                     any text
  --match REF        also search for the values of a secret, or of every secret
                     below a prefix, read with the store's usual environment
  --match-env NAME   also search for the value of an environment variable
  --schemas FILE     the output of "providers schema -json", for the sensitive
                     attributes and write-only twins of your own providers

All but --format may be repeated. Only --match uses the network.

Exit status: 0 if clean, 1 on findings, 2 on an error.
`

// Command is the audit subcommand and what it runs in.
type Command struct {
	Version        string
	Stdin          io.Reader
	Stdout, Stderr io.Writer
	Getenv         func(string) string
	// Stores is called only for --match.
	Stores Stores
}

type arguments struct {
	format                                  string
	paths, ignore, match, matchEnv, schemas []string
}

func parseArguments(args []string) (arguments, error) {
	var a arguments
	flags := flag.NewFlagSet("audit", flag.ContinueOnError)
	flags.StringVar(&a.format, "format", "text", "")
	lists := map[string]*[]string{"ignore": &a.ignore, "match": &a.match, "match-env": &a.matchEnv, "schemas": &a.schemas}
	for name, list := range lists {
		flags.Func(name, "", func(v string) error {
			*list = append(*list, v)
			return nil
		})
	}
	var err error
	a.paths, err = tfdata.ParsePaths(flags, args)
	switch {
	case err != nil:
		return a, err
	case !oneOf(a.format, "text", "json", "sarif"):
		return a, errors.New("--format takes text, json or sarif")
	case slices.Contains(a.ignore, ""):
		return a, errors.New("--ignore needs an address pattern")
	}
	return a, nil
}

// Run runs the command with the arguments after "audit", and returns its exit code.
func (c Command) Run(ctx context.Context, args []string) int {
	a, err := parseArguments(args)
	if errors.Is(err, flag.ErrHelp) {
		_, _ = io.WriteString(c.Stdout, usage)
		return ExitClean
	} else if err != nil {
		_, _ = fmt.Fprintf(c.Stderr, "Error: %s.\n\n%s", tfdata.Printable(err.Error()), usage)
		return ExitError
	}

	report := c.audit(ctx, a)
	switch a.format {
	case "json":
		err = tfdata.WriteJSON(c.Stdout, report)
	case "sarif":
		err = tfdata.WriteJSON(c.Stdout, sarif(report, c.Version))
	default:
		_, err = io.WriteString(c.Stdout, text(report))
	}
	if err != nil {
		report.Errors = append(report.Errors, Message{Message: "the report cannot be written: " + err.Error() + "."})
	}
	// In every format, since standard output is often redirected.
	for _, e := range report.Errors {
		_, _ = fmt.Fprintln(c.Stderr, "Error:", e)
	}
	switch {
	case len(report.Errors) > 0:
		return ExitError
	case len(report.Findings) > 0:
		return ExitFindings
	}
	return ExitClean
}

// audit goes on without a value that it cannot get: the other findings are still
// of use, and the error decides the exit code.
func (c Command) audit(ctx context.Context, a arguments) Report {
	values := collector{skipped: map[string]bool{}}
	var failures []Message
	for i, name := range a.matchEnv {
		if err := values.env(i, name, c.Getenv); err != nil {
			failures = append(failures, Message{Message: err.Error() + "."})
		}
	}
	for _, ref := range a.match {
		if err := values.ref(ctx, c.Stores, ref); err != nil {
			// The store's error would repeat a password that was given by mistake.
			if !strings.ContainsAny(ref, "/:") && looksRandom(ref) {
				err = errors.New("the ref cannot be read. Give a secret's path, not the secret itself; for a value, use --match-env")
			}
			// A denial prints a policy, on several lines.
			lines := strings.Split(err.Error(), "\n")
			for i := range lines {
				lines[i] = tfdata.Printable(lines[i])
			}
			failures = append(failures, Message{Message: "--match: " + strings.Join(lines, "\n")})
		}
	}
	given := tfdata.Types{}
	for i, path := range a.schemas {
		if err := readSchemas(given, path); err != nil {
			failures = append(failures, Message{Message: fmt.Sprintf("--schemas, file %d: %s.", i+1, tfdata.Printable(err.Error()))})
		}
	}
	report := Audit(a.paths, Options{Known: values.known, Ignore: a.ignore, Schemas: given, Stdin: c.Stdin})
	report.Notes = append(report.Notes, values.notes()...)
	report.Errors = append(report.Errors, failures...)
	return report
}
