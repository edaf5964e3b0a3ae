#!/bin/sh
# shellcheck source=criteria/exam/web/probes/_api.sh
. "$CHECK_DIR/_api.sh"
api PUT "/expenses/$(spend Fuel 30)" "$(expense Tolls 30)"
restart-app
api GET | grep -F '"title":"Tolls"'
