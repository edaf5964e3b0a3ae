#!/bin/sh
# shellcheck source=criteria/exam/web/probes/_api.sh
. "$CHECK_DIR/_api.sh"
first=$(spend Fuel 30)
spend Tolls 6
api DELETE "/expenses/$first"
api DELETE "/expenses/$(spend Ferry 9)"
api GET | grep -F '"title":"Tolls"'
