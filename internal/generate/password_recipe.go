package generate

import (
	"crypto/rand"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/secret"
)

// The defaults and the limit.
const (
	DefaultLength    = 32
	DefaultSpecial   = "-_.~" // safe in URLs, shells and YAML
	DefaultSeparator = "-"
	MaxLength        = 4096
)

// PasswordSettings are the generator's arguments. Nil means the default.
type PasswordSettings struct {
	Length                                     *int64
	Lower, Upper, Numeric, Special             *bool
	MinLower, MinUpper, MinNumeric, MinSpecial *int64
	OverrideSpecial, Exclude                   *string
	StartWithLetter                            *bool

	Words     *int64
	Separator *string

	Bytes    *int64
	Encoding *string
}

// PasswordRecipe is checked settings with their defaults filled in. Two recipes are == if
// their settings mean the same. Every password that meets them is equally likely.
type PasswordRecipe struct {
	length          int
	classes         [4]class // lower, upper, numeric, special
	startWithLetter bool

	words     int
	separator string

	bytes    int
	encoding string
}

// class is a set of characters, none of which is in another class.
type class struct {
	chars string
	least int
}

func or[T any](given *T, otherwise T) T {
	if given == nil {
		return otherwise
	}
	return *given
}

func invalid(argument, format string, args ...any) error {
	return secret.Errorf(secret.Invalid, format, args...).On(argument)
}

