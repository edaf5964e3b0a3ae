#!/bin/sh
# shellcheck source=criteria/exam/cli/probes/_hours.sh
. "$CHECK_DIR/_hours.sh"
hours invoice site
hours void 1
hours invoice site | grep -F 'Invoice 2'
