version: 2
project_name: verboo
dist: dist/archives

before:
  hooks:
    - mkdir -p dist/completions
    - sh -c 'for shell in bash zsh fish; do go run ./cmd/verboo completion $shell > dist/completions/verboo.$shell || exit; done'

snapshot:
  version_template: '{{ trimprefix .Summary "v" }}' # git describe

builds:
  - &program
    id: verboo
    main: ./cmd/verboo
    binary: verboo
    env: [CGO_ENABLED=0]
    flags: [-trimpath]
    ldflags: ["-s -w -X main.release={{ .Version }}"]
    targets: [linux_amd64, linux_arm64, darwin_amd64, darwin_arm64]
  - <<: *program
    id: verboo-tui
    main: ./cmd/verboo-tui
    binary: verboo-tui

archives:
  - name_template: verboo_{{ .Version }}_{{ .Os }}_{{ .Arch }}
    wrap_in_directory: true
    files:
      - README.md
      - CHANGELOG.md
      - docs
      - {src: dist/completions/*, dst: completions, strip_parent: true}

checksum:
  name_template: checksums.txt
