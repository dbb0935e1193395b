version: "2"
run:
  allow-serial-runners: true
linters:
  enable: [depguard, errorlint, misspell, nolintlint, revive, unconvert, usetesting]
  exclusions:
    presets: [std-error-handling]
  settings:
    misspell:
      ignore-rules: [modle, conditon] # tests misspell keys
    nolintlint:
      require-explanation: true
      require-specific: true
    depguard:
      rules:
        events:
          files: ["**/events/*.go", "!**/plugins/**", "!**/examples/**", "!$test"]
          list-mode: strict
          allow: [$gostd]
        rules:
          files: ["**/rules/**", "!$test"]
          deny:
            - {pkg: github.com/verboo-kernel/verboo/kernel, desc: rules only decide}
            - {pkg: github.com/verboo-kernel/verboo/plugins, desc: rules only decide}
            - {pkg: github.com/nats-io, desc: rules have no bus}
        kernel:
          files: ["**/kernel/**", "!$test"]
          deny:
            - {pkg: github.com/verboo-kernel/verboo/plugins, desc: the kernel names no feature}
        plugins:
          files: ["**/plugins/**", "!**/plugins/providers/**", "!**/plugins/sdk/sdktest/**", "!**/examples/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/verboo-kernel/verboo/plugins/sdk
            - github.com/verboo-kernel/verboo/plugins/internal
          deny:
            - {pkg: github.com/verboo-kernel/verboo/kernel, desc: plugins reach the kernel over the bus}
            - {pkg: github.com/verboo-kernel/verboo/plugins, desc: plugins meet only on the bus}
        providers:
          files: ["**/plugins/providers/**", "!$test"]
          deny:
            - {pkg: github.com/verboo-kernel/verboo/kernel, desc: cmd hands the drivers to the kernel}
issues:
  max-same-issues: 0
formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/verboo-kernel/verboo]
