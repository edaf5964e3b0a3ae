#!/bin/sh
# shellcheck source=criteria/exam/web/probes/_api.sh
. "$CHECK_DIR/_api.sh"
spend Fuel 30
repay
curl -fsS "$APP_URL/api/groups" | grep -F "{\"id\":$group,\"name\":\"Trip\",\"members\":[\"A\",\"B\",\"C\"],\"spent\":3000}"
