"""A task board: a JSON API over SQLite, and the files of its page."""

import csv
import io
import json
import os
import sqlite3
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

FILES = {"/": ("index.html", "text/html"), "/app.js": ("app.js", "text/javascript"), "/style.css": ("style.css", "text/css")}

lock = threading.Lock()
db = sqlite3.connect("data/board.db", check_same_thread=False)
db.row_factory = sqlite3.Row
db.executescript("""
    pragma synchronous = off;
    create table if not exists tasks (id integer primary key, board, title, done default 0, priority integer, tag);
    create table if not exists comments (task integer, text);
""")


class Refused(Exception):
    pass


def title_in(fields):
    title = fields.get("title", "").strip()
    if not title:
        raise Refused(400, "A task needs a title")
    if len(title) > 80:
        raise Refused(400, "A title has at most 80 characters")
    return title


def tasks(board, fields):
    rows = db.execute("select * from tasks where board = ? order by priority desc, id", [board])
    found = [dict(row) for row in rows if fields.get("q", "").lower() in row["title"].lower()]
    if fields.get("tag"):
        found = [task for task in found if task["tag"] == fields["tag"]]
    if fields.get("open"):
        found = [task for task in found if not task["done"]]
    for task in found:
        task["comments"] = [row[0] for row in db.execute("select text from comments where task = ?", [task["id"]])]
    return found


def change(board, number, action, fields):
    if not db.execute("select 1 from tasks where id = ? and board = ?", [number, board]).fetchone():
        raise Refused(404, "There is no such task")
    if action == "toggle":
        db.execute("update tasks set done = 1 - done where id = ?", [number])
    elif action == "rename":
        db.execute("update tasks set title = ? where id = ?", [title_in(fields), number])
    elif action == "comment":
        db.execute("insert into comments values (?, ?)", [number, fields["text"]])
    elif action == "delete":
        db.execute("delete from comments where task = ?", [number])
        db.execute("delete from tasks where id = ?", [number])
    return {}


def answer(parts, fields):
    match parts:
        case ["total"]:
            return db.execute("select count(*) from tasks").fetchone()[0]
        case [board, "add"]:
            values = [board, title_in(fields), fields.get("priority", 0), fields.get("tag", "").lower()]
            return db.execute("insert into tasks (board, title, priority, tag) values (?, ?, ?, ?)", values).lastrowid
        case [board, "tasks"]:
            return tasks(board, fields)
        case [board, "export"]:
            out = io.StringIO()
            csv.writer(out, lineterminator="\n").writerows([task["title"], task["done"]] for task in tasks(board, {}))
            return out.getvalue()
        case [board, number, action]:
            return change(board, number, action, fields)
    raise Refused(404, "There is no such address")


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        url = urlsplit(self.path)
        if url.path in FILES:
            name, kind = FILES[url.path]
            with open(name, encoding="utf-8") as file:
                return self.reply(200, kind, file.read())
        body = self.rfile.read(int(self.headers.get("content-length", 0))).decode()
        try:
            with lock:
                result = answer(url.path.split("/")[2:], dict(parse_qsl(url.query) + parse_qsl(body)))
                db.commit()
        except Refused as refusal:
            return self.reply(refusal.args[0], "text/plain", refusal.args[1])
        if isinstance(result, str):
            return self.reply(200, "text/csv", result)
        self.reply(200, "application/json", json.dumps(result, ensure_ascii=False))

    do_POST = do_GET

    def reply(self, status, kind, text):
        self.send_response(status)
        self.send_header("content-type", f"{kind}; charset=utf-8")
        self.end_headers()
        self.wfile.write(text.encode())


ThreadingHTTPServer.request_queue_size = 64
ThreadingHTTPServer(("127.0.0.1", int(os.environ["PORT"])), Handler).serve_forever()
