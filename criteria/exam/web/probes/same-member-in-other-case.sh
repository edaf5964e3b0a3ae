#!/bin/sh
# shellcheck source=criteria/exam/web/probes/_api.sh
. "$CHECK_DIR/_api.sh"
api POST /members '{"name": "a"}' | grep -F already
