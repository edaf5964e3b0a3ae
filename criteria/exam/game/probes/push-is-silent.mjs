import { tones, walk } from "./_game.mjs";

await walk("R");
expect(await tones()).toBe(1);
