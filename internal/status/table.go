package status

import (
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/tfdata"
)

// The table is as wide as the narrowest usual terminal.
const (
	width        = 80
	addressWidth = 32
	row          = "%-*s  %-15s  %-20s  %s\n"
)

const unknownNote = `Unknown: the state does not tell whether the value was ever readable in it, as
when 0.1.0 or 0.2.0 wrote it, it comes from "show -json", or the value may have
come back by an edit, a restore or a replacement. Rotate to be sure.
`

// table gives each secret a row, with its location below. A name that is too long goes on over several lines.
func table(secrets []Secret, now time.Time) string {
	if len(secrets) == 0 {
		return ""
	}
	var b strings.Builder
	wrap := func(indent, text string) {
		for rest := []rune(text); len(rest) > 0; {
			end := lineEnd(rest, width-len(indent))
			b.WriteString(indent + string(rest[:end]) + "\n")
			rest = rest[end:]
		}
	}
	severalFiles := slices.ContainsFunc(secrets, func(s Secret) bool { return s.File != secrets[0].File })
	fmt.Fprintf(&b, row, addressWidth, "SECRET", "AGE", "DUE", "EXPOSED")
	for _, s := range secrets {
		if utf8.RuneCountInString(s.Address) > addressWidth {
			wrap("", s.Address)
			s.Address = ""
		}
		fmt.Fprintf(&b, row, addressWidth, s.Address, s.ageText(now), s.dueText(now), s.exposedText())
		wrap("  ", s.Location)
		if severalFiles {
			wrap("  ", "from "+s.File)
		}
	}
	return b.String() + "\n"
}

// lineEnd says how much of a name goes on one line. It breaks between the parts of an ARN, a path or an address, if it can.
func lineEnd(name []rune, room int) int {
	if len(name) <= room {
		return len(name)
	}
	for end := room; end > 0; end-- {
		if strings.ContainsRune(":/.#", name[end-1]) {
			return end
		}
	}
	return room
}

func (s Secret) ageText(now time.Time) string {
	switch {
	case s.ChangedAt == nil:
		return "unknown"
	case !s.AgeKnown:
		return "at least " + span(now.Sub(*s.ChangedAt))
	}
	return span(now.Sub(*s.ChangedAt))
}

func (s Secret) dueText(now time.Time) string {
	switch {
	case s.Overdue:
		return "OVERDUE: " + s.next.what
	case s.next.what == "":
		return "never"
	}
	event, left := s.next.what, s.next.at.Sub(now)
	if event == overlap {
		event += " ends"
	}
	if left < time.Minute {
		return event + " in <1m"
	}
	return event + " in " + span(left)
}

func (s Secret) exposedText() string {
	switch {
	case s.Exposed == nil:
		return "unknown"
	case *s.Exposed:
		return "YES"
	}
	return "no"
}

// span rounds down, so that "at least" stays true.
func span(d time.Duration) string {
	const day = 24 * time.Hour
	switch {
	case d >= 2*day:
		return fmt.Sprintf("%dd", d/day)
	case d >= 2*time.Hour:
		return fmt.Sprintf("%dh", d/time.Hour)
	}
	return fmt.Sprintf("%dm", max(d, 0)/time.Minute)
}

func summary(secrets []Secret, states int, failed bool) string {
	var overdue, exposed, unknown int
	for _, s := range secrets {
		if s.Overdue {
			overdue++
		}
		if s.Exposed == nil {
			unknown++
		} else if *s.Exposed {
			exposed++
		}
	}
	text := fmt.Sprintf("%s in %s: %d overdue, %d exposed",
		tfdata.Count(len(secrets), "secret"), tfdata.Count(states, "state"), overdue, exposed)
	if unknown > 0 {
		text = fmt.Sprintf("%s\n%s, %d unknown", unknownNote, text, unknown)
	}
	if failed {
		text += ".\nThe list is incomplete, because of an error"
	}
	return text + ".\n"
}
