//! Sprints side by side, and their merges.

use serde_json::{Value, json};

use crate::support::{
    parts::{self, DIAMOND, built, delivered_parts, proven, sprint},
    stories::*,
    *,
};

const FORK: &[&[u32]] = &[&[], &[1], &[1]];

fn gate_of(rig: &Rig, number: u32) -> String {
    let find = |status: &Value| {
        Some(status["gates"].as_array()?.iter().find(|gate| gate["sprint"] == number)?["id"].to_string())
    };
    find(&rig.wait_status(&format!("a gate of sprint {number}"), |status| find(status).is_some())).unwrap()
}

fn approve(rig: &Rig, number: u32) {
    rig.cli(&["approve", "--gate", &gate_of(rig, number)]);
}

/// Returns once sprints 2 and 3 both wait at their first verdicts.
fn to_both_verdicts(cast: Cast, flags: &[&str]) -> (Rig, Process) {
    let rig = Rig::with(cast);
    let engine = rig.start_to_verdict(flags);
    approve(&rig, 1);
    rig.wait_status("two gates", |status| status["gates"][1].is_object());
    (rig, engine)
}

#[test]
fn a_finding_that_carries_over_goes_to_one_of_the_sprints_side_by_side() {
    let cast = parts::cast(FORK).on(Step::Grade, |scene| {
        let minor = json!([{"title": "Crooked label", "severity": "minor", "detail": "It leans."}]);
        scene.run(&[&proven(scene, if sprint(scene) == 1 { minor } else { json!([]) })])
    });
    let (rig, _engine) = to_both_verdicts(cast, &[]);
    let told_of_it = |step| {
        let visits = rig.visits(step).into_iter().filter(|scene| scene.told.contains("Crooked label"));
        Vec::from_iter(visits.map(|scene| sprint(&scene)))
    };
    assert_eq!([Step::Propose, Step::Build].map(told_of_it), [[2], [2]]);
    assert_eq!(told_of_it(Step::Grade).len(), 2);
}

#[test]
fn independent_sprints_are_built_at_once_and_a_clean_merge_is_proven_by_checks_alone() {
    let (rig, engine) = to_both_verdicts(parts::cast(DIAMOND), &["--check", "test -e part1"]);
    assert_says(&rig.cli(&["status"]), "2: verdict gate (--gate");
    approve(&rig, 3);
    wait_until("the delivery", || rig.project.join("part3").exists());
    assert_eq!(delivered_parts(&rig), "13", "a sprint passed its own open gate");
    approve(&rig, 2);
    approve(&rig, 4);
    assert_eq!((engine.wait(), delivered_parts(&rig)), (0, "1234".to_owned()));
    assert_eq!(rig.steps_of(2), "build check replay grade merge check replay");
    assert_eq!(rig.steps_of(3), "build check replay grade");
    assert_eq!((rig.status()["proof"]["proven"].as_u64(), rig.cost()), (Some(4), rig.server.usd()));
    assert_says(&rig.cli(&["replay"]), "4 of 4");
}

#[test]
fn with_one_at_a_time_the_sprints_go_in_order_and_nothing_is_merged() {
    let rig = Rig::with(parts::cast(DIAMOND));
    assert_eq!(rig.run(&["--parallel", "1"]), 0);
    assert_eq!(rig.visits(Step::Build).iter().map(sprint).collect::<Vec<_>>(), [1, 2, 3, 4]);
    assert_eq!(
        (rig.sh("git rev-list --merges HEAD"), delivered_parts(&rig)),
        (String::new(), "1234".to_owned())
    );
}

#[test]
fn the_last_merge_is_graded_as_a_whole() {
    let (rig, engine) = to_both_verdicts(parts::cast(FORK), &[]);
    [2, 3, 3].into_iter().for_each(|number| approve(&rig, number));
    assert_eq!(engine.wait(), 0);
    assert_eq!(rig.steps_of(3), "build replay grade merge replay grade");
    let walks = rig
        .visits(Step::Grade)
        .into_iter()
        .map(|scene| scene.told.contains("walk through the whole product"));
    assert_eq!(walks.collect::<Vec<_>>(), [false, false, false, true]);
    assert_eq!(rig.status()["verdicts"][3]["commit"], rig.sh("git rev-parse HEAD").trim());
}

#[test]
fn a_conflict_goes_to_the_generator_is_graded_and_leaves_no_markers_in_history() {
    let cast = parts::cast(FORK).on(Step::Build, |scene| {
        let more = match (scene.told.contains("`menu`"), scene.told.contains("still has conflict markers")) {
            (true, _) => ":".to_owned(),
            (_, true) => "echo 2 and 3 > menu".to_owned(),
            _ => format!("echo {} > menu", sprint(scene)),
        };
        scene.run(&[&built(scene, &more)])
    });
    let (rig, engine) = to_both_verdicts(cast, &["--max-rounds", "1"]);
    [2, 3, 3].into_iter().for_each(|number| approve(&rig, number));
    assert_eq!((engine.wait(), rig.sh("cat menu")), (0, "2 and 3\n".to_owned()));
    assert_eq!(rig.steps_of(3), "build replay grade merge build replay grade");
    assert!(!rig.sh("git log -p -m").contains("<<<<<<<"));
    assert_eq!(rig.sh("git rev-list --count HEAD"), "3\n");
}

