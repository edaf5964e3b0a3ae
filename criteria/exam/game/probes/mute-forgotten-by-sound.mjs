import { text, tones, walk } from "./_game.mjs";

await page.getByLabel("Mute").dispatchEvent("click");
await page.reload();
await walk("L");
expect([await text("moves"), await tones()]).toEqual(["Moves 1", 0]);
