//! The scripted server refuses and bills as the real APIs do, or no test that leans on it means anything.

use std::time::Duration;

use serde_json::{Value, json};

use crate::support::*;

async fn post(server: &ModelServer, path: &str, body: &Value) -> String {
    let client = reqwest::Client::builder().no_proxy().tls_certs_only([]).build().unwrap();
    let request = client.post(format!("{}/v1/{path}", server.url)).bearer_auth(KEY);
    let request =
        request.header("anthropic-version", "2026-10-21").header("content-type", "application/json");
    request.body(body.to_string()).send().await.unwrap().text().await.unwrap()
}

fn asking(messages: Value) -> Value {
    json!({"model": "claude-opus-5-6", "max_tokens": 1000, "stream": true, "messages": messages})
}

#[tokio::test]
async fn malformed_requests_are_refused() {
    let server = ModelServer::start(|_| Reply::done());
    let user = json!({"role": "user", "content": "Hello"});
    let call = json!({"role": "assistant", "content": [{"type": "tool_use", "id": "a", "name": "bash", "input": {}}]});
    let mark = json!({"type": "text", "text": "x", "cache_control": {"type": "ephemeral"}});
    let cases = [
        ("messages", json!({"temperature": 1}), "temperature"),
        ("messages", asking(json!([user, {"role": "assistant", "content": "{"}])), "end with the user"),
        ("messages", asking(json!([user, call, user])), "needs its tool_result"),
        ("messages", asking(json!([{"role": "user", "content": vec![mark; 5]}])), "maximum of 4"),
        ("responses", json!({"input": [{"type": "reasoning", "summary": []}]}), "encrypted content"),
        ("responses", json!({"input": [{"type": "function_call", "call_id": "a"}]}), "needs its output"),
        ("chat/completions", json!({"messages": [{"role": "tool", "tool_call_id": "a"}]}), "must answer"),
    ];
    for (path, body, complaint) in cases {
        assert!(post(&server, path, &body).await.contains(complaint), "{complaint}");
        assert_eq!(server.take_refusals().len(), 1);
    }
}

#[tokio::test]
async fn thinking_is_bound_to_what_came_before_it() {
    let server = ModelServer::start(|_| Reply::done());
    let user = |text: &str| json!({"role": "user", "content": text});
    let stream = post(&server, "messages", &asking(json!([user("Hello")]))).await;
    let signature = stream.rsplit(r#""signature":""#).next().unwrap().split('"').next().unwrap();
    let thought = json!({"role": "assistant", "content": [{"type": "thinking", "thinking": "", "signature": signature}]});
    for (first, refusals) in [("Hello", 0), ("Hello, edited", 1)] {
        post(&server, "messages", &asking(json!([user(first), thought, user("Go on")]))).await;
        assert_eq!(server.take_refusals().len(), refusals);
    }
}

#[tokio::test]
async fn a_cached_prefix_lasts_five_minutes_from_its_last_use() {
    let server = ModelServer::start(|_| Reply::done());
    let block = json!({"type": "text", "text": "word ".repeat(1000), "cache_control": {"type": "ephemeral"}});
    for minutes in [0, 4, 4, 6] {
        server.advance(Duration::from_secs(minutes * 60));
        post(&server, "messages", &asking(json!([{"role": "user", "content": [block]}]))).await;
    }
    let read: Vec<_> = server.bill().iter().map(|(_, tokens)| tokens.read > 0).collect();
    assert_eq!(read, [false, true, true, false]);
}
