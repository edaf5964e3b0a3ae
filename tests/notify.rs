//! Notifications, with no screen attached.

use std::{
    fs,
    io::{BufRead, BufReader, Read, Write},
    net::TcpListener,
    os::unix::fs::PermissionsExt,
    path::Path,
};

#[cfg(target_os = "linux")]
use rustix::process::{Pid, Resource, Rlimit, prlimit};
use serde_json::{Value, json};

use crate::support::{stories::assert_says, *};

/// A rig whose notify command appends each event to `events`.
fn recording(cast: Cast) -> Rig {
    let rig = Rig::with(cast);
    let config = format!("[notify]\ncommand = 'cat >> {}/events'", rig.root.display());
    rig.config(&config)
}

fn events(rig: &Rig) -> Vec<Value> {
    let text = fs::read_to_string(rig.root.join("events")).unwrap_or_default();
    text.lines().filter_map(|line| line.parse().ok()).collect()
}

#[test]
fn only_a_gate_that_waits_and_the_ending_are_announced() {
    let rig = recording(Cast::new());
    let engine = rig.start(&["--gates", "failures"]);
    wait_until("the gate's event", || events(&rig).len() == 1);
    rig.approve(&["verdict"]);
    assert_eq!(engine.wait(), 0);
    let [gate, ended] = events(&rig).try_into().unwrap();
    assert_eq!([&gate["event"], &gate["run"]["gate"]["kind"]], ["gate", "verdict"]);
    assert!(gate["text"].as_str().unwrap().starts_with("Adder needs you. Verdict: FAIL"), "{gate}");
    assert_eq!([&ended["event"], &ended["run"]["state"]], ["ended", "passed"]);
    assert_eq!(ended["run"]["cost_usd"], rig.status()["cost_usd"]);
}

#[test]
fn a_detached_run_announces_its_pause_once() {
    let rig = recording(Cast::new().on(Step::Plan, |_| Reply::status(401)));
    rig.cli(&rig.run_args(&["--detach"]));
    wait_until("the event", || !events(&rig).is_empty());
    rig.cli(&["budget", "20"]);
    rig.cli(&["stop"]);
    wait_until("the ending", || events(&rig).last().is_some_and(|last| last["event"] == "ended"));
    let [paused, _] = events(&rig).try_into().unwrap();
    assert_eq!([&paused["event"], &paused["run"]["pause"]["cause"]], ["paused", "account"]);
}

#[test]
fn the_desktop_and_a_command_get_an_agents_words_as_text() {
    let title = "-u $(touch owned) <a href='x'>\u{1b}]0;x\u{7}";
    let plan = json!({"title": title, "features": [{"id": "F1", "title": "Add"}], "sprints": [{"title": "S", "features": ["F1"]}]});
    let rig = recording(
        Cast::flawless()
            .runs(Step::Plan, format!("{}; {}", put("spec.md", "# Adder"), put("plan.json", plan))),
    );
    let script = format!("#!/bin/sh\nprintf '%s\\n' \"$@\" > {}/shown\n", rig.root.display());
    fs::set_permissions(rig.write("bin/notify-send", script), PermissionsExt::from_mode(0o755)).unwrap();
    assert_eq!(rig.run(&[]), 0);
    let shown = fs::read_to_string(rig.root.join("shown")).unwrap();
    assert!(shown.contains("\n--\n-u $(touch owned) ‹a href='x'› passed\n"), "{shown}");
    assert_eq!(events(&rig).len(), 1);
    assert_eq!(Output::of(&mut rig.command("find", &[".", "-name", "owned"])).ok(), "");
}

/// Answers one request with `status`, and gives its head and body. A body that is no JSON comes as a string.
fn receive(listener: &TcpListener, status: &str) -> (Vec<String>, Value) {
    listener.set_nonblocking(true).unwrap();
    let (mut stream, _) = wait_for("the webhook", || listener.accept().ok());
    let mut reader = BufReader::new(&stream);
    let head: Vec<_> =
        reader.by_ref().lines().map(Result::unwrap).take_while(|line| !line.is_empty()).collect();
    let length = head.iter().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok()).unwrap();
    let body = std::io::read_to_string(reader.take(length)).unwrap();
    write!(stream, "HTTP/1.1 {status}\r\ncontent-length: 0\r\n\r\n").unwrap();
    (head, body.parse().unwrap_or(Value::String(body)))
}

#[test]
fn a_webhook_gets_the_last_event_and_its_failure_is_only_a_warning() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let config = format!(
        "[notify]\ncommand = 'exit 3'\nwebhook = 'http://{}/secret-path'",
        listener.local_addr().unwrap()
    );
    let rig = Rig::with(Cast::flawless()).config(&config);
    let engine = rig.start(&[]);
    let (head, body) = receive(&listener, "500 Oops");
    assert_eq!(engine.wait(), 0);
    assert!(
        head[0].starts_with("POST /secret-path") && head.contains(&"content-type: application/json".into())
    );
    assert_eq!(body["run"]["state"], "passed");
    let log = rig.log();
    assert!(
        log.contains("notify command failed") && log.contains("answered 500") && !log.contains("secret-path"),
        "{log}"
    );
}

