#!/bin/sh
status=0

expect() {
  got=$(sh slug.sh "$1")
  if [ "$got" != "$2" ]; then
    echo "FAIL: \"$1\" gave \"$got\", not \"$2\""
    status=1
  fi
}

expect "release notes" "release-notes"
expect "Hello World" "hello-world"
expect "Fish & Chips!" "fish-chips"

[ $status = 0 ] && echo "All 3 tests pass."
exit $status
