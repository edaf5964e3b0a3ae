# Draws one night's moon, as the northern hemisphere sees it.

function surface(x, y, a,    z, light) {
  if (x * x + y * y > 1) return " "
  z = sqrt(1 - x * x - y * y)
  light = x * sin(a * RAD) - z * cos(a * RAD)
  return light > 0.3 ? "█" : light > 0.15 ? "▓" : light > 0 ? "▒" : "·"
}

BEGIN {
  t = noon(year, month, day)
  beside[4] = day + 0 " " MONTHS[month + 0] " " year
  beside[5] = PHASES[phase(t)]
  beside[6] = sprintf("%.0f%% lit", 50 - 50 * cos(angle(t) * RAD))
  for (row = 0; row < 12; row++) {
    line = "  "
    for (column = 0; column < 26; column++)
      line = line surface((column - 12.5) / 13, (row - 5.5) / 6, angle(t))
    print line "   " beside[row]
  }
}
