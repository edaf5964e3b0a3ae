#!/bin/sh
# shellcheck source=criteria/exam/cli/probes/_hours.sh
. "$CHECK_DIR/_hours.sh"
hours invoice site --tax 8.26 | grep 'Total *.86\.61'
