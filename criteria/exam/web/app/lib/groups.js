import { Refusal, readCents, readDate, readText } from "./input.js";

/**
 * @typedef {{id: number, title: string, date: string, cents: number, payer: string, sharers: string[]}} Expense
 * @typedef {{id: number, from: string, to: string, cents: number}} Payment
 * @typedef {{id: number, lastId: number, name: string, members: string[], expenses: Expense[], payments: Payment[]}} Group
 * @typedef {{lastId: number, groups: Group[]}} Data
 * @typedef {Record<string, unknown>} Body
 */

/** @type {<T extends {id: number}>(list: T[], id: number, what: string) => T} */
export const find = (list, id, what) => {
  const found = list.find((entry) => entry.id === id);
  if (!found) throw new Refusal(`There is no such ${what}.`, 404);
  return found;
};

/** @param {Data} data @param {Body} body */
export function create(data, body) {
  const name = readText(body.name, "the group's name");
  /** @type {Group} */
  const group = { id: data.lastId + 1, lastId: 0, name, members: [], expenses: [], payments: [] };
  for (const member of Array.isArray(body.members) ? body.members : []) addMember(group, { name: member });
  if (group.members.length < 2) throw new Refusal("A group needs at least two members.");
  data.lastId = group.id;
  data.groups.push(group);
  return group;
}

/** @param {Group} group @param {Body} body */
export function rename(group, body) {
  group.name = readText(body.name, "the group's name");
}

/** @param {Data} data @param {Group} group */
export function remove(data, group) {
  data.groups = data.groups.filter((other) => other !== group);
}

/** @param {Group} group @param {Body} body */
export function addMember(group, body) {
  const name = readText(body.name, "a member's name");
  const isTaken = group.members.some((member) => member.toLowerCase() === name.toLowerCase());
  if (isTaken) throw new Refusal(`${name} is in the group already.`);
  group.members.push(name);
}

/** @param {Group} group @param {unknown} name */
function readMember(group, name) {
  const member = group.members.find((member) => member === name);
  if (!member) throw new Refusal("Choose a member of this group.");
  return member;
}

/** @param {Group} group @param {Body} body */
function readExpense(group, body) {
  const title = readText(body.title, "a description");
  const cents = readCents(body.amount, 1_000_000);
  const chosen = Array.isArray(body.sharers) ? body.sharers.map((name) => readMember(group, name)) : [];
  const sharers = group.members.filter((member) => chosen.includes(member));
  if (sharers.length === 0) throw new Refusal("Choose at least one member to share it.");
  return { title, cents, sharers, date: readDate(body.date), payer: readMember(group, body.payer) };
}

/** @param {Group} group @param {Body} body */
export function addExpense(group, body) {
  const expense = { ...readExpense(group, body), id: ++group.lastId };
  group.expenses.push(expense);
  return expense;
}

/** @param {Group} group @param {number} id @param {Body} body */
export function editExpense(group, id, body) {
  return Object.assign(find(group.expenses, id, "expense"), readExpense(group, body));
}

/** @param {Group} group @param {number} id */
export function removeExpense(group, id) {
  find(group.expenses, id, "expense");
  group.expenses = group.expenses.filter((expense) => expense.id !== id);
}

/** @param {Group} group @param {Body} body */
export function addPayment(group, body) {
  const [from, to] = [readMember(group, body.from), readMember(group, body.to)];
  if (from === to) throw new Refusal("A payment is between two different members.");
  const payment = { from, to, cents: readCents(body.amount), id: ++group.lastId };
  group.payments.push(payment);
  return payment;
}

/** @param {Group} group @param {number} id */
export function removePayment(group, id) {
  const payment = find(group.payments, id, "payment");
  group.payments.splice(group.payments.indexOf(payment), 1);
}
