//! Decoding of each wire, wherever the network cuts the stream.

use futures_util::{FutureExt, StreamExt, stream::iter};
use proptest::{
    prelude::*,
    sample::Index,
    test_runner::{Config, RngSeed},
};
use serde_json::{Value, json};

use super::*;
use crate::run::Usage;

const USAGE: Usage = Usage { input: 7, cache_read: 100, cache_write: 20, cache_write_1h: 0, output: 41 };

fn framed(events: &[Value], newline: &str) -> Vec<u8> {
    events
        .iter()
        .flat_map(|event| format!(": alive{newline}data: {event}{newline}{newline}").into_bytes())
        .collect()
}

/// The reply, the bill and the text that was shown.
fn decode(wire: &dyn Wire, chunks: Vec<Vec<u8>>) -> (Result<Reply, Failure>, Tally, String) {
    let (mut tally, mut shown) = (Tally { billable: true, ..Tally::default() }, String::new());
    let mut watcher = |piece: Piece, _: &Tally| {
        if let Piece::Text(text) = piece {
            shown.push_str(text);
        }
    };
    let chunks = iter(chunks).map(|chunk| Ok(chunk.into()));
    let reply = stream::read(chunks, wire.decoder(), &mut tally, &mut watcher).now_or_never().unwrap();
    (reply, tally, shown)
}

fn whole(wire: &dyn Wire, events: &[Value]) -> (Result<Reply, Failure>, Tally, String) {
    decode(wire, vec![framed(events, "\n")])
}

fn halves(text: &str) -> [&str; 2] {
    text.split_at(text.floor_char_boundary(text.len() / 2)).into()
}

fn message(text: &str, arguments: &str) -> Vec<Value> {
    let usage = json!({"input_tokens": 7, "cache_read_input_tokens": 100, "cache_creation_input_tokens": 20});
    let start = |index, block| json!({"type": "content_block_start", "index": index, "content_block": block});
    let delta = |index, delta| json!({"type": "content_block_delta", "index": index, "delta": delta});
    let mut events =
        vec![json!({"type": "message_start", "message": {"usage": usage}}), json!({"type": "new"})];
    events.push(start(0, json!({"type": "text", "text": ""})));
    events.extend(halves(text).map(|part| delta(0, json!({"type": "text_delta", "text": part}))));
    events.push(start(1, json!({"type": "tool_use", "id": "a", "name": "bash"})));
    events.extend(
        halves(arguments).map(|part| delta(1, json!({"type": "input_json_delta", "partial_json": part}))),
    );
    let usage = json!({"output_tokens": 41, "input_tokens": null});
    events.push(json!({"type": "message_delta", "delta": {"stop_reason": "tool_use"}, "usage": usage}));
    events.push(json!({"type": "message_stop"}));
    events
}

fn response(text: &str, arguments: &str) -> Vec<Value> {
    let done = |item| json!({"type": "response.output_item.done", "item": item});
    let details = json!({"cached_tokens": 100, "cache_write_tokens": 20});
    let usage = json!({"input_tokens": 127, "input_tokens_details": details, "output_tokens": 41});
    let mut events =
        Vec::from(halves(text).map(|part| json!({"type": "response.output_text.delta", "delta": part})));
    events.push(done(json!({"type": "message", "content": [{"type": "output_text", "text": text}]})));
    events
        .push(done(json!({"type": "function_call", "call_id": "a", "name": "bash", "arguments": arguments})));
    events.push(json!({"type": "response.completed", "response": {"usage": usage}}));
    events
}

fn chunk(delta: Value) -> Value {
    json!({"choices": [{"index": 0, "delta": delta, "finish_reason": null}], "usage": null})
}

fn finish(reason: &str, usage: Value) -> Value {
    json!({"choices": [{"delta": {}, "finish_reason": reason}], "usage": usage})
}

fn completion(text: &str, arguments: &str) -> Vec<Value> {
    let call = |call| chunk(json!({"tool_calls": [call]}));
    let details = json!({"cached_tokens": 100, "cache_write_tokens": 20});
    let mut events = Vec::from(halves(text).map(|part| chunk(json!({"content": part}))));
    events.push(call(json!({"index": 0, "id": "a", "function": {"name": "bash"}})));
    events.extend(halves(arguments).map(|part| call(json!({"index": 0, "function": {"arguments": part}}))));
    events.push(finish(
        "tool_calls",
        json!({"prompt_tokens": 127, "prompt_tokens_details": details, "completion_tokens": 41}),
    ));
    events
}

