/** @type {Record<string, string>} */
const KEYS = { U: "ArrowUp", D: "ArrowDown", L: "ArrowLeft", R: "ArrowRight" };

// The clock stands still, so that a slow machine cannot turn a press into a held key.
await page.clock.install({ time: 0 });
await page.clock.pauseAt(3_600_000);
await page.addInitScript(() => {
  const { start } = OscillatorNode.prototype;
  OscillatorNode.prototype.start = function (when) {
    document.body.dataset.tones = String(Number(document.body.dataset.tones ?? 0) + 1);
    start.call(this, when);
  };
});
await page.goto("/");

export const tones = async () => Number(await page.locator("body").getAttribute("data-tones"));

/** @param {string} id */
export const text = (id) => page.locator(`#${id}`).textContent();

/** @param {string} name */
export const press = (name) => page.getByRole("button", { name }).dispatchEvent("click");

/** @param {string} letters */
export async function walk(letters) {
  for (const letter of letters) await page.keyboard.press(KEYS[letter]);
}

/** Paints a docker, a crate and a lamp in a row. */
export async function buildQuay() {
  await press("Build your own");
  const box = await page.locator("canvas").evaluate((canvas) => canvas.getBoundingClientRect().toJSON());
  for (const [column, tile] of ["Docker", "Crate", "Lamp"].entries()) {
    await page.getByLabel(tile).dispatchEvent("click");
    await page.mouse.click(box.x + (box.width * (column + 1.5)) / 9, box.y + box.height / 2);
  }
  expect(await text("map")).toContain("#@$.");
}
