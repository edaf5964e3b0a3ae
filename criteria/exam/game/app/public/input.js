/** @import { Point } from "./rules.js" */

/** @type {Record<string, Point>} */
const DIRECTIONS = {
  arrowup: [0, -1], arrowdown: [0, 1], arrowleft: [-1, 0], arrowright: [1, 0],
  w: [0, -1], s: [0, 1], a: [-1, 0], d: [1, 0],
};
const FIRST_REPEAT_MS = 300;
const REPEAT_MS = 130;

/** @param {() => boolean} isPlaying @param {(direction: Point) => void} move @param {Record<string, () => void>} shortcuts */
export function listenToKeys(isPlaying, move, shortcuts) {
  let [held, timer] = ["", 0];
  /** @param {Point} direction @param {number} wait */
  function walk(direction, wait) {
    clearTimeout(timer);
    move(direction);
    timer = window.setTimeout(() => walk(direction, REPEAT_MS), wait);
  }
  addEventListener("keydown", (event) => {
    const key = event.key.toLowerCase();
    if (!isPlaying() || event.ctrlKey || event.metaKey || event.altKey) return;
    shortcuts[key]?.();
    if (!DIRECTIONS[key]) return;
    event.preventDefault();
    if (event.repeat) return;
    held = event.code;
    walk(DIRECTIONS[key], FIRST_REPEAT_MS);
  });
  addEventListener("keyup", (event) => event.code === held && clearTimeout(timer));
  addEventListener("blur", () => clearTimeout(timer));
}

/** Calls `paint` for each tile that the pointer is pressed on or dragged over. @param {HTMLCanvasElement} canvas @param {Point} grid @param {(tile: Point) => void} paint */
export function listenToDrags(canvas, [columns, rows], paint) {
  /** @type {Point | undefined} */
  let last;
  /** @param {PointerEvent} event */
  function reach(event) {
    const box = canvas.getBoundingClientRect();
    const [x, y] = [((event.x - box.x) / box.width) * columns, ((event.y - box.y) / box.height) * rows];
    const [fromX, fromY] = last ?? [x, y];
    // A fast pointer skips tiles between two events.
    const steps = Math.ceil(Math.hypot(x - fromX, y - fromY) * 4) || 1;
    for (let done = 1; done <= steps; done++) {
      const [column, row] = [fromX + ((x - fromX) * done) / steps, fromY + ((y - fromY) * done) / steps].map(Math.floor);
      if (column >= 0 && column < columns && row >= 0 && row < rows) paint([column, row]);
    }
    last = [x, y];
  }
  canvas.onpointerdown = (event) => {
    if (event.button !== 0) return;
    if (event.isTrusted) canvas.setPointerCapture(event.pointerId);
    reach(event);
  };
  canvas.onpointermove = (event) => last && reach(event);
  canvas.onpointerup = canvas.onpointercancel = () => (last = undefined);
}
