#!/bin/sh
# shellcheck source=criteria/exam/web/probes/_api.sh
. "$CHECK_DIR/_api.sh"
api DELETE "/payments/$(repay)"
api GET | grep -F '"payments":[]'
