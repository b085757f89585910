package migrate

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/provider"
)

// largeConfig writes that many files. Half are modules of their own, and half are in the root, where
// each adds to one chain of locals that reaches every consumer after it: the worst case for following flows.
func largeConfig(t testing.TB, files int) (options, cliOutput) {
	dir, state := t.TempDir(), ""
	writeFile(t, filepath.Join(dir, "main.tf"), `locals { chain0 = null }`)
	for i := 1; i <= files/2; i++ {
		writeFile(t, filepath.Join(dir, fmt.Sprintf("m%d/main.tf", i)), onePassword+`output "password" { value = random_password.db.result }`)
		writeFile(t, filepath.Join(dir, fmt.Sprintf("f%d.tf", i)), fmt.Sprintf(`
module "m%[1]d" { source = "./m%[1]d" }
resource "random_password" "p%[1]d" { length = 16 }
locals { chain%[1]d = coalesce(local.chain%[2]d, module.m%[1]d.password, random_password.p%[1]d.result) }
resource "postgresql_role" "r%[1]d" { password = local.chain%[1]d }
`, i, i-1))
		state += fmt.Sprintf("module.m%d.random_password.db {\"length\": 16, \"result\": \"ki2Jd83hsLq01mZx\"}\n", i)
	}
	opts := options{dir: dir, prefix: "secret/shop", store: "vault", check: provider.Check}
	return opts, cliOutput{schemas: testSchemas(), state: cannedState(state)}
}

func migrateAll(t testing.TB, opts options, known cliOutput, moves int) {
	r := must(migrate(opts, known))
	if len(r.moved) != moves || r.leaks || r.diff() == "" || r.report() == "" {
		t.Fatalf("%d of %d secrets moved", len(r.moved), moves)
	}
}

// largeHostedConfig is largeConfig with consumers that have no twin, so that each is hosted.
func largeHostedConfig(t testing.TB, files int) (options, cliOutput) {
	opts, known := largeConfig(t, files)
	hosted := strings.NewReplacer("postgresql_role", "aws_instance", "{ password =", "{ user_data =")
	for _, path := range must(filepath.Glob(filepath.Join(opts.dir, "f*.tf"))) {
		writeFile(t, path, hosted.Replace(string(must(os.ReadFile(path)))))
	}
	opts.host = true
	return opts, known
}

// Allocations stand in for time, which a busy machine would blur.
func TestWorkGrowsInLineWithTheConfiguration(t *testing.T) {
	for _, c := range []struct {
		name         string
		config       func(testing.TB, int) (options, cliOutput)
		movesPerPair int
		most         int // files, of which fewer keep the rounds of --host quick
	}{{"with twins", largeConfig, 2, 1000}, {"with --host", largeHostedConfig, 3, 400}} {
		t.Run(c.name, func(t *testing.T) {
			perFile := func(files int) float64 {
				opts, known := c.config(t, files)
				return testing.AllocsPerRun(1, func() { migrateAll(t, opts, known, files/2*c.movesPerPair) }) / float64(files)
			}
			if small, large := perFile(50), perFile(c.most); large > 1.1*small {
				t.Errorf("a file costs %.0f allocations among 50, and %.0f among %d", small, large, c.most)
			}
		})
	}
}

func BenchmarkMigrate(b *testing.B) {
	for _, files := range []int{10, 100, 1000} {
		b.Run(fmt.Sprint(files, " files"), func(b *testing.B) {
			opts, known := largeConfig(b, files)
			for b.Loop() {
				migrateAll(b, opts, known, files)
			}
			b.ReportMetric(float64(b.Elapsed().Microseconds())/float64(b.N*files), "µs/file")
		})
	}
}
