//! What the Anthropic Messages API refuses.

use std::collections::BTreeSet;

use serde_json::Value;

use super::cache::{Block, breakpoints, chain, content_blocks};
use super::request::{Request, forbid, image_data, list, require, text};

const ADAPTIVE_ONLY: [&str; 4] =
    ["claude-opus-5-6", "claude-opus-5-5", "claude-sonnet-5-6", "claude-fable-5"];

pub fn check(request: &Request, blocks: &[Block]) -> Result<(), String> {
    let version = request.header("anthropic-version");
    require(
        ["2023-06-01", "2026-10-21"].contains(&version),
        "anthropic-version: header is missing or unknown",
    )?;
    check_parameters(request)?;
    check_turns(request)?;
    blocks.iter().filter(|block| block.in_conversation).try_for_each(|block| check_block(&block.value))?;
    check_breakpoints(request, blocks)?;
    let drops = request.body["thinking"]["block_binding"]["prefix_mismatch_behavior"] == "drop_block";
    if drops {
        let allowed = request.header("anthropic-beta").contains("thinking-binding-controls-2026-08-01");
        return require(allowed, "thinking.block_binding: Extra inputs are not permitted");
    }
    check_signatures(blocks)
}

fn check_parameters(request: &Request) -> Result<(), String> {
    let (body, model) = (&request.body, request.model());
    forbid(body, &["temperature", "top_p", "top_k", "max_completion_tokens", "stream_options"])?;
    let (thinking, effort) = (body["thinking"]["type"].as_str(), body["output_config"]["effort"].as_str());
    let known = |effort| ["low", "medium", "high", "xhigh", "max"].contains(&effort);
    require(effort.is_none_or(known), "output_config.effort: unknown level")?;
    let lacks_xhigh = ["claude-opus-4-6", "claude-sonnet-4-6"].contains(&model);
    require(!lacks_xhigh || effort != Some("xhigh"), "This model does not support effort level 'xhigh'")?;
    let mut most = 128_000;
    if ADAPTIVE_ONLY.iter().any(|name| model.starts_with(name)) {
        require(thinking.is_none_or(|kind| kind == "adaptive"), "thinking.type: must be adaptive")?;
        let forced = ["any", "tool"].contains(&text(&body["tool_choice"]["type"]));
        require(!forced, "tool_choice: forced tool use is not supported")?;
    } else if model.starts_with("claude-haiku-4-5") {
        require(
            thinking != Some("adaptive") && effort.is_none(),
            "this model has no adaptive thinking or effort",
        )?;
        most = 64_000;
    }
    require(request.max_tokens().is_some_and(|tokens| tokens <= most), "max_tokens: missing or too large")?;
    let refresh = request.max_tokens() == Some(0);
    require(
        !refresh || (body["stream"] != true && thinking != Some("enabled")),
        "max_tokens: 0 is not allowed here",
    )?;
    let names = request.tools();
    require(names.iter().collect::<BTreeSet<_>>().len() == names.len(), "tools: names must be unique")?;
    let described = |tool: &Value| tool["input_schema"]["type"] == "object" || tool["type"].is_string();
    let combined =
        |tool: &Value| ["oneOf", "anyOf", "allOf"].iter().any(|key| !tool["input_schema"][key].is_null());
    require(
        !list(&body["tools"]).iter().any(combined),
        "input_schema does not support oneOf, allOf, or anyOf at the top level",
    )?;
    require(list(&body["tools"]).iter().all(described), "tools: input_schema must describe an object")
}

fn check_turns(request: &Request) -> Result<(), String> {
    let turns: Vec<_> = request.items().iter().filter(|message| message["role"] != "system").collect();
    require(
        turns.last().is_some_and(|last| last["role"] == "user"),
        "the conversation must end with the user",
    )?;
    let mut unanswered = BTreeSet::new();
    for turn in turns {
        let content = content_blocks(&turn["content"]);
        require(!content.is_empty(), "messages: content must not be empty")?;
        let ids = |blocks: &[std::borrow::Cow<Value>], kind: &str, key: &str| -> Vec<String> {
            blocks
                .iter()
                .filter(|block| block["type"] == kind)
                .map(|block| text(&block[key]).into())
                .collect()
        };
        let head = ids(&content[..unanswered.len().min(content.len())], "tool_result", "tool_use_id");
        let paired = ids(&content, "tool_result", "tool_use_id").len() == unanswered.len()
            && BTreeSet::from_iter(head) == unanswered;
        require(paired, "each tool_use needs its tool_result at the start of the next message")?;
        unanswered = BTreeSet::from_iter(ids(&content, "tool_use", "id"));
    }
    Ok(())
}

fn check_block(block: &Value) -> Result<(), String> {
    match text(&block["type"]) {
        "text" => require(!text(&block["text"]).trim().is_empty(), "text content blocks must be non-empty"),
        "tool_use" => require(block["input"].is_object(), "tool_use.input: must be an object"),
        "tool_result" => {
            let content = list(&block["content"]);
            let is_text = content.iter().all(|part| part["type"] == "text");
            require(
                is_text || block["is_error"] != true,
                "all content must be type `text` if `is_error` is true",
            )?;
            content.iter().try_for_each(check_block)
        }
        "thinking" => require(block["cache_control"].is_null(), "thinking blocks cannot have cache_control"),
        "image" => {
            let format = text(&block["source"]["media_type"]).trim_start_matches("image/");
            require(["png", "jpeg", "gif", "webp"].contains(&format), "image: unsupported media_type")?;
            require(image_data(block).is_some_and(|data| data.len() <= 10_000_000), "image: exceeds 10 MB")
        }
        _ => Ok(()),
    }
}

fn check_breakpoints(request: &Request, blocks: &[Block]) -> Result<(), String> {
    let marks = breakpoints(request, blocks);
    require(marks.len() <= 4, "a maximum of 4 blocks with cache_control may be provided")?;
    require(marks.is_sorted_by(|a, b| a.1 >= b.1), "a ttl='1h' block must not come after a ttl='5m' block")
}

/// What a signature vouches for: everything before it, and which thinking block came last.
#[derive(Default)]
struct Binding {
    prefix: u64,
    last_thought: u64,
}

impl Binding {
    fn pass(&mut self, block: &Block) {
        match block.value["type"] == "thinking" {
            true => self.last_thought = chain(0, text(&block.value["signature"])),
            false => self.prefix = chain(self.prefix, block.digest),
        }
    }

    fn sign(&self, thinking: &str) -> String {
        format!("{:x}.{:x}", chain(self.prefix, thinking), self.last_thought)
    }
}

pub fn signature(blocks: &[Block], thinking: &str) -> String {
    let mut binding = Binding::default();
    blocks.iter().for_each(|block| binding.pass(block));
    binding.sign(thinking)
}

fn check_signatures(blocks: &[Block]) -> Result<(), String> {
    let mut binding = Binding::default();
    for block in blocks {
        if block.value["type"] == "thinking" {
            let (given, due) =
                (text(&block.value["signature"]), binding.sign(text(&block.value["thinking"])));
            // The oldest thinking may be left out, so the first block that remains may follow any other.
            let fits =
                given == due || (binding.last_thought == 0 && given.starts_with(&due[..due.len() - 1]));
            require(
                fits,
                "Invalid `signature` in `thinking` block: it is bound to a different conversation",
            )?;
        }
        binding.pass(block);
    }
    Ok(())
}
