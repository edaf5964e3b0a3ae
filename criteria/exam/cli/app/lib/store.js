import { existsSync, mkdirSync, readFileSync, realpathSync, renameSync, rmdirSync, statSync, writeFileSync } from "node:fs";
import { setTimeout } from "node:timers/promises";

/**
 * @typedef {{name: string, rate: number}} Project
 * @typedef {{id: number, project: string, date: string, minutes: number, note: string, invoice?: number}} Entry
 * @typedef {{id: number, project: string, rate: number, tax: number, lines: Entry[], isVoid: boolean}} Invoice
 * @typedef {{lastEntry: number, projects: Project[], entries: Entry[], invoices: Invoice[]}} Book
 * @typedef {{project?: string, date?: string, time?: string, note?: string, from?: string, to?: string, tax?: string, "dry-run"?: boolean}} Flags
 * @typedef {(book: Book, args: string[], flags: Flags) => string} Command
 */

const LOCK_WAIT_MS = 10_000;

/** @returns {Book} */
export const emptyBook = () => ({ lastEntry: 0, projects: [], entries: [], invoices: [] });

/** @param {string} file @returns {Book} */
function load(file) {
  const text = existsSync(file) ? readFileSync(file, "utf8") : "";
  if (text === "") return emptyBook();
  try {
    const book = JSON.parse(text);
    if (Number.isInteger(book.lastEntry) && [book.projects, book.entries, book.invoices].every(Array.isArray)) return book;
    throw new Error("it lacks a part");
  } catch (cause) {
    throw new Error(`${file} is damaged, and was left as it is; mend it or restore a copy`, { cause });
  }
}

/** @param {string} folder */
async function lock(folder) {
  for (const deadline = Date.now() + LOCK_WAIT_MS; Date.now() < deadline; await setTimeout(20)) {
    try {
      return mkdirSync(folder);
    } catch (cause) {
      const { code } = /** @type {NodeJS.ErrnoException} */ (cause);
      if (code !== "EEXIST") throw new Error(`the data file's folder is missing or cannot be written (${code})`, { cause });
    }
  }
  throw new Error(`another command is using the data; if none is, remove ${folder}`);
}

/** Runs one command at a time on the file, and stores what it changed. @param {string} path @param {(book: Book) => string} work */
export async function withBook(path, work) {
  const file = existsSync(path) ? realpathSync(path) : path;
  await lock(`${file}.lock`);
  try {
    const book = load(file);
    const before = JSON.stringify(book);
    const output = work(book);
    if (JSON.stringify(book) !== before) {
      const mode = statSync(file, { throwIfNoEntry: false })?.mode;
      writeFileSync(`${file}.new`, JSON.stringify(book, null, 2), { mode });
      renameSync(`${file}.new`, file);
    }
    return output;
  } finally {
    rmdirSync(`${file}.lock`);
  }
}
