#!/bin/sh
# shellcheck source=criteria/exam/web/probes/_api.sh
. "$CHECK_DIR/_api.sh"
spend Fuel 30
api GET /export | grep -F '2026-05-01,Fuel,30.00,A,A; B; C'
