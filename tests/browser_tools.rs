//! What an evaluator can do with the browser tools, in a real Chromium.

use std::fs;

use serde_json::{Value, json};

use crate::support::{model::ToolResult, stories::*, *};

const PAGE: &str = r#"<title>Playground</title>
<canvas id=board width=200 height=100 style="margin: 30px"></canvas>
<button onclick="said.value = prompt('Name?')">Ask</button>
<button onclick="console.warn('careful'); missing()">Break</button>
<button onclick="tone()">Tone</button>
<button onclick="gain.gain.value = 0">Mute</button>
<button onclick="(window.player = new Audio('tone.wav')).loop = true; player.play()">Play</button>
<button onclick="player.pause()">Pause</button>
<output id=said></output>
<script>
var stroke = [], held = false, framesHeld = 0, gain;
board.onpointermove = (event) => event.buttons && stroke.push([event.offsetX, event.offsetY]);
onkeydown = () => (held = true);
onkeyup = () => (held = false);
(function frame() { framesHeld += held; requestAnimationFrame(frame); })();
function tone() {
  const context = new AudioContext(), source = new OscillatorNode(context);
  source.connect((gain = new GainNode(context, { gain: 0.5 }))).connect(context.destination);
  source.start();
}
</script>"#;
const WAVE: &str = "import wave; w = wave.open('tone.wav', 'w'); w.setparams((1, 1, 8000, 0, 'NONE', '')); w.writeframes(bytes([0, 255] * 4000)); w.close()";

fn script(script: &str) -> Value {
    json!({"script": script})
}

/// A passed run whose evaluator made these calls of `browser_run`, and their results. Its item names `check`.
fn graded_with(calls: Vec<Value>, check: Option<&str>) -> (Rig, Vec<ToolResult>) {
    let helper = "mkdir -p .sprintdeck/out/checks; echo 'export const press = (name) => page.getByRole(`button`, { name }).click();' > .sprintdeck/out/checks/_page.mjs";
    let reply = move || {
        calls.iter().fold(Reply::bash(helper), |reply, call| reply.and_call("browser_run", call.clone()))
    };
    let (rig, mut results) = graded_after(reply, check);
    (rig, results.split_off(1))
}

fn graded_after(
    reply: impl Fn() -> Reply + Send + Sync + 'static,
    check: Option<&str>,
) -> (Rig, Vec<ToolResult>) {
    let build = [
        format!("cat > index.html <<'END'\n{PAGE}\nEND\npython3 -c \"{WAVE}\""),
        r#"echo 'exec python3 -m http.server "$PORT" --bind 127.0.0.1' > init.sh"#.to_owned(),
        put("build.json", json!({"summary": "A page."})),
    ];
    let mut passing = verdict(9, 8, true);
    passing["items"][0]["check"] = json!(check);
    let grade = move |scene: &Scene| match scene.replies {
        0 => reply(),
        1 => Reply::bash(graded(passing.clone())),
        _ => Reply::done(),
    };
    let rig =
        Rig::with(Cast::new().runs(Step::Build, build.join("\n")).on(Step::Grade, grade)).with_playwright();
    fs::write(&rig.criteria, format!("browser = true\n{CRITERIA}")).unwrap();
    assert_eq!(rig.run(&["--mode", "marathon", "--max-rounds", "1"]), 0);
    assert_eq!(rig.visits(Step::Grade).len(), 1, "{}", rig.told(Step::Grade, 1));
    let results = rig.scenes(Step::Grade).remove(1).results;
    (rig, results)
}

