import { parseArgs } from "node:util";
import * as entries from "./lib/entries.js";
import * as invoices from "./lib/invoices.js";
import * as projects from "./lib/projects.js";
import { report } from "./lib/report.js";
import { withBook } from "./lib/store.js";
import { Refusal } from "./lib/values.js";

/** @type {Record<string, [usage: string, summary: string, run: import("./lib/store.js").Command]>} */
const COMMANDS = {
  add: ["PROJECT RATE", "Add a project, with its dollars an hour", projects.add],
  projects: ["", "List the projects", projects.list],
  rate: ["PROJECT RATE", "Change a project's rate", projects.setRate],
  rename: ["PROJECT NAME", "Rename a project", projects.rename],
  log: ["PROJECT DATE TIME [NOTE]", "Log time, as in: log site 2026-05-04 1h30m", entries.log],
  list: ["[--project PROJECT]", "List the entries by date", entries.list],
  edit: ["ENTRY [--date DATE] [--time TIME] [--note NOTE]", "Change an entry", entries.edit],
  remove: ["ENTRY", "Remove an entry", entries.remove],
  report: ["[--from DATE] [--to DATE]", "Add up time and value, both days included", report],
  invoice: ["PROJECT [--tax PERCENT] [--dry-run]", "Bill the entries that are not billed yet", invoices.create],
  show: ["INVOICE", "Print an invoice again", invoices.show],
  void: ["INVOICE", "Cancel an invoice, so that its entries can be billed again", invoices.cancel],
};
const HELP = [
  "usage: node hours.js COMMAND\n",
  ...Object.entries(COMMANDS).map(([name, [usage, summary]]) => `  ${`${name} ${usage}`.trim()}\n      ${summary}`),
  "\nA DATE is YYYY-MM-DD. A TIME is like 45m, 2h, 1h30m or 1.5h.",
  "The data is in $HOURS_FILE, or else ./hours.json.",
].join("\n");

/** Reads the arguments that a command's usage line allows. @param {string} name @param {string[]} args */
function parse(name, args) {
  const [usage] = COMMANDS[name];
  const flags = [...usage.matchAll(/--([a-z-]+)( ?)/g)];
  const options = Object.fromEntries(flags.map(([, flag, value]) => [flag, { type: value ? "string" : "boolean" }]));
  const words = usage.replace(/\[--.*?\]/g, "").split(" ").filter(Boolean);
  try {
    const { positionals, values } = parseArgs({ args, options: /** @type {{}} */ (options), allowPositionals: true });
    if (positionals.length < words.filter((word) => !word.startsWith("[")).length) throw new Error("an argument is missing");
    if (positionals.length > words.length) throw new Error("there are too many arguments");
    return { positionals, values };
  } catch (error) {
    throw new Refusal(`${error instanceof Error ? error.message : error}\nusage: node hours.js ${name} ${usage}`);
  }
}

/** @param {string[]} argv */
async function main([name = "--help", ...args]) {
  if (["help", "--help", "-h"].includes(name) || args[0] === "--help") return HELP;
  if (!Object.hasOwn(COMMANDS, name)) throw new Refusal(`there is no command "${name}"; see --help`);
  const { positionals, values } = parse(name, args);
  return withBook(process.env.HOURS_FILE || "hours.json", (book) => COMMANDS[name][2](book, positionals, values));
}

try {
  console.log(await main(process.argv.slice(2)));
} catch (error) {
  console.error(`hours: ${error instanceof Error ? error.message : error}`);
  process.exitCode = error instanceof Refusal ? 2 : 1;
}
