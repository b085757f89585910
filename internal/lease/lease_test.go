package lease

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/secret"
)

// server records what leases ask of it. The tests run on synctest's clock.
type server struct {
	Keeper
	logMu sync.Mutex
	log   []string
}

func scenario(t *testing.T, test func(*testing.T, *server)) {
	synctest.Test(t, func(t *testing.T) {
		s := &server{}
		test(t, s)
		s.Sweep(time.Second)
	})
}

func (s *server) note(event string) {
	s.logMu.Lock()
	defer s.logMu.Unlock()
	s.log = append(s.log, event)
}

func (s *server) events(prefix string) []string {
	synctest.Wait()
	s.logMu.Lock()
	defer s.logMu.Unlock()
	return slices.DeleteFunc(slices.Clone(s.log), func(e string) bool { return !strings.HasPrefix(e, prefix) })
}

func (s *server) wantEnded(t *testing.T, ids ...string) {
	t.Helper()
	if got := strings.ReplaceAll(strings.Join(s.events("end "), ","), "end ", ""); got != strings.Join(ids, ",") {
		t.Errorf("ended %q, want %q", got, ids)
	}
}

// terms are renewable for ever, and take 100 ms to end.
func (s *server) terms(id string, ttl time.Duration, changes ...func(*Terms)) Terms {
	terms := Terms{
		ID: id, TTL: ttl, Remedy: "revoke " + id,
		Renew: func(context.Context) (time.Duration, error) {
			s.note("renew " + id)
			return ttl, nil
		},
		End: func(context.Context) error {
			time.Sleep(100 * time.Millisecond)
			s.note("end " + id)
			return nil
		},
	}
	for _, change := range changes {
		change(&terms)
	}
	return terms
}

func login(t *Terms) { t.Login = true }

func hangs(t *Terms) {
	t.End = func(ctx context.Context) error {
		<-ctx.Done()
		return ctx.Err()
	}
}

func wantText(t *testing.T, got any, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(fmt.Sprint(got), part) {
			t.Errorf("%v\ndoes not say %q", got, part)
		}
	}
}

func mustEnd(t *testing.T, l *Lease) {
	t.Helper()
	if err := l.End(t.Context()); err != nil {
		t.Error(err)
	}
}

func TestLeaseIsRenewedUntilItIsEndedOnce(t *testing.T) {
	scenario(t, func(t *testing.T, s *server) {
		l := s.Hold(nil, s.terms("a", 4*time.Second))
		time.Sleep(21 * time.Second)
		mustEnd(t, l)
		mustEnd(t, l)
		time.Sleep(time.Minute)
		if n := len(s.events("renew")); n != 10 {
			t.Errorf("%d renewals, want one every 2 s for 21 s", n)
		}
		s.wantEnded(t, "a")
	})
}

func TestRenewalRidesOutAnOutage(t *testing.T) {
	scenario(t, func(t *testing.T, s *server) {
		back := time.Now().Add(55 * time.Second)
		l := s.Hold(nil, s.terms("a", time.Minute, func(t *Terms) {
			t.Renew = func(context.Context) (time.Duration, error) {
				if time.Now().Before(back) {
					return 0, secret.Errorf(secret.Unreachable, "No answer.")
				}
				return time.Minute, nil
			}
		}))
		time.Sleep(40 * time.Second)
		wantText(t, l.Renew(t.Context()), "could not be renewed", "No answer.")
		time.Sleep(time.Hour)
		mustEnd(t, l)
	})
}

func TestRefusedRenewalIsNotRepeatedAndIsReportedWithIDAndExpiry(t *testing.T) {
	scenario(t, func(t *testing.T, s *server) {
		l := s.Hold(nil, s.terms("db/1", time.Minute, func(t *Terms) {
			t.Renew = func(context.Context) (time.Duration, error) {
				s.note("renew")
				return 0, secret.Errorf(secret.Denied, "Denied.")
			}
		}))
		time.Sleep(time.Hour)
		wantText(t, l.End(t.Context()), "lease db/1 expired at 2000-01-01T00:01:00Z", "Denied.")
		if n := len(s.events("renew")); n != 1 {
			t.Errorf("%d renewals, want 1", n)
		}
		if again := s.Sweep(time.Second); len(again) > 0 {
			t.Errorf("told twice: %q", again)
		}
	})
}

