//! What the catalogue knows of each model reaches its requests.

use super::*;

#[test]
fn an_effort_is_lowered_only_where_the_model_lacks_it() {
    for (agent, model, wanted, sent) in [
        ("openai", "gpt-6.2-sol", "max", "max"),
        ("openai", "gpt-5.6-terra", "max", "max"),
        ("openai", "gpt-5.5", "max", "xhigh"),
        ("anthropic", "claude-sonnet-4-6", "max", "max"),
        ("anthropic", "claude-sonnet-4-6", "xhigh", "high"),
    ] {
        let rig = scripted([]);
        assert_eq!(solo(&rig, &["--agent", agent, "--model", model, "--effort", wanted]), 0);
        let field = if agent == "openai" { "reasoning" } else { "output_config" };
        assert_eq!(last(&rig).request.body[field]["effort"], sent, "{model} at {wanted}");
    }
}

#[test]
fn a_model_that_has_tools_only_without_reasoning_is_asked_that_way() {
    for effort in [&[][..], &["--effort", "high"]] {
        let rig = scripted([Reply::bash("seq 2000"), Reply::bash("true")]);
        assert_eq!(
            solo(&rig, &[&["--agent", "openai-chat", "--model", "gpt-5.6-terra"], effort].concat()),
            0
        );
        assert_eq!(rig.server.take_refusals().len(), 1);
        assert_eq!(last(&rig).request.body["reasoning_effort"], "none");
        assert_has(&rig.cli(&["log"]), "the effort is `none` from now on");
        assert_eq!(rig.cost(), rig.server.usd());
    }
}

#[test]
fn a_model_that_has_no_tools_on_chat_completions_pauses_with_the_cure() {
    let rig = scripted([]);
    assert_eq!(solo(&rig, &["--agent", "openai-chat", "--model", "gpt-6.2-sol"]), PAUSED);
    assert_eq!(rig.server.take_refusals().len(), 3);
    assert_has(&rig.log(), "hint: Give this model an agent of the kind `openai`");
    assert_eq!(resume(&rig, &["--agent", "openai"]), 0);
}
