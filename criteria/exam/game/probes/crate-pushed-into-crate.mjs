import { press, text, walk } from "./_game.mjs";

await press("Two abreast");
await walk("R");
expect(await text("map")).toContain("@$$");
