//! The report, as a file and in a real browser.

use std::{fs, io::Cursor, net::TcpListener, path::Path};

use serde_json::json;

use crate::support::{tools::offline, *};

/// A run in which every text from an agent or the operator is `words`, and whose finding has a screenshot.
fn eventful_run(words: &str) -> Rig {
    let plan = json!({"title": words, "features": [{"id": "F1", "title": words}], "sprints": [{"title": words, "features": ["F1"]}]});
    let contract = json!({"goal": words, "items": [{"id": "F1", "behaviour": words, "check": words}]});
    let objection =
        put("review.json", json!({"agree": false, "objections": [{"item": "F1", "text": words}]}));
    let mut failing = verdict(2, 8, false);
    for field in [
        "/scores/0/reason",
        "/items/0/evidence",
        "/findings/0/title",
        "/findings/0/detail",
        "/findings/0/location",
    ] {
        *failing.pointer_mut(field).unwrap() = words.into();
    }
    let cast = Cast::new()
        .runs(
            Step::Plan,
            format!("{}; {}", put("spec.md", format!("# Spec\n\n{words}")), put("plan.json", plan)),
        )
        .runs(Step::Propose, put("contract.json", contract))
        .on(
            Step::Review,
            move |scene| if scene.visit == 0 { scene.run(&[&objection]) } else { scene.usual() },
        )
        .runs(Step::Build, format!("{}; {}", draw_a_picture(), put("build.json", json!({"summary": words}))))
        .on(Step::Grade, move |scene| match scene.replies {
            0 => Reply::call("read", json!({"path": "seen.png"})),
            1 => {
                let mut failing = failing.clone();
                failing["findings"][0]["screenshot"] = "7-1.png".into();
                Reply::bash(graded(failing))
            }
            _ => Reply::done(),
        });
    let rig = Rig::with(cast).config("[gates]\nverdict = 'always'");
    let engine = rig.start(&[]);
    rig.gate("verdict");
    rig.cli(&["criteria", "set", "craft", "--threshold", "7", &format!("--name={words}")]);
    rig.cli(&["override", "--pass", "--score", "functionality=7", &format!("--reason={words}")]);
    assert_eq!(engine.wait(), 0);
    rig
}

fn draw_a_picture() -> String {
    let mut png = Cursor::new(Vec::new());
    image::RgbImage::new(32, 20).write_to(&mut png, image::ImageFormat::Png).unwrap();
    let escaped: String = png.into_inner().iter().map(|byte| format!("\\{byte:03o}")).collect();
    format!("printf '{escaped}' > seen.png")
}

#[test]
fn the_page_and_the_markdown_tell_the_whole_run() {
    let rig = eventful_run("Plain words");
    let id = rig.status()["id"].as_str().unwrap().to_owned();
    assert_eq!(rig.cli(&["report"]), format!("Wrote sprintdeck-{id}.html\n"));
    let page = fs::read_to_string(rig.root.join(format!("sprintdeck-{id}.html"))).unwrap();
    let cost = sprintdeck::run::Usd(rig.server.usd()).to_string();
    for wanted in [
        "Build an adder",
        "<h3>Spec</h3>",
        "Does not agree yet.",
        "Draft 2",
        "PASS by override",
        "<s>2</s> <b>7</b>",
        "threshold 6 → 7",
        &cost,
    ] {
        assert!(page.contains(wanted), "the page lacks {wanted:?}");
    }
    assert_eq!(page.matches("<svg").count(), 3, "a chart for each criterion, and one of cost");
    let findings = page.split("id=\"findings\"").nth(1).unwrap();
    assert!(findings.contains("<img src=\"data:image/png;base64,"));

    let markdown = rig.cli(&["report", "--markdown"]);
    assert!(
        markdown.contains("\n| 1. Plain words | 1 | pass, overridden | Functionality 7, Plain words 8 |\n"),
        "{markdown}"
    );
    assert!(markdown.contains("### 1 open finding") && markdown.contains(&cost));
    rig.cli(&["report", "--out", "notes/pr.md"]);
    assert_eq!(fs::read_to_string(rig.root.join("notes/pr.md")).unwrap().trim(), markdown.trim());
}

