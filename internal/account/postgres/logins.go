package postgres

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/rotation"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/secret"
)

// A role has one password. So an account's two credentials are two login roles, each a
// member of the account that acts as it. A login has LOGIN exactly while it has a
// password, since only a superuser can see passwords.

var loginSuffixes = [2]string{"_a", "_b"}

const (
	noAccountError = "There is no role %q. secrets_credential does not make the account: " +
		"create it first, and if another resource makes it, refer to that resource's name."
	longAccountError = "The name has %d bytes. Its logins get _a and _b after it, and PostgreSQL keeps only %d, " +
		"so the account's name can have at most %d. Rename the role."
	loginTakenError = "There is already a role %q, and it is not a login that secrets_credential made for %q, " +
		"so nothing was changed. Rename or drop that role."
	commentLostError = "The role %q is a member of %q, but lacks the comment by which secrets_credential knows its logins, so nothing " +
		"was changed. If the role is one of those logins, applications may be using it, so put the comment back:\n\n  %s;\n\n" +
		"If someone else made the role, rename it."
)

// CheckAccountName refuses an account whose logins could not be named.
func CheckAccountName(name string) error {
	if most := maxNameBytes - len(loginSuffixes[0]); len(name) > most {
		return secret.Errorf(secret.Invalid, longAccountError, len(name), maxNameBytes, most)
	}
	return CheckRoleName(name)
}

// mark is what a login's comment says. The comment is how the provider knows its logins,
// so its wording is a released format.
type mark struct {
	accountOID int64
	// serial grows with each password that either login is given.
	serial int64
	// afterOwn is true while the account's own password is the login's previous credential.
	afterOwn bool
	// ownEnded is true once that password has been cleared.
	ownEnded bool
	// pending is true if a run of 0.2.0 set the password and did not finish. No other version writes that.
	pending bool
	// claim is the account's rotation.Claim as text. Both logins have it, so that it outlives either.
	claim string
}

const (
	markPrefix   = "Managed by secrets_credential: a login of role "
	markPending  = ", not yet published"
	markClaim    = "; claim: "
	markAfterOwn = ", after the role's own password"
	markOwnEnded = ", the role's own password cleared"
)

var markPattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^` + markPrefix + `(\d+), password (\d+)(` +
		markAfterOwn + `)?(` + markOwnEnded + `)?(` + markPending + `)?(?:` + markClaim + `(.*))?$`)
})

func (m mark) String() string {
	text := fmt.Sprintf("%s%d, password %d", markPrefix, m.accountOID, m.serial)
	if m.afterOwn {
		text += markAfterOwn
	}
	if m.ownEnded {
		text += markOwnEnded
	}
	if m.claim != "" {
		text += markClaim + m.claim
	}
	return text
}

func parseMark(comment string) (m mark, ok bool) {
	match := markPattern().FindStringSubmatch(comment)
	if match == nil {
		return m, false
	}
	m.accountOID, _ = strconv.ParseInt(match[1], 10, 64)
	m.serial, _ = strconv.ParseInt(match[2], 10, 64)
	m.afterOwn, m.ownEnded, m.pending, m.claim = match[3] != "", match[4] != "", match[5] != "", match[6]
	return m, true
}

// login is one of an account's two login roles.
type login struct {
	mark
	name string
	// taken is true if the name belongs to a role that is not this account's login.
	exists, taken bool
	live, member  bool
}

// family is an account and its logins.
type family struct {
	server *Server
	// seesHashes is that of the session which read it.
	seesHashes bool
	// name is the account's present name, and oid is zero if the account is gone.
	name     string
	oid      int64
	canLogin bool
	logins   [2]login
	// settings is the answer to settingsQuery for all three.
	settings table
	// owning lists the databases in which a login owns something.
	owning []string
}

// familyTables defines the tables account and logins. The account's oid is zero if it is gone.
//
// A dump and restore gives roles new OIDs, so a mark counts only with a membership or
// the usual name. A login with the usual name may yet be that of a renamed account.
const familyTables = `WITH marked AS NOT MATERIALIZED (
	SELECT member, roleid FROM pg_auth_members WHERE starts_with(shobj_description(member, 'pg_authid'), %[1]s || roleid || ',')
), account AS (
	SELECT oid, rolname, rolcanlogin, rolname = %[2]s AS named FROM pg_roles
	WHERE rolname = %[2]s OR oid = %[3]d AND EXISTS (SELECT FROM marked WHERE roleid = %[3]d)
	UNION ALL SELECT 0, %[2]s, false, NULL ORDER BY named DESC NULLS LAST LIMIT 1
), logins AS (
	SELECT l.oid, l.rolname, shobj_description(l.oid, 'pg_authid') AS comment, l.rolcanlogin,
		EXISTS (SELECT FROM pg_auth_members WHERE member = l.oid AND roleid = a.oid) AS member,
		EXISTS (SELECT FROM marked WHERE member = l.oid AND roleid <> a.oid) AS of_another
	FROM account a, pg_roles l
	WHERE l.rolname = ANY (ARRAY(SELECT (rolname || suffix)::name FROM account, unnest(ARRAY[%[4]s, %[5]s]) suffix))
		OR l.oid = ANY (ARRAY(SELECT member FROM marked WHERE roleid = (SELECT oid FROM account)))
) `

// family finds the named account. If no role has that name and the role with lastOID has
// logins of ours, the account has been renamed. The logins keep their names after a rename,
// because applications hold those.
func (t *tx) family(name string, lastOID int64) (family, error) {
	with := fmt.Sprintf(familyTables, literal(markPrefix), literal(name), lastOID, literal(loginSuffixes[0]), literal(loginSuffixes[1]))
	answers, err := t.ask(
		with+`SELECT l.rolname, comment, l.rolcanlogin, member, of_another, a.oid, a.rolname, a.rolcanlogin
			FROM account a LEFT JOIN logins l ON true ORDER BY member, l.rolname`,
		with+settingsQuery("r.oid = ANY (ARRAY(SELECT oid FROM account UNION ALL SELECT oid FROM logins))"),
		with+ownedQuery)
	if err != nil {
		return family{}, err
	}
	rows := answers[0] // one for each login, and at least one
	if len(rows) == 0 {
		return family{}, errNotPostgreSQL()
	}
	f := family{server: t.server, seesHashes: t.seesHashes, name: rows[0][6], canLogin: rows[0][7] == "t", settings: answers[1]}
	for _, row := range answers[2] {
		f.owning = append(f.owning, row[0])
	}
	f.oid, _ = strconv.ParseInt(rows[0][5], 10, 64)
	for i, suffix := range loginSuffixes {
		f.logins[i].name = f.name + suffix
		for _, row := range rows { // a member comes last, and so wins
			if strings.HasSuffix(row[0], suffix) {
				m, marked := parseMark(row[1])
				taken := !marked || row[4] == "t"
				f.logins[i] = login{
					mark: m, name: row[0], exists: !taken, taken: taken, live: !taken && row[2] == "t", member: row[3] == "t",
				}
			}
		}
	}
	return f, nil
}

// usable refuses an account that cannot be rotated.
func (f family) usable() error {
	if f.oid == 0 {
		return secret.Errorf(secret.Missing, noAccountError, f.name).On("account")
	}
	for _, l := range f.logins {
		if l.taken && l.member && l.mark == (mark{}) {
			l.mark = mark{accountOID: f.oid, serial: f.serial() + 1, claim: f.claimText()}
			return secret.Errorf(secret.Exists, commentLostError, l.name, f.name, l.markStatement()).On("account")
		}
		if l.taken {
			return secret.Errorf(secret.Exists, loginTakenError, l.name, f.name).On("account")
		}
		if !l.exists {
			if err := CheckAccountName(f.name); err != nil {
				return err
			}
		}
	}
	return nil
}

// ownIsPrevious reports whether the account's own password is a credential, beside a login's. Its ID is the account's name.
func (f family) ownIsPrevious() bool { return f.logins[0].afterOwn || f.logins[1].afterOwn }

// ownKey is the key of the account's own password.
const ownKey = "own"

func (f family) ownEntry() rotation.Entry {
	return rotation.Entry{
		Key: ownKey, ID: f.name, Name: fmt.Sprintf("the own password of the role %q", f.name),
		Remedy: "ALTER ROLE " + identifier(f.name) + " PASSWORD NULL ends it.",
	}
}

// key is the login's letter and the number of its password.
func (l login) key() string { return l.name[len(l.name)-1:] + strconv.FormatInt(l.serial, 10) }

// entries are the account's credentials, oldest first.
func (f family) entries() (entries []rotation.Entry) {
	if f.ownIsPrevious() {
		entries = append(entries, f.ownEntry())
	}
	for _, l := range slices.SortedFunc(slices.Values(f.logins[:]), func(a, b login) int { return cmp.Compare(a.serial, b.serial) }) {
		if l.live {
			entries = append(entries, rotation.Entry{
				Key: l.key(), ID: l.name, Name: fmt.Sprintf("the password of the login %q", l.name),
				Remedy: "ALTER ROLE " + identifier(l.name) + " NOLOGIN PASSWORD NULL ends it.",
			})
		}
	}
	return entries
}

func (f family) claimText() (text string) {
	for _, l := range f.logins {
		if l.exists {
			text = cmp.Or(text, l.claim)
		}
	}
	return text
}

// claim infers one for logins that 0.2.0 made, since some resource has published their passwords.
func (f family) claim() rotation.Claim {
	claim := rotation.ParseClaim(f.claimText())
	if claim.Holder != "" {
		return claim
	}
	if f.ownIsPrevious() {
		claim.Credentials = []rotation.Provenance{{Key: ownKey, Origin: rotation.TakenOver}}
	}
	for _, l := range f.logins {
		switch {
		case !l.live:
		case l.pending && l.serial == f.serial():
			claim.Step = rotation.Changing
		default:
			claim.Credentials = append(claim.Credentials, rotation.Provenance{Key: l.key(), Origin: rotation.Made})
		}
	}
	return claim
}

func (f family) serial() int64 { return max(f.logins[0].serial, f.logins[1].serial) }

func (l login) markStatement() string {
	return "COMMENT ON ROLE " + identifier(l.name) + " IS " + literal(l.String())
}

// remark writes the comment of each login whose mark is not as it was before.
func (t *tx) remark(f, before family) {
	for i, l := range f.logins {
		if l.exists && l.mark != before.logins[i].mark {
			t.queue(l.markStatement())
		}
	}
}

func (f *family) setClaim(claim rotation.Claim) {
	f.logins[0].claim, f.logins[1].claim = claim.String(), claim.String()
}
