#!/bin/sh
# The moon in one line, for a prompt or a status bar.
set -eu

night=$("$(dirname "$0")/moon" "$@")
phase=$(echo "$night" | grep -Eo '(New|Full) moon|(Waxing|Waning|First|Last) [a-z]+')
echo "$phase, $(echo "$night" | grep -Eo '[0-9]+% lit')"
