package ephemeral

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hashicorp/terraform-plugin-framework/diag"

	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/lease"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/secret"
)

func TestServerThatHangsHoldsUpOnlyOneClose(t *testing.T) {
	const leases, never = 10, time.Hour
	for name, c := range map[string]struct {
		failAfter, interruptAfter, wantTime time.Duration
		wantWarnings                        int
	}{
		"no answer":       {never, never, closeTimeout, 1},
		"Ctrl-C":          {never, time.Second, time.Second, 0},
		"a slow failure":  {5 * time.Second, never, 5 * time.Second, 1},
		"a quick refusal": {time.Millisecond, never, leases * time.Millisecond, leases},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				var keeper lease.Keeper
				open, start := new(openLeases), time.Now()
				var diags diag.Diagnostics
				for i := range leases {
					held := keeper.Hold(nil, lease.Terms{ID: string(rune('a' + i)), End: func(ctx context.Context) error {
						select {
						case <-ctx.Done():
							return ctx.Err()
						case <-time.After(c.failAfter):
							return secret.Errorf(secret.Sealed, "Sealed.")
						}
					}})
					// An interrupt cancels only the call that is in flight.
					ctx, cancel := context.WithCancel(t.Context())
					if i == 0 {
						time.AfterFunc(c.interruptAfter, cancel)
					}
					open.end(ctx, held, &diags)
					cancel()
				}
				if took := time.Since(start); took != c.wantTime || len(diags) != c.wantWarnings {
					t.Errorf("closing took %s with %d warnings, want %s with %d", took, len(diags), c.wantTime, c.wantWarnings)
				}
				if told := len(diags) + len(keeper.Sweep(5*time.Second)); told != leases {
					t.Errorf("the user heard of %d leases, want %d", told, leases)
				}
			})
		})
	}
}
