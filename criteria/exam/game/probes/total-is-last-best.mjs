import { press, text, walk } from "./_game.mjs";

await walk("RR");
await press("Next quay");
await walk("URDRRLLLDRRR");
expect(await text("total")).toBe("Cleared: 2 of 4. Best moves in all: 14.");
