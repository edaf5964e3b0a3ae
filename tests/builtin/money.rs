//! The budget inside a step, and the cache that keeps the bill low.

use rust_decimal::Decimal;

use super::*;

#[test]
fn the_budget_holds_inside_a_step_and_raising_it_continues_from_there() {
    let rig = improvised(|scene| match scene.replies {
        ..8 => Reply::bash(format!("echo {} >>done", scene.replies)).output_tokens(10_000),
        _ => Reply::done(),
    });
    assert_eq!(solo(&rig, &["--budget", "1"]), PAUSED);
    assert!(rig.server.usd() <= Decimal::ONE && rig.server.usd() > "0.9".parse().unwrap());
    let room: Vec<_> = requests(&rig).iter().filter_map(|request| request.max_tokens()).collect();
    assert!(room.is_sorted_by(|a, b| a >= b) && room.last() < Some(&10_000), "{room:?}");

    assert_eq!(resume(&rig, &["--budget", "5"]), 0);
    assert_eq!(rig.sh("cat done | xargs"), "0 1 2 3 4 5 6 7\n");
    assert_eq!(rig.cost(), rig.server.usd());
}

#[test]
fn every_request_reads_all_of_the_last_from_the_cache() {
    let many = (0..30).fold(Reply::text("All at once."), |reply, n| reply.and_bash(format!("echo {n}")));
    let rig = scripted([Reply::bash("seq 1000"), Reply::bash("seq 9"), many, Reply::bash("false")]);
    assert_eq!(solo(&rig, &[]), 0);
    for pair in rig.server.bill()[1..].windows(2) {
        assert_eq!((pair[1].1.read, pair[1].1.input), (pair[0].1.prompt(), 0));
    }
}

/// Lets five minutes pass on the server in two halves, each followed by a renewal.
fn outlast_the_cache(rig: &Rig) {
    let renewals = || rig.server.bill().iter().filter(|(request, _)| request.max_tokens() == Some(0)).count();
    for _ in 0..2 {
        rig.server.advance(std::time::Duration::from_secs(200));
        let before = renewals();
        wait_until("a renewal", || renewals() > before);
    }
}

const BRIEF_CACHE: &str = "[agents.anthropic]\ncache_seconds = 3";

#[test]
fn the_cache_is_kept_through_a_long_command() {
    let rig = scripted([
        Reply::bash("seq 2000"),
        Reply::bash("touch waiting; until [ -e go ]; do sleep 0.05; done"),
    ]);
    let rig = rig.config(BRIEF_CACHE);
    let engine = rig.start(&SOLO);
    let folder = super::crashes::folder_with(&rig, "waiting");
    outlast_the_cache(&rig);
    std::fs::write(folder.join("go"), "").unwrap();
    assert_eq!(engine.wait(), 0);
    assert!(rig.server.bill().last().unwrap().1.read > 2000);
    assert_eq!(rig.cost(), rig.server.usd());
}

#[test]
fn the_generators_cache_is_kept_through_a_gate() {
    let rig = Rig::new().config(BRIEF_CACHE);
    let engine = rig.start(&["--gates", "failures"]);
    rig.gate("verdict");
    outlast_the_cache(&rig);
    rig.cli(&["approve"]);
    assert_eq!(engine.wait(), 0);
    let bill = rig.server.bill();
    let tokens = |scene: &Scene| bill.iter().find(|line| Arc::ptr_eq(&line.0, &scene.request)).unwrap().1;
    let builds = rig.scenes(Step::Build);
    assert_eq!(tokens(&builds[2]).read, tokens(&builds[1]).prompt());
    assert_eq!(rig.cost(), rig.server.usd());
}

#[test]
fn a_model_whose_cache_cannot_be_renewed_gets_the_long_lifetime() {
    let rig = scripted([Reply::bash("seq 2000")]);
    assert_eq!(solo(&rig, &["--model", "claude-haiku-4-5"]), 0);
    assert!(rig.server.bill()[2].1.write_long > 0);
    assert_eq!(last(&rig).request.body["thinking"]["type"], "enabled");
    assert_eq!(rig.cost(), rig.server.usd());
}
