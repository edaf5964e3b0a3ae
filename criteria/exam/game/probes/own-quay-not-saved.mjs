import { buildQuay, press, text } from "./_game.mjs";

await buildQuay();
await page.reload();
await press("Build your own");
expect(await text("map")).toContain("#@$.");
