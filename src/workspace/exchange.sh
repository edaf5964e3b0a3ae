#!/bin/sh
# Leaves an empty in/ and out/ in the given folder, hidden from git, whatever an agent put there.
set -eu
folder=$1

if [ -L "$folder" ] || [ ! -d "$folder" ]; then
    rm -f "$folder"
fi
rm -rf "$folder/in" "$folder/out" "$folder/.gitignore"
mkdir -p "$folder/in" "$folder/out"
echo '*' >"$folder/.gitignore"
