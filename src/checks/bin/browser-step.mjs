// Hands the step's folder and variables to the browser tools, which an agent's program may start without them.

import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

const FILE = join(tmpdir(), "browser-step.json");
/** What the sandbox itself sets for the browser and the app. None is a secret of the user's. */
const NEEDED = /^(PORT|(HTTPS?|NO)_PROXY|AI_(BASE_URL|API_KEY|MODEL)|XDG_CACHE_HOME|npm_config_cache|PIP_CACHE_DIR)$/i;

/** @param {NodeJS.ProcessEnv} variables */
function needed(variables) {
  return Object.entries(variables).filter(([name]) => NEEDED.test(name));
}

export function saveStep() {
  writeFileSync(FILE, JSON.stringify({ folder: process.cwd(), variables: Object.fromEntries(needed(process.env)) }));
}

export function restoreStep() {
  if (process.env.PORT || !existsSync(FILE)) return;
  const { folder, variables } = JSON.parse(readFileSync(FILE, "utf8"));
  process.chdir(folder);
  for (const [name, value] of needed(variables)) process.env[name] ??= value;
}
