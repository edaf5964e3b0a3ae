#!/bin/sh
# shellcheck source=criteria/exam/cli/probes/_hours.sh
. "$CHECK_DIR/_hours.sh"
hours edit 1 --time 2h
hours list | grep '2h00m.*Draft'
