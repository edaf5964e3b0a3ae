import { buildQuay, press, text } from "./_game.mjs";

await buildQuay();
await press("Play it");
await press("Start over");
expect(await text("map")).toContain("#@$.");
