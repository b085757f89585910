package store

import (
	"context"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/secret"
)

const (
	// MaxSecrets is the most secrets that are read for one block or one prefix.
	MaxSecrets = 50_000
	// ReadsAtOnce is for one call. A store bounds its own connections.
	ReadsAtOnce = 16
)

// ReadMany reads the entries side by side, by name, and stops at the first error.
func ReadMany(ctx context.Context, store secret.Reader, entries []secret.Entry, skipAbsent bool) (map[string]secret.Value, error) {
	var mu sync.Mutex
	values := make(map[string]secret.Value, len(entries))
	batcher, _ := store.(secret.BatchReader)
	size := 1
	if batcher != nil {
		size = batcher.BatchSize()
	}
	readers, ctx := errgroup.WithContext(ctx)
	readers.SetLimit(ReadsAtOnce)
	for batch := range slices.Chunk(entries, size) {
		readers.Go(func() error {
			if ctx.Err() != nil {
				return ctx.Err()
			}
			found := readBatch(ctx, batcher, batch)
			for _, entry := range batch {
				s, ok := found[entry.Ref]
				var err error
				if !ok {
					s.Value, err = readValue(ctx, store, entry.Ref)
				}
				if skipAbsent && secret.IsAbsent(err) {
					continue
				} else if err != nil {
					return err
				}
				mu.Lock()
				values[entry.Name] = s.Value
				mu.Unlock()
			}
			return nil
		})
	}
	return values, readers.Wait()
}

func readValue(ctx context.Context, store secret.Reader, ref secret.Ref) (secret.Value, error) {
	if cheaper, ok := store.(secret.ValueReader); ok {
		return cheaper.ReadValue(ctx, ref)
	}
	s, err := store.Read(ctx, ref)
	return s.Value, err
}

func readBatch(ctx context.Context, batcher secret.BatchReader, entries []secret.Entry) map[secret.Ref]secret.Secret {
	if len(entries) < 2 {
		return nil
	}
	refs := make([]secret.Ref, len(entries))
	for i, entry := range entries {
		refs[i] = entry.Ref
	}
	return batcher.ReadBatch(ctx, refs)
}
