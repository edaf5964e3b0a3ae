#!/bin/sh
# shellcheck source=criteria/exam/cli/probes/_hours.sh
. "$CHECK_DIR/_hours.sh"
hours log site 2026-05-05 1h
hours rename site shop
hours report | grep 'shop *2h00m'
