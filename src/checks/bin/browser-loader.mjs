// Node's module hooks for browser scripts, whose addresses end in `?run=N`.

import { Script } from "node:vm";

const RUN = /\?run=\d+$/;
const LEADING_IMPORTS = /^(?:(?:\s|\/\/.*\n)*import\b[^;"'(.]*["'][^"']+["'];?)*/;

/** @type {Record<string, string>} For a folder of scripts, the one that holds their helpers. Both are URLs. */
let helperFolders = {};

/** @type {import("node:module").InitializeHook<typeof helperFolders>} */
export function initialize(folders) {
  helperFolders = folders;
}

/**
 * A helper is loaded again for each run, so that it never holds another run's page.
 * @type {import("node:module").ResolveHook}
 */
export async function resolve(specifier, context, next) {
  const run = context.parentURL?.match(RUN)?.[0];
  if (!run || !specifier.startsWith(".")) return next(specifier, context);
  const folder = new URL(".", context.parentURL).href;
  const found = await next(new URL(specifier, helperFolders[folder] ?? folder).href, context);
  return { ...found, url: found.url + run };
}

/** @type {import("node:module").LoadHook} */
export async function load(url, context, next) {
  const loaded = await next(url, context);
  if (!RUN.test(url) || loaded.format !== "module") return loaded;
  return { ...loaded, source: asModule(String(loaded.source)) };
}

/**
 * Lets a script `return` a value, and gives a syntax error its line. Every line keeps its number.
 * @param {string} source
 */
function asModule(source) {
  const head = source.match(LEADING_IMPORTS)?.[0] ?? "";
  const body = `const __script = async () => {${source.slice(head.length)}\n};`;
  try {
    new Script(head.replace(/[^\n]/g, "") + body, { filename: "script" });
    return `${head};${body} export default await __script();`;
  } catch (error) {
    const { message, stack } = /** @type {SyntaxError} */ (error);
    if (/\b(import|export)\b/.test(message) || source.startsWith("#!")) return source;
    const line = Math.min(Number(stack?.match(/^script:(\d+)/)?.[1] ?? 1), source.trimEnd().split("\n").length);
    const thrown = `Object.assign(new SyntaxError(${JSON.stringify(message)}), { code: "ERR_SCRIPT_SYNTAX" })`;
    return `${"\n".repeat(line - 1)}throw ${thrown};`;
  }
}
