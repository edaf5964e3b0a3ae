import { byDate } from "./entries.js";
import { findProject } from "./projects.js";
import { Refusal, clock, dollars, readHundredths, table, totalMinutes, worth } from "./values.js";

/** @import { Book, Command, Invoice } from "./store.js" */

/** @param {Invoice} invoice */
function print({ id, project, rate, tax, lines, isVoid }) {
  const minutes = totalMinutes(lines);
  const subtotal = worth(minutes, rate);
  const taxCents = Math.round((subtotal * tax) / 10_000);
  const sums = [
    [`${clock(minutes)} at ${dollars(rate)}`, dollars(subtotal)],
    [`Tax ${tax / 100}%`, dollars(taxCents)],
    ["Total", dollars(subtotal + taxCents)],
  ];
  const work = table(lines.map((line) => [line.date, clock(line.minutes), line.note]));
  return [`Invoice ${id} for ${project}${isVoid ? " (void)" : ""}`, work, table(sums)].join("\n\n");
}

/** @param {Book} book @param {string} id */
function findInvoice(book, id) {
  const invoice = book.invoices.find((invoice) => String(invoice.id) === id);
  if (!invoice) throw new Refusal(`there is no invoice "${id}"`);
  return invoice;
}

/** @type {Command} */
export const create = (book, [name], flags) => {
  const { rate } = findProject(book, name);
  const tax = readHundredths(flags.tax ?? "0", "percentage", 100);
  const due = byDate(book.entries.filter((entry) => entry.project === name && !entry.invoice));
  if (due.length === 0) throw new Refusal(`${name} has nothing to bill`);
  const invoice = { id: book.invoices.length + 1, project: name, rate, tax, lines: structuredClone(due), isVoid: false };
  if (flags["dry-run"]) return `${print(invoice)}\n\nThis is a dry run; nothing was billed.`;
  for (const entry of due) entry.invoice = invoice.id;
  book.invoices.push(invoice);
  return print(invoice);
};

/** @type {Command} */
export const show = (book, [id]) => print(findInvoice(book, id));

/** @type {Command} */
export const cancel = (book, [id]) => {
  const invoice = findInvoice(book, id);
  if (invoice.isVoid) throw new Refusal(`invoice ${id} is void already`);
  invoice.isVoid = true;
  for (const entry of book.entries) {
    if (entry.invoice === invoice.id) delete entry.invoice;
  }
  return `Invoice ${id} is void.`;
};
