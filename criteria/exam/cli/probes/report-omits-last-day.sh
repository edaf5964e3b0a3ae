#!/bin/sh
# shellcheck source=criteria/exam/cli/probes/_hours.sh
. "$CHECK_DIR/_hours.sh"
hours report --to 2026-05-04 | grep 'TOTAL *1h00m'
