#!/bin/sh
# Shows the moon on any night.
set -eu

fail() {
  echo "moon: $1" >&2
  exit 2
}

view=night
date=${1:-$(date +%Y-%m-%d)}
case $date in
  [12][0-9][0-9][0-9]-[0-9][0-9]-[0-9][0-9]) ;;
  *) fail "'$date' is not a date; write it as 1969-07-20" ;;
esac

IFS=- read -r year month day <<END
$date
END
leap=$((year % 4 == 0 && (year % 100 != 0 || year % 400 == 0)))
last=$((month == 2 ? 28 + leap : 30 + (month + month / 8) % 2))
real=$((month >= 1 && month <= 12 && day >= 1 && day <= last))
[ "$real" = 1 ] || fail "there is no such day as $date"

here=$(dirname "$0")
awk -v year="$year" -v month="$month" -v day="$day" -v last="$last" \
  -f "$here/sky.awk" -f "$here/$view.awk"
