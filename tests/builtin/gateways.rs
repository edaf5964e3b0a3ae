//! What gateways and other vendors' servers really do.

use std::io::Read;

use serde_json::json;

use super::{wires::raw, *};

#[test]
fn an_optional_field_that_is_refused_is_dropped_for_every_role() {
    for (agent, field) in [
        ("anthropic", "eager_input_streaming"),
        ("openai", "prompt_cache_key"),
        ("openai-chat", "stream_options"),
    ] {
        let rig = Rig::with(Cast::flawless().on(Step::Plan, move |scene| {
            match scene.request.body.to_string().contains(field) {
                true => Reply::status(400).message(&format!("{field}: Extra inputs are not permitted")),
                false => scene.usual(),
            }
        }));
        assert_eq!(rig.run(&["--agent", agent]), 0);
        assert_eq!(
            rig.server.requests().iter().filter(|request| request.body.to_string().contains(field)).count(),
            1
        );
        assert_has(&rig.cli(&["log"]), &format!("refuses `{field}`"));
    }
}

#[test]
fn an_error_that_only_a_fresh_context_cures_is_shown_and_then_resumed_past() {
    let rig = improvised(|scene| match scene.replies > 0 {
        true => Reply::status(400).message("something in there is unwelcome"),
        false if scene.nth == 1 => Reply::bash("true"),
        false => Reply::done(),
    });
    assert_eq!(solo(&rig, &[]), PAUSED);
    assert_has(&rig.log(), "something in there is unwelcome");
    assert_eq!(resume(&rig, &[]), 0);
}

#[test]
fn an_unverified_organisation_gets_no_reasoning_summaries() {
    let rig = improvised(|scene| match scene.request.body["reasoning"]["summary"].is_string() {
        true => Reply::status(400)
            .message("Your organization must be verified to generate reasoning summaries.")
            .param("reasoning.summary"),
        false if scene.replies == 0 => Reply::bash("true"),
        false => Reply::done(),
    });
    assert_eq!(solo(&rig, &["--agent", "openai", "--effort", "high"]), 0);
    assert_eq!(last(&rig).request.body["reasoning"], json!({"effort": "high"}));
}

#[test]
fn only_a_400_is_given_a_fresh_context_on_resuming() {
    let gone = || Reply::status(404).message("HTTP 400");
    let rig = scripted([Reply::bash("echo landmark"), gone(), gone()]);
    assert_eq!((solo(&rig, &[]), resume(&rig, &[]), resume(&rig, &[])), (PAUSED, PAUSED, 0));
    assert_eq!(last(&rig).results[0].text, "landmark\n");
}

#[test]
fn a_full_context_is_cut_however_it_is_worded() {
    for (agent, refusal) in [
        ("anthropic", Reply::status(400).message("Input is too long for requested model.")),
        ("openai-chat", Reply::status(400).message("The length 9000 is greater than max_model_len")),
        ("openai", Reply::status(429).message("Request too large for gpt-6.2-sol on tokens per min")),
    ] {
        let rig = scripted([Reply::bash("echo landmark"), refusal]);
        assert_eq!(solo(&rig, &["--agent", agent]), 0);
        assert_eq!(last(&rig).request.conversation().len(), 1);
        assert_has(&last(&rig).told, "landmark");
    }
}

#[test]
fn a_402_that_names_a_time_is_waited_out() {
    let rig = scripted([Reply::status(402).header("retry-after", 1)]);
    assert_eq!(solo(&rig, &["--agent", "openai-chat"]), 0);
    assert_has(&rig.cli(&["log"]), "HTTP 402");
}

#[test]
fn what_a_server_attaches_to_a_call_goes_back_with_it() {
    let signed = json!({"google": {"thought_signature": "c2lnbmVk"}});
    let call = json!({"id": "c1", "function": {"name": "bash", "arguments": "{\"command\": \"true\"}"}, "extra_content": signed});
    let rig =
        scripted([raw(&[json!({"choices": [{"delta": {"tool_calls": [call]}, "finish_reason": "stop"}]})])]);
    assert_eq!(solo(&rig, &["--agent", "openai-chat"]), 0);
    assert_has(&last(&rig).request.body.to_string(), &format!("\"extra_content\":{signed}"));
}

#[test]
fn a_call_that_slips_out_as_text_is_answered_as_such() {
    for text in
        ["<tool_call>\n<function=bash>ls</function>", "```json\n{\"name\": \"bash\", \"arguments\": {}}\n```"]
    {
        let rig = scripted([Reply::text(text), Reply::bash("echo real")]);
        assert_eq!(results_of(&rig)[0].text, "real\n");
        assert_has(&last(&rig).told, "came as text");
    }
}

#[test]
fn a_request_that_is_read_and_never_answered_counts_against_the_budget() {
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let rig = Rig::new().env("ANTHROPIC_BASE_URL", format!("http://{}", listener.local_addr().unwrap()));
    std::thread::spawn(move || {
        listener.incoming().flatten().for_each(|mut stream| drop(stream.read(&mut [0; 1 << 16])))
    });
    assert_eq!(solo(&rig, &["--budget", "1"]), PAUSED);
    assert!(rig.status()["pause"]["cause"] == "budget" && !rig.cost().is_zero());
}

#[test]
fn headers_come_from_the_config_and_the_sdks_variable() {
    let rig = scripted([]).env("ANTHROPIC_CUSTOM_HEADERS", "anthropic-workspace-id: w1\nX-Team: theirs");
    let rig = rig.config("[agents.anthropic]\nheaders = { x-team = 'ours' }");
    assert_eq!(solo(&rig, &[]), 0);
    let request = last(&rig).request;
    assert_eq!([request.header("anthropic-workspace-id"), request.header("x-team")], ["w1", "ours"]);
    let rig = rig.env("ANTHROPIC_CUSTOM_HEADERS", "no colon");
    assert_has(&rig.refused(&rig.run_args(&["--headless", "--dir", "other"])), "ANTHROPIC_CUSTOM_HEADERS");
}
