export CGO_ENABLED ?= 0

.PHONY: demo build install test test-race test-real lint

build:
	go build -o bin/ ./cmd/verboo ./cmd/verboo-tui

# Needs no key. MODEL=provider/model runs it with a real model.
demo:
	go build -o bin/ ./cmd/verboo
	@VERBOO="$(CURDIR)/bin/verboo" sh examples/demo/run.sh

install:
	go install ./cmd/...

# Tests run the built binary, which Go's cache of results knows nothing about.
test:
	go test -count=1 -timeout 30m ./...

test-race:
	CGO_ENABLED=1 go test -race -count=1 -timeout 45m ./...

# Talks to llama.cpp and a small model, which it fetches once.
test-real:
	tests/real/run -v

lint:
	golangci-lint run --timeout 30m ./...