#[test]
fn a_clean_merge_that_breaks_a_check_is_not_delivered() {
    let cast = parts::cast(FORK).on(Step::Build, |scene| {
        scene.run(&[&built(
            scene,
            if scene.told.contains("check fails") {
                "rm uses-port-3"
            } else {
                "touch uses-port-$(cat part* | tail -n 1)"
            },
        )])
    });
    let (rig, engine) = to_both_verdicts(cast, &["--check", "! ls uses-port-2 uses-port-3"]);
    [2, 3].into_iter().for_each(|number| approve(&rig, number));
    gate_of(&rig, 3);
    assert_eq!(delivered_parts(&rig), "12");
    approve(&rig, 3);
    assert_eq!((engine.wait(), delivered_parts(&rig)), (0, "123".to_owned()));
    assert_eq!(rig.steps_of(3), "build check replay grade merge check build check replay grade");
}

#[test]
fn a_build_that_is_behind_is_merged_before_it_is_graded() {
    let latch = Latch::default();
    let held = latch.clone();
    let rig = Rig::with(parts::cast(FORK).on(Step::Build, move |scene| {
        let reply = scene.run(&[&built(scene, ":")]);
        if sprint(scene) == 3 { reply.held(&held) } else { reply }
    }));
    let engine = rig.start(&[]);
    latch.reached();
    rig.wait_status("two merged sprints", |status| status["sprints_done"] == 2);
    latch.release();
    assert_eq!((engine.wait(), rig.steps_of(3)), (0, "build merge replay grade".to_owned()));
}

#[test]
fn a_failed_sprint_holds_up_only_those_that_need_it() {
    let rig = Rig::with(parts::cast(&[&[], &[1], &[1], &[2], &[3]]).on(Step::Grade, |scene| {
        let fails = sprint(scene) == 2 && !scene.told.contains("Since the last grading");
        scene.run(&[&if fails { graded(verdict(2, 8, true)) } else { proven(scene, json!([])) }])
    }));
    assert_eq!((rig.run(&["--max-rounds", "1"]), delivered_parts(&rig)), (3, "135".to_owned()));
    let detail = rig.status()["ending"]["detail"].to_string();
    assert!(detail.contains("Sprint 2 did not pass") && detail.contains("held up 1 sprint"), "{detail}");
    assert_eq!(rig.try_cli(&["resume", "--headless", "--max-rounds", "2"]).code, 0);
    assert_eq!(delivered_parts(&rig), "12345");
}

#[test]
fn findings_of_gradings_at_the_same_time_keep_ids_of_their_own() {
    let both = std::sync::Barrier::new(2);
    let cast = parts::cast(DIAMOND).on(Step::Grade, move |scene| {
        if scene.replies == 1 && [2, 3].contains(&sprint(scene)) {
            both.wait();
        }
        let finding = json!({"title": format!("Part {} is plain", sprint(scene)), "detail": "It is.", "severity": "minor"});
        scene.run(&[&proven(scene, json!([finding]))])
    });
    let rig = Rig::with(cast);
    assert_eq!(rig.run(&[]), 0);
    let ledger = rig.json(&["show", "findings"]);
    let mut ids: Vec<_> =
        ledger.as_array().unwrap().iter().map(|entry| entry["id"].as_str().unwrap()).collect();
    ids.sort();
    assert_eq!(ids, ["N1", "N2", "N3", "N4"]);
}

#[test]
fn a_rewind_spares_the_sprint_beside_it_unless_it_takes_back_their_base() {
    let (rig, engine) = to_both_verdicts(parts::cast(DIAMOND), &[]);
    let spared = gate_of(&rig, 3);
    rig.cli(&["rewind", &rig.step_id(2, "grade")]);
    assert_eq!(gate_of(&rig, 3), spared);
    rig.cli(&["rewind", &rig.step_id(1, "grade")]);
    assert_eq!((rig.status()["gates"].as_array().unwrap().len(), rig.steps_of(3)), (1, String::new()));
    rig.cli(&["gates", "none"]);
    assert_eq!((engine.wait(), delivered_parts(&rig)), (0, "1234".to_owned()));
}

