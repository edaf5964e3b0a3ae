//! OpenAI's two APIs, and the servers that imitate one of them.

use serde_json::{Value, json};

use super::*;

#[test]
fn both_openai_clients_fail_a_round_fix_it_and_agree_with_the_bill() {
    for wire in ["openai", "openai-chat"] {
        let rig = Rig::new();
        assert_eq!(rig.run(&["--agent", wire]), 0);
        assert_eq!(rig.passes(), [false, true]);
        assert_eq!(rig.sh("sh add.sh 2 3"), "5\n");
        assert_eq!(rig.cost(), rig.server.usd());
    }
}

pub fn raw(events: &[Value]) -> Reply {
    Reply::raw(events.iter().map(|event| format!(": PROCESSING\n\ndata: {event}\n\n")).collect::<String>())
}

#[test]
fn a_compatible_server_may_leave_out_indexes_ids_usage_and_the_end_mark() {
    let call = |word| json!({"function": {"name": "bash", "arguments": {"command": format!("echo {word}")}}});
    let delta = json!({"reasoning": "Two at once.", "tool_calls": [call("one"), call("two")]});
    let rig = scripted([raw(&[json!({"choices": [{"delta": delta, "finish_reason": "stop"}]})])]);
    assert_eq!(solo(&rig, &["--agent", "openai-chat", "--model", "qwen", "--budget", "none"]), 0);
    let scene = last(&rig);
    assert_eq!([&scene.results[0].text, &scene.results[1].text], ["one\n", "two\n"]);
    assert!(scene.request.body["max_tokens"].is_u64() && scene.request.contains("Two at once."));
    assert_has(&rig.cli(&["status"]), "unknown");
}

#[test]
fn the_cost_that_a_router_states_is_the_one_booked() {
    let usage = json!({"prompt_tokens": 900, "completion_tokens": 5, "cost": 0.012_345});
    let failed =
        json!({"error": {"code": 502, "message": "upstream"}, "choices": [{"finish_reason": "error"}]});
    let done = json!({"choices": [{"delta": {"content": "Done."}, "finish_reason": "stop"}], "usage": usage});
    let rig = scripted([raw(&[failed]), raw(&[done])]);
    assert_eq!(solo(&rig, &["--agent", "openai-chat"]), 0);
    assert_eq!(rig.cost() - rig.server.usd(), "0.012345".parse().unwrap());
}

#[test]
fn a_model_that_turns_out_to_take_no_images_continues_without_them() {
    let look = || Reply::bash(super::tools::save_picture()).and_call("read", json!({"path": "shot"}));
    for refusal in [
        Reply::status(500).message("image input is not supported"),
        Reply::status(400).message("this model does not support multimodal requests"),
    ] {
        let rig = scripted([look(), refusal, look()]);
        assert_eq!(solo(&rig, &["--agent", "openai-chat"]), 0);
        assert_has(last(&rig).result(), "you cannot see images");
        assert!(!last(&rig).request.contains("image_url"));
    }
}

#[test]
fn images_that_were_sent_before_they_were_turned_off_do_not_hold_a_run_up() {
    let rig = improvised(|scene| match scene.nth {
        1 => Reply::bash(super::tools::save_picture()).and_call("read", json!({"path": "shot"})),
        2 => Reply::status(402),
        _ if scene.request.contains("image_url") => {
            Reply::status(400).message("this model does not support multimodal requests")
        }
        _ => Reply::done(),
    });
    assert_eq!(solo(&rig, &["--agent", "openai-chat"]), PAUSED);
    let rig = rig.config("[models.'gpt-5.5']\nimages = false");
    assert_eq!(resume(&rig, &[]), 0);
    assert!(!last(&rig).request.contains("image_url"));
}

#[test]
fn a_server_that_silently_drops_context_is_pointed_out() {
    let usage = json!({"prompt_tokens": 2048, "completion_tokens": 5});
    let done = json!({"choices": [{"delta": {"content": "Done."}, "finish_reason": "stop"}], "usage": usage});
    let rig = scripted([Reply::bash("seq 3000").and_bash("seq 3001"), raw(&[done])]);
    assert_eq!(solo(&rig, &["--agent", "openai-chat"]), 0);
    assert_has(&rig.cli(&["log"]), "counted only 2048 tokens");
}
