//! A step that goes to another model or provider after a refusal or an outage.

use rust_decimal::Decimal;

use super::*;

const USUAL: &str = "claude-opus-5-6";

/// A flawless run, in which the usual model fails this way at one step, after its first command.
fn failing_at(step: Step, failure: fn() -> Reply) -> Rig {
    Rig::with(Cast::flawless().on(step, move |scene| match (scene.request.model(), scene.replies) {
        (USUAL, 0) => Reply::bash("echo begun >begun"),
        (USUAL, _) => failure(),
        _ if step == Step::Build => scene.run(&[&cast::build("+")]),
        _ => scene.usual(),
    }))
}

fn models(rig: &Rig, step: Step) -> Vec<String> {
    rig.scenes(step).iter().map(|scene| scene.request.model().to_owned()).collect()
}

fn fallbacks(rig: &Rig) -> usize {
    rig.sh("cat \"$SPRINTDECK_HOME\"/runs/*/journal.jsonl").matches("\"fell_back\"").count()
}

#[test]
fn a_refused_step_is_finished_by_another_model_and_the_next_goes_back() {
    let rig = failing_at(Step::Build, || Reply::bash("touch ran").stop("refusal"));
    let rig = rig.config("fallback = 'anthropic:claude-sonnet-5-6'");
    assert_eq!(rig.run(&[]), 0);
    assert_eq!(models(&rig, Step::Build), [USUAL, USUAL, "claude-sonnet-5-6", "claude-sonnet-5-6"]);
    assert_eq!(models(&rig, Step::Grade), [USUAL; 2]);
    assert_has(&rig.visits(Step::Build)[1].told, "taking over");
    assert_eq!(rig.sh("ls"), "add.sh\nbegun\n");

    assert_has(&rig.log(), "The fallback is anthropic with claude-sonnet-5-6, paid by your API key.");
    let notice = "declined to continue (cyber). The step falls back to anthropic with claude-sonnet-5-6";
    assert_has(&rig.log(), notice);
    assert_has(&rig.cli(&["log"]), notice);
    assert_eq!((fallbacks(&rig), rig.cost()), (1, rig.server.usd()));
}

#[test]
fn an_outage_goes_to_another_provider_without_the_long_wait() {
    let rig = failing_at(Step::Grade, || Reply::status(529).header("retry-after", 1800));
    let rig = rig.config("fallback = 'none'\n[evaluator]\nfallback = 'openai'");
    assert_eq!(rig.run(&[]), 0);
    assert_eq!(models(&rig, Step::Grade), [USUAL, USUAL, "gpt-6.2-sol", "gpt-6.2-sol"]);
    assert_eq!((rig.passes(), rig.cost()), (vec![true], rig.server.usd()));
}

#[test]
fn a_fallback_that_fails_too_pauses_and_keeps_the_step_until_it_is_recast() {
    let rig = scripted([Reply::refusal(), Reply::status(404), Reply::status(404)]);
    assert_eq!(solo(&rig, &["--fallback", "openai"]), PAUSED);
    assert_eq!(resume(&rig, &[]), PAUSED);
    assert_eq!(resume(&rig, &["--model", "claude-sonnet-5-6"]), 0);
    assert_eq!(models(&rig, Step::Build), [USUAL, USUAL, "gpt-6.2-sol", "gpt-6.2-sol", "claude-sonnet-5-6"]);
    assert_eq!((fallbacks(&rig), rig.cost()), (1, rig.server.usd()));
}

#[test]
fn a_paused_run_can_be_given_a_fallback_and_keeps_its_context() {
    let rig = failing_at(Step::Build, Reply::refusal);
    assert_eq!(solo(&rig, &[]), PAUSED);
    assert_eq!(resume(&rig, &["--fallback", "openai"]), 0);
    assert_eq!(models(&rig, Step::Build), [USUAL, USUAL, USUAL, "gpt-6.2-sol", "gpt-6.2-sol"]);
    assert!(rig.scenes(Step::Build)[2].request.contains("echo begun"));
}

#[test]
fn a_refused_account_is_not_passed_over() {
    let rig = scripted([Reply::status(402)]);
    assert_eq!(solo(&rig, &["--fallback", "openai"]), PAUSED);
    assert_eq!((fallbacks(&rig), &rig.status()["pause"]["cause"]), (0, &"account".into()));
}

#[test]
fn a_key_takes_over_from_an_agent_that_is_not_billed_only_where_that_was_named() {
    let local = |rig: &Rig| {
        format!(
            "[agents.local]\nkind = 'openai-chat'\nbase_url = '{}/v1'\nkey_env = 'OPENAI_API_KEY'\nmodel = 'free'\n\
             [models.free]\nprice = {{ input = 0, output = 0 }}",
            rig.server.url
        )
    };
    for (config, flags, code) in [
        ("fallback = 'openai'", &[][..], PAUSED),
        ("agent = 'anthropic'\nfallback = 'openai'", &[], PAUSED),
        ("fallback = 'openai'\n[generator]\nagent = 'local'", &[], PAUSED),
        ("agent = 'local'\nfallback = 'openai'", &[], 0),
        ("[generator]\nagent = 'local'\nfallback = 'openai'", &[], 0),
        ("", &["--fallback", "openai"], 0),
    ] {
        let rig = scripted([Reply::done().stop("refusal")]);
        let config = format!("{config}\n{}", local(&rig));
        let rig = rig.config(&config);
        assert_eq!(solo(&rig, &[&["--agent", "local"], flags].concat()), code, "{config}");
        assert_eq!(rig.cost().is_zero(), code == PAUSED);
    }
}

#[test]
fn a_subscription_falls_back_to_a_key_under_the_default_cap() {
    offline(|| {
        let rig = failing_at(Step::Build, || Reply::status(404)).with_claude_code_on_a_plan();
        assert_eq!(solo(&rig, &["--agent", "claude-code", "--fallback", "openai"]), 0);
        assert_has(&rig.log(), "falls back to openai with gpt-6.2-sol, paid by: API key");
        let billed = rig.server.bill().into_iter().filter(|(request, _)| request.model() == "gpt-6.2-sol");
        let billed: Decimal = billed.map(|(request, tokens)| tokens.usd(request.model())).sum();
        let status = rig.status();
        let notional: Decimal = status["cost"]["notional"].as_str().unwrap().parse().unwrap();
        assert!(!notional.is_zero() && !billed.is_zero());
        assert_eq!((rig.cost() - notional, &status["budget_usd"]), (billed, &"50".into()));
    });
}

#[test]
fn a_fallback_that_could_not_work_is_refused_before_the_run() {
    let refusal = |rig: Rig, flags: &[&str]| rig.refused(&rig.run_args(&[&["--headless"], flags].concat()));
    let keyless = refusal(Rig::new().without_env("OPENAI_API_KEY"), &["--fallback", "openai"]);
    assert_has(&keyless, "the fallback openai cannot be used");
    assert_has(&keyless, "hint: Set OPENAI_API_KEY");
    assert_has(&refusal(Rig::new(), &["--fallback", "openai:unpriced"]), "the price of unpriced is unknown");
    assert_has(&refusal(Rig::new().config("\nfallback = 'opnai:x'"), &[]), "config.toml:2");
}