#[test]
fn a_run_of_any_mode_or_age_has_a_report() {
    let rig = Rig::with(Cast::new().on(Step::Plan, |_| Reply::status(401)));
    for (flags, code, wanted) in [
        (&["--mode", "sprints"][..], 4, "Nothing has been delivered"),
        (&["--mode", "solo", "--dir", "b"], 0, "not graded"),
    ] {
        assert_eq!(rig.run(flags), code);
        assert!(rig.cli(&["report", "--out", "-"]).contains(wanted));
        assert!(rig.cli(&["report", "--markdown"]).starts_with("## Build an adder\n"));
    }
}

/// The document after Chromium has loaded the file and run whatever it would.
fn in_chromium(rig: &Rig, page: &Path) -> String {
    let profile = format!("--user-data-dir={}", rig.root.join("profile").display());
    let address = format!("file://{}", page.display());
    let flags =
        ["--headless", "--no-sandbox", "--disable-gpu", "--timeout=20000", "--dump-dom", &profile, &address];
    Output::of(&mut rig.command("chromium", &flags)).ok()
}

#[test]
fn agent_text_stays_text_and_loads_nothing() {
    offline(|| {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let (heard, requests) = std::sync::mpsc::channel();
        std::thread::spawn(move || listener.incoming().try_for_each(|_| heard.send(())));
        let words = format!(
            "\"></title></svg><script>document.title='ra'+'n-it'</script> <img src={url}/a> ![b]({url}/b) [c]({url}/c) \
             <{url}/d> `<script>` @someone fixes #1 | \u{202e}\n\n<style>@import '{url}/e';</style>\n\n<iframe src={url}/f></iframe>"
        );
        let rig = eventful_run(&words);
        let page = rig.cli(&["report", "--out", "-"]);
        // Without its content policy, so that the escaping is shown to hold by itself.
        let unguarded = page.replacen("Content-Security-Policy", "nothing", 1);
        assert!(page.contains("default-src 'none'"));
        let document = in_chromium(&rig, &rig.write("report.html", unguarded));
        assert!(document.contains("&lt;script&gt;document.title"));
        for markup in ["ran-it", "<script", "<iframe", "href=\"http", "src=\"http", "\u{202e}"] {
            assert!(!document.contains(markup), "the page holds {markup:?}");
        }
        let planted = page.replacen("<main>", &format!("<main>{words}"), 1).replace("<iframe", "<img");
        assert!(!in_chromium(&rig, &rig.write("planted.html", &planted)).contains("ran-it"));
        assert!(requests.try_recv().is_err(), "the page made a request");

        let control = in_chromium(&rig, &rig.write("control.html", &words));
        assert!(
            control.contains("ran-it") && requests.try_recv().is_ok(),
            "this test could not have seen a fault"
        );

        let markdown = rig.cli(&["report", "--markdown"]);
        for event in pulldown_cmark::Parser::new(&markdown) {
            use pulldown_cmark::{Event, Tag};
            let active = matches!(
                event,
                Event::Html(_) | Event::InlineHtml(_) | Event::Start(Tag::Link { .. } | Tag::Image { .. })
            );
            assert!(!active, "{event:?}");
        }
        assert!(["@someone", "#1", "http://"].iter().all(|live| !markdown.contains(live)), "{markdown}");
    });
}

#[test]
fn a_design_is_reported_by_its_delivered_round_though_a_later_one_failed_the_same_commit() {
    let build = format!("echo plain > look; {}", put("build.json", json!({"summary": "A look"})));
    let rig = Rig::with(Cast::new().runs(Step::Build, build).on(Step::Grade, |scene| {
        let score = if scene.visit == 0 { 8 } else { 3 };
        scene.run(&[&graded(verdict(score, score, true))])
    }));
    assert_eq!(rig.run(&["--mode", "design", "--max-rounds", "2"]), 0);
    assert_eq!(rig.passes(), [true, false]);
    let markdown = rig.cli(&["report", "--markdown"]);
    assert!(markdown.contains("| 2 | pass |"), "{markdown}");
}
