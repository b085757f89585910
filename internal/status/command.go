// Package status lists the secrets that this provider manages, from states alone: how old each is, whether it is
// overdue, and whether it was once readable in state. It never prints a value.
package status

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/audit"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/secret"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/tfdata"
)

const usage = `Usage: terraform-provider-secrets status [flags] FILE|DIR|-...

Lists each secret, key and certificate that this provider manages: how old it
is, when it is due, and whether it was once readable in state. It reads states,
such as the output of "state pull". A folder is searched for them, and - is
standard input. It uses no network, and no value is ever printed.

Flags:
  --format FORMAT      text (the default) or json
  --max-age DURATION   also count a value older than this as overdue, such as 90d

Exit status: 0, 1 if anything is overdue, 2 on an error.
`

var (
	errNoState  = errors.New("this is a plan or a backend's settings, and not a state. Pipe `terraform state pull` into `status -`")
	errNoneRead = errors.New("no state was read. For a remote backend, pipe `terraform state pull` into `status -`")
)

// Command is the status subcommand and what it runs in.
type Command struct {
	Stdin          io.Reader
	Stdout, Stderr io.Writer
	Now            time.Time
}

type arguments struct {
	format string
	maxAge time.Duration // zero for none
	paths  []string
}

func parseArguments(args []string) (a arguments, err error) {
	flags := flag.NewFlagSet("status", flag.ContinueOnError)
	flags.StringVar(&a.format, "format", "text", "")
	flags.Func("max-age", "", func(text string) (err error) {
		if a.maxAge, err = secret.ParseDuration(text); err != nil || a.maxAge <= 0 {
			return errors.New("write a number above zero and a unit of s, m, h or d, such as 90d")
		}
		return nil
	})
	a.paths, err = tfdata.ParsePaths(flags, args)
	if err == nil && a.format != "text" && a.format != "json" {
		err = errors.New("--format takes text or json")
	}
	return a, err
}

// Run runs the command with the arguments after "status", and returns its exit code, which is one of audit's.
func (c Command) Run(args []string) int {
	a, err := parseArguments(args)
	if errors.Is(err, flag.ErrHelp) {
		_, _ = io.WriteString(c.Stdout, usage)
		return audit.ExitClean
	} else if err != nil {
		_, _ = fmt.Fprintf(c.Stderr, "Error: %s.\n\n%s", tfdata.Printable(err.Error()), usage)
		return audit.ExitError
	}

	r := reader{arguments: a, stderr: c.Stderr, names: audit.NewRedactor(), secrets: []Secret{}}
	tfdata.ReadFiles(a.paths, c.Stdin, r.file)
	if r.states == 0 && !r.failed {
		r.fail("", errNoneRead)
	}
	for i := range r.secrets {
		r.secrets[i].judge(c.Now, a.maxAge)
	}
	slices.SortStableFunc(r.secrets, byUrgency)

	if a.format == "json" {
		err = tfdata.WriteJSON(c.Stdout, map[string]any{"secrets": r.secrets})
	} else {
		_, err = io.WriteString(c.Stdout, table(r.secrets, c.Now)+summary(r.secrets, r.states, r.failed))
	}
	if err != nil {
		r.fail("", fmt.Errorf("the report cannot be written: %w", err))
	}
	switch {
	case r.failed:
		return audit.ExitError
	case len(r.secrets) > 0 && r.secrets[0].Overdue:
		return audit.ExitFindings
	}
	return audit.ExitClean
}

// A reader gathers the secrets of one file after another. It goes on after an error, which decides the exit code.
type reader struct {
	arguments
	stderr  io.Writer
	names   *audit.Redactor
	secrets []Secret
	states  int
	failed  bool
}

func (r *reader) fail(file string, err error) {
	r.failed = true
	_, _ = fmt.Fprintln(r.stderr, "Error:", audit.Message{File: file, Message: tfdata.Printable(err.Error()) + "."})
}

func (r *reader) file(f tfdata.File) {
	file := r.names.Path(f.Path)
	inFolder := !slices.Contains(r.paths, f.Path) && f.Path != tfdata.StandardInput
	// A backup has the times from before the last rotation, and would pass for overdue.
	if inFolder && strings.HasSuffix(f.Path, ".backup") {
		return
	}
	if f.Skipped != "" {
		_, _ = fmt.Fprintln(r.stderr, "Note:", audit.Message{File: file, Message: f.Skipped})
		return
	}
	err, before := f.Err, r.states
	states := tfdata.StateReader{
		Instance: func(i tfdata.Instance) { r.instance(file, i, &err) },
		Output:   func(string, string, tfdata.Value) {},
		Fail:     func(fault error) { err = cmp.Or(err, fault) },
	}
	for _, root := range f.Documents {
		switch {
		case root.Get("planned_values").Exists() || root.Get("resource_changes").Exists():
			continue
		case tfdata.IsShown(root):
			states.Values(root.Get("values"))
		case root.Get("backend").IsObject() || root.Get("state_store").IsObject():
			continue
		default:
			states.State(root)
		}
		r.states++
	}
	if r.states == before && !inFolder {
		err = cmp.Or(err, errNoState)
	}
	if err != nil {
		r.fail(file, err)
	}
}

func (r *reader) instance(file string, i tfdata.Instance, firstErr *error) {
	s, listed, err := secretOf(i)
	if *firstErr = cmp.Or(*firstErr, err); listed && err == nil {
		// The copies let go of the file's text.
		s.File, s.Address, s.Location = file, strings.Clone(r.names.Address(i.Text)), strings.Clone(r.names.Path(s.Location))
		r.secrets = append(r.secrets, s)
	}
}
