#!/bin/sh
# shellcheck source=criteria/exam/cli/probes/_hours.sh
. "$CHECK_DIR/_hours.sh"
hours invoice site --dry-run
hours invoice site | grep -F 'Invoice 1'