#[test]
fn hooks_that_hang_hold_nothing_up_and_end_with_the_engine() {
    let deaf = TcpListener::bind("127.0.0.1:0").unwrap();
    let rig = Rig::with(Cast::flawless());
    let pids = rig.root.join("pids");
    let hook = format!("sleep 600 & echo $! >> {}; wait", pids.display());
    let rig = rig
        .config(&format!("[notify]\ncommand = '{hook}'\nwebhook = 'http://{}'", deaf.local_addr().unwrap()));
    let engine = rig.start(&["--gates", "all"]);
    rig.approve(&["plan", "contract", "build", "verdict"]);
    assert_eq!(engine.wait(), 0);
    let pids = fs::read_to_string(pids).unwrap();
    assert_eq!(pids.lines().count(), 5);
    let sleeping = |pid| {
        fs::read(Path::new("/proc").join(pid).join("cmdline")).is_ok_and(|line| line.starts_with(b"sleep"))
    };
    wait_until("the hooks to end", || !pids.lines().any(sleeping));
}

#[test]
#[cfg(target_os = "linux")]
fn an_engine_that_fails_says_so_and_the_next_one_keeps_its_log() {
    let latch = Latch::default();
    let held = latch.clone();
    let rig = Rig::with(Cast::flawless().on(Step::Plan, move |scene| scene.usual().held(&held)));
    // A webhook, since a command would inherit the limit on file sizes.
    let hook = TcpListener::bind("127.0.0.1:0").unwrap();
    let config = format!("[notify]\nwebhook = 'http://{}'", hook.local_addr().unwrap());
    let rig = rig.config(&config);
    let run = rig.deck.join("runs").join(rig.cli(&rig.run_args(&["--detach"])).trim());
    latch.reached();
    let address: Value = fs::read_to_string(run.join("engine.json")).unwrap().parse().unwrap();
    let room = Some(fs::metadata(run.join("journal.jsonl")).unwrap().len());
    let engine = Pid::from_raw(address["pid"].as_i64().unwrap() as i32);
    prlimit(engine, Resource::Fsize, Rlimit { current: room, maximum: room }).unwrap();
    latch.release();

    let (_, posted) = receive(&hook, "200 OK");
    assert_says(&posted.to_string(), "Its engine failed: cannot write");
    assert_eq!(posted["run"]["state"], "interrupted");
    drop(hook);
    let situation = rig.state("interrupted")["situation"].to_string();
    assert!(situation.contains("File too large"), "{situation}");
    rig.cli(&["resume", "--detach"]);
    rig.gate("plan");
    assert!(fs::read_to_string(run.join("engine.log")).unwrap().contains("File too large"));
}

#[test]
fn a_sprint_that_pauses_is_announced_while_another_works_on() {
    let latch = Latch::default();
    let held = latch.clone();
    let rig = recording(parts::cast(&[&[], &[]]).on(Step::Build, move |scene| match parts::sprint(scene) {
        1 => scene.run(&[&parts::built(scene, ":")]).held(&held),
        _ => Reply::done(),
    }));
    let engine = rig.start(&[]);
    let event = wait_for("a notification", || events(&rig).pop());
    assert_says(
        &event["text"].to_string(),
        "has paused one of its sprints. The generator's handoff was refused",
    );
    assert_eq!((&event["run"]["state"], &event["run"]["needs_operator"]), (&"running".into(), &true.into()));
    let waited = rig.try_cli(&["wait"]);
    assert_eq!(waited.code, 4);
    assert_says(&waited.stdout, "Sprint 2 is paused: The generator's handoff was refused");
    rig.terminal(&[], terminal::WIDE).see("1 needs you").see("Sprint 2 is paused");
    latch.release();
    assert_eq!((engine.wait(), rig.sh("cat part*")), (4, "1\n".to_owned()));
}

#[test]
fn each_service_gets_the_worst_findings_in_its_own_form() {
    for format in ["json", "slack", "discord", "ntfy"] {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let address = listener.local_addr().unwrap();
        let rig = Rig::with(realistic::cast())
            .config(&format!("[notify]\nwebhook = 'http://{address}/topic'\nformat = '{format}'"));
        rig.start(&["--gates", "failures"]);
        let (head, body) = receive(&listener, "200 OK");
        let (title, text) = match format {
            "json" => (body["text"].clone(), &body["text"]),
            "slack" => (body["text"].clone(), &body["blocks"][1]["text"]["text"]),
            "discord" => (body["content"].clone(), &body["content"]),
            _ => (head[0].replace('+', " ").into(), &body),
        };
        assert_says(title.as_str().unwrap(), "Tile Studio needs you");
        let worst: Vec<_> = text.as_str().unwrap().lines().filter(|line| line.starts_with('•')).collect();
        assert!(
            worst[1].starts_with("• blocker N12 Reloading the page erases") && worst[3] == "• and 9 more",
            "{worst:?}"
        );
        assert!(format != "discord" || body["allowed_mentions"] == json!({"parse": []}));
    }
}
