#!/bin/sh
# Renames the files and folders from which agent programs take instructions, or gives them their names back.
set -eu
cd "$(git rev-parse --show-toplevel 2>/dev/null || pwd)"

each() {
    action=$1
    shift
    find . \( -name .git -o -name node_modules -o \( -type d \( ! -perm -u=rwx \) \) \) -prune \
        -o \( "$@" \) -prune -exec sh -ec "for path; do $action; done" sh {} +
}

# shellcheck disable=SC2016
if [ "$1" = hide ]; then
    each 'rm -rf "$path.sprintdeck-hidden"; mv "$path" "$path.sprintdeck-hidden"' \
        -name AGENTS.md -o -name AGENTS.override.md -o -name CLAUDE.md -o -name CLAUDE.local.md \
        -o -name GEMINI.md -o -name .agents -o -name .claude -o -name .codex -o -name .gemini
else
    each 'rm -rf "${path%.*}"; mv "$path" "${path%.*}"' -name '*?.sprintdeck-hidden' ! -name '..*'
fi
