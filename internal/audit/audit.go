// Package audit finds the secrets in state and plan files, and says how to get
// each out. It never prints one, and never calls a file clean that it could not
// read.
package audit

import (
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/tfdata"
)

// Options says what else to search for, and what to leave out.
type Options struct {
	Known []Known
	// Ignore holds address patterns, in which * stands for any text.
	Ignore []string
	// Schemas adds to what is known of providers' sensitive attributes and write-only twins.
	Schemas tfdata.Types
	// Stdin is what the path "-" reads.
	Stdin io.Reader
}

type auditor struct {
	Report
	needles *needles
	catalog *catalog
	ignore  []*ignorePattern
	redact  *Redactor
	hits    []*hit
}

// Audit searches files and folders. What goes wrong with one is in the report's
// Errors, and the rest are still searched.
func Audit(paths []string, options Options) Report {
	a := auditor{
		Report:  Report{Files: []string{}, Findings: []Finding{}, Notes: []Message{}, Errors: []Message{}},
		needles: newNeedles(options.Known),
		catalog: newCatalog(options.Schemas),
	}
	a.redact = newRedactor(a.needles)
	for _, pattern := range options.Ignore {
		a.ignore = append(a.ignore, newIgnorePattern(pattern))
	}
	tfdata.ReadFiles(paths, options.Stdin, a.add)
	identifySecrets(a.hits, options.Known)
	a.catalog.offerMigrate(a.hits)
	a.addFindings()
	for _, p := range a.ignore {
		if !p.used {
			a.Notes = append(a.Notes, Message{Message: "--ignore " + tfdata.Printable(p.text) + " matched no finding."})
		}
	}
	return a.Report
}

// add searches a file. Findings count even if the rest of the file could not be read.
func (a *auditor) add(f tfdata.File) {
	file := a.redact.Path(f.Path)
	if f.Skipped != "" {
		a.Notes = append(a.Notes, Message{file, f.Skipped})
		return
	}
	s := newScanner(a.needles, a.catalog)
	s.file(f)
	a.redact.learn(s.found)
	for _, h := range s.hits {
		h.file, h.subject.store = file, s.store
		h.detach()
	}
	a.hits = append(a.hits, s.hits...)
	for _, note := range s.notes {
		a.Notes = append(a.Notes, Message{file, note})
	}
	if s.err != nil {
		a.Errors = append(a.Errors, Message{file, tfdata.Printable(s.err.Error()) + "."})
	} else {
		a.Files = append(a.Files, file)
	}
}

// addFindings turns the hits into findings. It runs after the last file, since a key in one file may be a secret
// that only another file reveals.
func (a *auditor) addFindings() {
	a.redact.findSecretParts(a.hits)
	found, secrets := map[[2]string]bool{}, map[string]bool{}
	for _, h := range a.hits {
		if !h.uncertain {
			found[[2]string{h.file, h.subject.address}] = true
		}
	}
	for _, h := range a.hits {
		if h.uncertain && found[[2]string{h.file, h.subject.address}] {
			continue
		}
		// A pattern may spell a key as the report does, or as the configuration does.
		f, actual := a.redact.finding(h, a.catalog), Finding{Address: h.subject.address, Attribute: formatPath(h.path)}
		switch ignored := a.ignores(f.fullAddress(), tfdata.Printable(actual.fullAddress())); {
		case h.uncertain && !ignored:
			a.Notes = append(a.Notes, Message{f.File, f.Address + " " + f.Reason})
		case h.uncertain:
		case ignored:
			a.Ignored++
		default:
			a.Findings = append(a.Findings, f)
			for _, secret := range h.secrets {
				secrets[secret] = true
			}
		}
	}
	a.Secrets = len(secrets)
}

type ignorePattern struct {
	text string
	re   *regexp.Regexp
	used bool
}

// newIgnorePattern matches an address and everything below it: instances,
// attributes, a module's resources. Only * is special: brackets are plain text, since addresses have them.
func newIgnorePattern(text string) *ignorePattern {
	quoted := strings.ReplaceAll(regexp.QuoteMeta(tfdata.Printable(text)), `\*`, ".*")
	return &ignorePattern{text: text, re: regexp.MustCompile(`^` + quoted + `($|[.\[ ])`)}
}

func (a *auditor) ignores(addresses ...string) bool {
	ignored := false
	for _, p := range a.ignore {
		if slices.ContainsFunc(addresses, p.re.MatchString) {
			p.used, ignored = true, true
		}
	}
	return ignored
}
