//! The messages of Claude Code's stream-json, with the fields that we use. Other kinds and fields are ignored.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::Value;

use crate::agent::external::{Dollars, Malformed, Tokens};

#[derive(Debug, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Message {
    StreamEvent {
        event: StreamEvent,
        parent_tool_use_id: Option<String>,
    },
    Assistant(Assistant),
    User(User),
    CommandLifecycle {
        command_uuid: String,
        state: String,
    },
    ControlRequest {
        request_id: String,
        request: ControlRequest,
    },
    ControlResponse {
        response: ControlResponse,
    },
    RateLimitEvent {
        rate_limit_info: RateLimit,
    },
    System(System),
    Result(TurnResult),
    #[serde(other)]
    Unknown,
}

impl Message {
    pub fn decode(line: &[u8]) -> Result<Self, Malformed> {
        #[derive(Deserialize)]
        struct Kind {
            r#type: String,
        }

        serde_json::from_slice(line).or_else(|error| match serde_json::from_slice::<Kind>(line) {
            Ok(kind) => Err(Malformed::new(&kind.r#type, error)),
            // Launchers and plug-ins print lines of their own.
            Err(_) => Ok(Self::Unknown),
        })
    }

    pub fn is_from_subagent(&self) -> bool {
        matches!(
            self,
            Self::StreamEvent { parent_tool_use_id: Some(_), .. }
                | Self::Assistant(Assistant { parent_tool_use_id: Some(_), .. })
                | Self::User(User { parent_tool_use_id: Some(_), .. })
        )
    }
}

/// Whether the turn would never end if a message of this kind were skipped.
pub fn is_essential(kind: &str) -> bool {
    matches!(kind, "result" | "control_request" | "control_response")
}

#[derive(Debug, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum StreamEvent {
    MessageStart {
        message: ReplyStart,
    },
    ContentBlockDelta {
        delta: Delta,
    },
    MessageDelta {
        delta: ReplyEnd,
        usage: ReplyUsage<Option<Tokens>>,
    },
    #[serde(other)]
    Unknown,
}

#[derive(Debug, Deserialize)]
pub struct ReplyStart {
    pub model: String,
    pub usage: ReplyUsage<Tokens>,
}

#[derive(Debug, Deserialize)]
pub struct ReplyEnd {
    /// Null in the closing event that the program makes up for a reply that it aborts.
    #[serde(deserialize_with = "Option::deserialize")]
    pub stop_reason: Option<String>,
}

/// The API always counts input at a reply's start, and may count it again at the end.
#[derive(Debug, Deserialize)]
pub struct ReplyUsage<Input> {
    pub input_tokens: Input,
    pub output_tokens: Tokens,
    pub cache_read_input_tokens: Option<Tokens>,
    pub cache_creation_input_tokens: Option<Tokens>,
    pub cache_creation: Option<CacheCreation>,
}

#[derive(Debug, Deserialize)]
pub struct CacheCreation {
    pub ephemeral_1h_input_tokens: Option<Tokens>,
}

#[derive(Debug, Deserialize)]
#[serde(tag = "type")]
pub enum Delta {
    #[serde(rename = "text_delta")]
    Text { text: String },
    #[serde(rename = "thinking_delta")]
    Thinking { thinking: String },
    #[serde(rename = "input_json_delta")]
    ToolInput { partial_json: String },
    #[serde(other)]
    Unknown,
}

#[derive(Debug, Deserialize)]
pub struct Assistant {
    pub message: Body<Vec<AssistantBlock>>,
    /// The program's name for the kind of API error that this message reports.
    pub error: Option<String>,
    parent_tool_use_id: Option<String>,
}

#[derive(Debug, Deserialize)]
pub struct Body<Content> {
    pub content: Content,
}

#[derive(Debug, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum AssistantBlock {
    Text {},
    #[serde(alias = "server_tool_use", alias = "mcp_tool_use")]
    ToolUse {
        id: String,
        name: String,
        input: Value,
    },
    #[serde(other)]
    Unknown,
}

#[derive(Debug, Deserialize)]
pub struct User {
    pub message: Body<UserContent>,
    pub uuid: Option<String>,
    /// The program echoes a message of ours when the model gets it.
    #[serde(default, rename = "isReplay")]
    pub is_replay: bool,
    /// Each tool has a form of its own. See `FileChange`.
    #[serde(default)]
    pub tool_use_result: Value,
    parent_tool_use_id: Option<String>,
}

