# For .ci/security-scan. To accept one finding, end its line with: // #nosec G404 -- reason
version: "2"
run:
  tests: false
  timeout: 30m
  relative-path-mode: wd
  allow-serial-runners: true
linters:
  default: none
  enable: [gosec]
  settings:
    gosec:
      excludes:
        - G104 # errors that are not checked: "make lint" has errcheck
        # Opening the files and running the commands that a user names is the product's job.
        - G204
        - G304
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
output:
  formats:
    text:
      print-issued-lines: false # one may hold a secret
