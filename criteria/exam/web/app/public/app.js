import { button, card, dollars, field, form, h, link, list, money, showProblem } from "./ui.js";

/** @typedef {ReturnType<typeof import("../lib/ledger.js").details>} Group */

/** @param {string} method @param {string} path @param {object} [body] */
async function api(method, path, body) {
  const response = await fetch(`/api/groups${path}`, { method, body: JSON.stringify(body) }).catch(() => {
    throw new Error("The server cannot be reached. Try again.");
  });
  const answer = await response.json();
  if (!response.ok) throw new Error(answer.error);
  return answer;
}

/** @param {string} hash */
async function go(hash) {
  history.pushState(null, "", hash);
  await arrive();
}

/** @param {Group} group @param {string} title @param {...Node} cards */
function subscreen(group, title, ...cards) {
  return [link(`#/${group.id}`, `← ${group.name}`), h("h1", {}, title), h("div", { className: "narrow" }, ...cards)];
}

/** @param {ReturnType<typeof import("../lib/ledger.js").summary>[]} groups */
function homeScreen(groups) {
  const rows = groups.map(({ id, name, members, spent }) => [
    h("div", {}, link(`#/${id}`, h("strong", {}, name)), h("small", {}, members.join(", "))),
    money(spent),
  ]);
  const create = form("Create group", async (values) => {
    const members = String(values.get("members")).split("\n").filter((line) => line.trim());
    await go(`#/${(await api("POST", "", { name: values.get("name"), members })).id}`);
  }, field("Group name", { name: "name" }), h("label", {}, "Members, one on each line", h("textarea", { name: "members", rows: 4 })));
  const cards = [card("Spent so far", list(rows, "No groups yet. Create the first.")), card("New group", create)];
  return [h("h1", {}, "Your groups"), h("div", { className: "columns" }, ...cards)];
}

/** @param {Group} group */
function groupScreen(group) {
  const path = `/${group.id}`;
  const expenses = group.expenses.map(({ id, title, date, payer, sharers, cents }) => [
    h("div", {}, link(`#${path}/expenses/${id}`, title), h("small", {}, `${date} · ${payer} paid for ${sharers.join(", ")}`)),
    money(cents),
  ]);
  const balances = group.accounts.map(({ name, cents }, place) => [link(`#${path}/members/${place}`, name), money(cents)]);
  const transfers = group.transfers.map(({ from, to, cents }) => [
    h("span", {}, `${from} pays ${to}`),
    money(cents),
    button("Record", () => api("POST", `${path}/payments`, { from, to, amount: (cents / 100).toFixed(2) }).then(render)),
  ]);
  const payments = group.payments.map(({ id, from, to, cents }) => [
    h("span", {}, `${from} paid ${to}`),
    money(cents),
    button("Undo", () => api("DELETE", `${path}/payments/${id}`).then(render)),
  ]);
  return [
    link("#/", "← Your groups"),
    h("h1", {}, group.name),
    h("div", { className: "actions" },
      h("a", { href: `#${path}/expenses/new`, className: "button" }, "Add expense"),
      h("a", { href: `/api/groups${path}/export`, download: `${group.name}.csv` }, "Export CSV"),
      link(`#${path}/settings`, "Settings")),
    h("div", { className: "columns" },
      card("Expenses", h("p", {}, `Total spent: ${dollars(group.spent)}`), list(expenses, "No expenses yet.")),
      h("div", {},
        card("Balances", h("small", {}, "Below zero: owes the group."), list(balances, "")),
        card("Settle up", list(transfers, "Everyone is settled.")),
        card("Payments", list(payments, "None recorded.")))),
  ];
}

/** @param {Group} group @param {Group["expenses"][number]} [expense] */
function expenseScreen(group, expense) {
  const path = `/${group.id}/expenses${expense ? `/${expense.id}` : ""}`;
  const payers = group.members.map((name) => h("option", { value: name, selected: name === expense?.payer }, name));
  const sharers = group.members.map((name) => {
    const checked = expense?.sharers.includes(name) ?? true;
    return h("label", {}, h("input", { type: "checkbox", name: "sharers", value: name, checked }), name);
  });
  const editor = form("Save expense", async (values) => {
    await api(expense ? "PUT" : "POST", path, { ...Object.fromEntries(values), sharers: values.getAll("sharers") });
    await go(`#/${group.id}`);
  },
    field("Description", { name: "title", value: expense?.title ?? "" }),
    field("Amount", { name: "amount", inputMode: "decimal", value: expense ? (expense.cents / 100).toFixed(2) : "" }),
    field("Date", { name: "date", type: "date", value: expense?.date ?? new Date().toLocaleDateString("sv") }),
    h("label", {}, "Paid by", h("select", { name: "payer" }, ...payers)),
    h("fieldset", {}, h("legend", {}, "Shared by"), ...sharers));
  if (!expense) return subscreen(group, "New expense", card("Details", editor));
  const remove = button("Delete expense", async () => {
    if (!confirm(`Delete ${expense.title}?`)) return;
    await api("DELETE", path);
    await go(`#/${group.id}`);
  });
  return subscreen(group, "Edit expense", card("Details", editor), remove);
}

/** @param {Group} group @param {Group["accounts"][number]} account */
function memberScreen(group, { name, lines, cents }) {
  const rows = lines.map((line) => [h("span", {}, line.text), money(line.cents)]);
  return subscreen(group, name, card("Statement", list(rows, "Nothing yet."), h("p", {}, "Balance: ", money(cents))));
}

/** @param {Group} group */
function settingsScreen(group) {
  const path = `/${group.id}`;
  const rename = form("Rename", (values) => api("PUT", path, Object.fromEntries(values)).then(render),
    field("Group name", { name: "name", value: group.name }));
  const add = form("Add member", (values) => api("POST", `${path}/members`, Object.fromEntries(values)).then(render),
    field("New member", { name: "name" }));
  const remove = button("Delete group", async () => {
    if (!confirm(`Delete ${group.name} and all its expenses?`)) return;
    await api("DELETE", path);
    await go("#/");
  });
  return subscreen(group, "Settings", card("Name", rename), card("Members", h("p", {}, group.members.join(", ")), add), remove);
}

async function screen() {
  const [, groupId, part, id] = location.hash.split("/");
  if (!groupId) return homeScreen(await api("GET", ""));
  /** @type {Group} */
  const group = await api("GET", `/${groupId}`);
  const expense = group.expenses.find((expense) => expense.id === Number(id));
  if (!part) return groupScreen(group);
  if (part === "settings") return settingsScreen(group);
  if (part === "expenses" && (expense || id === "new")) return expenseScreen(group, expense);
  if (part === "members" && group.accounts[Number(id)]) return memberScreen(group, group.accounts[Number(id)]);
  throw new Error("This page no longer exists.");
}

async function render() {
  const { hash } = location;
  const nodes = await screen().catch((error) => [h("h1", {}, error.message), link("#/", "← Your groups")]);
  if (hash !== location.hash) return;
  showProblem(null);
  document.querySelector("main")?.replaceChildren(...nodes);
}

const arrive = () => render().then(() => scrollTo(0, 0));

addEventListener("hashchange", arrive);
render();
