// The agents' browser tools: what they are, and what a call of one reports.

import { execFile } from "node:child_process";
import { existsSync, mkdirSync, mkdtempSync, realpathSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { inspect, promisify } from "node:util";

import { IDLE_SECONDS, IdlePause } from "./browser-idle.mjs";
import { TimeIsUp, catchStrayErrors, explain, launch, openPage, runScript, setUp } from "./browser-script.mjs";
import { foldRepeats } from "./browser-structure.mjs";

/** @typedef {import("playwright").Page} Page */

/** Codex gives up on a call after a minute. */
const SECONDS = 50;
const READ_MS = 4_000;
const KEPT_CHARACTERS = 8_000;
const KEPT_EVENTS = 30;
const KEPT_EVENT_CHARACTERS = 400;
const MOST_SCREENSHOTS = 8;
/** It says nothing about the app, and comes again with every page. */
const CHROMIUMS_ADVICE = /^(Slow network is detected|Canvas2D: Multiple readback|\[DOM\] )/;
/** Errors after which the page's structure would add nothing. */
const SHOWS_WHAT_WAS_THERE = /strict mode violation|^(\+ )?Received(?!.*not found)/m;
const CHECKS = ".sprintdeck/out/checks";
const APP_COMMAND = ".sprintdeck/bin/app";

export const TOOLS = [
  {
    name: "browser_navigate",
    description:
      "Opens an address, or a path of the app on $PORT, in a new page with no cookies or storage. " +
      "Returns what browser_run does.",
    inputSchema: { type: "object", properties: { url: { type: "string" } }, required: ["url"] },
  },
  {
    name: "browser_run",
    description: `Runs a Playwright script in Chromium. Do a whole task, or several, in one call. Pages stay between calls, with their timers stopped after ${IDLE_SECONDS} s without one; variables do not. Write statements, with \`await\` and \`return\`, and these globals:
- \`page\` and \`expect\`. \`page.goto("/")\` opens \`APP_URL\`, the app on $PORT, with no closing slash. Actions and assertions wait 5 s, and a script has ${SECONDS} s.
- \`await page.screenshot()\`, or a locator's, shows you the picture, up to ${MOST_SCREENSHOTS} in a call; give no path, and know that \`fullPage\` misplaces fixed bars. One costs as much as 100 lines of code. \`page.setViewportSize\` changes the window from 1280x720.
- \`await drag(locator, [x, y], [x, y], ...)\` drags through points measured from the element's top left, as on a canvas.
- \`await holdKey("ArrowRight", span)\`. A span is milliseconds, or an async function to run meanwhile.
- \`await soundLevel(span)\` is the peak of Web Audio and media elements: 0 is silence, 1 full scale.
- \`await restartApp()\` keeps the data. It cannot restart a server that you started by hand.
The rest of Playwright works too: tabs, downloads, \`page.route\`, \`page.clock\` to run a game's time fast, and \`page.context().browser().newContext()\` for a second user. \`await import("node:fs")\` loads a module.
A native dialog is dismissed unless you first call \`page.once("dialog", (d) => d.accept("any text"))\`.
Returns what the script printed and returned, any error with its line, the page's console, errors, dialogs and failed requests (the last ${KEPT_EVENTS}), and, unless the script returned something, its structure by role and name, with long lists folded. Each part is cut at ${KEPT_CHARACTERS} characters.`,
    inputSchema: {
      type: "object",
      properties: {
        script: { type: "string" },
        save: {
          type: "string",
          description: `When grading: a name such as add.mjs. Writes the script to ${CHECKS}/, and runs it as a check is run, in a new page that later calls go on with.`,
        },
      },
      required: ["script"],
    },
  },
];

/**
 * @param {string} text
 * @param {number} most
 */
function cut(text, most = KEPT_CHARACTERS) {
  return text.length <= most ? text : `${Buffer.from(text.slice(0, most))}\n[${text.length - most} more characters]`;
}

/**
 * @param {string} title
 * @param {string} text
 */
function section(title, text) {
  return text.trim() ? [`${title}:\n${cut(text.trimEnd())}`] : [];
}

/** @param {unknown} value */
function show(value) {
  if (value === undefined) return "";
  if (typeof value === "string" && value.trim()) return value;
  return inspect(value, { depth: 6, breakLength: 120, maxArrayLength: 300, maxStringLength: null });
}

/** @param {string} text */
function refusal(text) {
  return { isError: true, content: [{ type: "text", text }] };
}

async function restartApp() {
  if (!existsSync(APP_COMMAND) || !existsSync("init.sh")) {
    throw new Error("Only an app that .sprintdeck/bin/app started can be restarted.\nhint: Restart your server from the shell.");
  }
  await promisify(execFile)(APP_COMMAND, ["restart"]).catch((error) => {
    throw new Error(`The app was not restarted. ${error.stdout}`);
  });
}

export class BrowserTools {
  #url = process.env.PORT ? `http://localhost:${process.env.PORT}` : "";
  #scripts = realpathSync(mkdtempSync(join(tmpdir(), "browser-")));
  #checks = resolve(CHECKS);
  #launch;
  /** @type {import("playwright").Browser | undefined} */
  #browser;
  /** @type {Page | undefined} */
  #page;
  /** @type {string[]} What has happened in the page since the last result. */
  #events = [];
  /** @type {{ type: string, data: string, mimeType: string }[]} */
  #screenshots = [];
  #keepsScreenshots = false;
  #lastStructure = "";
  #idle = new IdlePause();
  /** @type {Promise<unknown>} Calls share the page, so they take turns. */
  #lastCall = Promise.resolve();

  /**
   * @param {string} playwrightFolder
   * @param {string} executablePath
   */
  constructor(playwrightFolder, executablePath) {
    const helperFolders = { [`${pathToFileURL(this.#scripts)}/`]: `${pathToFileURL(this.#checks)}/` };
    /** @type {import("playwright").BrowserType | undefined} Loaded late, since many steps never browse. */
    let chromium;
    this.#launch = () => launch((chromium ??= setUp(playwrightFolder, helperFolders)), executablePath);
    catchStrayErrors((error) => this.#reportLate(error));
  }

  /**
   * @param {string} name
   * @param {Record<string, unknown>} input
   */
  call(name, input) {
    const result = this.#lastCall
      .then(() => this.#idle.resume())
      .then(() => this.#dispatch(name, input))
      .finally(() => this.#idle.schedule(this.#browser));
    return (this.#lastCall = result.catch((error) => refusal(explain(error))));
  }

  /**
   * @param {string} name
   * @param {Record<string, unknown>} input
   */
  async #dispatch(name, { url, script, save }) {
    const unsaved = join(this.#scripts, "script.mjs");
    if (name === "browser_navigate" && typeof url === "string") {
      await this.#closePage();
      return this.#run(unsaved, `await page.goto(${JSON.stringify(url)});`);
    }
    if (name !== "browser_run" || typeof script !== "string") {
      return refusal("Nothing was done: browser_navigate needs `url`, and browser_run needs `script`.");
    }
    if (!save) return this.#run(unsaved, script);
    if (typeof save !== "string" || !/^[a-z0-9][\w.-]*\.mjs$/i.test(save)) {
      return refusal("`save` is no name of a check, so nothing was done.\nhint: Give one such as add-note.mjs.");
    }
    await this.#closePage();
    return this.#run(join(this.#checks, save), script, save);
  }

  /**
   * @param {string} file
   * @param {string} script
   * @param {string} [check] Its name, if it is saved as one.
   */
  async #run(file, script, check) {
    mkdirSync(dirname(file), { recursive: true });
    writeFileSync(file, script);
    const page = await this.#currentPage();
    // A page that polls fails while its app restarts, which would look like a fault of the next script.
    this.#events = this.#events.map((line) => `Before this script: ${line}`);
    let printed = "";
    const print = (/** @type {string} */ text) => void (printed += text);
    /** @type {import("./browser-script.mjs").Run} */
    const run = { page, url: this.#url, print, restartApp, fail() {} };
    /** @type {{ value?: unknown, error?: unknown }} */
    const ended = await runScript(file, run, SECONDS).then(
      (value) => ({ value }),
      (error) => ({ error }),
    );
    run.fail = (error) => this.#reportLate(error);
    // Or it would also answer the dialogs of the next script.
    page.removeAllListeners("dialog");
    if (ended.error instanceof TimeIsUp) await this.#closePage();

    const failed = "error" in ended;
    // Nobody reads the page of a check that passes, or of a script that has returned what it came for.
    const isSettled = !failed && (check !== undefined || ended.value !== undefined);
    const failure = failed ? explain(ended.error, this.#scripts, this.#checks) : "";
    const [place, structure] = await this.#describe(page, !isSettled && !SHOWS_WHAT_WAS_THERE.test(failure));
    const screenshots = this.#screenshots.splice(0);
    const parts = [
      ...(check ? [`Saved as ${check}, which ${failed ? "fails" : "passes"}.`] : []),
      ...section("The script failed", failure),
      ...section("Printed", printed),
      ...section("Returned", show(ended.value)),
      place,
      ...section("In the page", this.#takeEvents()),
      ...section("Structure", structure),
    ];
    if (screenshots.length > MOST_SCREENSHOTS) parts.push(`Only the first ${MOST_SCREENSHOTS} screenshots are shown.`);
    const content = [{ type: "text", text: parts.join("\n\n") }, ...screenshots.slice(0, MOST_SCREENSHOTS)];
    // Agents' programs drop the pictures of an error. The built-in agent reads `_meta`.
    return { isError: failed && screenshots.length === 0, _meta: { "sprintdeck/failed": failed }, content };
  }

  /** @param {unknown} error */
  #reportLate(error) {
    this.#events.push(`After its script had ended: ${explain(error, this.#scripts, this.#checks)}`);
  }

  #takeEvents() {
    /** @type {Map<string, number>} */
    const counts = new Map();
    for (const line of this.#events.splice(0)) counts.set(line, (counts.get(line) ?? 0) + 1);
    const events = [...counts].map(([line, times]) => (times > 1 ? `[${times} times] ${line}` : line));
    const kept = events.slice(-KEPT_EVENTS).map((line) => cut(line, KEPT_EVENT_CHARACTERS));
    return (events.length > KEPT_EVENTS ? [`[${events.length - KEPT_EVENTS} earlier]`, ...kept] : kept).join("\n");
  }

  /**
   * Where the page is, and its structure. The harness looks for `Page URL:` to see that a page was used.
   * @param {Page} page
   * @param {boolean} withStructure
   */
  async #describe(page, withStructure) {
    if (page.isClosed()) return ["The page is closed. The next call gets a new one.", ""];
    try {
      // Unlike `title`, either of these gives up on a page that is stuck.
      const structure = withStructure
        ? await page.ariaSnapshot({ timeout: READ_MS })
        : await page.locator(":root").waitFor({ state: "attached", timeout: READ_MS }).then(() => "");
      const isNew = structure !== this.#lastStructure;
      this.#lastStructure = structure;
      const title = cut(await page.title(), KEPT_EVENT_CHARACTERS);
      const { width, height } = page.viewportSize() ?? {};
      const place = `Page URL: ${cut(page.url(), KEPT_EVENT_CHARACTERS)}\nPage title: ${title}\nWindow: ${width}x${height}`;
      return [place, isNew || !structure ? foldRepeats(structure) : "As before."];
    } catch (error) {
      return [`The page cannot be read: ${explain(error)}\nhint: browser_navigate opens a new one.`, ""];
    }
  }

  async #closePage() {
    await this.#page?.context().close();
    this.#page = undefined;
  }

  async #currentPage() {
    if (this.#page && !this.#page.isClosed()) return this.#page;
    await this.#closePage();
    if (!this.#browser?.isConnected()) {
      this.#browser = await this.#launch();
      this.#browser.on("context", (context) => this.#listenTo(context));
    }
    const page = await openPage(this.#browser, this.#url, (line) => void this.#events.push(line));
    if (!this.#keepsScreenshots) [page, page.locator("html")].forEach((taker) => this.#keepScreenshotsOf(taker));
    this.#keepsScreenshots = true;
    this.#lastStructure = "";
    return (this.#page = page);
  }

  /** @param {import("playwright").BrowserContext} context Ours, or one that a script made. */
  #listenTo(context) {
    const isOurs = () => context === this.#page?.context();
    const report = (/** @type {string} */ line) => void this.#events.push(isOurs() ? line : `In another context: ${line}`);
    context.on("weberror", (error) => isOurs() || report(`The page threw ${error.error()}`));
    context.on("console", (message) => {
      const isFailedLoad = message.text().startsWith("Failed to load resource");
      const { url } = message.location();
      if (CHROMIUMS_ADVICE.test(message.text()) || (isFailedLoad && url.endsWith("/favicon.ico"))) return;
      report(`console.${message.type()}: ${message.text()}${isFailedLoad ? ` ${url}` : ""}`);
    });
  }

  /** @param {object} taker Any page or locator: all of its kind are changed. */
  #keepScreenshotsOf(taker) {
    const prototype = Object.getPrototypeOf(taker);
    const [take, screenshots] = [prototype.screenshot, this.#screenshots];
    prototype.screenshot = async function (/** @type {unknown} */ options) {
      const bytes = await take.call(this, options);
      const mimeType = bytes.subarray(1, 4).toString() === "PNG" ? "image/png" : "image/jpeg";
      screenshots.push({ type: "image", data: bytes.toString("base64"), mimeType });
      return bytes;
    };
  }
}
