// Runs a browser script. Saved checks and the agents' browser tools both use it, so a script means the same in each.

import { AsyncLocalStorage } from "node:async_hooks";
import { existsSync, readFileSync } from "node:fs";
import { createRequire, register } from "node:module";
import { homedir, tmpdir } from "node:os";
import { basename, join } from "node:path";
import { unescape } from "node:querystring";
import { setTimeout as delay } from "node:timers/promises";
import { pathToFileURL } from "node:url";
import { stripVTControlCharacters } from "node:util";

import { drag, holdKey } from "./browser-actions.mjs";
import { listenForSound, soundLevel } from "./browser-sound.mjs";

/**
 * One run of a script.
 * @typedef {object} Run
 * @property {import("playwright").Page} page
 * @property {string} url
 * @property {(text: string) => void} print
 * @property {() => Promise<void>} restartApp
 * @property {(error: unknown) => void} fail Takes an error that the script did not await.
 */

const ACTION_MS = 5_000;
const NAVIGATION_MS = 20_000;
const STOP_MS = 1_000;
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

/** @type {AsyncLocalStorage<Run>} */
const current = new AsyncLocalStorage();
/** @type {Set<Run>} */
const running = new Set();
let runs = 0;

/** The real standard output. What a script prints goes to its run. */
export const write = process.stdout.write.bind(process.stdout);

/** Playwright calls a handler of a route or an event outside any script's context. A check that fails beside others is run again alone. */
function runHere() {
  return current.getStore() ?? (running.size === 1 ? [...running][0] : undefined);
}

function currentRun() {
  const run = runHere();
  if (!run) throw new Error("No script is running.");
  return run;
}

/**
 * Loads Playwright, and gives scripts their globals.
 * @param {string} playwrightFolder
 * @param {Record<string, string>} helperFolders See browser-loader.mjs.
 */
export function setUp(playwrightFolder, helperFolders = {}) {
  /** @type {typeof import("playwright/test")} */
  const { chromium, expect } = createRequire(join(playwrightFolder, "package.json"))("playwright/test");
  register("./browser-loader.mjs", import.meta.url, { data: helperFolders });
  Object.defineProperties(globalThis, {
    page: { get: () => runHere()?.page },
    APP_URL: { get: () => runHere()?.url },
    expect: { value: expect },
    restartApp: { value: () => currentRun().restartApp() },
    drag: { value: drag },
    holdKey: { get: () => holdKey.bind(null, currentRun().page) },
    soundLevel: { get: () => soundLevel.bind(null, currentRun().page) },
  });
  for (const stream of [process.stdout, process.stderr]) {
    stream.write = (/** @type {unknown} */ text) => {
      runHere()?.print(String(text));
      return true;
    };
  }
  return chromium;
}

/** @param {(error: unknown) => void} otherwise Called for an error that belongs to no script. */
export function catchStrayErrors(otherwise) {
  for (const event of ["unhandledRejection", "uncaughtException"]) {
    process.on(event, (error) => (runHere()?.fail ?? otherwise)(error));
  }
}

/**
 * @param {import("playwright").BrowserType} chromium
 * @param {string} executablePath
 */
export function launch(chromium, executablePath) {
  const args = [`--disable-features=${DISABLED_FEATURES.join(",")}`];
  if (process.platform !== "darwin") return chromium.launch({ executablePath, args });
  // Chrome reads none of HOME, TMPDIR and HTTPS_PROXY on macOS.
  const env = { ...process.env, CFFIXED_USER_HOME: homedir(), MAC_CHROMIUM_TMPDIR: tmpdir() };
  const server = process.env.HTTPS_PROXY;
  const proxy = server ? { server, bypass: "localhost,.localhost,127.0.0.1,[::1]" } : undefined;
  return chromium.launch({ executablePath, args, env, proxy });
}

/**
 * A page with no cookies or storage.
 * @param {import("playwright").Browser} browser
 * @param {string} url The app's.
 * @param {(line: string) => void} report Takes what happens in the page.
 */
export async function openPage(browser, url, report) {
  const context = await browser.newContext({ baseURL: url || undefined });
  context.setDefaultTimeout(ACTION_MS);
  context.setDefaultNavigationTimeout(NAVIGATION_MS);
  context.on("weberror", (error) => report(`The page threw ${error.error()}`));
  context.on("dialog", (dialog) => {
    const shown = `The page showed ${dialog.type()}(${JSON.stringify(dialog.message())})`;
    if (dialogListeners(context) > 1 || dialogListeners(dialog.page()) > 0) return report(shown);
    // As Playwright does when nothing listens.
    const leaves = dialog.type() === "beforeunload";
    report(`${shown}, which was ${leaves ? "accepted" : "dismissed"}`);
    (leaves ? dialog.accept() : dialog.dismiss()).catch(() => {});
  });
  await context.addInitScript(listenForSound);
  return context.newPage();
}

/** @param {unknown} emitter A page or context, whose types leave `listenerCount` out. */
function dialogListeners(emitter) {
  return /** @type {import("node:events").EventEmitter | null} */ (emitter)?.listenerCount("dialog") ?? 0;
}

/**
 * Gives what the script returns. Afterwards the caller may set `run.fail` again, for errors that come late.
 * @param {string} file
 * @param {Run} run
 * @param {number} seconds
 * @returns {Promise<unknown>}
 */
export async function runScript(file, run, seconds) {
  const failed = new Promise((_, reject) => (run.fail = reject));
  const timer = setTimeout(() => run.fail(new TimeIsUp(`It did not end within ${seconds}s.`)), seconds * 1000);
  running.add(run);
  const imported = current.run(run, () => import(`${pathToFileURL(file)}?run=${++runs}`));
  try {
    return (await Promise.race([imported, failed])).default;
  } catch (error) {
    if (error instanceof TimeIsUp) {
      // Nothing else stops the script from acting on the page. The call that then fails says where it was.
      void run.page.context().close().catch(() => {});
      error.stack = await Promise.race([imported.then(() => "", (stopped) => stopped?.stack), delay(STOP_MS, "")]);
    }
    throw error;
  } finally {
    clearTimeout(timer);
    running.delete(run);
  }
}

export class TimeIsUp extends Error {}

/**
 * The error's message, and the lines of the script and its helpers that led to it.
 * @param {unknown} error
 * @param {string[]} folders Where those lie.
 */
export function explain(error, ...folders) {
  if (!(error instanceof Error)) return String(error);
  const frames = (error.stack ?? "").split("\n");
  const lines = frames.flatMap((frame) => folders.flatMap((folder) => sourceLine(frame, folder)));
  const message = stripVTControlCharacters(error instanceof TimeIsUp ? error.message : String(error)).trim().slice(0, KEPT_MESSAGE);
  return [message, ...new Set(lines.slice(0, 3))].join("\n");
}

/**
 * @param {string} frame
 * @param {string} folder
 */
function sourceLine(frame, folder) {
  const inFolder = frame.split(`${pathToFileURL(folder)}/`)[1] ?? frame.split(`${folder}/`)[1];
  const [, name, line] = inFolder?.match(/^(.+?)(?:\?run=\d+)?:(\d+):\d+/) ?? [];
  const file = join(folder, unescape(name ?? ""));
  if (!name || !existsSync(file)) return [];
  const source = readFileSync(file, "utf8").split("\n")[Number(line) - 1]?.trim();
  // The loader's own call of the script lies past its end.
  return source ? [`at ${basename(file)}:${line}: ${source.slice(0, 160)}`] : [];
}