#[derive(Debug, Deserialize)]
#[serde(untagged, expecting = "its content is neither text nor a list of complete blocks")]
pub enum UserContent {
    Text(#[expect(dead_code, reason = "only its type matters")] String),
    Blocks(Vec<UserBlock>),
}

#[derive(Debug, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum UserBlock {
    ToolResult {
        tool_use_id: String,
        #[serde(default)]
        content: Value,
        is_error: Option<bool>,
    },
    #[serde(other)]
    Unknown,
}

/// The result of an Edit, which has the two strings, or of a Write, which has the content.
#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct FileChange<'a> {
    pub file_path: &'a str,
    pub original_file: Option<&'a str>,
    pub content: Option<&'a str>,
    pub old_string: Option<&'a str>,
    pub new_string: Option<&'a str>,
    #[serde(default)]
    pub replace_all: bool,
}

#[derive(Debug, Deserialize)]
#[serde(tag = "subtype", rename_all = "snake_case")]
pub enum ControlRequest {
    CanUseTool {
        input: Value,
    },
    HookCallback {},
    #[serde(other)]
    Unknown,
}

#[derive(Debug, Deserialize)]
pub struct ControlResponse {
    pub request_id: String,
    /// Its form depends on the request.
    #[serde(default)]
    response: Value,
    error: Option<String>,
}

impl ControlResponse {
    /// Reads the answer to `get_usage`.
    pub fn total(self) -> Result<RunningTotal, Malformed> {
        #[derive(Deserialize)]
        struct Answer {
            session: RunningTotal,
        }

        let total = match self.error {
            Some(error) => Err(error),
            None => Answer::deserialize(self.response)
                .map(|answer| answer.session)
                .map_err(|error| error.to_string()),
        };
        total.map_err(|problem| Malformed::new(&self.request_id, problem))
    }
}

