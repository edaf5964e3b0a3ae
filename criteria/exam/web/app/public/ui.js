/** @typedef {Node | string} Child */

/** @type {<K extends keyof HTMLElementTagNameMap>(tag: K, properties?: object, ...children: Child[]) => HTMLElementTagNameMap[K]} */
export const h = (tag, properties, ...children) => {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
};

/** @param {number} cents */
export const dollars = (cents) => (cents / 100).toLocaleString("en-US", { style: "currency", currency: "USD" });

/** @param {number} cents */
export const money = (cents) => h("span", { className: cents < 0 ? "money owes" : "money" }, dollars(cents));

/** @param {string} href @param {...Child} children */
export const link = (href, ...children) => h("a", { href }, ...children);

/** @param {string} title @param {...Child} children */
export const card = (title, ...children) => h("section", { ariaLabel: title }, h("h2", {}, title), ...children);

/** @param {Child[][]} rows @param {string} ifEmpty */
export function list(rows, ifEmpty) {
  if (rows.length === 0) return h("p", { className: "empty" }, ifEmpty);
  return h("ul", {}, ...rows.map((cells) => h("li", {}, ...cells)));
}

/** @param {string} label @param {object} properties */
export const field = (label, properties) => h("label", {}, label, h("input", properties));

/** @param {unknown} error */
export function showProblem(error) {
  document.querySelector("#problem")?.replaceChildren(error instanceof Error ? error.message : "");
}

let isBusy = false;

/** Runs one change at a time, so that nothing is sent twice. @param {() => Promise<void>} change */
async function attempt(change) {
  if (isBusy) return;
  isBusy = true;
  await change().catch(showProblem);
  isBusy = false;
}

// The second click of a double click would land on whatever the first one drew.
addEventListener("click", (event) => {
  if (event.detail < 2 || !(event.target instanceof Element) || !event.target.closest("button, a")) return;
  event.preventDefault();
  event.stopPropagation();
}, true);

/** @param {string} label @param {() => Promise<void>} change */
export const button = (label, change) => h("button", { type: "button", onclick: () => attempt(change) }, label);

/** @param {string} label @param {(values: FormData) => Promise<void>} change @param {...Child} fields */
export function form(label, change, ...fields) {
  const element = h("form", { noValidate: true }, ...fields, h("button", {}, label));
  element.onsubmit = (event) => {
    event.preventDefault();
    attempt(() => change(new FormData(element)));
  };
  return element;
}
