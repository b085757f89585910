// Package generate makes new secrets, and works out what about them is public.
package generate

import "context"

// untilDone waits for slow work that cannot be cancelled, or for the end of ctx.
func untilDone[T any](ctx context.Context, work func() (T, error)) (T, error) {
	var result, none T
	done := make(chan error, 1)
	go func() {
		var err error
		result, err = work()
		done <- err
	}()
	select {
	case err := <-done:
		return result, err
	case <-ctx.Done():
		return none, ctx.Err()
	}
}
