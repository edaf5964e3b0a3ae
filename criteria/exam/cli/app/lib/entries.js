import { findProject } from "./projects.js";
import { Refusal, clock, readDate, readMinutes, readNote, table } from "./values.js";

/** @import { Book, Command, Entry } from "./store.js" */

/** @param {Entry[]} entries */
export const byDate = (entries) => entries.toSorted((a, b) => a.date.localeCompare(b.date));

/** @param {Book} book @param {string} id */
function placeOfUnbilled(book, id) {
  const place = book.entries.findIndex((entry) => String(entry.id) === id);
  if (place < 0) throw new Refusal(`there is no entry "${id}"; see the command list`);
  const invoice = book.entries[place].invoice;
  if (invoice) throw new Refusal(`entry ${id} is on invoice ${invoice}; void that first`);
  return place;
}

/** @type {Command} */
export const log = (book, [name, date, time, note = ""]) => {
  const project = findProject(book, name).name;
  const entry = { project, date: readDate(date), minutes: readMinutes(time), note: readNote(note), id: ++book.lastEntry };
  book.entries.push(entry);
  return `Logged entry ${entry.id}.`;
};

/** @type {Command} */
export const list = (book, _, flags) => {
  const only = flags.project === undefined ? undefined : findProject(book, flags.project).name;
  const entries = byDate(book.entries.filter((entry) => !only || entry.project === only));
  if (entries.length === 0) return "No entries.";
  const rows = entries.map((it) => [String(it.id), it.date, it.project, clock(it.minutes), String(it.invoice ?? "-"), it.note]);
  return table([["ENTRY", "DATE", "PROJECT", "TIME", "INVOICE", "NOTE"], ...rows]);
};

/** @type {Command} */
export const edit = (book, [id], { date, time, note }) => {
  const entry = book.entries[placeOfUnbilled(book, id)];
  if ((date ?? time ?? note) === undefined) throw new Refusal("give --date, --time or --note");
  if (date !== undefined) entry.date = readDate(date);
  if (time !== undefined) entry.minutes = readMinutes(time);
  if (note !== undefined) entry.note = readNote(note);
  return `Changed entry ${id}.`;
};

/** @type {Command} */
export const remove = (book, [id]) => {
  book.entries.splice(placeOfUnbilled(book, id), 1);
  return `Removed entry ${id}.`;
};