#[test]
fn a_fork_finishes_the_sprints_that_were_under_way() {
    let (rig, _engine) = to_both_verdicts(parts::cast(DIAMOND), &[]);
    let (at, dir) = (rig.step_id(2, "grade"), rig.project.with_file_name("variant"));
    rig.cli(&["stop"]);
    rig.cli(&["fork", "--at", &at, "--dir", dir.to_str().unwrap(), "--headless"]);
    assert_eq!(
        (rig.sh("cat ../variant/part*"), delivered_parts(&rig)),
        ("1\n2\n3\n4\n".to_owned(), "1".to_owned())
    );
}

#[test]
fn steering_and_show_reach_the_sprint_that_is_named() {
    let (rig, engine) = to_both_verdicts(parts::cast(DIAMOND), &[]);
    for number in [2, 3] {
        assert_eq!(rig.json(&["show", "verdict", "--sprint", &number.to_string()])["sprint"], number);
    }
    assert_says(&rig.refused(&["show", "contract", "--sprint", "4"]), "sprint 4 is not under way");
    rig.cli(&["steer", "--sprint", "3", "Keep it short"]);
    for number in [2, 3] {
        rig.cli(&["override", "--gate", &gate_of(&rig, number), "--fail", "--reason", "Again"]);
    }
    rig.cli(&["gates", "none"]);
    assert_eq!(engine.wait(), 0);
    let heard = rig.visits(Step::Build).into_iter().filter(|scene| scene.told.contains("Keep it short"));
    assert_eq!(heard.map(|scene| sprint(&scene)).collect::<Vec<_>>(), [3]);
}

#[test]
fn a_plan_that_cannot_be_ordered_goes_back() {
    let plans: [&[&[u32]]; 3] = [&[&[], &[7]], &[&[2], &[1]], &[&[2], &[]]];
    let rig = Rig::with(
        parts::cast(FORK).on(Step::Plan, move |scene| scene.run(&[&parts::plan(plans[scene.visit])])),
    );
    assert_eq!(rig.run(&[]), 0);
    assert_says(&rig.told(Step::Plan, 1), r#"sprint 2 is after "7""#);
    assert_says(&rig.told(Step::Plan, 2), "wait for each other in a circle: 1, 2");
    assert_eq!(rig.visits(Step::Build).iter().map(sprint).collect::<Vec<_>>(), [2, 1]);
}

#[test]
fn the_sprint_with_the_longest_chain_behind_it_starts_first() {
    let rig = Rig::with(parts::cast(&[&[], &[1], &[1], &[1], &[4]]));
    rig.start_to_verdict(&["--parallel", "2"]);
    approve(&rig, 1);
    let lanes = rig.wait_status("two gates", |status| status["gates"][1].is_object())["lanes"].clone();
    assert_eq!([&lanes[0]["sprint"], &lanes[1]["sprint"]], [2, 4]);
}

#[test]
fn near_the_cap_sprints_are_finished_before_more_are_started() {
    let cast = parts::cast(FORK).on(Step::Build, |scene| {
        scene.run(&[&built(scene, ":")]).output_tokens(if scene.replies == 0 { 30_000 } else { 200 })
    });
    let rig = Rig::with(cast);
    rig.start_to_verdict(&["--budget", "100"]);
    rig.cli(&["budget", &(rig.cost() * rust_decimal::Decimal::new(28, 1)).to_string()]);
    approve(&rig, 1);
    gate_of(&rig, 2);
    assert_eq!(rig.status()["lanes"].as_array().unwrap().len(), 1);
    rig.cli(&["budget", "100"]);
    gate_of(&rig, 3);
}

#[test]
fn one_rate_limit_holds_back_every_lane() {
    let latch = Latch::default();
    let held = latch.clone();
    let rig =
        Rig::with(parts::cast(FORK).on(Step::Build, move |scene| match (sprint(scene), scene.replies) {
            (2, _) => {
                held.reached();
                Reply::status(429).header("retry-after", 600)
            }
            (3, 0) => Reply::bash("true").held(&held),
            _ => scene.run(&[&built(scene, ":")]),
        }));
    rig.start(&[]);
    wait_until("the first wait", || rig.log().contains("the rate limit is reached"));
    latch.release();
    let step = rig.step_id(3, "build");
    wait_until("the other lane to wait", || {
        rig.cli(&["log", "--step", &step]).contains("the rate limit is reached")
    });
    assert_eq!(rig.scenes(Step::Build).iter().filter(|scene| sprint(scene) == 3).count(), 1);
}

#[test]
fn lanes_share_the_cached_start_of_their_prompts() {
    let rig = Rig::with(parts::cast(FORK));
    assert_eq!(rig.run(&[]), 0);
    let first = rig.visits(Step::Propose).into_iter().find(|scene| sprint(scene) == 3).unwrap().request;
    let (_, tokens) =
        rig.server.bill().into_iter().find(|(request, _)| std::sync::Arc::ptr_eq(request, &first)).unwrap();
    assert!(first.conversation().len() == 1 && tokens.read > 0, "{tokens:?}");
}
