import assert from "node:assert/strict";
import { test } from "node:test";
import { toCsv } from "../lib/csv.js";
import { addExpense, addPayment, create, editExpense, removeExpense } from "../lib/groups.js";
import { details } from "../lib/ledger.js";

const FUEL = { title: "Fuel", amount: "30.00", date: "2026-05-01", payer: "A", sharers: ["A", "B", "C"] };
const trip = (members = ["A", "B", "C"]) => create({ lastId: 0, groups: [] }, { name: "Trip", members });
/** @param {import("../lib/groups.js").Group} group */
const balances = (group) => details(group).accounts.map((account) => account.cents);

test("a group needs two different members", () => {
  assert.throws(() => trip(["A"]), /at least two/);
  assert.throws(() => trip(["A", "A"]), /already/);
});

test("a bad expense is refused", () => {
  for (const wrong of [{ title: " " }, { amount: "0" }, { amount: "1.234" }, { date: "2026-02-30" }, { payer: "Z" }, { sharers: [] }]) {
    assert.throws(() => addExpense(trip(), { ...FUEL, ...wrong }), { status: 400 });
  }
});

test("balances follow an expense as it is added, edited and removed", () => {
  const group = trip();
  const { id } = addExpense(group, FUEL);
  assert.deepEqual(balances(group), [2000, -1000, -1000]);
  editExpense(group, id, { ...FUEL, sharers: ["B", "C"] });
  assert.deepEqual(balances(group), [3000, -1500, -1500]);
  removeExpense(group, id);
  assert.deepEqual(balances(group), [0, 0, 0]);
});

test("the suggested payments settle everyone", () => {
  const group = trip();
  addExpense(group, FUEL);
  for (const { from, to, cents } of details(group).transfers) addPayment(group, { from, to, amount: cents / 100 });
  assert.deepEqual(balances(group), [0, 0, 0]);
});

test("the export begins with its heading", () => {
  assert.match(toCsv(trip()), /^date,description,amount,paid by,shared by\r\n/);
});