// Given names the arguments that are set.
func (s PasswordSettings) Given() []string {
	var names []string
	for name, set := range map[string]bool{
		"length": s.Length != nil, "lower": s.Lower != nil, "upper": s.Upper != nil,
		"numeric": s.Numeric != nil, "special": s.Special != nil,
		"min_lower": s.MinLower != nil, "min_upper": s.MinUpper != nil,
		"min_numeric": s.MinNumeric != nil, "min_special": s.MinSpecial != nil,
		"override_special": s.OverrideSpecial != nil, "exclude": s.Exclude != nil, "start_with_letter": s.StartWithLetter != nil,
		"words": s.Words != nil, "separator": s.Separator != nil, "bytes": s.Bytes != nil, "encoding": s.Encoding != nil,
	} {
		if set {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

// Recipe checks the settings. An error names the arguments that contradict.
func (s PasswordSettings) Recipe() (PasswordRecipe, error) {
	if s.Bytes != nil {
		return s.randomBytes()
	}
	if s.Encoding != nil {
		return PasswordRecipe{}, invalid("encoding",
			"encoding says how random bytes are written, and bytes is not set. Set bytes, or remove encoding.")
	}
	if s.Words != nil {
		return s.passphrase()
	}
	if s.Separator != nil {
		return PasswordRecipe{}, invalid("separator",
			"separator joins the words of a passphrase, and words is not set. Set words, or remove separator.")
	}
	length := or(s.Length, DefaultLength)
	if length < 1 || length > MaxLength {
		return PasswordRecipe{}, invalid("length", "length is %d. It must be from 1 to %d.", length, MaxLength)
	}
	r := PasswordRecipe{length: int(length)}
	if err := s.fillClasses(&r); err != nil {
		return PasswordRecipe{}, err
	}
	letters := r.classes[0].least+r.classes[1].least > 0
	if !letters && or(s.StartWithLetter, false) {
		return PasswordRecipe{}, invalid("start_with_letter",
			"start_with_letter is true, but lower and upper are both false. Enable one of them, or remove start_with_letter.")
	}
	r.startWithLetter = or(s.StartWithLetter, letters)
	return r, nil
}

func (s PasswordSettings) fillClasses(r *PasswordRecipe) error {
	special := or(s.OverrideSpecial, "")
	if special == "" { // as in random_password
		special = DefaultSpecial
	}
	if err := checkText("override_special", special); err != nil {
		return err
	}
	var taken string
	var needs []string
	var needed int
	for i, c := range []struct {
		name, chars string
		on          *bool
		least       *int64
	}{
		{"lower", "abcdefghijklmnopqrstuvwxyz", s.Lower, s.MinLower},
		{"upper", "ABCDEFGHIJKLMNOPQRSTUVWXYZ", s.Upper, s.MinUpper},
		{"numeric", "0123456789", s.Numeric, s.MinNumeric},
		{"special", special, s.Special, s.MinSpecial},
	} {
		minName, least := "min_"+c.name, or(c.least, 0)
		switch on := or(c.on, true); {
		case least < 0 || least > MaxLength:
			return invalid(minName, "%s is %d. It must be from 0 to length.", minName, least)
		case !on && least > 0:
			return invalid(minName, "%s is %d, but %s is false. Remove one of the two.", minName, least, c.name)
		case !on:
			continue
		}
		chars := without(c.chars, taken)
		if chars == "" {
			return invalid("override_special", "override_special holds only letters or digits that lower, upper or numeric give already. "+
				"Add a symbol, or set special = false.")
		}
		taken += chars
		if chars = without(chars, or(s.Exclude, "")); chars == "" {
			return invalid("exclude", "exclude removes every character that %[1]s allows. Exclude fewer, or set %[1]s = false.", c.name)
		}
		r.classes[i] = class{chars, int(max(least, 1))}
		needed += r.classes[i].least
		if least > 0 {
			needs = append(needs, fmt.Sprintf("%s = %d", minName, least))
		} else {
			needs = append(needs, "1 because "+c.name+" is true")
		}
	}
	switch {
	case needed == 0:
		return invalid("lower", "lower, upper, numeric and special are all false, which leaves no characters. Enable at least one.")
	case needed > r.length:
		return invalid("length", "length is %d, but the other arguments need %d characters: %s. "+
			"Raise length, or ask for less.", r.length, needed, strings.Join(needs, ", "))
	}
	return nil
}

// without returns the characters that are not dropped, sorted and each once, so
// that one written twice is no likelier than the others.
func without(chars, dropped string) string {
	runes := slices.DeleteFunc([]rune(chars), func(r rune) bool { return strings.ContainsRune(dropped, r) })
	slices.Sort(runes)
	return string(slices.Compact(runes))
}

// checkText refuses what would not arrive as it was generated: the CLI normalises
// every string, which merges a combining character with its neighbour.
func checkText(argument, text string) error {
	if !utf8.ValidString(text) || strings.ContainsFunc(text, func(r rune) bool {
		hangulJamo := r >= 0x1100 && r <= 0x11FF
		return !unicode.IsPrint(r) || unicode.IsMark(r) || hangulJamo
	}) {
		return invalid(argument,
			"%s holds a control or combining character. Use only characters that print by themselves.", argument)
	}
	return nil
}

// MaxBytes bounds the size of a result in UTF-8.
func (r PasswordRecipe) MaxBytes() int {
	if r.bytes > 0 {
		return len(r.encode(make([]byte, r.bytes)))
	}
	if r.words > 0 {
		return r.words*longestWord + (r.words-1)*len(r.separator)
	}
	widest := 1
	for _, char := range r.classes[3].chars {
		widest = max(widest, utf8.RuneLen(char))
	}
	others := r.classes[0].least + r.classes[1].least + r.classes[2].least
	return others + (r.length-others)*widest
}

// Generate draws a password. entropyBits is the base-2 logarithm of the number of passwords that it could have been, rounded down.
func (r PasswordRecipe) Generate() (password secret.Value, entropyBits int64) {
	// crypto/rand's reader does not fail: it ends the process instead.
	text, bits := r.generate(rand.Reader)
	return secret.NewValue(text), int64(bits)
}

func (r PasswordRecipe) generate(random io.Reader) (string, float64) {
	if r.bytes > 0 {
		return r.drawBytes(dice{random})
	}
	if r.words > 0 {
		return r.drawWords(dice{random})
	}
	return r.drawCharacters(dice{random})
}
