#!/bin/sh
# A nightly job for cron or any CI. It exits with 0 only if `make test` passes in
# the end, and leaves its changes in the work tree.
#
# It needs a provider's key, .verboo/hook-chains.json (see ../rules/recover.json),
# and .verboo/team.json with the variables that its webhooks name.
set -u
reports=${REPORTS:-$(mktemp -d)}
mkdir -p "$reports"

verboo rules check --trust-project || exit

verboo run -p "Run make test. If it fails, find the cause and mend it." \
  --hook-chains --verify "make test" --timeout 30m --max-turns 100 \
  --trust-project --permission-mode acceptEdits --allowedTools "Bash(make *)" \
  --metrics-file "$reports/verboo.prom" --output-format json </dev/null >"$reports/result.json"
status=$?

verboo rules log --since 24h --trust-project | tee "$reports/rules.log"
echo "Reports are in $reports."
exit $status