fn each_wire(text: &str, input: &Value) -> [(&'static dyn Wire, Vec<Value>); 3] {
    let arguments = &input.to_string();
    [
        (&Anthropic, message(text, arguments)),
        (&Responses, response(text, arguments)),
        (&Chat, completion(text, arguments)),
    ]
}

fn any_json() -> impl Strategy<Value = Value> {
    let leaf =
        prop_oneof![Just(Value::Null), any::<u64>().prop_map(Value::from), ".{0,4}".prop_map(Value::from)];
    leaf.prop_flat_map(|leaf| {
        prop_oneof![Just(leaf.clone()), Just(json!([leaf])), Just(json!({"type": leaf}))]
    })
}

/// Replaces the value that `path` leads to.
fn damage(value: &mut Value, path: &[Index], with: Value) {
    let inner = path.first().and_then(|step| {
        let mut parts: Vec<_> = match &mut *value {
            Value::Array(items) => items.iter_mut().collect(),
            Value::Object(fields) => fields.values_mut().collect(),
            _ => Vec::new(),
        };
        (!parts.is_empty()).then(|| parts.swap_remove(step.index(parts.len())))
    });
    match inner {
        Some(inner) => damage(inner, &path[1..], with),
        None => *value = with,
    }
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() })]

    #[test]
    fn a_reply_is_the_same_at_any_chunk_boundary(
        text in any::<String>(),
        command in any::<String>(),
        cuts in any::<Vec<Index>>(),
        newline in "\n|\r\n",
    ) {
        let input = json!({"command": command});
        for (wire, events) in each_wire(&text, &input) {
            let bytes = framed(&events, &newline);
            let mut cuts: Vec<_> = cuts.iter().map(|cut| cut.index(bytes.len())).chain([0, bytes.len()]).collect();
            cuts.sort_unstable();
            let (reply, tally, shown) = decode(wire, cuts.windows(2).map(|at| bytes[at[0]..at[1]].to_vec()).collect());
            let reply = reply.unwrap();
            assert_eq!((&reply.text, &shown, &reply.stop), (&text, &text, &Stop::Done));
            assert_eq!(reply.calls, [Call { id: "a".into(), name: "bash".into(), input: Ok(input.clone()) }]);
            assert_eq!((tally.usage, tally.complete), (USAGE, true));
        }
    }

    #[test]
    fn a_stream_cut_anywhere_is_never_a_reply(cut in any::<Index>()) {
        for (wire, events) in each_wire("Héllo", &json!({"command": "rm -r build/tmp"})) {
            let bytes = framed(&events, "\n");
            let (reply, tally, _) = decode(wire, vec![bytes[..cut.index(bytes.len())].to_vec()]);
            assert!(matches!(reply, Err(Failure::Transient { .. })) && tally.billable, "{reply:?}");
        }
    }

    #[test]
    fn a_field_of_the_wrong_type_never_lets_half_a_call_through(
        event in any::<Index>(),
        path in prop::collection::vec(any::<Index>(), 1..6),
        with in any_json(),
    ) {
        let input = json!({"command": "rm -r build/tmp"});
        for (wire, mut events) in each_wire("Hello", &input) {
            damage(event.get_mut(&mut events), &path, with.clone());
            let calls = whole(wire, &events).0.map(|reply| reply.calls).unwrap_or_default();
            let commands = calls.iter().filter_map(|call| call.input.as_ref().ok()?.get("command"));
            commands.for_each(|command| assert_eq!(*command, input["command"]));
        }
    }
}

#[test]
fn an_endless_event_is_refused_and_endless_text_is_shown_but_not_kept() {
    let (reply, ..) =
        decode(&Anthropic, [b"data: ".to_vec()].into_iter().chain(vec![vec![b'x'; 1 << 20]; 10]).collect());
    assert_eq!(reply, Err(Failure::rejected("one event in the reply passed 8 MiB")));

    let mut events = vec![chunk(json!({"content": "x".repeat(100_000)})); 30];
    events.push(finish("stop", Value::Null));
    let (reply, _, shown) = whole(&Chat, &events);
    assert_eq!((reply.unwrap().text.len(), shown.len()), (1_000_000, 3_000_000));
}

#[test]
fn an_error_before_any_output_is_free() {
    let error = json!({"type": "error", "error": {"type": "overloaded_error", "message": "Overloaded"}});
    let (reply, tally, _) = whole(&Anthropic, std::slice::from_ref(&error));
    assert!(matches!(reply, Err(Failure::Transient { .. })) && !tally.billable);
    assert!(whole(&Anthropic, &[message("", "").remove(0), error]).1.billable);
}

#[test]
fn calls_are_told_apart_without_indexes_or_ids() {
    let call = |path: &str| json!({"name": "read", "arguments": json!({"path": path}).to_string()});
    for calls in [
        json!([{"id": "a", "function": call("x")}, {"id": "b", "function": call("y")}]),
        json!([{"index": 0, "id": "a", "function": call("x")}, {"index": 0, "id": "b", "function": call("y")}]),
        json!([{"index": 0, "id": "a", "function": call("x")}, {"index": 1, "id": "a", "function": call("y")}]),
        json!([{"function": call("x")}, {"function": {"name": "read", "arguments": {"path": "y"}}}]),
    ] {
        let reply =
            whole(&Chat, &[chunk(json!({"tool_calls": calls})), finish("stop", Value::Null)]).0.unwrap();
        let inputs: Vec<_> = reply.calls.iter().map(|call| call.input.clone().unwrap()).collect();
        assert_eq!(inputs, [json!({"path": "x"}), json!({"path": "y"})], "{calls}");
        assert_ne!(reply.calls[0].id, reply.calls[1].id);
    }
}

#[test]
fn reasoning_goes_back_in_the_form_in_which_it_came() {
    for field in ["reasoning", "reasoning_content"] {
        let events = [chunk(json!({field: "Hm"})), chunk(json!({field: "m."})), finish("stop", Value::Null)];
        assert_eq!(whole(&Chat, &events).0.unwrap().items[0][field], "Hmm.");
    }
    let detail = |text, signature| json!([{"type": "reasoning.text", "index": 0, "text": text, "signature": signature}]);
    let parts = [detail("Hm", None), detail("m.", None), detail("", Some("sealed"))];
    let mut events = Vec::from(parts.map(|part| chunk(json!({"reasoning_details": part}))));
    events.push(finish("stop", Value::Null));
    assert_eq!(
        whole(&Chat, &events).0.unwrap().items[0]["reasoning_details"],
        detail("Hmm.", Some("sealed"))
    );
}

#[test]
fn a_cost_that_the_server_states_is_exact() {
    let usage = json!({"prompt_tokens": 1, "completion_tokens": 1, "cost": 1.25e-7});
    assert_eq!(whole(&Chat, &[finish("stop", usage)]).1.charged.unwrap().exact(), "0.000000125");
}