func TestMaximumTTLMattersOnlyToARunThatOutlastsIt(t *testing.T) {
	scenario(t, func(t *testing.T, s *server) {
		limit := time.Now().Add(100 * time.Second)
		capped := func(t *Terms) {
			t.Renew = func(context.Context) (time.Duration, error) {
				s.note("renew")
				return min(time.Minute, time.Until(limit).Truncate(time.Second)), nil
			}
		}
		short, long := s.Hold(nil, s.terms("short", time.Minute, capped)), s.Hold(nil, s.terms("long", time.Minute, capped))
		time.Sleep(95 * time.Second)
		mustEnd(t, short)
		time.Sleep(time.Hour)
		wantText(t, long.End(t.Context()), "long expired at 2000-01-01T00:01:40Z", "maximum TTL")
		if n := len(s.events("renew")); n != 6 {
			t.Errorf("%d renewals, want 3 each", n)
		}
	})
}

func TestLeaseExpiresWithItsParent(t *testing.T) {
	scenario(t, func(t *testing.T, s *server) {
		token := s.Hold(nil, Terms{Kind: "token", ID: "t", TTL: time.Minute, Login: true})
		l := s.Hold(token, s.terms("a", time.Hour))
		if left := time.Until(l.Expiry()); left != time.Minute {
			t.Errorf("expires in %s, want the token's minute", left)
		}
		time.Sleep(2 * time.Minute)
		wantText(t, l.End(t.Context()), "valid only as long as the token t, which is not renewable")
	})
}

func TestParentEndsAfterItsLastDependent(t *testing.T) {
	scenario(t, func(t *testing.T, s *server) {
		parent := s.Hold(nil, s.terms("parent", time.Hour))
		a, b := s.Hold(parent, s.terms("a", time.Hour)), s.Hold(parent, s.terms("b", time.Hour))
		mustEnd(t, parent)
		mustEnd(t, a)
		s.wantEnded(t, "a")
		mustEnd(t, b)
		s.wantEnded(t, "a", "b", "parent")
	})
}

func TestKeepingALeaseKeepsOnlyWhatItWouldDieWith(t *testing.T) {
	scenario(t, func(t *testing.T, s *server) {
		needed, other := s.Hold(nil, s.terms("needed", time.Hour, login)), s.Hold(nil, s.terms("other", time.Hour, login))
		s.Hold(needed, s.terms("kept", time.Hour)).Keep()
		s.Hold(needed, s.terms("sibling", time.Hour))
		s.Hold(other, s.terms("certificate", time.Hour, func(t *Terms) { t.Standalone = true })).Keep()
		if problems := s.Sweep(time.Second); len(problems) > 0 {
			t.Error(problems)
		}
		s.wantEnded(t, "sibling", "other")
	})
}

func TestUsersTokenIsRenewedOnlyWhileLeasesDependOnIt(t *testing.T) {
	for _, standalone := range []bool{false, true} {
		scenario(t, func(t *testing.T, s *server) {
			token := s.Hold(nil, s.terms("token", time.Minute, login, func(t *Terms) { t.OnDemand, t.End = true, nil }))
			time.Sleep(50 * time.Second)
			idle := len(s.events("renew token"))
			l := s.Hold(token, s.terms("a", time.Hour, func(t *Terms) { t.Standalone = standalone }))
			time.Sleep(70 * time.Second)
			mustEnd(t, l)
			time.Sleep(time.Hour)
			if total := len(s.events("renew token")); idle != 0 || total != 3 {
				t.Errorf("standalone %t: %d renewals while idle and %d in all, want 0 and 3", standalone, idle, total)
			}
		})
	}
}

func TestSweepEndsAHundredLeasesAtOnceAndTheLoginLast(t *testing.T) {
	scenario(t, func(t *testing.T, s *server) {
		token := s.Hold(nil, s.terms("login", time.Hour, login))
		for i := range 100 {
			s.Hold(token, s.terms(fmt.Sprint(i), time.Hour, func(t *Terms) { t.Standalone = i%2 == 0 }))
		}
		start := time.Now()
		problems := s.Sweep(time.Second)
		took, ended := time.Since(start), s.events("end")
		if len(problems) > 0 || took != 200*time.Millisecond || len(ended) != 101 || ended[100] != "end login" {
			t.Errorf("took %s, ended %q, problems %q", took, ended, problems)
		}
	})
}

func TestSweepGivesUpOnALeaseThatHangsAndStillEndsItsLogin(t *testing.T) {
	scenario(t, func(t *testing.T, s *server) {
		s.Hold(s.Hold(nil, s.terms("login", 2*time.Hour, login)), s.terms("taken along", time.Hour, hangs))
		s.Hold(nil, s.terms("stuck", time.Hour, hangs))
		start := time.Now()
		problems := s.Sweep(2 * time.Second)
		wantText(t, problems, "lease stuck could not be revoked, and expires at 2000-01-01T01:00:00Z", "revoke stuck")
		if took := time.Since(start); took > 2*time.Second || len(problems) != 1 {
			t.Errorf("took %s, and reported %q", took, problems)
		}
		s.wantEnded(t, "login")
	})
}

