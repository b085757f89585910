# Each target installs the programs that it needs into .tools, with .ci/tools.

# Of a local build. A published release takes its version from the git tag.
VERSION ?= 0.3.0
# What `make test-matrix` runs. A leg is opentofu, or one or more groups of .ci/tools, joined by +.
LEGS ?= opentofu terraform-1.5 terraform-1.10 terraform-1.11+postgresql-16.4 vault-1.19+postgresql-15+mysql-9
# In each package. Acceptance tests spend much of their time waiting for leases, so more run at once than there are cores.
PARALLEL ?= 4
PACKAGES ?= ./...
# OpenBao's bao program, as a path or a name on PATH. The tests then run it in place of Vault.
BAO ?=
export ACCTEST_BAO := $(if $(findstring /,$(BAO)),$(abspath $(BAO)),$(BAO))

BINARY := terraform-provider-secrets
BUILD  := $(CURDIR)/.build
# In each command, since the make that macOS ships does not search a PATH that it exports.
TOOLS  := PATH="$(CURDIR)/.tools/lint/bin:$(CURDIR)/.tools/release/bin:$(CURDIR)/.tools/core/bin:$$PATH" CHECKPOINT_DISABLE=1
# The settings of .goreleaser.yml, so that tests run what is released. Every other set of flags compiles all the
# dependencies again, which takes minutes, so the linters and the documentation's generator get these too.
export CGO_ENABLED := 0
export GOFLAGS += -trimpath
# With -trimpath, checkouts that shared this cache would get each other's findings, under paths that may be gone.
export GOLANGCI_LINT_CACHE := $(BUILD)/lint-cache
STAMP    := -ldflags="-s -w -X main.version=$(VERSION)"
GO_BUILD := go build $(STAMP)
BUILT    := ACCTEST_PROVIDER="$(BUILD)/$(BINARY)"
# `make lint` runs vet.
TEST_FLAGS := -vet=off -count=1 -timeout=40m -parallel=$(PARALLEL)
DOCS     := $(TOOLS) go -C internal/tools tool tfplugindocs
DOCS_FOR := --provider-dir ../.. --provider-name secrets

.PHONY: build build-raced demo install tools tools-full test test-full test-full-raced test-full-plain test-matrix
.PHONY: test-matrix-opentofu test-live bench lint fmt docs dist release

build:
	$(GO_BUILD) -o "$(BUILD)/$(BINARY)" .

build-raced:
	CGO_ENABLED=1 go build -race $(STAMP) -o "$(BUILD)/raced/$(BINARY)" .

demo:
	@.ci/tools core
	@echo "Building the provider. The first build takes a minute or two."
	@$(GO_BUILD) -o "$(BUILD)/" . ./internal/acctest/demo
	@$(BUILT) "$(BUILD)/demo"

# Both CLIs look in this folder with no configuration, each under its own registry's name.
PACKAGE = terraformprovidersecrets/secrets/$(VERSION)/$(shell go env GOOS)_$(shell go env GOARCH)
install: build
	@set -e; for host in registry.terraform.io registry.opentofu.org; do \
		dir="$$HOME/.terraform.d/plugins/$$host/$(PACKAGE)"; \
		mkdir -p "$$dir"; \
		install "$(BUILD)/$(BINARY)" "$$dir/$(BINARY)_v$(VERSION)"; \
		echo "Installed in $$dir"; \
	done
	@echo "If a folder has used an earlier build, remove this provider from its .terraform.lock.hcl, and run init there again."

tools:
	@.ci/tools core peers stores kubernetes mysql keys local release

tools-full: tools
	@.ci/tools aws helm clients

# The unit tests, and the quick acceptance tests. test-full has them on Terraform, so by default they run on OpenTofu here.
CLI ?= tofu
test: tools build
	TF_ACC=1 ACCTEST_CLI=$(CLI) $(BUILT) go test $(TEST_FLAGS) $(PACKAGES)

