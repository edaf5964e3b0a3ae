# A month of moons, as a calendar that starts on Monday.

BEGIN {
  split("· ☽ ◑ ◕ ● ◕ ◐ ☾", FACES, " ")
  first = noon(year, month, 1)
  weekday = ((first + 5) % 7 + 7) % 7
  printf "  %s %d\n  Mo    Tu    We    Th    Fr    Sa    Su\n", MONTHS[month + 0], year
  for (blank = 0; blank < weekday; blank++) printf "      "
  for (d = 1; d <= last; d++) {
    p = phase(first + d - 1)
    printf "  %2d %s%s", d, FACES[p], (weekday + d) % 7 == 0 || d == last ? "\n" : ""
    if (p % 2) quarters = quarters sprintf("\n  %s %s on day %d", FACES[p], PHASES[p], d)
  }
  print quarters
}
