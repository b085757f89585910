package status

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"slices"
	"time"

	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/ownership"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/store"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/tfdata"
)

// A Secret is one line of the report. Its JSON names are a released format.
type Secret struct {
	File     string `json:"file"`
	Address  string `json:"address"`
	Location string `json:"location"`
	// ChangedAt is nil if state has no time. Unless AgeKnown, the value may be older.
	ChangedAt *time.Time `json:"changed_at"`
	AgeKnown  bool       `json:"age_known"`
	// RotateAt is when a rotation or a renewal is due, and RetireAt when an overlap ends.
	RotateAt *time.Time `json:"rotate_at"`
	RetireAt *time.Time `json:"retire_at"`
	Overdue  bool       `json:"overdue"`
	// Exposed is nil if state does not tell.
	Exposed *bool `json:"exposed"`

	renews bool
	// next is what is due first, and when. It is zero if nothing ever is.
	next due
}

type due struct {
	what string
	at   time.Time
}

// overlap is the one thing whose end is due, and not its start.
const overlap = "overlap"

// inState is the location of a certificate, and of a moved value until its apply.
const inState = "(in state)"

// secretOf reads an instance, and reports whether it is one to list. A deposed object is not, since its successor is.
func secretOf(i tfdata.Instance) (s Secret, listed bool, err error) {
	if i.Type.Kind != tfdata.Resource || i.IsDeposed() {
		return s, false, nil
	}
	text := func(name string) string { return i.Attributes.Get(name).Text() }
	timeOf := func(name string) *time.Time {
		v := i.Attributes.Get(name)
		if v.IsNull() {
			return nil
		}
		t, fault := time.Parse(time.RFC3339, v.Text())
		if fault != nil {
			err = tfdata.Damaged("the %s of a %s is not a time", name, i.Type.Name)
		}
		return new(t.UTC())
	}
	switch i.Type.Name {
	case "secrets_password", "secrets_private_key", "secrets_value", "secrets_credential":
		s = Secret{ChangedAt: timeOf("changed_at"), RotateAt: timeOf("rotate_at"), RetireAt: timeOf("retire_at")}
		s.readStored(i)
	case "secrets_resource":
		notes := private[struct {
			ChangedAt *time.Time `json:"changed_at"`
			AgeKnown  bool       `json:"age_known"`
			Exposed   bool       `json:"exposed"`
		}](i, "hosted")
		s = Secret{Location: "(sealed) " + text("type"), ChangedAt: notes.ChangedAt, AgeKnown: notes.AgeKnown}
		if notes.ChangedAt != nil {
			s.Exposed = &notes.Exposed
		}
	case "secrets_x509_certificate":
		s = Secret{Location: inState, ChangedAt: timeOf("validity_start_time"), AgeKnown: true, Exposed: new(false), renews: true}
		if end := timeOf("validity_end_time"); end != nil {
			s.RotateAt = new(end.Add(-time.Duration(i.Attributes.Get("early_renewal_hours").Number()) * time.Hour))
		}
	case "secrets_postgresql_role", "secrets_userpass_user":
		// A password that is stored has a line of its own. One from password_wo may be older than the time at which it was set.
		s = Secret{ChangedAt: timeOf("password_changed_at"), Exposed: new(false)}
		s.Location = cmp.Or(text("server_address"), "auth/"+text("mount")+"/users") + "/" + text("name")
		return s, s.ChangedAt != nil && text("password_from") == "", err
	default:
		return s, false, nil
	}
	if !i.Attributes.IsObject() {
		err = tfdata.Damaged("a %s has no attributes", i.Type.Name)
	}
	return s, true, err
}

// readStored fills in what sets a resource that has keys in a store apart.
func (s *Secret) readStored(i tfdata.Instance) {
	// Between a moved block and its apply there is no ref. Only a secrets_value has a path then, and no value in state.
	ref, err := store.ParseRef(i.Attributes.Get("ref").Text())
	if err == nil {
		ref.Rev = ""
		s.Location = ref.String()
	} else if s.Location = i.Attributes.Get("path").Text(); s.Location == "" {
		s.Location, s.AgeKnown, s.Exposed = inState, s.ChangedAt != nil, new(true)
		return
	}
	past := private[struct{ Past *ownership.Past }](i, "stored").Past
	if past == nil {
		return
	}
	// A user name beside a password seldom changes, and is no secret.
	anySecret := func(keys []string) bool {
		return slices.ContainsFunc(keys, func(key string) bool { return key == ref.Key || !tfdata.DescribesSecret(key) })
	}
	s.AgeKnown = s.ChangedAt != nil && !anySecret(past.Older)
	// Until some key has been rotated, the secret is in one of them, whatever their names.
	counts := func(keys []string) bool { return anySecret(keys) || len(keys) > 0 && !past.OnceExposed }
	if exposed := counts(past.Exposed); exposed || !counts(past.Doubtful) {
		s.Exposed = &exposed
	}
}

// private returns one key of an instance's private state. It is zero if that is absent or damaged, as it is to the provider.
func private[T any](i tfdata.Instance, key string) (remembered T) {
	outer, _ := base64.StdEncoding.DecodeString(i.Object.Get("private").Text())
	keys, _ := tfdata.ParseJSON(string(outer))
	data, _ := base64.StdEncoding.DecodeString(keys.Get(key).Text())
	if json.Unmarshal(data, &remembered) != nil {
		return *new(T)
	}
	return remembered
}

// judge finds what is due first. maxAge is zero for no limit.
func (s *Secret) judge(now time.Time, maxAge time.Duration) {
	consider := func(what string, at *time.Time) {
		if at != nil && (s.next.what == "" || at.Before(s.next.at)) {
			s.next = due{what, *at}
		}
	}
	consider(overlap, s.RetireAt)
	if s.renews {
		consider("renewal", s.RotateAt)
	} else {
		consider("rotation", s.RotateAt)
	}
	if maxAge > 0 && s.ChangedAt != nil {
		consider("max-age", new(s.ChangedAt.Add(maxAge)))
	}
	s.Overdue = s.next.what != "" && !now.Before(s.next.at)
}

func (s Secret) isExposed() bool { return s.Exposed != nil && *s.Exposed }

// byUrgency puts what is overdue first, and of that what has waited longest. What is exposed comes next.
func byUrgency(a, b Secret) int {
	rank := func(s Secret) int { return slices.Index([]bool{s.Overdue, s.isExposed(), true}, true) }
	if a.Overdue && b.Overdue {
		return a.next.at.Compare(b.next.at)
	}
	return rank(a) - rank(b)
}
