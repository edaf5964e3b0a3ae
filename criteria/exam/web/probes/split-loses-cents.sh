#!/bin/sh
# shellcheck source=criteria/exam/web/probes/_api.sh
. "$CHECK_DIR/_api.sh"
spend Fuel 10
api GET | grep -F '"Share of Fuel","cents":-334'
