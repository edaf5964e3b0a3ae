// usage: node browser.mjs PLAYWRIGHT_FOLDER BROWSER
//
// Runs browser checks, several at a time, each in a fresh context of one browser. After the line `ready` it
// exchanges lines whose fields are separated by tabs:
//
//   in:   ID run SECONDS FILE URL      out:  ID passed|failed|broken OUTPUT, with \\ and \n escaped
//   out:  ID restart                   in:   ID restarted|refused

import { AsyncLocalStorage } from "node:async_hooks";
import { existsSync, readFileSync, realpathSync } from "node:fs";
import { createRequire, register } from "node:module";
import { homedir, tmpdir } from "node:os";
import { basename, dirname, join } from "node:path";
import { unescape } from "node:querystring";
import { createInterface } from "node:readline";
import { pathToFileURL } from "node:url";
import { stripVTControlCharacters } from "node:util";

/**
 * @typedef {object} Check
 * @property {string} id
 * @property {string} url
 * @property {string} output
 * @property {import("playwright").Page} [page]
 * @property {(error: unknown) => void} fail
 * @property {() => void} [restarted]
 */

const ACTION_MS = 5_000;
const NAVIGATION_MS = 20_000;
const KEPT_OUTPUT = 600;
const KEPT_MESSAGE = 1_100;
const DISABLED_FEATURES = [
  // Chromium would load these pages of its own for each context, which triples the cost of a check.
  "WebUIOmniboxPopup",
  "WebUIOmniboxAimPopup",
  "WebUIOmniboxFullPopup",
  "SpareRendererForSitePerProcess",
  "RenderDocument",
  // This list replaces Playwright's, of which these matter here.
  "AvoidUnnecessaryBeforeUnloadCheckSync",
  "AvoidCorsURLLoaderRestartOnRedirect",
  "DestroyProfileOnBrowserClose",
  "HttpsUpgrades",
  "HttpsFirstBalancedModeAutoEnable",
  "MediaRouter",
  "NetworkTimeServiceQuerying",
  "OptimizationHints",
  "PaintHolding",
  "ThirdPartyStoragePartitioning",
  "Translate",
];

const [playwrightFolder, executablePath] = process.argv.slice(2);
/** @type {typeof import("playwright/test")} */
const { chromium, expect } = createRequire(join(playwrightFolder, "package.json"))("playwright/test");
const args = [`--disable-features=${DISABLED_FEATURES.join(",")}`];
if (process.platform === "darwin") {
  // Chrome reads none of HOME, TMPDIR and HTTPS_PROXY there. It bypasses a proxy for loopback by itself.
  Object.assign(process.env, { CFFIXED_USER_HOME: homedir(), MAC_CHROMIUM_TMPDIR: tmpdir() });
  if (process.env.HTTPS_PROXY) args.push(`--proxy-server=${process.env.HTTPS_PROXY}`);
}
const browser = await chromium.launch({ executablePath, args });
browser.on("disconnected", () => process.exit(1));

/** @type {AsyncLocalStorage<Check>} */
const current = new AsyncLocalStorage();
/** @type {Map<string, Check>} */
const running = new Map();
const write = process.stdout.write.bind(process.stdout);
let imports = 0;

/** @param {string[]} fields */
function send(...fields) {
  write(`\n${fields.map((field) => field.replaceAll("\\", "\\\\").replaceAll("\n", "\\n")).join("\t")}\n`);
}

/**
 * @param {Check | undefined} check
 * @param {string} text
 */
function note(check, text) {
  if (check) check.output = (check.output + text).slice(-KEPT_OUTPUT);
  return true;
}

/** Restarts the app with its data kept. */
function restartApp() {
  const check = current.getStore();
  return new Promise((resolve) => {
    if (!check) throw new Error("restartApp was called outside a check");
    check.restarted = () => resolve(undefined);
    send(check.id, "restart");
  });
}

/**
 * The error's message, and the lines of the check and its helpers that led to it.
 * @param {unknown} error
 * @param {string} folder
 */
