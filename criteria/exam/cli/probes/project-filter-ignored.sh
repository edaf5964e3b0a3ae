#!/bin/sh
# shellcheck source=criteria/exam/cli/probes/_hours.sh
. "$CHECK_DIR/_hours.sh"
hours add shop 50
hours list --project shop | grep -F 'No entries'
