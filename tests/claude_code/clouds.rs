//! Bedrock and Vertex AI, set in Claude Code's own settings. Each mock builds the adder with one command.

use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::{Value, json};

use super::*;
use crate::support::{model::http::Incoming, web::Site};

fn events(request: &Incoming) -> [Value; 6] {
    let (block, delta, stop) = match String::from_utf8_lossy(&request.body).contains(r#""tool_result""#) {
        true => (
            json!({"type": "text", "text": ""}),
            json!({"type": "text_delta", "text": "From the cloud."}),
            "end_turn",
        ),
        false => (
            json!({"type": "tool_use", "id": "call_1", "name": "Bash", "input": {}}),
            json!({"type": "input_json_delta", "partial_json": json!({"command": build("+")}).to_string()}),
            "tool_use",
        ),
    };
    let message = json!({"id": stop, "type": "message", "role": "assistant", "model": "claude-opus-5-6", "content": [],
        "usage": {"input_tokens": 1000, "output_tokens": 1}});
    [
        json!({"type": "message_start", "message": message}),
        json!({"type": "content_block_start", "index": 0, "content_block": block}),
        json!({"type": "content_block_delta", "index": 0, "delta": delta}),
        json!({"type": "content_block_stop", "index": 0}),
        json!({"type": "message_delta", "delta": {"stop_reason": stop}, "usage": {"output_tokens": 100}}),
        json!({"type": "message_stop"}),
    ]
}

/// A frame of Amazon's event stream: two lengths, a checksum, headers, the payload and a checksum.
fn frame(event: &Value) -> Vec<u8> {
    let header = |(name, value): (&str, &str)| {
        [&[name.len() as u8], name.as_bytes(), &[7, 0, value.len() as u8], value.as_bytes()].concat()
    };
    let headers =
        [(":event-type", "chunk"), (":content-type", "application/json"), (":message-type", "event")]
            .map(header)
            .concat();
    let payload = json!({"bytes": BASE64_STANDARD.encode(event.to_string())}).to_string();
    let checked = |bytes: Vec<u8>| [&bytes[..], &crc32fast::hash(&bytes).to_be_bytes()].concat();
    let lengths = [headers.len() + payload.len() + 16, headers.len()]
        .map(|length| (length as u32).to_be_bytes())
        .concat();
    checked([checked(lengths), headers, payload.into()].concat())
}

fn on_cloud(variables: Value, config: &str, hosts: &[&str], site: &Site) -> Rig {
    let rig = Rig::new().config("browser = '/nowhere'").with_claude_code_signed_out(config);
    rig.write("home/.claude/settings.json", json!({"env": variables}).to_string());
    rig.behind_proxy(&hosts.iter().map(|host| (*host, site.port)).collect::<Vec<_>>())
}

#[track_caller]
fn assert_works(rig: &Rig, site: &Site, path_end: &str) {
    assert!(rig.try_cli(&["doctor"]).stdout.contains("ok    claude-code"));
    assert_eq!(rig.run(&SOLO), 0);
    assert!(rig.cli(&["log"]).contains("From the cloud.") && !rig.cost().is_zero());
    let visits = site.visits(|request| (request.path.clone(), request.headers.get("authorization").cloned()));
    let signed_in = |(path, login): &(String, Option<String>)| {
        path.ends_with(path_end) && login.as_deref() == Some("Bearer cloud-token")
    };
    assert!(visits.iter().any(signed_in), "{visits:?}");
}

#[test]
fn bedrock_works_with_a_key_and_doctor_says_what_is_missing_without_one() {
    offline(|| {
        let site = Site::start(|request| match request.path.ends_with("-stream") {
            true => {
                (200, "application/vnd.amazon.eventstream", events(request).iter().flat_map(frame).collect())
            }
            false => (200, "application/json", json!({"inferenceProfileSummaries": []}).to_string().into()),
        });
        let hosts = ["bedrock-runtime.us-east-1.amazonaws.com", "bedrock.us-east-1.amazonaws.com"];
        let variables = json!({"CLAUDE_CODE_USE_BEDROCK": "1", "AWS_REGION": "us-east-1"});
        let rig = on_cloud(variables, "pass_env = ['AWS_BEARER_TOKEN_BEDROCK']", &hosts, &site);
        let report = rig.try_cli(&["doctor"]).stdout;
        assert!(
            report.contains("FAIL  claude-code") && report.contains("AWS_BEARER_TOKEN_BEDROCK"),
            "{report}"
        );
        assert_works(
            &rig.env("AWS_BEARER_TOKEN_BEDROCK", "cloud-token"),
            &site,
            "invoke-with-response-stream",
        );
    });
}

#[test]
fn vertex_works_with_the_login_of_gcloud() {
    offline(|| {
        let site = Site::start(|request| {
            match String::from_utf8_lossy(&request.body).contains("refresh_token=lasting") {
                true => (
                    200,
                    "application/json",
                    json!({"access_token": "cloud-token", "expires_in": 3600}).to_string().into(),
                ),
                false => (
                    200,
                    "text/event-stream",
                    events(request)
                        .map(|event| format!("event: {}\ndata: {event}\n\n", event["type"].as_str().unwrap()))
                        .concat()
                        .into(),
                ),
            }
        });
        let variables = json!({"CLAUDE_CODE_USE_VERTEX": "1", "CLOUD_ML_REGION": "global", "ANTHROPIC_VERTEX_PROJECT_ID": "own"});
        let rig = on_cloud(variables, "", &["aiplatform.googleapis.com", "oauth2.googleapis.com"], &site);
        assert!(rig.try_cli(&["doctor"]).stdout.contains("gcloud auth application-default login"));
        let login = json!({"type": "authorized_user", "client_id": "id", "client_secret": "public", "refresh_token": "lasting"});
        rig.write("home/.config/gcloud/application_default_credentials.json", login.to_string());
        assert_works(&rig, &site, ":streamRawPredict");
    });
}
