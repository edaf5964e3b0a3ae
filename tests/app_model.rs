//! An app that calls a model through the engine, on the run's budget.

use std::sync::Arc;

use rust_decimal::Decimal;
use serde_json::{Value, json};

use crate::support::{stories::*, *};

const SONNET: &str = "claude-sonnet-5-6";
const FOR_APP: [&str; 2] = ["--app-model", "anthropic:claude-sonnet-5-6"];
const POST: &str = r#"curl -sSN -w ' HTTP %{http_code}\n' -H "authorization: Bearer $AI_API_KEY""#;

fn post(path: &str, body: &Value) -> String {
    format!(r#"{POST} "${{AI_BASE_URL}}{path}" -d '{body}'"#)
}

fn question(text: &str, more: Value) -> Value {
    let mut body = json!({"model": "claude-fable-5-2", "max_tokens": 4000, "messages": [{"role": "user", "content": text}]});
    body.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    body
}

/// The command of one call to the Messages API.
fn ask(text: &str, more: Value) -> String {
    post("/v1/messages", &question(text, more))
}

/// The build runs each command and then hands over, and `answer` is the app's model.
fn rig_with(commands: &[String], answer: impl Fn(&Scene) -> Reply + Send + Sync + 'static) -> Rig {
    let commands = [commands, &[build("+")]].concat();
    let builds = move |scene: &Scene| scene.run(&Vec::from_iter(commands.iter().map(String::as_str)));
    Rig::with(Cast::new().on(Step::Build, builds).on(Step::Other, answer))
}

fn solo(rig: &Rig, flags: &[&str]) -> i32 {
    rig.run(&[&["--mode", "solo"], &FOR_APP[..], flags].concat())
}

fn outputs(rig: &Rig) -> Vec<String> {
    rig.scenes(Step::Build).pop().unwrap().results.into_iter().map(|result| result.text).collect()
}

fn calls(rig: &Rig) -> Vec<Arc<Request>> {
    rig.scenes(Step::Other).into_iter().map(|scene| scene.request).collect()
}

fn part_of_cost(rig: &Rig, part: &str) -> Decimal {
    rig.status()["cost"][part].as_str().unwrap().parse().unwrap()
}

fn billed_for_app(rig: &Rig) -> Decimal {
    let lines = rig.server.bill().into_iter().filter(|(request, _)| request.tools().is_empty());
    lines.map(|(request, tokens)| tokens.usd(request.model())).sum()
}

#[track_caller]
fn assert_exact(rig: &Rig) {
    assert!(!billed_for_app(rig).is_zero());
    assert_eq!((rig.cost(), part_of_cost(rig, "app")), (rig.server.usd(), billed_for_app(rig)));
    assert!(part_of_cost(rig, "estimated").is_zero());
}

#[test]
fn each_api_is_passed_through_and_booked_exactly_streamed_or_not() {
    let responses = json!({"model": "gpt-6.3-astra", "input": [{"role": "user", "content": "Hello"}]});
    for (agent, model, path, body) in [
        ("anthropic", SONNET, "/v1/messages", question("Hello", json!({}))),
        ("openai", "gpt-6.2-sol", "/responses", responses),
        ("openai-chat", "gpt-5.5", "/chat/completions", question("Hello", json!({}))),
    ] {
        let mut streamed = body.clone();
        streamed["stream"] = true.into();
        let commands = [post(path, &body), post(path, &streamed), "echo $AI_MODEL; env".to_owned()];
        let rig = rig_with(&commands, |_| Reply::text("Bonjour"));
        assert_eq!(rig.run(&["--mode", "solo", "--app-model", &format!("{agent}:{model}")]), 0);

        let said = outputs(&rig);
        assert!(
            said[..2].iter().all(|said| said.contains("Bonjour") && said.contains("HTTP 200")),
            "{said:?}"
        );
        assert!(said[0].starts_with('{') && said[1].contains("data: "), "{said:?}");
        assert!(!said[1].contains(r#""choices":[]"#), "the app did not ask for the count");
        assert!(said[2].starts_with(model) && !said[2].contains(KEY) && !said[2].contains("[redacted]"));
        assert_eq!(Vec::from_iter(calls(&rig).iter().map(|call| call.model())), [model; 2]);
        assert_exact(&rig);
        assert_says(&rig.log(), &format!("The app may call {agent} with {model}, paid by your API key."));
        assert_says(&rig.log(), "of it by the app");
        assert_says(&rig.cli(&["status"]), "by the app");
        assert!(rig.scenes(Step::Build)[0].request.contains(&format!("${{AI_BASE_URL}}{path}")));
    }
}

#[test]
fn the_app_has_its_model_wherever_it_runs_with_a_new_key_each_time() {
    let call = r#"curl -sSf -H "x-api-key: $AI_API_KEY" $AI_BASE_URL/v1/messages -d "{\"messages\": [{\"role\": \"user\", \"content\": \"$1 $AI_API_KEY\"}]}""#;
    let files = format!("printf %s '{call}' > call.sh; echo 'sh call.sh start' > init.sh");
    let builds = move |scene: &Scene| {
        scene.run(&[&format!("{files}; sh call.sh build; date +%N > built; {}", build("+"))])
    };
    let mut proven = verdict(9, 8, true);
    proven["items"][0]["check"] = json!("calls.sh");
    let saves = format!("mkdir -p .sprintdeck/out/checks; {}", put("checks/calls.sh", "sh call.sh saved"));
    let cast = Cast::new().runs(Step::Plan, plan_of(2)).on(Step::Build, builds);
    let rig = Rig::with(cast.runs(Step::Grade, format!("{saves}; {}", graded(proven))));
    let rig = rig.config("app_model = 'anthropic:claude-sonnet-5-6'");
    assert_eq!(rig.run(&["--check", "test ! -e call.sh || sh call.sh check"]), 0);
    assert_eq!(rig.steps_of(2), "build check replay grade");
    let keys = |place: &str| -> Vec<String> {
        let told = rig.scenes(Step::Other).into_iter().map(|scene| scene.told);
        told.filter_map(|told| Some(told.strip_prefix(place)?.to_owned())).collect()
    };
    let used = [keys("build"), keys("check")].concat();
    assert_eq!(std::collections::BTreeSet::from_iter(&used).len(), 4, "{used:?}");
    assert!(keys("saved").len() >= 3, "two trials and a replay");
    for step in [Step::Plan, Step::Build, Step::Grade] {
        assert!(rig.visits(step)[0].request.contains("Anthropic's Messages API"));
    }

    let starts = keys("start").len();
    rig.cli(&["try"]);
    rig.cli(&["try", "--stop"]);
    assert_eq!(keys("start").len(), starts + 1);
    assert_exact(&rig);
    assert_says(&rig.cli(&["report", "--out", "-"]), "own calls to a model");

    let before = calls(&rig).len();
    let replayed = rig.try_cli(&["replay"]);
    assert_says(&replayed.stderr, "The app gets no model here");
    assert_eq!((replayed.code, calls(&rig).len()), (3, before));
}

#[test]
fn without_being_asked_for_there_is_no_model_and_no_word_of_one() {
    for (config, flags) in [("", &[][..]), ("app_model = 'anthropic'", &["--app-model", "none"])] {
        let rig = rig_with(&["env".to_owned()], |_| Reply::done()).config(config);
        assert_eq!(rig.run(flags), 0);
        assert!(outputs(&rig)[0].contains("PORT="));
        assert!(rig.server.requests().iter().all(|request| !request.contains("AI_BASE_URL")));
    }
}

#[test]
fn a_wrong_key_another_endpoint_and_a_tool_of_the_providers_reach_nobody() {
    let commands = [
        format!("AI_API_KEY=guess; {}", ask("Hello", json!({}))),
        post("/v1/messages/batches", &json!({})),
        ask("Hello", json!({"tools": [{"type": "web_search_20250305", "name": "web_search"}]})),
    ];
    let rig = rig_with(&commands, |_| Reply::done());
    assert_eq!(solo(&rig, &[]), 0);
    let expected = [("authentication_error", 401), ("not_found_error", 404), ("invalid_request_error", 400)];
    for (said, (kind, status)) in outputs(&rig).iter().zip(expected) {
        assert_says(said, &format!(r#"{{"type":"error","error":{{"type":"{kind}""#));
        assert_says(said, &format!("HTTP {status}"));
    }
    assert!(rig.server.requests().iter().all(|request| request.model() != SONNET));
    assert_eq!((rig.cost(), part_of_cost(&rig, "app")), (rig.server.usd(), Decimal::ZERO));
}

#[test]
fn a_providers_error_reaches_the_app_without_the_key() {
    // In capitals, so that the blanking of tool results cannot be what hides it.
    let shouted = |more| format!("{} -i | tr a-z A-Z", ask("Hello", more));
    let commands = [shouted(json!({})), shouted(json!({})), shouted(json!({"stream": true}))];
    let rig = rig_with(&commands, |scene| match scene.nth {
        0 => {
            Reply::status(429).header("retry-after", 7).header("x-echo", KEY).message(&format!("slow, {KEY}"))
        }
        1 => Reply::status(401).message(&format!("wrong key {}***", &KEY[..12])),
        _ => Reply::text("Bon").stream_error(529).message(&format!("busy, {KEY}")),
    });
    assert_eq!(solo(&rig, &[]), 0);
    let said = outputs(&rig);
    ["RETRY-AFTER: 7", "SLOW, [REDACTED]", "HTTP 429"].iter().for_each(|words| assert_says(&said[0], words));
    assert_says(&said[1], "NO FAULT OF THE APP");
    assert_says(&said[2], "BUSY, [REDACTED]");
    assert!(!said.concat().contains(&KEY[..12].to_uppercase()), "{said:?}");
}

#[test]
fn calls_side_by_side_never_pass_the_cap_and_the_run_pauses_until_it_is_raised() {
    let call = ask("Write a novel", json!({"max_tokens": 60_000}));
    let commands = [format!("for n in 1 2 3 4 5 6; do {call} & done; wait")];
    let rig = rig_with(&commands, |_| Reply::text("Once").output_tokens(60_000));
    assert_eq!(solo(&rig, &["--budget", "1"]), 4);
    assert_eq!(rig.status()["pause"]["cause"], "budget");
    assert!(
        rig.server.usd() <= Decimal::ONE && rig.server.usd() > "0.9".parse().unwrap(),
        "{}",
        rig.server.usd()
    );
    let limits = Vec::from_iter(calls(&rig).iter().filter_map(|call| call.max_tokens()));
    assert!(limits[0] == 60_000 && limits[1] < 40_000, "{limits:?}");

    assert_eq!(rig.spawn(&["resume", "--headless", "--budget", "5"]).wait(), 0);
    ["billing_error", "budget is spent", "HTTP 402"]
        .iter()
        .for_each(|words| assert_says(&outputs(&rig)[0], words));
    assert_exact(&rig);
}

#[test]
fn a_check_that_the_budget_made_fail_is_run_again_and_not_held_against_the_build() {
    let long_reply = ask("Write a novel", json!({"max_tokens": 128_000}));
    let long_prompt = format!(
        r#"printf '{{"messages": [{{"role": "user", "content": "%0500000d"}}]}}' 0 | {POST} $AI_BASE_URL/v1/messages -d @-"#
    );
    for (call, output, calls_sent) in [(long_reply, 100_000, 1), (long_prompt, 10, 0)] {
        let rig = rig_with(&[], move |_| Reply::text("Once").output_tokens(output));
        let check = format!("test ! -e add.sh || {call} | grep end_turn");
        assert_eq!(rig.run(&[&FOR_APP[..], &["--budget", "1", "--check", &check]].concat()), 4);
        assert_eq!((calls(&rig).len(), &rig.status()["pause"]["cause"]), (calls_sent, &json!("budget")));
        assert_eq!(rig.spawn(&["resume", "--headless", "--budget", "9"]).wait(), 0);
        assert_eq!(rig.steps_of(1), "build check grade");
        assert_exact(&rig);
    }
}

#[test]
fn an_agent_waits_for_the_money_that_its_own_app_holds() {
    let latch = Latch::default();
    let held = latch.clone();
    // This limit holds all that is left of the budget.
    let call = ask("Hello", json!({"stream": true, "max_tokens": 128_000}));
    let command = format!(
        "{call} >$TMPDIR/reply & until grep -q Bon $TMPDIR/reply; do sleep 0.02; done; expr 600 + 66"
    );
    let rig = rig_with(&[command], move |_| Reply::text("Bon").held(&held));
    let engine = rig.start(&[&["--mode", "solo", "--budget", "1"], &FOR_APP[..]].concat());
    latch.reached();
    wait_until("the command's end", || rig.cli(&["log"]).lines().any(|line| line.ends_with(" 666")));
    assert_eq!(rig.scenes(Step::Build).len(), 1);
    latch.release();
    assert_eq!(engine.wait(), 0);
    assert_exact(&rig);
}

#[test]
fn a_call_that_is_cut_off_abandoned_or_outlives_its_sandbox_is_booked_as_an_estimate() {
    let streamed = ask("Hello", json!({"stream": true}));
    let begun =
        format!("{streamed} >$TMPDIR/reply 2>&1 & until grep -q Bon $TMPDIR/reply; do sleep 0.02; done");
    let cut: fn() -> Reply = || Reply::text("Bon").cut();
    let endless: fn() -> Reply = || Reply::text("Bon").silent();
    for (command, reply, said) in [
        (streamed.clone(), cut, "curl: ("),
        (ask("Hello", json!({})), cut, "HTTP 502"),
        (format!("{begun}; kill $!; echo left"), endless, "left"),
        (format!("{begun}; echo running"), endless, "running"),
    ] {
        let rig = rig_with(&[command], move |_| reply());
        assert_eq!(solo(&rig, &[]), 0);
        assert_says(&outputs(&rig)[0], said);
        let booked = part_of_cost(&rig, "app");
        assert!(booked >= billed_for_app(&rig) && !booked.is_zero(), "{said}: {booked}");
        assert_eq!(part_of_cost(&rig, "estimated"), booked);
    }
}

#[test]
fn a_call_that_outlives_its_engine_is_booked_by_the_next() {
    let latch = Latch::default();
    let held = latch.clone();
    let rig = rig_with(&[ask("Hello", json!({}))], move |_| Reply::text("Bon").held(&held));
    let engine = rig.start(&[&["--mode", "solo"], &FOR_APP[..]].concat());
    latch.reached();
    engine.kill();
    assert_eq!(rig.spawn(&["resume", "--headless"]).wait(), 0);
    assert!(part_of_cost(&rig, "app") > billed_for_app(&rig));
    assert_eq!(part_of_cost(&rig, "estimated"), part_of_cost(&rig, "app"));
}

#[test]
fn claude_code_on_a_plan_still_pays_for_itself_and_the_default_cap_holds_the_app() {
    offline(|| {
        let rig = rig_with(&[ask("Hello", json!({}))], |_| Reply::text("Bonjour"));
        let rig = rig.with_claude_code_on_a_plan();
        assert_eq!(solo(&rig, &["--agent", "claude-code"]), 0);
        assert_says(&outputs(&rig)[0], "Bonjour");
        let app = part_of_cost(&rig, "app");
        assert!(!app.is_zero() && rig.cost() - part_of_cost(&rig, "notional") == app);
        assert_eq!(rig.status()["cap_usd"], "50");
    });
}

#[test]
fn the_commands_of_codex_get_the_stand_in_and_not_the_users_own_variable() {
    offline(|| {
        let rig = rig_with(&[ask("Hello", json!({}))], |_| Reply::text("Bonjour"));
        let rig = rig.config("pass_env = ['AI_API_KEY']").env("AI_API_KEY", "the-users-own").with_codex();
        assert_eq!(solo(&rig, &["--agent", "codex"]), 0);
        assert_says(&outputs(&rig)[0], "Bonjour");
    });
}

#[test]
fn it_is_served_without_a_sandbox_and_on_an_open_network() {
    for (config, flags) in [("", &["--no-sandbox"][..]), ("[sandbox]\nnetwork = 'open'", &[])] {
        let rig = rig_with(&[ask("Hello", json!({}))], |_| Reply::text("Bonjour")).config(config);
        assert_eq!(solo(&rig, flags), 0);
        assert_exact(&rig);
    }
}

#[test]
fn a_model_that_the_app_could_not_use_is_refused_before_the_run() {
    let refusal = |rig: Rig, choice| rig.refused(&rig.run_args(&["--headless", "--app-model", choice]));
    assert_says(&refusal(Rig::new().without_env("OPENAI_API_KEY"), "openai"), "hint: Set OPENAI_API_KEY");
    assert_says(&refusal(Rig::new(), "openai:unpriced"), "the price of unpriced is unknown");
    assert_says(&refusal(Rig::new(), "claude-code"), "claude-code is not a model API");
    assert_says(&refusal(Rig::new().config("\napp_model = 'opnai'"), "none"), "config.toml:2");
}