# Every test, against a provider that is built with the race detector.
test-full: CLI = terraform
test-full: tools-full build-raced
	@TF_ACC=1 ACCTEST_FULL=1 ACCTEST_CLI=$(CLI) ACCTEST_PROVIDER="$(BUILD)/raced/$(BINARY)" GORACE=atexit_sleep_ms=0 \
		$(MAKE) --no-print-directory --keep-going -j2 test-full-raced test-full-plain

# The two halves of test-full. The plain half's packages drive the provider in another process, or only compute, so the
# race detector would only slow their own code.
MODULE = $(shell go list -m)
CHOSEN = $(shell go list $(PACKAGES))
PLAIN  = $(foreach name,provider acctest audit generate migrate tfdata,$(filter $(MODULE)/internal/$(name)%,$(CHOSEN)))
RACED  = $(filter-out $(PLAIN),$(CHOSEN))
test-full-raced:
	$(if $(RACED),CGO_ENABLED=1 go test -race $(TEST_FLAGS) $(RACED:$(MODULE)%=.%))
test-full-plain:
	$(if $(PLAIN),go test $(TEST_FLAGS) $(PLAIN:$(MODULE)%=.%))

# Each leg is test-full with other versions of some programs.
test-matrix: $(addprefix test-matrix-,$(LEGS))

test-matrix-opentofu:
	@ACCTEST_MATRIX=1 $(MAKE) --no-print-directory test-full CLI=tofu

test-matrix-%:
	@.ci/tools $(subst +, ,$*)
	@ACCTEST_MATRIX=1 ACCTEST_TOOLS="$(subst +, ,$*)" $(MAKE) --no-print-directory test-full

# The conformance suite against real accounts, with the caller's credentials, which other tests ignore.
# STORES has a ref for each, which starts the names of the secrets that the suite creates and purges.
test-live:
	$(if $(strip $(STORES)),,$(error Name the stores to test, as in STORES="aws_ssm:/scratch/". See CONTRIBUTING.md))
	ACCTEST_ISOLATED=1 go test -count=1 -timeout=2h -v ./internal/acctest/live -run '^TestLive$$' -stores="$(STORES)"

# Plans and applies against other providers', as Markdown. It wants a quiet machine.
ROUNDS ?= 7
DELAY ?= 30ms
bench: build
	@.ci/tools core peers keys mysql stores aws
	$(BUILT) go run ./internal/acctest/bench -rounds $(ROUNDS) -delay $(DELAY) -only "$(ONLY)"

lint:
	@.ci/tools core lint release
	go mod tidy -diff
	go -C internal/tools mod tidy -diff
	go build -tags nolockbox -o /dev/null .
	$(TOOLS) golangci-lint run
	$(TOOLS) shellcheck .ci/*
	$(TOOLS) actionlint
	$(TOOLS) actionlint examples/rotation/rotate.yml
	$(TOOLS) goreleaser check --quiet
	$(TOOLS) terraform fmt -check -diff -recursive examples
	@rm -rf "$(BUILD)/docs"
	$(DOCS) generate $(DOCS_FOR) --rendered-website-dir .build/docs >/dev/null
	@diff -ru docs "$(BUILD)/docs" || { echo "docs/ is stale: run 'make docs'." >&2; exit 1; }
	$(DOCS) validate $(DOCS_FOR) >/dev/null

fmt:
	@.ci/tools core lint
	$(TOOLS) golangci-lint fmt
	$(TOOLS) terraform fmt -recursive examples

# All that is generated from the schemas: docs/, and the snapshot that guards compatibility.
docs:
	@.ci/tools core
	$(DOCS) generate $(DOCS_FOR) >/dev/null
	go test -vet=off ./internal/acctest/release -run TestSchemaStaysCompatible -update

# A release in dist/, for every platform. It is signed if GPG_FINGERPRINT names a key.
dist:
	@.ci/tools release
	$(TOOLS) VERSION=$(VERSION) goreleaser release --snapshot --clean $(if $(GPG_FINGERPRINT),,--skip=sign)
	cp terraform-registry-manifest.json dist/$(BINARY)_$(VERSION)_manifest.json

# Publishes the checked-out tag on GitHub. It needs GITHUB_TOKEN and GPG_FINGERPRINT.
release:
	@.ci/tools release
	$(TOOLS) goreleaser release --clean
