#!/bin/sh
# shellcheck source=criteria/exam/cli/probes/_hours.sh
. "$CHECK_DIR/_hours.sh"
made=$(hours invoice site)
hours rate site 95
test "$(hours show 1)" = "$made"
