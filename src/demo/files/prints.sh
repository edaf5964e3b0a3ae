#!/bin/sh
# prints COMMAND TEXT fails unless COMMAND prints TEXT.
prints() {
  said=$(eval "$1" 2>&1)
  case $said in
    *"$2"*) ;;
    *) printf '%s should print "%s", but gave: %s\n' "$1" "$2" "$(echo "$said" | tail -n 1)" && exit 1 ;;
  esac
}
