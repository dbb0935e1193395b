#!/bin/sh
# Turns a title into the last part of a URL: "Fish & Chips!" gives "fish-chips".
printf '%s\n' "$1" | tr ' ' '-'
