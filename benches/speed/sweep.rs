//! Every command and view, on a run of the usual size and on one ten times as large.

use std::fs;
use std::process::Stdio;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::contender::Contender;
use crate::figures::{Figures, Target};
use crate::probe::Probe;
use crate::processes::{self, Usage};
use crate::samples::{median, millis};
use crate::streaming::{SPELL, opening};
use crate::support::terminal::{END, ENTER, ESC, HOME};
use crate::support::{BINARY, Cast, Reply, Rig, Step, graded, put, verdict};

const FEATURES_IN_A_SPRINT: usize = 20;
const DIFF_LINES_FOR_EACH_SPRINT: usize = 500;
const RUNS: usize = 500;

const COMMANDS: [&str; 14] = [
    "status",
    "status --json",
    "show plan",
    "show verdict",
    "show findings",
    "timeline",
    "diff",
    "log",
    "log --json",
    "report --out report.html",
    "criteria",
    "gates",
    "budget 6000",
    "steer Hurry",
];
/// Each action's name, its keys, and the keys that undo it.
const ACTIONS: [(&str, &str, &str); 18] = [
    ("help", "?", ESC),
    ("palette", ":", ESC),
    ("override form", "o", ESC),
    ("re-prompt form", "r", ESC),
    ("steer form", "s", ESC),
    ("budget form", "b", ESC),
    ("gate policies", "P", ESC),
    ("criteria editor", "c", ESC),
    ("timeline", "t", ESC),
    ("zoom Spec", "1z", "z"),
    ("zoom Contract", "2z", "z"),
    ("zoom the transcript", "3z", "z"),
    ("zoom Scores", "4z", "z"),
    ("zoom Cost", "5z", "z"),
    ("earlier step", "3[[", END),
    ("first step", HOME, END),
    ("unfold a call", ENTER, "\r\x1b[F"),
    ("search", "/handoff\r", "\x1b[27u\x1b[F"),
];

/// A run that passes every sprint but the last, whose round adds a large file and waits at its verdict.
fn waiting_run(sprints: usize) -> Rig {
    let ids = |sprint: usize| {
        (0..FEATURES_IN_A_SPRINT).map(move |n| format!("F{}", sprint * FEATURES_IN_A_SPRINT + n))
    };
    let each = |entry: fn(String) -> Value| ids(0).map(entry).collect::<Vec<_>>();
    let features: Vec<_> =
        (0..sprints).flat_map(ids).map(|id| json!({"title": format!("Feature {id}"), "id": id})).collect();
    let spec: String = (0..sprints)
        .flat_map(ids)
        .map(|id| format!("## Feature {id}\n\nAs a user I **want** it.\n\n"))
        .collect();
    let order: Vec<_> = (0..sprints)
        .map(|n| json!({"title": format!("Part {n}"), "features": Vec::from_iter(ids(n))}))
        .collect();
    let plan = json!({"title": "Wide", "features": features, "sprints": order}).to_string();
    let contract = json!({"goal": "A part", "items": each(|id| json!({"id": id, "behaviour": "It works", "check": "Try it"}))});
    let results = each(|id| json!({"id": id, "passed": true, "evidence": "Tried it"}));
    let file =
        |name: &str, content: &str| json!({"path": format!(".sprintdeck/out/{name}"), "content": content});
    let cast = Cast::new()
        .on(Step::Plan, move |scene| match scene.replies {
            0 => Reply::call("write", file("spec.md", &spec)).and_call("write", file("plan.json", &plan)),
            _ => Reply::done(),
        })
        .runs(Step::Propose, put("contract.json", contract))
        .on(Step::Build, move |scene| {
            let lines = if scene.visit + 1 == sprints { sprints * DIFF_LINES_FOR_EACH_SPRINT } else { 50 };
            let code = format!("seq -f 'export const value%g = compute(\"text\", 42);' {lines} > part{}.ts", scene.visit);
            scene.run(&[&format!("{code}; {}", put("build.json", json!({"summary": "Built a part."})))])
        })
        .on(Step::Grade, move |scene| {
            let mut verdict = verdict(if scene.visit + 1 == sprints { 4 } else { 9 }, 8, true);
            verdict["items"] = results.clone().into();
            verdict["findings"] = json!([{"title": format!("Flaw {}", scene.visit), "detail": "Seen.", "beyond_contract": true}]);
            scene.run(&[&graded(verdict)])
        });
    let rig = Rig::with(cast);
    rig.start(&["--gates", "failures", "--budget", "5000"]);
    for sprint in 1..=sprints {
        rig.wait_status("the next verdict", |status| {
            status["verdicts"].as_array().is_some_and(|all| all.len() >= sprint)
        });
    }
    rig.gate("verdict");
    rig
}

fn once(rig: &Rig, words: &str) -> f64 {
    let (mut command, start) = (rig.command(BINARY, &words.split(' ').collect::<Vec<_>>()), Instant::now());
    let done = command.stdout(Stdio::null()).output().unwrap();
    assert!(done.status.success(), "{words}: {}", String::from_utf8_lossy(&done.stderr));
    millis(start.elapsed())
}

