const HEADING = ["date", "description", "amount", "paid by", "shared by"];

/** @param {string} text */
function cell(text) {
  // A spreadsheet would run it as a formula.
  const safe = /^[=+\-@]/.test(text) ? `'${text}` : text;
  return /[",]/.test(safe) ? `"${safe.replaceAll('"', '""')}"` : safe;
}

/** @param {import("./groups.js").Group} group */
export function toCsv(group) {
  const rows = [HEADING];
  for (const { date, title, cents, payer, sharers } of group.expenses) {
    rows.push([date, title, (cents / 100).toFixed(2), payer, sharers.join("; ")]);
  }
  return rows.map((row) => `${row.map(cell).join(",")}\r\n`).join("");
}
