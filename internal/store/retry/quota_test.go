package retry

import (
	"context"
	"errors"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/secret"
)

func TestAQueueLongerThanTheTimeoutStaysWithinTheQuotaAndPasses(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const limit, requests = 600, 2000
		var (
			quota = NewQuota(limit, time.Minute)
			start = time.Now()
			mu    sync.Mutex
			sent  []time.Duration
			all   sync.WaitGroup
		)
		for range requests {
			all.Go(func() {
				operation, cancel := WithTimeout(t.Context(), time.Second)
				defer cancel()
				request, cancel := WithTimeout(operation, time.Second)
				defer cancel()
				err := Do(request, Request{Quota: quota}, func() *Failure {
					mu.Lock()
					defer mu.Unlock()
					sent = append(sent, time.Since(start))
					return nil
				})
				if err != nil || operation.Err() != nil {
					t.Errorf("the request ended with %v, and its operation with %v", err, operation.Err())
				}
			})
		}
		all.Wait()
		for i := limit; i < len(sent); i++ {
			if sent[i]-sent[i-limit] < time.Minute {
				t.Fatalf("%d requests went between %s and %s", limit+1, sent[i-limit], sent[i])
			}
		}
		if sent[limit/10-1] != 0 || sent[requests-1] > 220*time.Second {
			t.Errorf("a small run took %s, and the whole took %s", sent[limit/10-1], sent[requests-1])
		}
	})
}

func TestRequestsThatAreHeldUpOnTheWayStillArriveWithinTheQuota(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const limit, period = 300, 10 * time.Second
		var (
			quota   = NewQuota(limit, period)
			start   = time.Now()
			mu      sync.Mutex
			arrived []time.Duration
			all     sync.WaitGroup
		)
		for range 1000 {
			all.Go(func() {
				ctx, cancel := WithTimeout(t.Context(), 4*time.Second)
				defer cancel()
				err := Do(ctx, Request{Quota: quota}, func() *Failure {
					time.Sleep(3*time.Second - time.Since(start)) // Nothing gets through at first.
					mu.Lock()
					defer mu.Unlock()
					arrived = append(arrived, time.Since(start))
					return nil
				})
				if err != nil {
					t.Error(err)
				}
			})
		}
		all.Wait()
		for i := limit; i < len(arrived); i++ {
			if arrived[i]-arrived[i-limit] < period {
				t.Fatalf("%d requests arrived between %s and %s", limit+1, arrived[i-limit], arrived[i])
			}
		}
	})
}

func TestTimeoutCountsTheTimeBeforeAndAfterAWait(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		quota, start := NewQuota(2, time.Minute), time.Now()
		ctx, cancel := WithTimeout(t.Context(), 10*time.Second)
		defer cancel()
		child, cancel := context.WithCancel(ctx)
		defer cancel()
		time.Sleep(4 * time.Second)
		if err := errors.Join(quota.Wait(child), quota.Wait(child)); err != nil {
			t.Fatal(err)
		}
		<-child.Done()
		if took := time.Since(start).Round(time.Second); took != 70*time.Second || !errors.Is(child.Err(), context.DeadlineExceeded) {
			t.Errorf("ended after %s with %v", took, child.Err())
		}
	})
}

func TestAnInterruptEndsTheWaitForATurn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		quota := NewQuota(1, time.Hour)
		run, interrupt := context.WithCancel(t.Context())
		time.AfterFunc(time.Minute, interrupt)
		ctx, cancel := WithTimeout(run, time.Second)
		defer cancel()
		sent := 0
		send := func() error {
			return Do(ctx, Request{Changes: true, Quota: quota}, func() *Failure { sent++; return nil })
		}
		first, second := send(), send()
		if first != nil || sent != 1 || !secret.Is(second, secret.Interrupted) || secret.AsError(second).Uncertain {
			t.Errorf("sent %d, and got %v and %#v", sent, first, second)
		}
	})
}
