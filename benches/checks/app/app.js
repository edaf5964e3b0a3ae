/** @typedef {{id: number, title: string, done: number, priority: number, tag: string, comments: string[]}} Task */

const api = `/api/${new URLSearchParams(location.search).get("board") ?? "main"}`;
let tag = "";
let latest = 0;

/**
 * @param {string} selector
 * @param {ParentNode} within
 */
function find(selector, within = document) {
  return /** @type {HTMLElement} */ (within.querySelector(selector));
}

/** @param {HTMLElement} form */
function fieldsOf(form) {
  const entries = [...new FormData(/** @type {HTMLFormElement} */ (form))];
  return Object.fromEntries(entries.map(([name, value]) => [name, String(value)]));
}

/**
 * @param {string} path
 * @param {Record<string, string>} fields
 */
async function post(path, fields = {}) {
  const response = await fetch(`${api}/${path}`, { method: "POST", body: new URLSearchParams(fields) });
  find("[role=alert]").textContent = response.ok ? "" : await response.text();
  await show();
}

/**
 * @param {HTMLElement} form
 * @param {string} path
 */
function postOnSubmit(form, path) {
  form.onsubmit = (event) => {
    event.preventDefault();
    void post(path, fieldsOf(form));
    /** @type {HTMLFormElement} */ (form).reset();
  };
}

/** @param {Task} task */
function row(task) {
  const item = find("li", document.importNode(/** @type {HTMLTemplateElement} */ (find("template")).content, true));
  item.classList.toggle("done", Boolean(task.done));
  item.classList.toggle("urgent", task.priority > 0);
  find("b", item).textContent = task.title;
  find("blockquote", item).textContent = task.comments.join(" / ");
  find("input", item).toggleAttribute("checked", Boolean(task.done));
  find("input", item).onchange = () => post(`${task.id}/toggle`);
  find(".tag", item).textContent = task.tag;
  find(".tag", item).onclick = () => {
    tag = task.tag;
    void show();
  };
  find(".rename", item).onclick = () => post(`${task.id}/rename`, { title: prompt("Title") ?? task.title });
  find(".delete", item).onclick = () => post(`${task.id}/delete`);
  postOnSubmit(find("form", item), `${task.id}/comment`);
  return item;
}

async function show() {
  const turn = ++latest;
  const response = await fetch(`${api}/tasks?${new URLSearchParams({ ...fieldsOf(find("#filter")), tag })}`);
  /** @type {Task[]} */
  const tasks = await response.json();
  if (turn !== latest) return;
  find("ul").replaceChildren(...tasks.map(row));
  find("[role=status]").textContent = `${tasks.filter((task) => !task.done).length} of ${tasks.length} open`;
}

postOnSubmit(find("#add"), "add");
find("#filter").oninput = show;
find("#export").setAttribute("href", `${api}/export`);
find("#theme").onclick = () => localStorage.setItem("dark", String(document.body.classList.toggle("dark")));
document.body.classList.toggle("dark", localStorage.getItem("dark") === "true");
void show();
