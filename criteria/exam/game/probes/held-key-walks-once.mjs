import { text } from "./_game.mjs";

await page.keyboard.down("ArrowRight");
await page.clock.runFor(1000);
expect(await text("moves")).toBe("Moves 2");