func TestSweepGoesOnWhileLeasesKeepEndingButNotForEver(t *testing.T) {
	scenario(t, func(t *testing.T, s *server) {
		token := s.Hold(nil, s.terms("token", time.Hour, login, func(t *Terms) { t.End = nil }))
		for i := range 40 {
			s.Hold(token, s.terms(fmt.Sprint(i), time.Hour, func(t *Terms) {
				t.End = func(context.Context) error {
					time.Sleep(time.Duration(i)*time.Second + time.Second/2)
					return nil
				}
			}))
		}
		start := time.Now()
		if problems := s.Sweep(2 * time.Second); len(problems) != 10 || time.Since(start) != longestSweep {
			t.Errorf("%d were left after %s, want 10 after %s", len(problems), time.Since(start), longestSweep)
		}
		time.Sleep(time.Minute)
	})
}

func TestSweepFinishesAnInterruptedEnd(t *testing.T) {
	scenario(t, func(t *testing.T, s *server) {
		l := s.Hold(nil, s.terms("a", time.Hour, func(t *Terms) {
			end := t.End
			t.End = func(ctx context.Context) error {
				if ctx.Err() != nil {
					return ctx.Err()
				}
				return end(ctx)
			}
		}))
		ctx, cancel := context.WithCancel(t.Context())
		cancel()
		if err := l.End(ctx); err != nil {
			t.Errorf("a false alarm: %v", err)
		}
		s.wantEnded(t)
		s.Sweep(time.Second)
		s.wantEnded(t, "a")
	})
}

func TestParentThatFailsAfterItsCloseIsReportedByTheSweep(t *testing.T) {
	scenario(t, func(t *testing.T, s *server) {
		parent := s.Hold(nil, s.terms("parent", time.Hour, func(t *Terms) {
			t.End = func(context.Context) error { return secret.Errorf(secret.Sealed, "Sealed.") }
		}))
		child := s.Hold(parent, s.terms("child", time.Hour))
		mustEnd(t, parent)
		mustEnd(t, child)
		wantText(t, s.Sweep(time.Second), "parent could not be revoked", "Sealed.")
	})
}

// borrow mints a lease that takes the given time to arrive.
func (s *server) borrow(ctx context.Context, parent *Lease, takes time.Duration, failure error) error {
	_, _, err := Borrow(ctx, &s.Keeper, parent, "db/creds", func(ctx context.Context) (int, *Terms, error) {
		if time.Sleep(takes); ctx.Err() != nil {
			return 0, nil, ctx.Err()
		}
		return 0, new(s.terms("minted", time.Hour)), failure
	})
	return err
}

func TestMintThatNobodyReceivesIsEnded(t *testing.T) {
	scenario(t, func(t *testing.T, s *server) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		start := time.Now()
		if err := s.borrow(ctx, nil, 5*time.Second, nil); err == nil || time.Since(start) != time.Second {
			t.Errorf("got %v after %s, want an error as soon as the context ends", err, time.Since(start))
		}
		wantText(t, s.borrow(t.Context(), nil, 0, secret.Errorf(secret.BadReply, "No data.")), "No data.")
		time.Sleep(time.Minute)
		s.wantEnded(t, "minted", "minted")
	})
}

func TestSweepWaitsForAMintInFlightAndRefusesNewOnes(t *testing.T) {
	scenario(t, func(t *testing.T, s *server) {
		token := s.Hold(nil, s.terms("login", time.Hour, login))
		go func() { _ = s.borrow(t.Context(), token, 500*time.Millisecond, nil) }()
		synctest.Wait()
		if problems := s.Sweep(2 * time.Second); len(problems) > 0 {
			t.Error(problems)
		}
		s.wantEnded(t, "minted", "login")
		wantText(t, s.borrow(t.Context(), nil, 0, nil), "shutting down")
	})
}

func TestSweepReportsAMintThatIsNeverAnswered(t *testing.T) {
	scenario(t, func(t *testing.T, s *server) {
		go func() { _ = s.borrow(t.Context(), nil, time.Minute, nil) }()
		synctest.Wait()
		wantText(t, s.Sweep(2*time.Second), "A request to db/creds")
		time.Sleep(time.Hour)
	})
}
