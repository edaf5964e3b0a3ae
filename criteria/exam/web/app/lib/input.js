/** A mistake of the caller's, worded for them. */
export class Refusal extends Error {
  /** @param {string} message */
  constructor(message, status = 400) {
    super(message);
    this.status = status;
  }
}

/**
 * @param {unknown} value
 * @param {string} what
 */
export function readText(value, what) {
  const text = typeof value === "string" ? value.trim().replace(/\s+/g, " ") : "";
  if (!text) throw new Refusal(`Enter ${what}.`);
  if (text.length > 60) throw new Refusal(`Keep ${what} to 60 characters.`);
  return text;
}

/** @param {unknown} value */
export function readCents(value, mostDollars = 1e12) {
  const text = typeof value === "string" || typeof value === "number" ? String(value).trim() : "";
  const [, whole, fraction = ""] = text.match(/^(\d+)(?:\.(\d{1,2}))?$/) ?? [];
  const cents = Number(whole) * 100 + Number(fraction.padEnd(2, "0"));
  if (!(cents > 0)) throw new Refusal("Enter an amount above zero, such as 12.50.");
  if (cents > mostDollars * 100) throw new Refusal(`Keep the amount to ${mostDollars} or less.`);
  return cents;
}

/** @param {unknown} value */
export function readDate(value) {
  const isReal = typeof value === "string" && /^\d{4}-\d\d-\d\d$/.test(value) && new Date(value).toJSON()?.startsWith(value);
  if (!isReal) throw new Refusal("Enter a real date.");
  return value;
}
