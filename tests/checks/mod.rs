//! Saved checks with a real shell, Chromium and sandbox, but no engine.

mod agents;
mod browser;
mod exam_probes;
mod project;
mod replay;
mod suite;
mod trial;

use sprintdeck::{
    checks::{ReplayOutcome, Trial, is_check},
    run::{CheckFile, CheckId},
};

use self::project::Project;
use crate::support::offline;

/// A server that keeps a list in the file that `$NOTES` names.
const SERVER: &str = r#"
import http.server, os
NOTES = os.environ.get("NOTES", "notes.txt")
PAGE = """<button onclick="fetch('/add').then(r => r.text()).then(t => out.value = t)">Add</button><output id=out></output>"""
class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        with open(NOTES, "a+") as notes:
            if self.path == "/add": notes.write("x")
            notes.seek(0)
            body = {"/": PAGE, "/pid": str(os.getpid())}.get(self.path, str(len(notes.read())))
        self.send_response(200)
        self.send_header("content-type", "text/html")
        self.end_headers()
        self.wfile.write(body.encode())
http.server.ThreadingHTTPServer(("127.0.0.1", int(os.environ["PORT"])), Handler).serve_forever()
"#;
const SERVE: &str = "exec /usr/bin/python3 server.py";
const STARTS_EMPTY: &str = r#"test "$(curl -s "$APP_URL/add")" = 1"#;
const SURVIVES_RESTART: &str = r#"set -eu
count=$(curl -s "$APP_URL/add") pid=$(curl -s "$APP_URL/pid")
restart-app
test "$(curl -s "$APP_URL/pid")" != "$pid"
test "$(curl -s "$APP_URL/count")" = "$count""#;
const CLICKS: &str = "await page.goto('/');
await page.getByRole('button', { name: 'Add' }).click();
await expect(page.locator('output')).toHaveText(/\\d/);";

async fn web_app(init: &str) -> Project {
    Project::new(&[("server.py", SERVER), ("init.sh", init), (".gitignore", "notes.txt")]).await
}

fn files(checks: &[(&str, &str)]) -> Vec<CheckFile> {
    checks.iter().map(|&(path, source)| CheckFile { file: path.into(), source: source.into() }).collect()
}

fn paths(files: &[CheckFile]) -> Vec<CheckId> {
    files.iter().map(|file| file.file.clone()).filter(|path| is_check(path)).collect()
}

impl Project {
    async fn replay(&self, checks: &[(&str, &str)]) -> ReplayOutcome {
        let files = files(checks);
        self.runner().replay(&self.commit, &files, &paths(&files), |_| {}).await.unwrap()
    }

    async fn trial(&self, checks: &[(&str, &str)]) -> Vec<Trial> {
        let files = files(checks);
        self.runner().trial(&self.commit, &files, &paths(&files), |_| {}).await.unwrap()
    }
}

#[track_caller]
fn assert_passed(replayed: &ReplayOutcome) {
    assert!(replayed.passed() && !replayed.results.is_empty(), "{replayed:#?}");
}

/// The output of a check that failed.
#[track_caller]
fn failure<'a>(replayed: &'a ReplayOutcome, path: &str) -> &'a str {
    let found = replayed.results.iter().find(|result| *result.file == *path && !result.passed);
    &found.unwrap_or_else(|| panic!("{path} did not fail: {replayed:#?}")).output
}

/// For a test that starts Chromium.
fn run_offline(test: impl Future<Output = ()>) {
    offline(|| tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap().block_on(test));
}
