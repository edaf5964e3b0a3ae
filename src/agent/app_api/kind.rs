//! The three APIs, and what an app may send to each.

use color_eyre::eyre::{Result, bail};

use crate::{
    model::{Anthropic, Chat, Responses, Wire},
    settings::{AgentConfig, AgentKind},
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AppApiKind {
    Messages,
    Responses,
    Chat,
}

impl AppApiKind {
    pub fn of(definition: &AgentConfig) -> Result<Self> {
        Ok(match definition.kind {
            AgentKind::Anthropic => Self::Messages,
            AgentKind::OpenAi => Self::Responses,
            AgentKind::OpenAiChat => Self::Chat,
            AgentKind::Demo | AgentKind::ClaudeCode | AgentKind::Acp => bail!(
                "{} is not a model API\nhint: Name an agent of the kind anthropic, openai or openai-chat.",
                definition.name
            ),
        })
    }

    pub fn title(self) -> &'static str {
        match self {
            Self::Messages => "Anthropic's Messages API",
            Self::Responses => "OpenAI's Responses API",
            Self::Chat => "OpenAI's Chat Completions API",
        }
    }

    pub fn wire(self) -> &'static dyn Wire {
        match self {
            Self::Messages => &Anthropic,
            Self::Responses => &Responses,
            Self::Chat => &Chat,
        }
    }

    /// How the vendor's SDK expects a base URL to end.
    pub(super) fn base_path(self) -> &'static str {
        if self == Self::Messages { "" } else { "/v1" }
    }

    /// Whether this top-level field is known to leave the price of a token as it is, and to reach nothing else.
    pub(super) fn takes_field(self, name: &str) -> bool {
        const EVERY: &[&str] =
            &["model", "stream", "tools", "tool_choice", "temperature", "top_p", "metadata"];
        const OPENAI: &[&str] = &[
            "stream_options",
            "parallel_tool_calls",
            "top_logprobs",
            "user",
            "safety_identifier",
            "prompt_cache_key",
        ];
        let own: &[&str] = match self {
            Self::Messages => &[
                "messages",
                "system",
                "stop_sequences",
                "top_k",
                "thinking",
                "output_config",
                "cache_control",
            ],
            Self::Responses => &["input", "instructions", "reasoning", "text", "include", "truncation"],
            Self::Chat => &[
                "messages",
                "stop",
                "seed",
                "top_k",
                "frequency_penalty",
                "presence_penalty",
                "logit_bias",
                "logprobs",
                "response_format",
                "reasoning_effort",
                "verbosity",
            ],
        };
        let shared = if self == Self::Messages { &[] } else { OPENAI };
        [EVERY, shared, own, self.limit_fields()].iter().any(|fields| fields.contains(&name))
    }

    /// The names of the output limit, the newest first.
    pub(super) fn limit_fields(self) -> &'static [&'static str] {
        match self {
            Self::Messages => &["max_tokens"],
            Self::Responses => &["max_output_tokens"],
            Self::Chat => &["max_completion_tokens", "max_tokens"],
        }
    }

    /// The types of messages and blocks that are nothing but the text in them.
    pub(super) fn text_types(self) -> &'static [&'static str] {
        match self {
            Self::Messages => &["text", "tool_use", "tool_result", "thinking", "redacted_thinking"],
            Self::Responses => &[
                "message",
                "input_text",
                "output_text",
                "refusal",
                "reasoning",
                "reasoning_text",
                "function_call",
                "function_call_output",
                "custom_tool_call",
                "custom_tool_call_output",
            ],
            Self::Chat => &["text", "refusal"],
        }
    }
}
