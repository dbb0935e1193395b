# Copy to .github/workflows/, and nightly.sh to ci/. The runner needs verboo on its PATH.
name: nightly
on:
  schedule:
    - cron: "17 3 * * *"
  workflow_dispatch:
permissions:
  contents: read
jobs:
  mend:
    runs-on: self-hosted
    timeout-minutes: 130 # three attempts, each with its check
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - run: sh ci/nightly.sh
        env:
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
          SLACK_URL: ${{ secrets.SLACK_URL }}
          REPORTS: ${{ runner.temp }}/verboo
      - if: always()
        run: git add --intent-to-add . && git diff >"$RUNNER_TEMP/verboo/changes.patch"
      - if: always()
        uses: actions/upload-artifact@v4
        with:
          name: verboo
          path: ${{ runner.temp }}/verboo
