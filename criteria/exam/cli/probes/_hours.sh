#!/bin/sh
# A data file of the check's own, with one entry on the project `site`.
set -eux
HOURS_FILE=$(mktemp)
export HOURS_FILE
hours() { node hours.js "$@"; }
echo '{"lastEntry": 1, "projects": [{"name": "site", "rate": 8000}], "invoices": [],
  "entries": [{"id": 1, "project": "site", "date": "2026-05-04", "minutes": 60, "note": "Draft"}]}' >"$HOURS_FILE"
