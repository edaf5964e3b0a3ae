import { draw } from "./draw.js";
import { listenToDrags, listenToKeys } from "./input.js";
import { BLANK, LEVELS } from "./levels.js";
import { begin, flawOf, isWon, step, withTile } from "./rules.js";
import { bestOf, load, record, save } from "./saved.js";
import { effects, setMusic, setMuted } from "./sound.js";

/** @param {string} selector */
const find = (selector) => /** @type {HTMLInputElement} */ (document.querySelector(selector));
const canvas = document.getElementsByTagName("canvas")[0];
/** The place of the player's own quay, after the others. */
const OWN = LEVELS.length;

let ownRows = load("own", BLANK, (rows) => /^([#$.@ ]{9},){7}$/.test(`${rows.join()},`));
let level = 0;
let isEditing = false;
let game = begin(LEVELS[level].rows);
/** @type {import("./rules.js").Game[]} */
let earlier = [];

const quayButtons = LEVELS.map((_, number) => {
  const button = Object.assign(document.createElement("button"), { onclick: () => play(number) });
  return find("#quays").appendChild(button);
});

function statusText() {
  if (isEditing) return "Choose a tile, then click or drag on the quay. It is saved as you go.";
  if (isWon(game)) return `Cleared in ${game.moves} ${game.moves === 1 ? "move" : "moves"}.`;
  return "Arrows or WASD walk. Z undoes, and R starts over.";
}

function showQuays() {
  const bests = LEVELS.map((_, number) => bestOf(number));
  quayButtons.forEach((button, number) => {
    const best = Object.assign(document.createElement("span"), { textContent: bests[number] ? `best ${bests[number]}` : "" });
    button.replaceChildren(`${LEVELS[number].name} `, best);
    button.ariaCurrent = String(number === level);
  });
  const cleared = bests.filter(Boolean);
  const total = cleared.reduce((sum, moves) => sum + moves, 0);
  find("#total").textContent = `Cleared: ${cleared.length} of ${LEVELS.length}. Best moves in all: ${total}.`;
}

function show() {
  const rows = isEditing ? ownRows : game.rows;
  draw(canvas, rows);
  find("#map").textContent = rows.join("\n");
  find("#title").textContent = LEVELS[level]?.name ?? "Your own quay";
  find("#moves").textContent = `Moves ${game.moves}`;
  find("#pushes").textContent = `Pushes ${game.pushes}`;
  find("#status").textContent = statusText();
  find("#playing").hidden = isEditing;
  find("#editing").hidden = !isEditing;
  find("#undo").disabled = earlier.length === 0;
  find("#next").hidden = !isWon(game) || level + 1 >= LEVELS.length;
  showQuays();
}

/** @param {number} number */
function play(number) {
  [level, isEditing, earlier] = [number, false, []];
  game = begin(number === OWN ? ownRows : LEVELS[number].rows);
  show();
}

/** @param {import("./rules.js").Point} direction */
function move(direction) {
  const next = isEditing || isWon(game) ? null : step(game, direction);
  if (!next) return;
  effects[next.pushes > game.pushes ? "push" : "step"]();
  earlier.push(game);
  game = next;
  if (isWon(game)) {
    effects.win();
    if (level !== OWN) record(level, game.moves);
  }
  show();
}

function undo() {
  game = earlier.pop() ?? game;
  show();
}

const startOver = () => play(level);

/** @param {import("./rules.js").Point} point */
function paint(point) {
  if (!isEditing) return;
  const tile = find("[name=tool]:checked").value;
  ownRows = withTile(tile === "@" ? ownRows.map((row) => row.replace("@", " ")) : ownRows, point, tile);
  save("own", ownRows);
  show();
}

find("#undo").onclick = undo;
find("#again").onclick = startOver;
find("#next").onclick = () => play(level + 1);
find("#edit").onclick = () => {
  [level, isEditing] = [OWN, true];
  show();
};
find("#try").onclick = () => {
  const flaw = flawOf(ownRows);
  if (flaw) find("#status").textContent = flaw;
  else play(OWN);
};
find("#music").checked = false;
find("#music").onchange = () => setMusic(find("#music").checked);
find("#mute").checked = load("muted", false, (value) => typeof value === "boolean");
find("#mute").onchange = () => {
  setMuted(find("#mute").checked);
  save("muted", find("#mute").checked);
};

setMuted(find("#mute").checked);
listenToKeys(() => !isEditing, move, { z: undo, r: startOver });
listenToDrags(canvas, [BLANK[0].length, BLANK.length], paint);
show();