/// What the session has spent, subagents and compaction included.
#[derive(Debug, Deserialize)]
pub struct RunningTotal {
    pub total_cost_usd: Dollars,
    #[serde(alias = "modelUsage")]
    pub model_usage: BTreeMap<String, ModelUsage>,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ModelUsage {
    pub input_tokens: Tokens,
    pub output_tokens: Tokens,
    pub cache_read_input_tokens: Tokens,
    pub cache_creation_input_tokens: Tokens,
    /// A part of the count above, which not every version reports.
    #[serde(default)]
    pub cache_creation_ephemeral_1h_input_tokens: Tokens,
    pub cost_basis: Option<String>,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct RateLimit {
    pub status: String,
    pub resets_at: Option<f64>,
    pub is_using_overage: Option<bool>,
}

#[derive(Debug, Deserialize)]
#[serde(tag = "subtype", rename_all = "snake_case")]
pub enum System {
    Init {
        mcp_servers: Vec<McpStatus>,
    },
    SessionStateChanged {
        state: String,
    },
    Status {
        status: Option<String>,
    },
    ApiRetry(Retry),
    CompactBoundary {
        compact_metadata: Option<Compaction>,
    },
    TaskStarted {
        task_id: String,
        task_type: Option<String>,
    },
    TaskNotification {
        task_id: String,
    },
    #[serde(other)]
    Unknown,
}

#[derive(Debug, Deserialize)]
pub struct McpStatus {
    pub name: String,
    pub status: String,
}

#[derive(Debug, Deserialize)]
pub struct Retry {
    pub attempt: u64,
    pub retry_delay_ms: f64,
    pub error: Option<String>,
}

#[derive(Debug, Deserialize)]
pub struct Compaction {
    pub pre_tokens: Option<Tokens>,
}

#[derive(Debug, Deserialize)]
pub struct TurnResult {
    pub subtype: String,
    pub is_error: bool,
    /// May be null, but not absent: a refusal shows nowhere else.
    #[serde(deserialize_with = "Option::deserialize")]
    pub stop_reason: Option<String>,
    pub terminal_reason: Option<String>,
    pub api_error_status: Option<u16>,
    pub result: Option<String>,
    #[serde(default)]
    pub errors: Vec<String>,
    #[serde(flatten)]
    pub total: RunningTotal,
}

/// What `claude auth status` prints.
#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct AuthStatus {
    pub logged_in: bool,
    pub auth_method: Option<String>,
    pub api_provider: Option<String>,
    pub api_key_source: Option<String>,
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn decode(message: &Value) -> Result<Message, Malformed> {
        Message::decode(message.to_string().as_bytes())
    }

    /// Renames each field in turn, and expects an error that names it.
    fn assert_required(message: &Value, fields: &[&str]) {
        decode(message).unwrap();
        for field in fields {
            let renamed = message.to_string().replace(&format!("\"{field}\":"), "\"renamed\":");
            let said = Message::decode(renamed.as_bytes()).unwrap_err().describe("claude");
            assert!(
                said.replace("model_usage", "modelUsage").contains(&format!("missing field `{field}`")),
                "{said}"
            );
        }
    }

    fn stream(event: &Value) -> Value {
        json!({"type": "stream_event", "event": event, "parent_tool_use_id": null, "new_field": 1})
    }

    fn result() -> Value {
        let counts = json!({"inputTokens": 20, "outputTokens": 2, "cacheReadInputTokens": 7,
            "cacheCreationInputTokens": 5, "cacheCreationEphemeral1hInputTokens": 3});
        json!({"stop_reason": null, "total_cost_usd": 0.1 + 0.2, "modelUsage": {"opus": counts},
            "is_error": false, "subtype": "success", "api_error_status": null, "type": "result"})
    }

    #[test]
    fn unknown_kinds_and_foreign_lines_are_ignored() {
        for line in [r#"{"type":"new_kind","usage":3}"#, r#"{"level":"info"}"#, "{ not JSON"] {
            assert!(matches!(Message::decode(line.as_bytes()), Ok(Message::Unknown)), "{line}");
        }
        let system = decode(&json!({"type": "system", "subtype": "new_kind", "state": 3}));
        assert!(matches!(system, Ok(Message::System(System::Unknown))));
        let delta =
            stream(&json!({"type": "content_block_delta", "delta": {"type": "new_delta", "text": 3}}));
        assert!(matches!(
            decode(&delta),
            Ok(Message::StreamEvent { event: StreamEvent::ContentBlockDelta { delta: Delta::Unknown }, .. })
        ));
    }

    #[test]
    fn a_result_has_exact_dollars_and_every_count() {
        let Ok(Message::Result(TurnResult { total, .. })) = decode(&result()) else { panic!() };
        assert_eq!(total.total_cost_usd.0, "0.3".parse().unwrap());
        assert_eq!(total.model_usage["opus"].cache_creation_ephemeral_1h_input_tokens, Tokens(3));
    }

    #[test]
    fn a_result_needs_its_cost_usage_and_stop_reason() {
        let fields = [
            "total_cost_usd",
            "modelUsage",
            "outputTokens",
            "cacheReadInputTokens",
            "stop_reason",
            "is_error",
        ];
        assert_required(&result(), &fields);
        let mut negative = result();
        negative["total_cost_usd"] = json!(-1);
        assert!(is_essential(&decode(&negative).unwrap_err().kind));
    }

    #[test]
    fn a_reply_needs_its_model_usage_and_stop_reason() {
        let message = json!({"model": "opus", "usage": {"input_tokens": 9, "output_tokens": 1}});
        assert_required(
            &stream(&json!({"type": "message_start", "message": message})),
            &["model", "usage", "input_tokens"],
        );
        let end = json!({"type": "message_delta", "delta": {"stop_reason": "end_turn"}, "usage": {"output_tokens": 4}});
        assert_required(&stream(&end), &["stop_reason", "usage", "output_tokens"]);
    }

    #[test]
    fn a_total_that_is_refused_or_incomplete_is_reported() {
        let total = |response| ControlResponse::deserialize(response).unwrap().total();
        let answer = |session| json!({"request_id": "get_usage", "response": {"session": session}});
        assert!(total(answer(json!({"total_cost_usd": 0, "model_usage": {}}))).is_ok());
        let said = total(answer(json!({"cost": 1, "model_usage": {}}))).unwrap_err().describe("claude");
        assert!(said.contains("`get_usage`") && said.contains("total_cost_usd"), "{said}");
        let refused = total(json!({"request_id": "get_usage", "error": "unsupported"}));
        assert!(refused.unwrap_err().describe("claude").ends_with("unsupported"));
    }
}
