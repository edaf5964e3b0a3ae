// usage: node browser-server.mjs PLAYWRIGHT_FOLDER BROWSER    serves the browser tools
//        node browser-server.mjs --enter                      see browser-step.mjs
//
// Speaks MCP on its standard input and output, one JSON message to a line.

import { createInterface } from "node:readline";

import { write } from "./browser-script.mjs";
import { restoreStep, saveStep } from "./browser-step.mjs";
import { BrowserTools, TOOLS } from "./browser-tools.mjs";

const PROTOCOLS = ["2025-06-18", "2025-03-26", "2024-11-05"];
const PARSE_ERROR = -32700;
const METHOD_NOT_FOUND = -32601;

/** @param {object} message */
function send(message) {
  write(`${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`);
}

/** @param {BrowserTools} tools */
async function serve(tools) {
  /** @type {Map<string, (params: any) => unknown>} */
  const methods = new Map(
    Object.entries({
      initialize: (/** @type {{ protocolVersion?: string }} */ { protocolVersion }) => ({
        protocolVersion: PROTOCOLS.find((known) => known === protocolVersion) ?? PROTOCOLS[0],
        capabilities: { tools: {} },
        serverInfo: { name: "sprintdeck", version: "1" },
      }),
      ping: () => ({}),
      "tools/list": () => ({ tools: TOOLS }),
      "tools/call": (/** @type {{ name: string, arguments?: {} }} */ call) => tools.call(call.name, call.arguments ?? {}),
    }),
  );

  /** @param {string} line */
  async function answer(line) {
    let request;
    try {
      request = JSON.parse(line);
    } catch {
      return send({ id: null, error: { code: PARSE_ERROR, message: "The message is not JSON." } });
    }
    const { id, method, params } = request ?? {};
    if (id === undefined || method === undefined) return;
    const handle = methods.get(method);
    if (handle) send({ id, result: await handle(params ?? {}) });
    else send({ id, error: { code: METHOD_NOT_FOUND, message: `There is no method ${method}.` } });
  }

  for await (const line of createInterface({ input: process.stdin })) void answer(line);
  // Playwright ends the browser as this process exits.
  process.exit(0);
}

const [playwrightFolder, executablePath] = process.argv.slice(2);
if (playwrightFolder === "--enter") {
  saveStep();
} else {
  restoreStep();
  await serve(new BrowserTools(playwrightFolder, executablePath));
}
