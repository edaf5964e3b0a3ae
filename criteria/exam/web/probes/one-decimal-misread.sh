#!/bin/sh
# shellcheck source=criteria/exam/web/probes/_api.sh
. "$CHECK_DIR/_api.sh"
spend Fuel 12.5
api GET | grep -F '"spent":1250'
