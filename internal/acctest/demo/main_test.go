package main

import (
	"strings"
	"testing"

	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/acctest"
)

// The demo checks its own claims, the search for leaks among them.
func TestAccDemoRunsToItsEnd(t *testing.T) {
	acctest.EitherCLI(t)
	acctest.RequireCLI(t, acctest.WriteOnly)
	var out strings.Builder
	if err := run(t.Context(), &out); err != nil {
		t.Fatalf("%v\n%s", err, &out)
	}
	for _, want := range []string{"Version 3 of", "failed 0 times", "of 2 logins issued", "only ciphertext", "random_password.shop", "Done."} {
		if !strings.Contains(out.String(), want) {
			t.Errorf("the demo did not print %q:\n%s", want, &out)
		}
	}
}
