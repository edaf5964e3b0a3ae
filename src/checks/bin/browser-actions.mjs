// Input that takes several calls of Playwright, for canvases and games.

import { setTimeout as sleep } from "node:timers/promises";

/** @typedef {number | (() => Promise<unknown>)} Span Milliseconds, or as long as a function takes. */

/** A page that draws from move to move must see more than the two ends. */
const MOVES_BETWEEN_POINTS = 8;

/** @param {Span} span */
export async function pass(span) {
  await (typeof span === "function" ? span() : sleep(span));
}

/**
 * Presses the mouse at the first point, moves through the others and lets go.
 * @param {import("playwright").Locator} element
 * @param {[number, number][]} points In CSS pixels from the element's top left corner.
 */
export async function drag(element, ...points) {
  if (points.length < 2 || !points.every(Array.isArray)) {
    throw new TypeError("drag needs two or more points.\nhint: drag(page.locator('canvas'), [10, 10], [90, 40])");
  }
  await element.scrollIntoViewIfNeeded();
  const box = await element.boundingBox();
  if (!box) throw new Error("The element to drag on is not visible.");
  const { mouse } = element.page();
  const [start, ...rest] = points.map(([x, y]) => [box.x + x, box.y + y]);
  await mouse.move(start[0], start[1]);
  await mouse.down();
  for (const [x, y] of rest) await mouse.move(x, y, { steps: MOVES_BETWEEN_POINTS });
  await mouse.up();
}

/**
 * @param {import("playwright").Page} page
 * @param {string} key
 * @param {Span} span
 */
export async function holdKey(page, key, span = 500) {
  await page.keyboard.down(key);
  try {
    await pass(span);
  } finally {
    await page.keyboard.up(key);
  }
}
