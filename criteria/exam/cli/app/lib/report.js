import { Refusal, clock, dollars, readDate, table, totalMinutes, worth } from "./values.js";

/** @type {import("./store.js").Command} */
export const report = (book, _, flags) => {
  const [from, to] = [readDate(flags.from ?? "0000-01-01"), readDate(flags.to ?? "9999-12-31")];
  if (from > to) throw new Refusal("--from is after --to");
  const entries = book.entries.filter((entry) => entry.date >= from && entry.date <= to);

  const rows = book.projects.flatMap(({ name, rate }) => {
    const minutes = totalMinutes(entries.filter((entry) => entry.project === name));
    return minutes ? [{ name, minutes, cents: worth(minutes, rate) }] : [];
  });
  rows.push({ name: "TOTAL", minutes: totalMinutes(rows), cents: rows.reduce((sum, row) => sum + row.cents, 0) });
  return table([["PROJECT", "TIME", "VALUE"], ...rows.map((row) => [row.name, clock(row.minutes), dollars(row.cents)])]);
};
