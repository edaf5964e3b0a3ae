#!/bin/sh
# shellcheck source=criteria/exam/cli/probes/_hours.sh
. "$CHECK_DIR/_hours.sh"
hours log site 2026-05-05 1.5h
hours list | grep -F 1h30m
