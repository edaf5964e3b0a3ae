import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { toCsv } from "./lib/csv.js";
import * as groups from "./lib/groups.js";
import { Refusal } from "./lib/input.js";
import { details, summary } from "./lib/ledger.js";
import { openStore } from "./lib/store.js";

const LARGEST_BODY = 100_000;
const PAGES = new Map([
  ["/", ["index.html", "text/html"]],
  ["/app.js", ["app.js", "text/javascript"]],
  ["/ui.js", ["ui.js", "text/javascript"]],
  ["/style.css", ["style.css", "text/css"]],
]);
const { data, save } = openStore(new URL("data/halves.json", import.meta.url));

/** @typedef {{group: groups.Group, id: number, body: groups.Body}} Call */
/** @type {Record<string, (call: Call) => unknown>} */
const ROUTES = {
  "GET /api/groups": () => data.groups.map(summary),
  "POST /api/groups": ({ body }) => details(groups.create(data, body)),
  "GET /api/groups/:id": ({ group }) => details(group),
  "PUT /api/groups/:id": ({ group, body }) => groups.rename(group, body),
  "DELETE /api/groups/:id": ({ group }) => groups.remove(data, group),
  "GET /api/groups/:id/export": ({ group }) => toCsv(group),
  "POST /api/groups/:id/members": ({ group, body }) => groups.addMember(group, body),
  "POST /api/groups/:id/expenses": ({ group, body }) => groups.addExpense(group, body),
  "PUT /api/groups/:id/expenses/:id": ({ group, id, body }) => groups.editExpense(group, id, body),
  "DELETE /api/groups/:id/expenses/:id": ({ group, id }) => groups.removeExpense(group, id),
  "POST /api/groups/:id/payments": ({ group, body }) => groups.addPayment(group, body),
  "DELETE /api/groups/:id/payments/:id": ({ group, id }) => groups.removePayment(group, id),
};

/** @param {import("node:http").IncomingMessage} request */
async function readBody(request) {
  let text = "";
  for await (const chunk of request.setEncoding("utf8")) {
    if (text.length <= LARGEST_BODY) text += chunk;
  }
  if (text.length > LARGEST_BODY) throw new Refusal("The request is too large.", 413);
  try {
    return { ...JSON.parse(text || "{}") };
  } catch {
    throw new Refusal("The request is not JSON.");
  }
}

/**
 * @param {import("node:http").IncomingMessage} request
 * @returns {Promise<[string, string | Buffer]>} the type and the content
 */
async function answer(request) {
  const { method, url = "/" } = request;
  const [path] = url.split("?");
  const page = PAGES.get(path);
  if (page) return [page[1], readFileSync(new URL(`public/${page[0]}`, import.meta.url))];

  const route = ROUTES[`${method} ${path.replace(/\/\d+/g, "/:id")}`];
  if (!route || path.includes(":")) throw new Refusal("There is no such page.", 404);
  const body = await readBody(request);
  const [groupId, id] = (path.match(/\d+/g) ?? []).map(Number);
  const result = route({
    id,
    body,
    get group() {
      return groups.find(data.groups, groupId, "group");
    },
  });
  if (method !== "GET") save();
  return typeof result === "string" ? ["text/csv", result] : ["application/json", JSON.stringify(result ?? {})];
}

createServer(async (request, response) => {
  try {
    const [type, content] = await answer(request);
    response.writeHead(200, { "content-type": `${type}; charset=utf-8`, "cache-control": "no-store" }).end(content);
  } catch (error) {
    if (!(error instanceof Refusal)) console.error(error);
    const { status, message } = error instanceof Refusal ? error : new Refusal("The server failed.", 500);
    response.writeHead(status, { "content-type": "application/json" }).end(JSON.stringify({ error: message }));
  }
}).listen(Number(process.env.PORT ?? 3000), "127.0.0.1");
