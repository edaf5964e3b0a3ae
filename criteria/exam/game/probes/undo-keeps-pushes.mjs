import { press, text, walk } from "./_game.mjs";

await walk("R");
expect(await text("pushes")).toBe("Pushes 1");
await press("Undo");
expect(await text("pushes")).toBe("Pushes 0");
