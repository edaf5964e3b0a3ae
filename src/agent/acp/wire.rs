//! The messages that an ACP agent sends, built from the protocol's own types.
//!
//! The types defined here cover extensions, and the places where the schema crate is too lenient (it reads
//! a malformed cost or usage as none) or too strict (it refuses kinds of update that it does not know).

use agent_client_protocol_schema::v1::{
    Cost, Error, Meta, PermissionOptionId, PermissionOptionKind, RequestId, SessionConfigOption, SessionId,
    StopReason, TextContent, ToolCallUpdate, Usage,
};
use serde::{Deserialize, de::IgnoredAny};
use serde_json::{Value, value::RawValue};

use crate::agent::external::Malformed;

#[derive(Debug)]
pub enum Message<'a> {
    Update(Update),
    AuthStatus { on_plan: bool },
    Permission { id: RequestId, request: Result<PermissionRequest, Malformed> },
    UnknownRequest { id: RequestId },
    Answer { id: RequestId, answer: Answer<'a> },
    Unknown,
}

/// The parts stay unparsed until the method or the request says what they are.
#[derive(Deserialize)]
struct Envelope<'a> {
    id: Option<RequestId>,
    method: Option<String>,
    #[serde(borrow)]
    params: Option<&'a RawValue>,
    #[serde(borrow)]
    result: Option<&'a RawValue>,
    #[serde(borrow)]
    error: Option<&'a RawValue>,
}

impl<'a> Message<'a> {
    pub fn decode(line: &'a [u8]) -> Result<Self, Malformed> {
        // Launchers and plug-ins print lines of their own.
        let Ok(Envelope { id, method, params, result, error }) = serde_json::from_slice(line) else {
            return Ok(Self::Unknown);
        };
        Ok(match (method.as_deref(), id) {
            (Some(method @ "session/update"), _) => {
                Self::Update(parse::<UpdateParams>(method, params)?.update)
            }
            (Some(method @ "_auth/status_update"), _) => Self::AuthStatus {
                on_plan: parse::<AuthParams>(method, params)?.auth_status.kind == "account",
            },
            (Some(method @ "session/request_permission"), Some(id)) => {
                Self::Permission { id, request: parse(method, params) }
            }
            (Some(_), Some(id)) => Self::UnknownRequest { id },
            (None, Some(id)) => Self::Answer { id, answer: Answer { result, error } },
            (_, None) => Self::Unknown,
        })
    }
}

/// An absent or null part reads as an object with no fields.
fn parse<'a, T: Deserialize<'a>>(kind: &str, part: Option<&'a RawValue>) -> Result<T, Malformed> {
    serde_json::from_str(part.map_or("{}", RawValue::get)).map_err(|error| Malformed::new(kind, error))
}

#[derive(Debug)]
pub struct Answer<'a> {
    result: Option<&'a RawValue>,
    error: Option<&'a RawValue>,
}

impl<'a> Answer<'a> {
    pub fn error(&self) -> Result<Option<Error>, Malformed> {
        self.error.map(|error| parse("error", Some(error))).transpose()
    }

    pub fn result<T: Deserialize<'a>>(&self, method: &str) -> Result<T, Malformed> {
        parse(method, self.result)
    }
}

/// A value that a later version of the protocol, or another agent, may give in a form that we do not know.
#[derive(Debug, PartialEq, Deserialize)]
#[serde(untagged)]
pub enum Extensible<T> {
    Known(T),
    Unknown(IgnoredAny),
}

impl<T> Extensible<T> {
    pub fn known(&self) -> Option<&T> {
        match self {
            Self::Known(value) => Some(value),
            Self::Unknown(_) => None,
        }
    }
}

#[derive(Deserialize)]
struct UpdateParams {
    update: Update,
}

