//! The real Codex, behind its ACP adapter, against the scripted server.

use rust_decimal::Decimal;

use crate::support::{cast::build, model::Wire, *};

pub const SOLO: [&str; 4] = ["--agent", "codex", "--mode", "solo"];

/// Answers the build's first request with `first`, and does the build with the second.
pub fn after(first: impl Fn() -> Reply + Send + Sync + 'static) -> Rig {
    let script = move |scene: &Scene| match scene.nth {
        0 => first(),
        1 => Reply::bash(build("+")),
        _ => Reply::done(),
    };
    Rig::with(Cast::new().on(Step::Build, script)).with_codex()
}

fn after_a_held_command(latch: &Latch) -> Rig {
    let latch = latch.clone();
    after(move || Reply::bash("echo first").held(&latch))
}

#[test]
fn it_fails_then_passes_with_an_estimated_cost() {
    offline(|| {
        let rig = Rig::new().with_codex();
        assert_eq!(rig.run(&["--agent", "codex", "--effort", "high"]), 0);
        assert_eq!(rig.passes(), [false, true]);
        assert_eq!(rig.sh("sh add.sh 2 3"), "5\n");

        let rework = rig.visits(Step::Build).pop().unwrap().request;
        assert!(rework.contains(".sprintdeck/out/contract.json"), "the generator lost its conversation");
        assert_eq!(rework.body["reasoning"]["effort"], "high");
        // Codex leaves its requests for a session's title out of its count.
        let work =
            rig.server.bill().into_iter().filter(|(request, _)| Scene::of(request).step != Step::Other);
        assert_eq!(rig.cost(), work.map(|(request, tokens)| tokens.usd(request.model())).sum::<Decimal>());
        assert!(rig.cli(&["status"]).contains("~$"));
        assert!(!rig.cli(&["log"]).contains("may be incomplete"), "every message is decoded");
        assert_eq!(rig.cli(&["log"]).matches("Done.").count(), 7, "each turn is shown once");
    });
}

#[test]
fn agents_of_different_vendors_share_one_run() {
    offline(|| {
        let rig = Rig::new().with_claude_code("").with_codex();
        assert_eq!(rig.run(&["--cast", "generator=claude-code", "--cast", "evaluator=codex"]), 0);
        assert_eq!(rig.passes(), [false, true]);
        let [plan, build, grade] =
            [Step::Plan, Step::Build, Step::Grade].map(|step| rig.visits(step)[0].request.clone());
        assert!(plan.header("user-agent").starts_with("sprintdeck"));
        assert!(build.header("user-agent").starts_with("claude-cli"));
        assert_eq!(grade.wire, Wire::Responses);
    });
}

#[test]
fn steering_arrives_in_mid_turn() {
    offline(|| {
        let latch = Latch::default();
        let rig = after_a_held_command(&latch);
        let engine = rig.start(&SOLO);
        latch.reached();
        rig.cli(&["steer", "Use tabs"]);
        wait_until("its delivery", || rig.cli(&["log"]).contains("Use tabs"));
        latch.release();
        assert_eq!(engine.wait(), 0);
        assert!(rig.scenes(Step::Build)[1].request.contains("Use tabs"));
    });
}

#[test]
fn an_interruption_cancels_the_reply_and_redirects() {
    offline(|| {
        let latch = Latch::default();
        let rig = after_a_held_command(&latch);
        let engine = rig.start(&SOLO);
        latch.reached();
        rig.cli(&["steer", "--interrupt", "Change of plan"]);
        assert_eq!(engine.wait(), 0);
        assert!(rig.scenes(Step::Build)[1].request.contains("Change of plan"));
    });
}

#[test]
fn it_resumes_its_session_after_a_kill() {
    offline(|| {
        let rig = after(|| Reply::bash("tail -f /dev/null"));
        let engine = rig.start(&SOLO);
        wait_until("the command", || rig.try_cli(&["log"]).stdout.contains("tail -f /dev/null"));
        engine.kill();
        assert_eq!(rig.spawn(&["resume", "--headless"]).wait(), 0);
        assert!(rig.scenes(Step::Build)[1].request.contains("tail -f /dev/null"));
        assert!(rig.cli(&["status"]).contains("unknown"), "the lost turn must not read as free");
    });
}

#[test]
fn a_server_error_is_retried() {
    offline(|| {
        let rig = after(|| Reply::status(500));
        assert_eq!(rig.run(&SOLO), 0);
        assert!(rig.cli(&["log"]).contains("Waiting"));
    });
}

