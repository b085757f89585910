// Package warmup shortens the provider's start. Import it for its side effect.
//
// Before it can serve, the provider makes a P-521 certificate for its connection to the CLI. The first P-521 key of a
// process costs a table that takes some milliseconds to compute. This package has another core do that while the
// libraries initialize, so it must import none of them.
package warmup

import "crypto/ecdh"

func init() {
	go func() { _, _ = ecdh.P521().GenerateKey(nil) }()
}
