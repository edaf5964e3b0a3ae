import { Refusal, dollars, readHundredths, table } from "./values.js";

/** @import { Book, Command } from "./store.js" */

/** @param {string} text */
const readRate = (text) => readHundredths(text, "rate", 100_000);

/** @param {Book} book @param {string} name */
export function findProject(book, name) {
  const project = book.projects.find((project) => project.name === name);
  if (!project) throw new Refusal(`there is no project "${name}"; see the command projects`);
  return project;
}

/** @param {Book} book @param {string} name */
function readNewName(book, name) {
  if (!/^[a-z0-9][a-z0-9-]{0,29}$/.test(name)) {
    throw new Refusal(`"${name}" is no name; use up to 30 of a-z, 0-9 and -, and do not begin with -`);
  }
  if (book.projects.some((project) => project.name === name)) throw new Refusal(`the project ${name} exists already`);
  return name;
}

/** @type {Command} */
export const add = (book, [name, rate]) => {
  book.projects.push({ name: readNewName(book, name), rate: readRate(rate) });
  return `Added ${name}.`;
};

/** @type {Command} */
export const list = (book) => {
  if (book.projects.length === 0) return "No projects.";
  return table([["PROJECT", "RATE"], ...book.projects.map(({ name, rate }) => [name, dollars(rate)])]);
};

/** @type {Command} */
export const setRate = (book, [name, rate]) => {
  const project = findProject(book, name);
  project.rate = readRate(rate);
  return `${name} is now ${dollars(project.rate)} an hour.`;
};

/** @type {Command} */
export const rename = (book, [name, newName]) => {
  findProject(book, name).name = readNewName(book, newName);
  for (const entry of book.entries) {
    if (entry.project === name) entry.project = newName;
  }
  return `Renamed ${name} to ${newName}.`;
};