function explain(error, folder) {
  if (!(error instanceof Error)) return String(error);
  const lines = (error.stack ?? "").split("\n").flatMap((frame) => {
    const inFolder = frame.split(`${pathToFileURL(folder)}/`)[1] ?? frame.split(`${folder}/`)[1];
    const [, name, line] = inFolder?.match(/^(.+?)(?:\?run=\d+)?:(\d+):\d+/) ?? [];
    const file = join(folder, unescape(name ?? ""));
    if (!name || !existsSync(file)) return [];
    const source = readFileSync(file, "utf8").split("\n")[Number(line) - 1] ?? "";
    return [`at ${basename(file)}:${line}: ${source.trim().slice(0, 160)}`];
  });
  const message = stripVTControlCharacters(String(error)).trim().slice(0, KEPT_MESSAGE);
  return [message, ...new Set(lines.slice(0, 3))].join("\n");
}

/**
 * Whether the check could not work on any app. An error inside the page arrives as a plain Error.
 * @param {unknown} error
 */
function isBroken(error) {
  const isMissingImport = error instanceof Error && "code" in error && error.code === "ERR_MODULE_NOT_FOUND";
  return isMissingImport || error instanceof ReferenceError;
}

/**
 * @param {Check} check
 * @param {import("playwright").BrowserContext} context
 * @param {string} file
 */
async function perform(check, context, file) {
  context.setDefaultTimeout(ACTION_MS);
  context.setDefaultNavigationTimeout(NAVIGATION_MS);
  context.on("weberror", (error) => note(check, `The page threw ${error.error()}\n`));
  check.page = await context.newPage();
  await current.run(check, () => import(`${pathToFileURL(file)}?run=${++imports}`));
}

/**
 * @param {string} id
 * @param {string[]} fields
 */
async function run(id, [seconds, path, url = ""]) {
  const file = realpathSync(path);
  const context = await browser.newContext({ baseURL: url || undefined });
  /** @type {Check} */
  const check = { id, url, output: "", fail() {} };
  const failed = new Promise((_, reject) => (check.fail = reject));
  const timer = setTimeout(() => check.fail(`It did not end within ${seconds}s.`), Number(seconds) * 1000);
  running.set(id, check);
  const result = await Promise.race([perform(check, context, file), failed]).then(
    () => ["passed", check.output],
    (error) => [isBroken(error) ? "broken" : "failed", check.output + explain(error, dirname(file))],
  );
  clearTimeout(timer);
  // An assertion that was not awaited fails once its page is gone, and must not count as a pass.
  check.fail = (error) => {
    if (result[0] === "passed") result.splice(0, 2, "broken", `An \`await\` is missing. ${explain(error, dirname(file))}`);
  };
  await context.close();
  await new Promise(setImmediate);
  running.delete(id);
  send(id, ...result);
}

// A helper is loaded again for each check, so that it never holds another check's page.
const resolveHook = `export async function resolve(specifier, context, next) {
  const found = await next(specifier, context);
  const run = context.parentURL?.match(/\\?run=\\d+$/)?.[0];
  return run && specifier.startsWith(".") ? { ...found, url: found.url + run } : found;
}`;
register(`data:text/javascript,${encodeURIComponent(resolveHook)}`);

Object.defineProperties(globalThis, {
  page: { get: () => current.getStore()?.page },
  APP_URL: { get: () => current.getStore()?.url },
  expect: { value: expect },
  restartApp: { value: restartApp },
});
for (const stream of [process.stdout, process.stderr]) {
  stream.write = (/** @type {unknown} */ text) => note(current.getStore(), String(text));
}
for (const event of ["unhandledRejection", "uncaughtException"]) {
  process.on(event, (error) => {
    const check = current.getStore();
    if (check) check.fail(error);
    else process.exit(1);
  });
}

write("ready\n");
for await (const line of createInterface({ input: process.stdin })) {
  const [id, kind, ...fields] = line.split("\t");
  if (kind === "run") void run(id, fields);
  else if (kind === "restarted") running.get(id)?.restarted?.();
  else running.get(id)?.fail("The app was not restarted.");
}
await browser.close();
