package audit

import "github.com/terraformprovidersecrets/terraform-provider-secrets/internal/tfdata"

// A Finding is one place that holds a secret. It never holds the secret, and
// its text is safe to print on a terminal.
type Finding struct {
	File      string `json:"file"`
	Address   string `json:"address"`
	Attribute string `json:"attribute"`
	Rule      string `json:"rule"`
	Reason    string `json:"reason"`
	Remedy    string `json:"remedy"`
	// Parts names the parts of a plan that hold the value. It is empty for a state.
	Parts []string `json:"parts,omitempty"`

	line int // 0 where the file has no lines
	// fix is the Remedy without the names of the resource, so that a report can tell the same one for another.
	fix string
}

// A Message is a note or an error about a file, or about the whole run if File
// is empty.
type Message struct {
	File    string `json:"file,omitempty"`
	Message string `json:"message"`
}

// A Report is the result of an audit.
type Report struct {
	// Files lists the files that were read to the end.
	Files    []string  `json:"files"`
	Findings []Finding `json:"findings"`
	// Secrets is the number of distinct secrets among the findings.
	Secrets int `json:"secrets"`
	Ignored int `json:"ignored"`
	// Notes say what was searched only in part.
	Notes  []Message `json:"notes"`
	Errors []Message `json:"errors"`
}

// A rule is a reason for a finding. Where several apply to one attribute, the
// last in this list is reported, as the one that says most.
type rule int

const (
	noRule rule = iota
	ruleName
	ruleKnownType
	ruleSensitive
	ruleSensitiveOutput
	ruleWriteOnlyVariable
	ruleSensitiveVariable
	ruleURL
	ruleToken
	rulePrivateKey
	ruleWriteOnly
	ruleMatch
)

var rules = [...]struct{ id, reason string }{
	ruleName:              {"secret-name", "is named like a secret"},
	ruleKnownType:         {"known-attribute", "is known to hold a secret"},
	ruleSensitive:         {"sensitive-attribute", "is marked sensitive"},
	ruleSensitiveOutput:   {"sensitive-output", "is recorded for a sensitive output"},
	ruleWriteOnlyVariable: {"write-only-variable", "is recorded for a variable that is given to a write-only argument"},
	ruleSensitiveVariable: {"sensitive-variable", "is recorded for a sensitive variable"},
	ruleURL:               {"url-credentials", "holds a URL with credentials"},
	ruleToken:             {"token", "holds a well-known kind of token"},
	rulePrivateKey:        {"private-key", "holds a private key"},
	ruleWriteOnly:         {"write-only-literal", "is a literal given to a write-only argument"},
	ruleMatch:             {"match", "holds a value that was searched for"},
}

// A subject is what a finding's address names.
type subject struct {
	kind    subjectKind
	address string
	// typ is set for a resource, a data source or an action, also where the configuration declares one.
	typ tfdata.Type
	// These two describe an instance of a resource.
	module, name string
	// These are what its state shows migrate.
	migrateLeaves, unversioned, defiesTakeover bool

	// These two are for the remedy, and are set once the whole file is searched. offer names migrate, or is empty.
	offer string
	store storeChoice
}

type subjectKind int

const (
	otherSubject subjectKind = iota
	resourceSubject
	dataSubject
	actionSubject
	outputSubject
	variableSubject
	backendSubject
	configSubject // anything written in the configuration
)

// fullAddress joins the address and the attribute.
func (f Finding) fullAddress() string {
	if f.Attribute == "" || f.Attribute[0] == '[' {
		return f.Address + f.Attribute
	}
	return f.Address + "." + f.Attribute
}

func instanceSubject(a tfdata.Address) subject {
	sub := subject{kind: resourceSubject, address: a.Text, typ: a.Type, module: a.Module, name: a.Name}
	if a.Type.Kind == tfdata.Data {
		sub.kind = dataSubject
	}
	return sub
}