#[test]
fn results_come_inline_and_the_page_lasts_between_calls() {
    offline(|| {
        let calls = [
            r#"await page.goto("/"); console.log("hello"); return { words: 'a "b"', list: [1, 2] };"#,
            r#"await page.getByText("Break").click(); await page.screenshot(); await page.locator("canvas").screenshot(); return 'one\n"two"';"#,
            r#"await page.getByText("Ask").click();"#,
            r#"page.on("dialog", (dialog) => dialog.accept("Ada")); await page.getByText("Ask").click();"#,
            r#"page.on("dialog", (dialog) => dialog.accept("Bob")); await page.getByText("Ask").click();"#,
            "await page.title();",
            r#"const other = await (await page.context().browser().newContext()).newPage();
               await other.goto(APP_URL); await Promise.all([other.waitForEvent("pageerror"), other.getByText("Break").click()]);"#,
        ];
        let (rig, results) = graded_with(calls.map(script).into(), None);
        let opened = ["Printed:\nhello", r#"{ words: 'a "b"', list: [ 1, 2 ] }"#, "Page title: Playground"];
        assert_says_all(&results[0].text, &opened);
        assert!(!results[0].text.contains("Structure"), "{}", results[0].text);
        let broke = ["one\n\"two\"", "console.warning: careful", "missing is not defined"];
        assert_says_all(&results[1].text, &broke);
        assert_eq!(results[1].images.len(), 2);
        assert_says_all(&results[2].text, &[r#"prompt("Name?"), which was dismissed"#, r#"- button "Ask""#]);
        assert_says_all(&results[3].text, &["status: Ada"]);
        assert_says_all(&results[4].text, &["status: Bob"]);
        assert_says_all(&results[5].text, &["As before."]);
        let elsewhere =
            ["In another context: console.warning: careful", "In another context: The page threw"];
        assert_says_all(&results[6].text, &elsewhere);
        let run = rig.deck.join("runs").read_dir().unwrap().next().unwrap().unwrap().path();
        assert_eq!(run.join("evidence").read_dir().unwrap().count(), 2);
    });
}

#[test]
fn a_handler_of_a_route_has_the_globals_in_a_call_and_in_a_check() {
    offline(|| {
        let routes = r#"await page.route("**/other", async (route) => route.fulfill({ response: await page.request.get(APP_URL) }));
            await page.goto("/other");
            await expect(page).toHaveTitle("Playground");"#;
        let (rig, results) =
            graded_with(vec![json!({"script": routes, "save": "routes.mjs"})], Some("routes.mjs"));
        assert_says(&results[0].text, "Saved as routes.mjs, which passes.");
        assert_says(&rig.cli(&["replay"]), "1 of 1 check passed");
        assert_says_all(
            &rig.cli(&["log"]),
            &["routes.mjs: await page.route", "Run 2 of 3: side by side", "Run 3 of 3: one at a time"],
        );
    });
}

#[test]
fn what_a_page_did_between_calls_is_told_apart() {
    offline(|| {
        let waits = r#"await page.goto("/");
            await page.evaluate(async () => void (async () => {
                while (!(await fetch("/go")).ok);
                console.warn("meanwhile");
                await fetch("/said");
            })());"#;
        let lets_go = "touch go; until .sprintdeck/bin/app log | grep -q /said; do sleep 0.1; done";
        let calls = move || {
            Reply::call("browser_run", script(waits)).and_call("bash", json!({"command": lets_go})).and_call(
                "browser_run",
                script(r#"await page.evaluate("['now', 'once', 'now'].forEach((it) => console.warn(it))");"#),
            )
        };
        let (_, results) = graded_after(calls, None);
        assert_says_all(
            &results[2].text,
            &[
                "Before this script: console.warning: meanwhile",
                "\n[2 times] console.warning: now\nconsole.warning: once",
            ],
        );
    });
}

#[test]
fn long_lists_are_folded_and_what_follows_them_is_kept() {
    offline(|| {
        let fills = r#"await page.goto("/");
            const rows = Array.from({ length: 500 }, (_, n) => `<li>Entry ${n} <button>Edit ${n}</button></li>`);
            await page.setContent(`<ul>${rows.join("")}</ul><button>Last</button>`);"#;
        let (_, results) = graded_with(vec![script(fills)], None);
        let text = &results[0].text;
        assert_says_all(text, &[r#"button "Edit 2""#, "  - [497 more: listitem]\n- button \"Last\""]);
        assert!(!text.contains("Edit 3"), "{text}");
    });
}

#[test]
fn a_page_that_nobody_uses_is_paused_until_the_next_call() {
    offline(|| {
        let ticks = r#"await page.goto("/");
            await page.evaluate("var ticks = 0; setInterval(() => fetch(`/?${ticks++}`), 50)");"#;
        let until_silent = "count() { .sprintdeck/bin/app log | wc -l; }; \
                            until [ \"$(count)\" = \"$(sleep 2; count)\" ]; do :; done; echo silent";
        let goes_on =
            r#"await page.waitForFunction(`ticks > ${await page.evaluate("ticks")} + 2`); return "goes on";"#;
        let calls = move || {
            Reply::call("browser_run", script(ticks))
                .and_call("bash", json!({"command": until_silent}))
                .and_call("browser_run", script(goes_on))
        };
        let (_, results) = graded_after(calls, None);
        assert_eq!(results[1].text.trim(), "silent");
        assert_says(&results[2].text, "Returned:\ngoes on");
    });
}

#[test]
fn an_error_names_its_line_and_the_next_call_works() {
    offline(|| {
        let calls = vec![
            script("await page.goto('/');\nawait expect(page).toHaveTitle('Other', { timeout: 100 });"),
            script("const a = 1;\nconst = 2;\nreturn a;"),
            script("await page.screenshot();\n\nawait page.getByText('Absent').click({ timeout: 100 });"),
            json!({"script": "", "save": "../outside.mjs"}),
            script(
                "// A comment\nimport { press } from './_page.mjs';\nawait press('Ask');\nreturn page.title();",
            ),
        ];
        let (_, results) = graded_with(calls, None);
        assert_says_all(&results[0].text, &["at script.mjs:2: await expect(page)", "Playground"]);
        assert!(!results[0].text.contains("script.mjs:1"), "{}", results[0].text);
        assert!(!results[0].text.contains("Structure"), "{}", results[0].text);
        assert_says_all(&results[1].text, &["SyntaxError", "at script.mjs:2: const = 2;"]);
        assert_says_all(&results[2].text, &["The script failed", "at script.mjs:3: await page.getByText"]);
        assert_says(&results[2].text, "Structure");
        assert_eq!(results[2].images.len(), 1);
        assert_says_all(&results[3].text, &["is no name of a check"]);
        assert_says_all(&results[4].text, &["Returned:\nPlayground"]);
    });
}

#[test]
fn a_script_that_fails_after_a_screenshot_shows_it_and_keeps_the_turn_open() {
    offline(|| {
        let fails =
            r#"await page.goto("/"); await page.screenshot(); await page.getByRole("button").click();"#;
        let (_, results) = graded_after(
            move || Reply::call("browser_run", script(fails)).and_call("end_turn", json!({})),
            None,
        );
        assert_says_all(&results[0].text, &["strict mode violation", "Window: 1280x720"]);
        assert!(
            results[0].images.len() == 1 && !results[0].text.contains("Structure"),
            "{}",
            results[0].text
        );
        assert_says(&results[1].text, "Your turn continues");
    });
}

#[test]
fn a_script_that_drags_holds_a_key_and_listens_is_saved_as_a_check_unchanged() {
    offline(|| {
        let plays = r#"import { press } from "./_page.mjs";
            await page.goto(APP_URL);
            await drag(page.locator("canvas"), [10, 10], [90, 10], [90, 50]);
            const stroke = await page.evaluate("stroke");
            expect(stroke).toContainEqual([50, 10]);
            expect(stroke.at(-1)).toEqual([90, 50]);

            await holdKey("ArrowRight", () => page.waitForFunction("framesHeld > 5"));
            expect(await page.evaluate("held")).toBe(false);

            expect(await soundLevel(100)).toBe(0);
            await press("Tone");
            await expect.poll(() => soundLevel(100)).toBeCloseTo(0.5, 1);
            await press("Mute");
            await expect.poll(() => soundLevel(100)).toBe(0);
            expect(await soundLevel(() => press("Play").then(() => page.waitForFunction("player.currentTime")))).toBe(1);
            await press("Pause");
            expect(await soundLevel(100)).toBe(0);
            return "all held";"#;
        let (rig, results) =
            graded_with(vec![json!({"script": plays, "save": "plays.mjs"})], Some("plays.mjs"));
        assert_says_all(&results[0].text, &["Saved as plays.mjs, which passes.", "Returned:\nall held"]);
        assert!(!results[0].text.contains("Structure"));
        assert_says_all(&rig.cli(&["show", "checks"]), &["plays.mjs"]);
        assert_says_all(&rig.cli(&["replay"]), &["1 check"]);
    });
}
