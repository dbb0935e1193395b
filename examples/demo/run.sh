#!/bin/sh
# Gives verboo a broken project to mend, in a scratch folder. `make demo` runs this.
# VERBOO is the program, and MODEL a real model to use in place of the replay.
set -eu
here=$(cd "$(dirname "$0")" && pwd)
verboo=${VERBOO:-verboo}
model=${MODEL:-}
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
trap 'exit 130' INT TERM

heading() { printf '\n== %s\n\n' "$*"; }

cp -R "$here/project" "$here/replies.json" "$scratch"
cd "$scratch/project"
git init -q
git add .

if [ -z "$model" ]; then
  model=replay/../replies.json
  export VERBOO_HOME="$scratch/home"
  echo "The replay provider stands in for the model, and plays examples/demo/replies.json."
  echo "The bus, plugins, tools and rules are real. For a real model: make demo MODEL=provider/model"
fi

heading "The project is broken"
sh test.sh || true

heading 'verboo run -p "Make the tests pass." --verify "sh test.sh" --hook-chains'
status=0
"$verboo" run -p "Make the tests pass." --verify "sh test.sh" --hook-chains --verbose \
  --model "$model" --max-turns 25 --trust-project --permission-mode acceptEdits \
  --allowedTools "Bash(sh test.sh),Bash(sh slug.sh *)" </dev/null 2>&1 || status=$?

heading "The change"
git --no-pager diff

heading "verboo rules log"
"$verboo" rules log

heading "verboo team inbox"
"$verboo" team inbox

heading "verboo run exited with $status"
exit $status
