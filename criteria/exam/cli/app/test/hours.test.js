import assert from "node:assert/strict";
import { test } from "node:test";
import * as entries from "../lib/entries.js";
import * as invoices from "../lib/invoices.js";
import * as projects from "../lib/projects.js";
import { report } from "../lib/report.js";
import { emptyBook } from "../lib/store.js";
import { Refusal } from "../lib/values.js";

function sample() {
  const book = emptyBook();
  projects.add(book, ["site", "80"], {});
  entries.log(book, ["site", "2026-05-04", "1h30m", "Draft"], {});
  entries.log(book, ["site", "2026-06-02", "45m"], {});
  return book;
}

test("bad entries are refused", () => {
  for (const args of [["shop", "2026-05-04", "1h"], ["site", "May 4", "1h"], ["site", "2026-05-04", "25h"]]) {
    assert.throws(() => entries.log(sample(), args, {}), Refusal);
  }
});

test("entries can be changed and removed", () => {
  const book = sample();
  entries.edit(book, ["1"], { time: "2h", note: "Review" });
  entries.remove(book, ["2"], {});
  assert.match(entries.list(book, [], {}), /site +2h00m +- +Review$/);
});

test("a report adds up its period", () => {
  assert.match(report(sample(), [], {}), /TOTAL +2h15m +\$180\.00/);
  assert.match(report(sample(), [], { from: "2026-06-01", to: "2026-06-30" }), /TOTAL +0h45m +\$60\.00/);
});

test("an invoice bills each entry once, and can be voided", () => {
  const book = sample();
  assert.match(invoices.create(book, ["site"], { tax: "20" }), /Total +\$216\.00/);
  assert.throws(() => invoices.create(book, ["site"], {}), /nothing to bill/);
  assert.throws(() => entries.remove(book, ["1"], {}), /on invoice 1/);
  invoices.cancel(book, ["1"], {});
  assert.match(invoices.show(book, ["1"], {}), /\(void\)/);
});
