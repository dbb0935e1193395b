export CGO_ENABLED ?= 0

# WITHOUT="voice buddy" leaves features out of what build and install make.
features := voice buddy hookchains
comma := ,
without := $(subst $(comma), ,$(WITHOUT))
$(foreach word,$(filter-out $(features),$(without)),$(error WITHOUT takes any of "$(features)", but not "$(word)"))
tags := $(if $(without),-tags "$(subst $() ,$(comma),$(addprefix no_,$(without)))")

.PHONY: bench demo build install dist test test-race test-real lint lint-examples test-install
.PHONY: hardening-strict verify-privacy security-pr-scan chaos

build:
	go build $(tags) -o bin/ ./cmd/verboo ./cmd/verboo-tui

# Needs no key. MODEL=provider/model runs it with a real model.
demo:
	go build -o bin/ ./cmd/verboo
	@VERBOO="$(CURDIR)/bin/verboo" sh examples/demo/run.sh

install:
	go install $(tags) ./cmd/...

# GoReleaser has no flag for some of the targets, so TARGETS replaces its list.
dist:
	sed '$(if $(TARGETS),s/targets: .*/targets: [$(TARGETS)]/)' .goreleaser.yaml | goreleaser release --snapshot --clean --config -

# Tests run the built binary, which Go's cache of results knows nothing about.
test:
	go test -count=1 -timeout 30m ./...

test-race:
	CGO_ENABLED=1 go test -race -count=1 -timeout 45m ./...

# Installs from a clone and from an archive, and runs a task with each.
test-install:
	VERBOO_TEST_INSTALL=1 go test -count=1 -timeout 30m ./tests/install

# Talks to llama.cpp and whisper.cpp, with small models that it fetches once.
test-real:
	tests/real/run -v

# Races verboo against other agents: see bench/README.md.
bench: build
	go build -C bench -o ../bin/race .
	go build -C bench -o ../bin/floor ./floor
	bin/race -verboo bin/verboo -floor bin/floor $(RACE)

lint:
	golangci-lint run --timeout 30m ./...
	cd bench && GOOS=linux golangci-lint run ./...

# Needs the development packages that examples/plugins/README.md names.
lint-examples:
	ruff check --no-cache .
	mypy --strict --cache-dir=/dev/null examples/plugins/python
	npm run --prefix examples/plugins/javascript lint

# docs/diagnostics.md explains the targets below.
hardening-strict:
	go vet ./...
	$(MAKE) lint build
	.ci/smoke "$(CURDIR)/bin/verboo"

verify-privacy:
	VERBOO_TEST_ALL=1 go test -count=1 -v ./tests/privacy

BASE ?= origin/main
security-pr-scan:
	@.ci/security-scan "$(BASE)"

SEED ?= 1
SESSIONS ?= 20
TASKS ?= 10
chaos:
	VERBOO_TEST_ALL=1 go test -count=1 -timeout 2h -v -run TestChaos ./tests/chaos -seed $(SEED) -sessions $(SESSIONS) -tasks $(TASKS)
