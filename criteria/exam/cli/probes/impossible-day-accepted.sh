#!/bin/sh
# shellcheck source=criteria/exam/cli/probes/_hours.sh
. "$CHECK_DIR/_hours.sh"
hours log site 2026-02-30 1h 2>&1 | grep -F 'is no date'
