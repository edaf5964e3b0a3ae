import assert from "node:assert/strict";
import { test } from "node:test";
import { BLANK, LEVELS } from "../public/levels.js";
import { begin, flawOf, isWon, step } from "../public/rules.js";

/** @type {Record<string, import("../public/rules.js").Point>} */
const STEPS = { U: [0, -1], D: [0, 1], L: [-1, 0], R: [1, 0] };
const SOLUTIONS = ["RR", "URDRRLLLDRRR", "LUULURDRRDULLDDRRRR", "UULULDLDDRRLLUURDURRDDUURURRDLLLLULDLDDRRDRULLLUURRRRRDRDDLL"];

test("every quay can be cleared", () => {
  LEVELS.forEach(({ rows }, level) => {
    const end = [...SOLUTIONS[level]].reduce((game, letter) => step(game, STEPS[letter]) ?? game, begin(rows));
    assert.deepEqual([flawOf(rows), isWon(begin(rows)), isWon(end)], ["", false, true]);
  });
});

test("water stops the docker and a crate", () => {
  assert.equal(step(begin(["@#"]), STEPS.R), null);
  assert.equal(step(begin(["@$#"]), STEPS.R), null);
});

test("a push is counted, and a lamp stays where it is", () => {
  assert.deepEqual(step(begin(["+$ "]), STEPS.R), { rows: [".@$"], moves: 1, pushes: 1 });
});

test("an unfinished quay cannot be played", () => {
  assert.match(flawOf(BLANK), /docker/);
  assert.match(flawOf(["@$$."]), /one lamp/);
});
