#!/bin/sh
# Makes a group of A, B and C, which `api` and `spend` then work on.
set -eux
group=$(curl -fsS "$APP_URL/api/groups" -d '{"name": "Trip", "members": ["A", "B", "C"]}' | cut -d, -f1 | tr -dc 0-9)
api() { curl -sS -X "$1" "$APP_URL/api/groups/$group${2:-}" -d "${3:-}"; }
expense() { printf '{"title": "%s", "amount": "%s", "date": "2026-05-01", "payer": "A", "sharers": ["A", "B", "C"]}' "$1" "$2"; }
id_of() { sed 's/.*"id":\([0-9]*\).*/\1/'; }
spend() { api POST /expenses "$(expense "$1" "$2")" | id_of; }
repay() { api POST /payments '{"from": "B", "to": "A", "amount": "10"}' | id_of; }