fn timed(rig: &Rig, words: &str) -> f64 {
    median((0..15).map(|_| once(rig, words)))
}

/// The milliseconds until `keys` have changed more of the screen than its clock.
fn answered(probe: &mut Probe, keys: &str) -> f64 {
    probe.pause();
    let (before, pressed) = (probe.text(), probe.press(keys));
    probe.until(pressed, |screen| {
        screen.lines().zip(before.lines()).filter(|(now, then)| now != then).count() > 2
    })
}

/// Returns the slowest action's time.
fn actions(figures: &mut Figures, probe: &mut Probe) -> f64 {
    let mut times = vec![("open a line of the decision", answered(probe, ENTER))];
    answered(probe, ESC);
    times.push(("from the decision to the transcript", answered(probe, "x")));
    for (name, keys, undo) in ACTIONS {
        let time = median((0..5).map(|_| {
            let time = answered(probe, keys);
            probe.pause();
            probe.press(undo);
            time
        }));
        times.push((name, time));
    }
    probe.pause();
    times.push(("open the diff", probe.answer("d", "value1 =")));
    times.push(("end of the diff", answered(probe, END)));
    answered(probe, ESC);
    times.iter().for_each(|(name, time)| figures.swept(&format!("Screen: {name}"), *time));
    times.iter().map(|(_, time)| *time).fold(0.0, f64::max)
}

pub fn measure(figures: &mut Figures, contender: Contender) {
    for sprints in [10, 100] {
        let rig = waiting_run(sprints);
        let id = rig.status()["id"].as_str().unwrap().to_owned();
        for words in COMMANDS {
            figures.swept(&format!("`{words}`"), timed(&rig, words));
        }
        figures.swept("`attach`, first frame", opening(&rig, &[BINARY, "attach"], contender.ready(), || {}));
        let mut probe = Probe::open(&rig, &[BINARY, "attach"]);
        probe.rest(Duration::from_secs(2));
        probe.press(ESC);
        probe.rest(SPELL);
        let waiting = Usage::during(|| probe.rest(SPELL));
        let memory = processes::memory();
        let slowest = actions(figures, &mut probe);
        if sprints == 100 {
            let wakes = waiting.wakes as f64 / waiting.wall.as_secs_f64();
            figures.ours("At a gate: wake-ups/s (the clock takes 2)", wakes, Target::AtMost(2.1));
            figures.ours("100 sprints: memory, MiB", memory, Target::None);
            figures.ours("100 sprints: slowest action on the screen, ms", slowest, Target::AtMost(50.0));
        }
        drop(probe);
        rewind_and_stop(figures, &rig);
        approvals(figures, &rig);
        let fork =
            |number| once(&rig, &format!("fork --run {id} --at 5 --dir fork{number} --gates all --detach"));
        figures.swept("`fork`", median((0..5).map(fork)));
        let fork = rig.status()["id"].as_str().unwrap().to_owned();
        figures.swept("`compare`", timed(&rig, &format!("compare {id} {fork}")));
        processes::end_all();
        if sprints == 10 {
            many_runs(figures, &rig, &id);
        }
        figures.swept("`delete`", once(&rig, &format!("delete --yes --run {id}")));
    }
}

/// At a gate, so that neither waits for a step that happens to be under way.
fn rewind_and_stop(figures: &mut Figures, rig: &Rig) {
    rig.cli(&["stop"]);
    rig.cli(&["rewind", "5"]);
    let rounds = [(); 9].map(|()| {
        rig.cli(&["resume", "--detach", "--gates", "all"]);
        rig.gate("verdict");
        (once(rig, "rewind 5"), once(rig, "stop"))
    });
    figures.swept("`rewind`", median(rounds.map(|round| round.0)));
    figures.swept("`stop`", median(rounds.map(|round| round.1)));
}

fn approvals(figures: &mut Figures, rig: &Rig) {
    rig.cli(&["resume", "--detach"]);
    let mut probe = Probe::open(rig, &[BINARY, "attach"]);
    let times = (0..9).map(|_| {
        rig.wait_status("the next gate", |status| status["gate"].is_object());
        probe.rest(Duration::from_secs(1));
        answered(&mut probe, "a")
    });
    figures.swept("Screen: approve", median(times));
    rig.cli(&["stop"]);
}

fn many_runs(figures: &mut Figures, rig: &Rig, id: &str) {
    let runs = rig.deck.join("runs");
    let journal = fs::read(runs.join(id).join("journal.jsonl")).unwrap();
    for copy in runs.read_dir().unwrap().count()..RUNS {
        rig.write(runs.join(format!("copy{copy:04}/journal.jsonl")), &journal);
    }
    figures.ours("500 runs: `list` with no summary cached, ms", once(rig, "list"), Target::None);
    figures.ours("500 runs: `list`, ms", timed(rig, "list"), Target::AtMost(50.0));
    figures.ours("500 runs: `status`, ms", timed(rig, "status"), Target::AtMost(10.0));
    figures.ours(
        "500 runs: home with its list, ms",
        opening(rig, &[BINARY], "Wide", || {}),
        Target::AtMost(50.0),
    );
}
