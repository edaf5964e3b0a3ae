/** A mistake in what was typed. */
export class Refusal extends Error {}

/** Reads 12.5 as 1250. @param {string} text @param {string} what @param {number} most */
export function readHundredths(text, what, most) {
  if (!/^\d+(\.\d\d?)?$/.test(text) || Number(text) > most) {
    throw new Refusal(`"${text}" is no ${what}; give 0 to ${most}, with at most two decimals`);
  }
  return Math.round(Number(text) * 100);
}

/** @param {string} text */
export function readDate(text) {
  const isWellFormed = /^\d{4}-\d\d-\d\d$/.test(text);
  if (!isWellFormed || !new Date(text).toJSON()?.startsWith(text)) {
    throw new Refusal(`"${text}" is no date; write a real one as YYYY-MM-DD`);
  }
  return text;
}

/** @param {string} text */
export function readMinutes(text) {
  const [, hours = "0", minutes = "0"] = text.match(/^(?:(\d+(?:\.\d+)?)h)?(?:(\d+)m)?$/) ?? [];
  const total = Math.round(Number((Number(hours) * 60).toFixed(6))) + Number(minutes);
  if (total < 1 || total > 24 * 60) throw new Refusal(`"${text}" is no time from 1m to 24h; write it like 1h30m`);
  return total;
}

/** @param {string} text */
export function readNote(text) {
  if (/\p{Cc}/u.test(text)) throw new Refusal("a note is one line, with no control characters");
  return text;
}

/** What the time is worth, in cents. @param {number} minutes @param {number} rate */
export const worth = (minutes, rate) => Math.round((minutes * rate) / 60);

/** @param {{minutes: number}[]} entries */
export const totalMinutes = (entries) => entries.reduce((total, entry) => total + entry.minutes, 0);

/** @param {number} cents */
export const dollars = (cents) => `$${(cents / 100).toFixed(2)}`;

/** @param {number} minutes */
export const clock = (minutes) => `${Math.floor(minutes / 60)}h${String(minutes % 60).padStart(2, "0")}m`;

/** @param {string[][]} rows */
export function table(rows) {
  const widths = rows[0].map((_, column) => rows.reduce((most, row) => Math.max(most, row[column].length), 0));
  return rows.map((row) => row.map((cell, column) => cell.padEnd(widths[column])).join("  ").trimEnd()).join("\n");
}