#[test]
fn a_usage_limit_is_waited_for() {
    offline(|| {
        let rig = after(|| Reply::status(429).code("usage_limit_reached"));
        let engine = rig.start(&SOLO);
        wait_until("the countdown", || rig.try_cli(&["log"]).stdout.contains("Waiting 15m"));
        rig.cli(&["stop"]);
        assert_eq!(engine.wait(), 3);
        assert_eq!(rig.scenes(Step::Build).len(), 1);
    });
}

#[test]
fn a_bad_key_pauses_at_once() {
    offline(|| {
        let rig = Rig::new().with_codex().env("OPENAI_API_KEY", "not-the-right-key");
        assert_eq!(rig.run(&SOLO), 4);
        assert!(rig.log().contains("Paused (account)"));
    });
}

#[test]
fn the_model_is_chosen_from_those_on_offer() {
    offline(|| {
        let rig = Rig::new().with_codex();
        assert_eq!(rig.run(&[&SOLO[..], &["--model", "gpt-5.5-typo"]].concat()), 4);
        assert!(rig.log().contains("codex has no model gpt-5.5-typo. It offers gpt-"));

        assert_eq!(rig.run(&[&SOLO[..], &["--model", "gpt-6.2-sol"]].concat()), 0);
        assert_eq!(rig.scenes(Step::Build)[0].request.model(), "gpt-6.2-sol");
        assert_eq!(rig.sh("sh add.sh 2 3"), "-1\n");
    });
}

/// The effort of a solo build, with these lines in place of the model in Codex's own config.
fn effort_with(settings: &str, flags: &[&str]) -> String {
    let rig = Rig::with(Cast::flawless()).with_codex();
    let file = rig.home.join(".codex/config.toml");
    rig.write(&file, std::fs::read_to_string(&file).unwrap().replace("model = 'gpt-5.5'", settings));
    assert_eq!(rig.run(&[&SOLO, flags].concat()), 0);
    rig.scenes(Step::Build)[0].request.body["reasoning"]["effort"].as_str().unwrap().to_owned()
}

#[test]
fn codex_works_at_low_effort_only_when_asked_to() {
    offline(|| {
        assert_eq!(effort_with("model = 'gpt-6.3-astra'", &[]), "medium");
        assert_eq!(effort_with("", &["--model", "gpt-6.2-sol"]), "medium");
        assert_eq!(effort_with("model = 'gpt-6.2-sol'\nmodel_reasoning_effort = 'low'", &[]), "low");
        assert_eq!(effort_with("model = 'gpt-6.2-sol'", &["--effort", "low"]), "low");
    });
}

#[test]
fn an_effort_is_lowered_to_the_most_that_the_chosen_model_offers() {
    offline(|| {
        let most = |model| ["--effort", "max", "--model", model];
        assert_eq!(effort_with("model = 'gpt-5.5'", &["--effort", "max"]), "xhigh");
        assert_eq!(effort_with("model = 'gpt-6.2-sol'", &most("gpt-5.5")), "xhigh");
        assert_eq!(effort_with("model = 'gpt-5.5'", &most("gpt-6.2-sol")), "max");
    });
}

#[test]
fn an_old_codex_is_refused_by_doctor_and_before_a_turn() {
    let script = r#"read -r request; id=${request#*'"id":'}
printf '{"jsonrpc":"2.0","id":%s,"result":{"protocolVersion":1,"agentInfo":{"name":"codex-acp","version":"2.9.0"}}}\n' "${id%%,*}"
read -r _"#;
    let rig = Rig::new();
    let script = rig.write("bin/old-codex-acp", script);
    let rig =
        rig.config(&format!("browser = '/nowhere'\n[agents.codex]\ncommand = 'sh'\nargs = [{script:?}]"));
    let complaint = "is version 2.9.0, and sprintdeck needs 2.14.1 or later";
    stories::assert_says(&rig.try_cli(&["doctor"]).stdout, complaint);
    assert_eq!(rig.run(&SOLO), 4);
    stories::assert_says(&rig.log(), complaint);
}

#[test]
fn a_program_that_keeps_dying_pauses_the_run_with_its_stderr() {
    let agent =
        "[agents.mine]\nkind = 'acp'\ncommand = 'sh'\nargs = ['-c', 'echo not JSON; echo no such flag >&2']";
    let rig = Rig::new().config(agent);
    assert_eq!(rig.run(&["--agent", "mine", "--mode", "solo"]), 4);
    assert!(rig.log().contains("restarted 3 times without success. It ended: no such flag"));
}

