// usage: node browser.mjs PLAYWRIGHT_FOLDER BROWSER
//
// Runs browser checks, several at a time, each in a fresh context of one browser. After the line `ready` it
// exchanges lines whose fields are separated by tabs:
//
//   in:   ID run SECONDS FILE URL      out:  ID passed|failed|broken OUTPUT, with \\ and \n escaped
//   out:  ID restart                   in:   ID restarted|refused

import { realpathSync, writeSync } from "node:fs";
import { dirname } from "node:path";
import { createInterface } from "node:readline";

import { catchStrayErrors, explain, launch, openPage, runScript, setUp, write } from "./browser-script.mjs";

/** @typedef {import("./browser-script.mjs").Run & { restarted?: () => void }} Check */

const KEPT_OUTPUT = 600;

const [playwrightFolder, executablePath] = process.argv.slice(2);
const browser = await launch(setUp(playwrightFolder), executablePath).catch((error) => {
  writeSync(process.stderr.fd, `${error}\n`);
  process.exit(1);
});
browser.on("disconnected", () => process.exit(1));
catchStrayErrors(() => process.exit(1));

/** @type {Map<string, Check>} */
const running = new Map();

/** @param {string[]} fields */
function send(...fields) {
  write(`\n${fields.map((field) => field.replaceAll("\\", "\\\\").replaceAll("\n", "\\n")).join("\t")}\n`);
}

/**
 * Whether the check could not work on any app. An error inside the page arrives as a plain Error.
 * @param {unknown} error
 */
function isBroken(error) {
  const code = error instanceof Error && "code" in error ? error.code : undefined;
  return code === "ERR_MODULE_NOT_FOUND" || code === "ERR_SCRIPT_SYNTAX" || error instanceof ReferenceError;
}

/**
 * @param {string} id
 * @param {string[]} fields
 */
async function run(id, [seconds, path, url = ""]) {
  const file = realpathSync(path);
  let output = "";
  const print = (/** @type {string} */ text) => void (output = (output + text).slice(-KEPT_OUTPUT));
  const page = await openPage(browser, url, (line) => print(`${line}\n`));
  /** @type {Check} */
  const check = {
    page,
    url,
    print,
    fail() {},
    restartApp: () =>
      new Promise((resolve) => {
        check.restarted = resolve;
        send(id, "restart");
      }),
  };
  running.set(id, check);
  const result = await runScript(file, check, Number(seconds)).then(
    () => ["passed", output],
    (error) => [isBroken(error) ? "broken" : "failed", output + explain(error, dirname(file))],
  );
  // An assertion that was not awaited fails once its page is gone, and must not count as a pass.
  check.fail = (error) => {
    if (result[0] === "passed") result.splice(0, 2, "broken", `An \`await\` is missing. ${explain(error, dirname(file))}`);
  };
  await page.context().close();
  await new Promise(setImmediate);
  running.delete(id);
  send(id, ...result);
}

write("ready\n");
for await (const line of createInterface({ input: process.stdin })) {
  const [id, kind, ...fields] = line.split("\t");
  if (kind === "run") void run(id, fields);
  else if (kind === "restarted") running.get(id)?.restarted?.();
  else running.get(id)?.fail("The app was not restarted.");
}
await browser.close();
