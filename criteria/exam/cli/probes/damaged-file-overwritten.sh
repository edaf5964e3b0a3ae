#!/bin/sh
# shellcheck source=criteria/exam/cli/probes/_hours.sh
. "$CHECK_DIR/_hours.sh"
echo '{"lastEntry": 1, "proj' >"$HOURS_FILE"
hours add shop 50 || true
grep -x '{"lastEntry": 1, "proj' "$HOURS_FILE"