#[derive(Debug, Deserialize)]
#[serde(tag = "sessionUpdate", rename_all = "snake_case")]
pub enum Update {
    AgentMessageChunk {
        content: Chunk,
    },
    AgentThoughtChunk {
        content: Chunk,
    },
    #[serde(alias = "tool_call_update")]
    ToolCall(Box<ToolCallUpdate>),
    #[serde(rename = "usage_update")]
    Usage(UsageUpdate),
    #[serde(rename = "session_info_update")]
    SessionInfo {
        #[serde(rename = "_meta")]
        meta: Option<Meta>,
    },
    #[serde(other)]
    Unknown,
}

#[derive(Debug, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Chunk {
    Text(Box<TextContent>),
    #[serde(other)]
    Unknown,
}

impl Chunk {
    pub fn text(&self) -> &str {
        match self {
            Self::Text(content) => &content.text,
            Self::Unknown => "",
        }
    }
}

#[derive(Debug, Deserialize)]
pub struct UsageUpdate {
    pub used: u64,
    pub size: u64,
    pub cost: Option<Cost>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct AuthParams {
    auth_status: AuthStatus,
}

#[derive(Deserialize)]
struct AuthStatus {
    kind: String,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct PermissionRequest {
    pub tool_call: Box<ToolCallUpdate>,
    pub options: Vec<PermissionOption>,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct PermissionOption {
    pub option_id: PermissionOptionId,
    pub kind: Extensible<PermissionOptionKind>,
}

/// The answer to `session/new`, `session/load` or `session/resume`. Only the first has the id.
/// A change of a config option is answered with the options too.
#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct OpenedSession {
    pub session_id: Option<SessionId>,
    /// How agents offered models before there were config options.
    pub models: Option<Models>,
    pub config_options: Option<Vec<Extensible<SessionConfigOption>>>,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Models {
    pub current_model_id: Option<String>,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct TurnEnd {
    pub stop_reason: Extensible<StopReason>,
    usage: Option<Value>,
}

impl TurnEnd {
    /// Apart from the rest, since a count that cannot be read does not undo the turn.
    pub fn usage(&self) -> Result<Option<Usage>, Malformed> {
        self.usage
            .as_ref()
            .map(Usage::deserialize)
            .transpose()
            .map_err(|error| Malformed::new("usage", error))
    }
}

#[derive(Debug, Deserialize)]
pub struct SteeringAnswer {
    pub outcome: String,
}

/// What the adapters add to an error, in its `data`.
#[derive(Debug, Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ErrorData {
    pub message: Option<Extensible<String>>,
    pub details: Option<Extensible<String>>,
    pub error_kind: Option<Extensible<String>>,
    pub resets_at: Option<Extensible<String>>,
}

/// One agent's addition to a message. In another form it is another agent's, so that counts as absent.
fn extension<'a, T: Deserialize<'a>>(meta: Option<&'a Meta>, name: &str) -> Option<T> {
    T::deserialize(meta?.get(name)?).ok()
}

pub fn supports_steering(meta: Option<&Meta>) -> bool {
    #[derive(Deserialize)]
    struct Steering {
        supported: bool,
    }

    extension::<Steering>(meta, "steering").is_some_and(|steering| steering.supported)
}

pub fn terminal_output(meta: Option<&Meta>) -> &str {
    #[derive(Deserialize)]
    struct Output<'a> {
        data: &'a str,
    }

    extension::<Output>(meta, "terminal_output_delta").map_or("", |output| output.data)
}

pub fn reports_codex_error(meta: Option<&Meta>) -> bool {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Codex {
        thread_status: Status,
    }
    #[derive(Deserialize)]
    struct Status {
        r#type: String,
    }

    extension::<Codex>(meta, "codex").is_some_and(|codex| codex.thread_status.r#type == "systemError")
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn update(update: &Value) -> Result<Update, String> {
        let line =
            json!({"method": "session/update", "params": {"sessionId": "s", "update": update}}).to_string();
        match Message::decode(line.as_bytes()) {
            Ok(Message::Update(update)) => Ok(update),
            Ok(other) => panic!("{other:?}"),
            Err(malformed) => Err(malformed.describe("codex")),
        }
    }

    fn turn_end(result: &Value) -> Result<TurnEnd, String> {
        let line = json!({"id": 3, "result": result}).to_string();
        let Ok(Message::Answer { answer, .. }) = Message::decode(line.as_bytes()) else { panic!() };
        answer.result("session/prompt").map_err(|malformed| malformed.describe("codex"))
    }

    #[test]
    fn unknown_kinds_fields_and_foreign_lines_are_ignored() {
        for line in [r#"{"method":"new/kind","params":3}"#, r#"{"level":"info"}"#, "{ not JSON"] {
            assert!(matches!(Message::decode(line.as_bytes()), Ok(Message::Unknown)), "{line}");
        }
        assert!(matches!(
            Message::decode(br#"{"id":0,"method":"new/kind"}"#),
            Ok(Message::UnknownRequest { .. })
        ));
        assert!(matches!(update(&json!({"sessionUpdate": "new_kind", "content": 3})), Ok(Update::Unknown)));
        for (content, text) in
            [(json!({"type": "text", "text": "Hi", "new": 1}), "Hi"), (json!({"type": "video"}), "")]
        {
            let chunk = update(&json!({"sessionUpdate": "agent_message_chunk", "content": content}));
            assert!(matches!(chunk, Ok(Update::AgentMessageChunk { content }) if content.text() == text));
        }
        let end = turn_end(&json!({"stopReason": "new_reason"})).unwrap();
        assert_eq!(end.stop_reason.known(), None);
    }

    #[test]
    fn a_cost_may_be_absent_but_not_incomplete() {
        let usage =
            |cost| update(&json!({"sessionUpdate": "usage_update", "used": 9, "size": 99, "cost": cost}));
        assert!(matches!(usage(Value::Null), Ok(Update::Usage(UsageUpdate { used: 9, cost: None, .. }))));
        assert!(
            usage(json!({"value": 0.5, "currency": "USD"})).unwrap_err().contains("missing field `amount`")
        );
    }

    #[test]
    fn a_turn_needs_its_stop_reason_and_a_complete_usage_or_none() {
        assert!(turn_end(&json!({"reason": "refusal"})).unwrap_err().contains("missing field `stopReason`"));
        let usage = |usage| turn_end(&json!({"stopReason": "end_turn", "usage": usage})).unwrap().usage();
        assert!(usage(Value::Null).unwrap().is_none());
        let whole =
            usage(json!({"totalTokens": 12, "inputTokens": 7, "outputTokens": 2, "cachedReadTokens": 3}));
        assert_eq!(whole.unwrap().unwrap().cached_read_tokens, Some(3));
        let renamed = usage(json!({"totalTokens": 9, "inputTokens": 7, "completionTokens": 2}));
        assert!(renamed.unwrap_err().describe("codex").contains("missing field `outputTokens`"));
    }

    #[test]
    fn a_session_keeps_the_options_of_known_types() {
        let model = json!({"id": "m", "name": "Model", "category": "model", "type": "select",
            "currentValue": "a", "options": [{"value": "a", "name": "A"}]});
        let answer = json!({"sessionId": "s", "configOptions": [{"type": "new_type"}, model]});
        let opened: OpenedSession = serde_json::from_str(&answer.to_string()).unwrap();
        assert_eq!(crate::agent::acp::handshake::current_model(&opened), Some("a"));
    }

    #[test]
    fn a_malformed_request_keeps_its_id_so_that_it_can_be_answered() {
        let line = br#"{"id":"a","method":"session/request_permission","params":{"options":[]}}"#;
        assert!(matches!(Message::decode(line), Ok(Message::Permission { request: Err(_), .. })));
    }

    #[test]
    fn a_tool_call_carries_a_commands_output() {
        let meta = json!({"terminal_output_delta": {"data": "hi\n"}});
        let call = update(&json!({"sessionUpdate": "tool_call_update", "toolCallId": "c", "_meta": meta}));
        assert!(matches!(call, Ok(Update::ToolCall(call)) if terminal_output(call.meta.as_ref()) == "hi\n"));
    }
}
