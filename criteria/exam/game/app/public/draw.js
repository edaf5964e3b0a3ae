import { hasCrate, hasDocker, hasLamp } from "./rules.js";

const SIZE = 80;

/** @param {CanvasRenderingContext2D} pen @param {string} tile @param {number} shift */
function drawTile(pen, tile, shift) {
  /** @type {(colour: string | CanvasGradient, ...box: [number, number, number, number]) => void} */
  const fill = (colour, ...box) => {
    pen.fillStyle = colour;
    pen.fillRect(...box);
  };
  if (tile === "#") {
    fill("#0e2b3d", 0, 0, SIZE, SIZE);
    fill("#1f4f68", 8 + shift, 22, 26, 2);
    fill("#1f4f68", 40 - shift, 56, 30, 2);
    return;
  }
  fill("#2b2c30", 0, 0, SIZE, SIZE);
  for (let y = 1; y < SIZE; y += 20) fill("#4c4a48", 1, y, SIZE - 2, 18);
  if (hasLamp(tile)) {
    const glow = pen.createRadialGradient(40, 40, 6, 40, 40, 40);
    glow.addColorStop(0, "#ffe9a8");
    glow.addColorStop(1, "#ffc85700");
    fill(glow, 0, 0, SIZE, SIZE);
  }
  if (hasCrate(tile)) {
    fill("#1a120b", 10, 10, 62, 64);
    fill(hasLamp(tile) ? "#ffc857" : "#b5622f", 12, 12, 56, 56);
    Object.assign(pen, { strokeStyle: "#4a2812", lineWidth: 4 });
    pen.stroke(new Path2D("M18 18h44v44h-44z l44 44 M62 18l-44 44"));
  }
  if (hasDocker(tile)) {
    fill("#10161c", 28, 58, 9, 14);
    fill("#10161c", 43, 58, 9, 14);
    fill("#2fa4a0", 22, 34, 36, 27);
    fill("#f2fbfa", 22, 47, 36, 4);
    fill("#e9b98e", 30, 18, 20, 16);
    fill("#e2483d", 27, 9, 26, 11);
  }
}

/** @param {HTMLCanvasElement} canvas @param {string[]} rows */
export function draw(canvas, rows) {
  const pen = canvas.getContext("2d");
  if (!pen) return;
  rows.forEach((row, y) => [...row].forEach((tile, x) => {
    pen.setTransform(1, 0, 0, 1, x * SIZE, y * SIZE);
    drawTile(pen, tile, (x * 7 + y * 13) % 20);
  }));
}
