/** @typedef {import("./groups.js").Group} Group */

/** @param {{cents: number}[]} entries */
const sum = (entries) => entries.reduce((total, entry) => total + entry.cents, 0);

/** @param {number} cents @param {number} people */
export function split(cents, people) {
  return Array.from({ length: people }, (_, place) => Math.floor(cents / people) + (place < cents % people ? 1 : 0));
}

/** @param {Group} group @param {string} name */
function account(group, name) {
  const lines = [];
  for (const { title, cents, payer, sharers } of group.expenses) {
    if (payer === name) lines.push({ text: `Paid for ${title}`, cents });
    const place = sharers.indexOf(name);
    if (place >= 0) lines.push({ text: `Share of ${title}`, cents: -split(cents, sharers.length)[place] });
  }
  for (const { from, to, cents } of group.payments) {
    if (from === name) lines.push({ text: `Payment to ${to}`, cents });
    if (to === name) lines.push({ text: `Payment from ${from}`, cents: -cents });
  }
  return { name, lines, cents: sum(lines) };
}

/** @param {{name: string, cents: number}[]} accounts */
function transfers(accounts) {
  const left = accounts.map(({ name, cents }) => ({ name, cents }));
  const suggested = [];
  for (const debtor of left) {
    for (const creditor of left) {
      const cents = Math.min(-debtor.cents, creditor.cents);
      if (cents <= 0) continue;
      suggested.push({ from: debtor.name, to: creditor.name, cents });
      debtor.cents += cents;
      creditor.cents -= cents;
    }
  }
  return suggested;
}

/** @param {Group} group */
export function summary({ id, name, members, ...group }) {
  return { id, name, members, spent: sum(group.expenses) };
}

/** @param {Group} group */
export function details(group) {
  const accounts = group.members.map((name) => account(group, name));
  const expenses = group.expenses.toSorted((a, b) => b.date.localeCompare(a.date) || b.id - a.id);
  return { ...group, expenses, accounts, spent: sum(expenses), transfers: transfers(accounts) };
}
