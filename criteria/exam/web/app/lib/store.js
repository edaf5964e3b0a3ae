import { existsSync, mkdirSync, readFileSync, renameSync, writeFileSync } from "node:fs";

/** @param {URL} file */
export function openStore(file) {
  /** @type {import("./groups.js").Data} */
  const data = existsSync(file) ? JSON.parse(readFileSync(file, "utf8")) : { lastId: 0, groups: [] };
  function save() {
    // A crash in the middle of a write must not leave half a file.
    const draft = new URL(`${file}.new`);
    mkdirSync(new URL(".", file), { recursive: true });
    writeFileSync(draft, JSON.stringify(data));
    renameSync(draft, file);
  }
  return { data, save };
}
