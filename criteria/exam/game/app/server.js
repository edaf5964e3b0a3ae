import { readFileSync, readdirSync } from "node:fs";
import { createServer } from "node:http";
import { extname } from "node:path";

/** @type {Record<string, string>} */
const TYPES = { ".html": "text/html", ".css": "text/css", ".js": "text/javascript" };
const folder = new URL("public/", import.meta.url);

createServer(({ url = "/" }, response) => {
  const name = url.split("?")[0].slice(1) || "index.html";
  if (!readdirSync(folder).includes(name)) return void response.writeHead(404).end("There is no such page.");
  response.writeHead(200, { "content-type": `${TYPES[extname(name)]}; charset=utf-8` });
  response.end(readFileSync(new URL(name, folder)));
}).listen(Number(process.env.PORT ?? 3000), "127.0.0.1");
