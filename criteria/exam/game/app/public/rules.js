/**
 * @typedef {[x: number, y: number]} Point
 * @typedef {{rows: string[], moves: number, pushes: number}} Game
 */

/** Beyond the edge is water. @param {string[]} rows @param {Point} point */
const tileAt = (rows, [x, y]) => rows[y]?.[x] ?? "#";
/** @param {string} tile */
export const hasCrate = (tile) => "$*".includes(tile);
/** @param {string} tile */
export const hasLamp = (tile) => ".*+".includes(tile);
/** @param {string} tile */
export const hasDocker = (tile) => "@+".includes(tile);

/** @param {string[]} rows @param {Point} point @param {string} tile */
export function withTile(rows, [x, y], tile) {
  return rows.map((row, at) => (at === y ? row.slice(0, x) + tile + row.slice(x + 1) : row));
}

/** @param {string[]} rows @param {Point} point @param {string} plain @param {string} lit */
const place = (rows, point, plain, lit) => withTile(rows, point, hasLamp(tileAt(rows, point)) ? lit : plain);

/** @param {string[]} rows @returns {Game} */
export const begin = (rows) => ({ rows, moves: 0, pushes: 0 });

/** @param {Game} game */
export const isWon = (game) => !game.rows.join("").includes("$");

/** The game after one step, or null if the way is blocked. @param {Game} game @param {Point} direction */
export function step(game, [dx, dy]) {
  const y = game.rows.findIndex((row) => [...row].some(hasDocker));
  const x = [...game.rows[y]].findIndex(hasDocker);
  const [here, ahead, beyond] = [0, 1, 2].map((far) => /** @type {Point} */ ([x + dx * far, y + dy * far]));
  let { rows, pushes } = game;
  if (tileAt(rows, ahead) === "#") return null;
  if (hasCrate(tileAt(rows, ahead))) {
    if (tileAt(rows, beyond) === "#" || hasCrate(tileAt(rows, beyond))) return null;
    rows = place(rows, beyond, "$", "*");
    pushes += 1;
  }
  rows = place(place(rows, here, " ", "."), ahead, "@", "+");
  return { rows, pushes, moves: game.moves + 1 };
}

/** Why a quay cannot be played, if it cannot. @param {string[]} rows */
export function flawOf(rows) {
  const [dockers, crates, lamps] = [hasDocker, hasCrate, hasLamp].map((has) => [...rows.join("")].filter(has).length);
  if (dockers !== 1) return "Place the docker first.";
  if (crates === 0) return "Place at least one crate.";
  return crates === lamps ? "" : `Each crate needs one lamp. Crates: ${crates}. Lamps: ${lamps}.`;
}
