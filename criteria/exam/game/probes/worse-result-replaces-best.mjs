import { press, text, walk } from "./_game.mjs";

await walk("RR");
await press("First light");
await walk("LRRR");
expect(await text("status")).toBe("Cleared in 4 moves.");
expect(await text("quays")).toContain("best 2");