/// The least that the protocol asks of an agent: no steering and no sessions to resume. It does report dollars.
const PLAIN_AGENT: &str = r#"
say() { printf '{"jsonrpc":"2.0",%s}\n' "$1"; }
update() { say '"method":"session/update","params":{"sessionId":"s","update":'"$1}"; }
read -r _; say '"id":1,"result":{"protocolVersion":1}'
read -r _; say '"id":2,"result":{"sessionId":"s"}'
read -r prompt; printf '%s\n' "$prompt" >> prompts
say '"id":"a","method":"fs/read_text_file","params":{}'
read -r answer; echo "$answer" >> answers
say '"id":"b","method":"session/request_permission","params":{"toolCall":{"toolCallId":"c","title":"Write","kind":"edit"},
"options":[{"optionId":"no","kind":"reject_once"},{"optionId":"go","kind":"allow_once"}]}' | tr -d '\n'; echo
read -r answer; echo "$answer" >> answers
update '{"sessionUpdate":"tool_call_update","toolCallId":"c","status":"completed","content":[{"type":"diff","path":"a.txt","newText":"hello"}]}'
until [ -e "$SIGNAL" ]; do sleep 0.05; done
echo '{"summary":"Done."}' > .sprintdeck/out/build.json
update '{"sessionUpdate":"usage_update","used":9,"size":99,"cost":{"amount":0.'"$(wc -l < prompts)"'0000000000000004,"currency":"USD"}}'
say '"id":3,"result":{"stopReason":"end_turn"}'
"#;

#[test]
fn a_plain_agent_is_permitted_metered_and_steered_between_turns() {
    let rig = Rig::new();
    let (script, signal) = (rig.write("bin/plain.sh", PLAIN_AGENT), rig.bin.join("go"));
    let rig = rig.config(&format!(
        "[agents.plain]\nkind = 'acp'\ncommand = 'sh'\nargs = [{script:?}]\nenv.SIGNAL = {signal:?}"
    ));
    let engine = rig.start(&["--agent", "plain", "--mode", "solo"]);
    wait_until("the edit", || rig.try_cli(&["log"]).stdout.contains("+hello"));
    rig.cli(&["steer", "Use tabs"]);
    wait_until("the notice", || rig.cli(&["log"]).contains("receives steering only when its turn ends"));
    rig.write(&signal, "");
    assert_eq!(engine.wait(), 0);

    let (answers, second) = (rig.sh("cat answers"), rig.sh("sed -n 2p prompts"));
    assert!(answers.contains("-32601") && answers.contains(r#""optionId":"go""#), "{answers}");
    assert!(second.contains("Use tabs") && second.contains("Build an adder"), "{second}");
    assert_eq!(rig.status()["cost_usd"], "0.2");
}

/// Runs an agent that does its step and ends the turn with `result`.
fn run_ending_with(result: &str) -> (Rig, i32) {
    let script = r#"
say() { printf '{"jsonrpc":"2.0",%s}\n' "$1"; }
read -r _; say '"id":1,"result":{"protocolVersion":1}'
read -r _; say '"id":2,"result":{"sessionId":"s"}'
read -r _; echo '{"summary":"Done."}' > .sprintdeck/out/build.json
say '"method":"session/update","params":{"update":{"sessionUpdate":"agent_message_chunk","content":{"type":"text","text":"Hi"}}}'
say '"id":3,"result":'"$1"
"#;
    let rig = Rig::new();
    let script = rig.write("bin/agent.sh", script);
    let rig =
        rig.config(&format!("[agents.mine]\nkind = 'acp'\ncommand = 'sh'\nargs = [{script:?}, {result:?}]"));
    let code = rig.run(&["--agent", "mine", "--mode", "solo"]);
    (rig, code)
}

#[test]
fn a_renamed_token_count_gives_a_notice_and_an_unknown_cost() {
    let (rig, code) =
        run_ending_with(r#"{"stopReason":"end_turn","usage":{"totalTokens":9,"inputTokens":7,"out":2}}"#);
    assert_eq!(code, 0);
    assert!(rig.cli(&["log"]).contains("`outputTokens`"));
    assert!(rig.cli(&["status"]).contains("unknown"));
}

#[test]
fn a_turn_without_a_stop_reason_pauses_the_run() {
    let (rig, code) = run_ending_with(r#"{"reason":"refusal"}"#);
    assert_eq!(code, 4);
    assert!(rig.log().contains("missing field `stopReason`"));
}
