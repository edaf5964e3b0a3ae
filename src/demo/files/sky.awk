# Where the moon stands. Times are in days from noon UTC on 1 January 2000.

BEGIN {
  RAD = atan2(0, -1) / 180
  split("New moon,Waxing crescent,First quarter,Waxing gibbous," \
    "Full moon,Waning gibbous,Last quarter,Waning crescent", PHASES, ",")
  split("January February March April May June July August " \
    "September October November December", MONTHS, " ")
}

function noon(y, m, d) {
  if (m < 3) { y--; m += 12 }
  d += int((153 * (m - 3) + 2) / 5) - 730426
  return d + 365 * y + int(y / 4) - int(y / 100) + int(y / 400)
}

# Degrees east of the sun: 0 is new and 180 is full.
function angle(t,    mean, sun, moon, a) {
  mean = (297.8502 + 12.19074912 * t) * RAD
  sun = (357.5291 + 0.98560028 * t) * RAD
  moon = (134.9634 + 13.06499295 * t) * RAD
  a = mean / RAD + 6.289 * sin(moon) - 2.1 * sin(sun)
  a += 1.274 * sin(2 * mean - moon) + 0.658 * sin(2 * mean)
  a += 0.214 * sin(2 * moon) + 0.11 * sin(mean)
  return (a % 360 + 360) % 360
}

# An index into PHASES. A quarter gives its name to the day that it falls on.
function phase(t,    before, after) {
  before = int(angle(t - 0.5) / 90)
  after = int(angle(t + 0.5) / 90)
  return 2 * after + (before == after ? 2 : 1)
}
