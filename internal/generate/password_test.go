package generate

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"golang.org/x/crypto/bcrypt"

	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/secret"
)

func number(n int) *int64 { return new(int64(n)) }

func recipe(t *testing.T, s PasswordSettings) PasswordRecipe {
	t.Helper()
	r, err := s.Recipe()
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func countOf(text, chars string) (n int) {
	for _, r := range text {
		if strings.ContainsRune(chars, r) {
			n++
		}
	}
	return n
}

const (
	lower  = "abcdefghijklmnopqrstuvwxyz"
	upper  = "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
	digits = "0123456789"
)

// fits checks a password against the settings as documented, not against a PasswordRecipe.
func fits(s PasswordSettings, text string) bool {
	length := int(or(s.Length, 32))
	on := []bool{or(s.Lower, true), or(s.Upper, true), or(s.Numeric, true), or(s.Special, true)}
	least := []int64{or(s.MinLower, 0), or(s.MinUpper, 0), or(s.MinNumeric, 0), or(s.MinSpecial, 0)}
	total := 0
	for i, chars := range []string{lower, upper, digits, or(s.OverrideSpecial, "-_.~")} {
		n := countOf(text, chars)
		if on[i] && n < int(max(least[i], 1)) || !on[i] && n > 0 {
			return false
		}
		total += n
	}
	return total == length && len([]rune(text)) == length && countOf(text, or(s.Exclude, "")) == 0 &&
		(!or(s.StartWithLetter, on[0] || on[1]) || countOf(text[:1], lower+upper) == 1)
}

func TestPasswordsMeetRandomSettings(t *testing.T) {
	source := rand.NewChaCha8([32]byte{1})
	random := rand.New(source)
	flag := func() *bool { return []*bool{nil, nil, new(true), new(false)}[random.IntN(4)] }
	least := func() *int64 { return []*int64{nil, nil, number(random.IntN(12))}[random.IntN(3)] }
	accepted := 0
	for range 2000 {
		s := PasswordSettings{
			Length: number(1 + random.IntN(40)), Lower: flag(), Upper: flag(), Numeric: flag(), Special: flag(), StartWithLetter: flag(),
			MinLower: least(), MinUpper: least(), MinNumeric: least(), MinSpecial: least(),
			OverrideSpecial: []*string{nil, new("!"), new("€§ '\\\\")}[random.IntN(3)],
			Exclude:         []*string{nil, new("0O1lI~"), new(lower[1:] + "€")}[random.IntN(3)],
		}
		r, err := s.Recipe()
		if err != nil {
			continue
		}
		accepted++
		if text, _ := r.generate(source); !fits(s, text) || len(text) > r.MaxBytes() {
			t.Fatalf("%q does not fit %+v", text, r)
		}
	}
	if accepted < 500 {
		t.Fatalf("only %d settings were accepted", accepted)
	}
}

func TestEveryFittingPasswordIsEquallyLikelyAndCounted(t *testing.T) {
	for name, c := range map[string]struct {
		alphabet string
		settings PasswordSettings
	}{
		"four classes":   {"abA0!", PasswordSettings{Length: number(5)}},
		"any start":      {"aA01", PasswordSettings{Length: number(5), Special: new(false), MinNumeric: number(2), StartWithLetter: new(false)}},
		"high minimums":  {"abA", PasswordSettings{Length: number(6), Special: new(false), Numeric: new(false), MinLower: number(2), MinUpper: number(3)}},
		"without letter": {"01!", PasswordSettings{Length: number(5), Lower: new(false), Upper: new(false), MinSpecial: number(2)}},
	} {
		t.Run(name, func(t *testing.T) {
			s := c.settings
			s.OverrideSpecial, s.Exclude = new("!!"), new(without(lower+upper+digits, c.alphabet))
			all := []string{""}
			for range *s.Length {
				var longer []string
				for _, text := range all {
					for _, char := range c.alphabet {
						longer = append(longer, text+string(char))
					}
				}
				all = longer
			}
			all = slices.DeleteFunc(all, func(text string) bool { return !fits(s, text) })

			const each = 20
			r, source, seen := recipe(t, s), rand.NewChaCha8([32]byte{2}), map[string]float64{}
			for range each * len(all) {
				text, bits := r.generate(source)
				if seen[text]++; math.Abs(math.Exp2(bits)-float64(len(all))) > 1e-6 {
					t.Fatalf("%v bits, but %d passwords fit", bits, len(all))
				}
			}
			var chiSquare float64
			for _, text := range all {
				chiSquare += (seen[text] - each) * (seen[text] - each) / each
			}
			if freedom := float64(len(all) - 1); len(seen) != len(all) || chiSquare > freedom+4*math.Sqrt(2*freedom) {
				t.Errorf("saw %d of %d passwords, with a chi-square of %.0f", len(seen), len(all), chiSquare)
			}
		})
	}
}

func generateWith(t *testing.T, s PasswordSettings) (password secret.Value, entropyBits int64) {
	t.Helper()
	return recipe(t, s).Generate()
}

func TestDefaultAndLongestPasswordsFit(t *testing.T) {
	for _, s := range []PasswordSettings{{}, {Length: number(MaxLength), MinLower: number(1000), MinUpper: number(1000), MinNumeric: number(1000), MinSpecial: number(1000)}} {
		a, _ := generateWith(t, s)
		b, bits := generateWith(t, s)
		if !fits(s, a.Text()) || a.Equal(b) || bits < 192 {
			t.Errorf("%q and %q, with %v bits", a.Text(), b.Text(), bits)
		}
	}
}

func TestPassphraseSplitsIntoItsWords(t *testing.T) {
	list := wordList()
	longest := slices.MaxFunc(list, func(a, b string) int { return len(a) - len(b) })
	if distinct := slices.Compact(slices.Sorted(slices.Values(list))); len(distinct) != 7772 || len(list) != 7772 || len(longest) != longestWord {
		t.Fatalf("%d distinct words of %d, the longest %q", len(distinct), len(list), longest)
	}
	text, bits := generateWith(t, PasswordSettings{Words: number(409)})
	words := strings.Split(text.Text(), "-")
	if len(words) != 409 || bits != 5285 || slices.ContainsFunc(words, func(w string) bool { return !slices.Contains(list, w) }) {
		t.Errorf("%v bits in %q", bits, words)
	}
}

func TestSpellingOutADefaultChangesNothing(t *testing.T) {
	spelled := PasswordSettings{Length: number(32), Lower: new(true), MinLower: number(0), MinUpper: number(1), OverrideSpecial: new("~._--"), Exclude: new("#"), StartWithLetter: new(true)}
	if recipe(t, spelled) != recipe(t, PasswordSettings{}) || recipe(t, PasswordSettings{MinUpper: number(2)}) == recipe(t, PasswordSettings{}) {
		t.Error("recipes do not compare by meaning")
	}
}

func TestContradictionsNameTheirArguments(t *testing.T) {
	no := new(false)
	for want, s := range map[string]PasswordSettings{
		"length is 0":    {Length: number(0)},
		"length is 4097": {Length: number(4097)},
		"length is 3, but the other arguments need 4": {Length: number(3)},
		"min_upper = 20, min_numeric = 20":            {MinUpper: number(20), MinNumeric: number(20)},
		"min_lower is -1":                             {MinLower: number(-1)},
		"min_upper is 9223372036854775807":            {MinUpper: new(int64(math.MaxInt64))},
		"min_special is 2, but special is false":      {Special: no, MinSpecial: number(2)},
		"lower, upper, numeric and special are all":   {Lower: no, Upper: no, Numeric: no, Special: no},
		"start_with_letter is true, but lower and":    {Lower: no, Upper: no, StartWithLetter: new(true)},
		"every character that numeric allows":         {Exclude: new(digits)},
		"override_special holds only letters":         {OverrideSpecial: new("abc")},
		"override_special holds a control":            {OverrideSpecial: new("!\n")},
		"separator holds a control or combining":      {Words: number(3), Separator: new("\u0301")},
		"Set words, or remove separator":              {Separator: new(" ")},
		"Remove words, or remove length, upper":       {Words: number(3), Length: number(9), Upper: no},
		"from 1 to 409":                               {Words: number(410)},
	} {
		if _, err := s.Recipe(); !secret.Is(err, secret.Invalid) || !strings.Contains(err.Error(), want) || secret.AsError(err).Argument == "" {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestBcryptVerifiesAndNeverTruncates(t *testing.T) {
	text := strings.Repeat("x", 72)
	hash, err := Bcrypt(t.Context(), secret.NewValue(text), 4)
	if err != nil || bcrypt.CompareHashAndPassword([]byte(hash.Text()), []byte(text)) != nil {
		t.Errorf("the hash does not verify: %v", err)
	}
	if _, err := Bcrypt(t.Context(), secret.NewValue(text+"x"), 4); !secret.Is(err, secret.Invalid) {
		t.Errorf("73 bytes gave %v", err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := Bcrypt(ctx, secret.NewValue(text), 12); !secret.Is(err, secret.Interrupted) {
		t.Errorf("an interrupt gave %v", err)
	}
}
