//! Decides whether an app's request can be priced and stays in the sandbox, and how much it can use.

use serde_json::{Value, json};

use super::{kind::AppApiKind, refusal::ApiRefusal};
use crate::{
    agent::builtin::billing::{BYTES_PER_TOKEN, PromptSize},
    model::Chat,
    settings::ModelInfo,
};

/// Small models count the most for a large image.
const MOST_IMAGE_TOKENS: u64 = 50_000;
const LIKELY_IMAGE_TOKENS: u64 = 1600;
/// Room for what a provider adds to a prompt, such as its instructions on tools.
const MOST_ADDED_TOKENS: u64 = 1000;

pub struct AppRequest {
    kind: AppApiKind,
    body: Value,
    limit_field: &'static str,
    pub wanted_output: u64,
    pub likely_prompt: PromptSize,
    pub largest_prompt: PromptSize,
    /// It may ask for the cache's long lifetime, which costs more to write.
    pub long_cache: bool,
    /// The stream will have a last chunk with the count, which the app did not ask for.
    pub hides_usage: bool,
}

impl AppRequest {
    pub fn check(kind: AppApiKind, bytes: &[u8], model: &str, info: &ModelInfo) -> Result<Self, ApiRefusal> {
        let mut fields: serde_json::Map<_, _> = serde_json::from_slice(bytes)
            .map_err(|error| ApiRefusal::bad_request(format!("The body is not a JSON object: {error}.")))?;
        fields.retain(|_, value| !value.is_null());
        fields.iter().try_for_each(|(name, value)| check_field(kind, name, value))?;

        let mut wanted_output = info.max_output;
        for name in kind.limit_fields() {
            let Some(limit) = fields.remove(*name) else { continue };
            // Some servers take 0 or -1 to mean no limit.
            let not_a_count = || ApiRefusal::bad_request(format!("`{name}` must be a whole number above 0."));
            wanted_output =
                wanted_output.min(limit.as_u64().filter(|limit| *limit > 0).ok_or_else(not_a_count)?);
        }
        let limit_field = match kind {
            AppApiKind::Chat => Chat::limit_field(info.thinking),
            AppApiKind::Messages | AppApiKind::Responses => kind.limit_fields()[0],
        };

        let (mut body, mut images) = (Value::Object(fields), Images::default());
        for name in ["system", "instructions", "messages", "input"] {
            check_blocks(kind, &body[name], &mut images)?;
        }
        let text = body.to_string();
        let text_bytes = (text.len() - images.bytes) as u64;

        body["model"] = model.into();
        if kind == AppApiKind::Responses {
            body["store"] = false.into();
        }
        let hides_usage = kind == AppApiKind::Chat
            && body["stream"] == true
            && body["stream_options"]["include_usage"] != true;
        if hides_usage {
            body["stream_options"] = json!({"include_usage": true});
        }
        let size = |counted| PromptSize { counted, ..PromptSize::default() };
        Ok(Self {
            kind,
            body,
            limit_field,
            wanted_output,
            likely_prompt: size(text_bytes / BYTES_PER_TOKEN + images.count * LIKELY_IMAGE_TOKENS),
            // No token is shorter than a byte.
            largest_prompt: size(text_bytes + images.count * MOST_IMAGE_TOKENS + MOST_ADDED_TOKENS),
            long_cache: text.contains(r#""ttl":"#),
            hides_usage,
        })
    }

    /// What to send, for at most `max_tokens` of output.
    pub fn into_body(mut self, max_tokens: u64) -> Vec<u8> {
        self.body[self.limit_field] = max_tokens.into();
        if self.kind == AppApiKind::Messages
            && max_tokens < self.wanted_output
            && let Some(budget) = self.body.pointer_mut("/thinking/budget_tokens")
        {
            // The API wants it below the limit.
            *budget = budget.as_u64().map(|tokens| tokens.min(max_tokens - 1)).into();
        }
        self.body.to_string().into_bytes()
    }
}

fn check_field(kind: AppApiKind, name: &str, value: &Value) -> Result<(), ApiRefusal> {
    let is_allowed = match name {
        "n" => *value == 1,
        "store" | "background" => *value == false,
        "service_tier" => ["auto", "default", "standard_only"].iter().any(|tier| value == tier),
        "stream" => value.is_boolean(),
        "tools" => return value.as_array().into_iter().flatten().try_for_each(check_tool),
        _ if kind.takes_field(name) => true,
        _ => return Err(unsupported(&format!("The field `{name}`"))),
    };
    if is_allowed { Ok(()) } else { Err(unsupported(&format!("This value of `{name}`"))) }
}

fn check_tool(tool: &Value) -> Result<(), ApiRefusal> {
    match tool["type"].as_str() {
        None | Some("function" | "custom") => Ok(()),
        Some(other) => Err(unsupported(&format!("A tool of the type `{other}`"))),
    }
}

#[derive(Default)]
struct Images {
    count: u64,
    /// Of their data, which is not billed as text.
    bytes: usize,
}

/// Goes through messages and the blocks in them, but not into a tool call's arguments, which are only text.
fn check_blocks(kind: AppApiKind, blocks: &Value, images: &mut Images) -> Result<(), ApiRefusal> {
    let blocks = blocks.as_array().map_or(std::slice::from_ref(blocks), Vec::as_slice);
    for block in blocks.iter().filter(|block| block.is_object()) {
        match block["type"].as_str() {
            Some("image" | "input_image" | "image_url") => {
                let data = inline_image(block).ok_or_else(|| unsupported("An image by URL or file id"))?;
                (images.count, images.bytes) = (images.count + 1, images.bytes + data.len());
            }
            Some("document") if block["source"]["type"] == "text" => {}
            Some(known) if kind.text_types().contains(&known) => {}
            Some(other) => return Err(unsupported(&format!("Content of the type `{other}`"))),
            None if block["role"].is_string() && block["audio"].is_null() => {}
            None => return Err(unsupported("A reference to stored content")),
        }
        ["content", "output"].iter().try_for_each(|name| check_blocks(kind, &block[name], images))?;
    }
    Ok(())
}

fn inline_image(block: &Value) -> Option<&str> {
    if block["type"] == "image" {
        return block["source"]["data"].as_str().filter(|_| block["source"]["type"] == "base64");
    }
    let url = block["image_url"].as_str().or(block["image_url"]["url"].as_str());
    url.filter(|url| url.starts_with("data:image/") && block["file_id"].is_null())
}

fn unsupported(what: &str) -> ApiRefusal {
    ApiRefusal::bad_request(format!(
        "{what} is not passed on, since it cannot be priced or could reach beyond the sandbox.\n\
         hint: Send only text, inline images and function tools of your own."
    ))
}

#[cfg(test)]
mod tests {
    use super::{
        AppApiKind::{Chat, Messages, Responses},
        *,
    };
    use crate::settings::Config;

    fn check(kind: AppApiKind, body: &Value) -> Result<AppRequest, ApiRefusal> {
        AppRequest::check(kind, body.to_string().as_bytes(), "chosen", &Config::default().model("gpt-5.5"))
    }

    fn sent(kind: AppApiKind, body: Value, max_tokens: u64) -> Value {
        serde_json::from_slice(&check(kind, &body).unwrap().into_body(max_tokens)).unwrap()
    }

    fn said(block: Value) -> Value {
        json!([{"role": "user", "content": [block]}])
    }

    #[test]
    fn what_cannot_be_priced_or_reaches_out_is_refused_by_name() {
        let url = "https://example.test/a";
        let linked = json!({"type": "image", "source": {"type": "url", "url": url, "data": ""}});
        let document = |kind| said(json!({"type": "document", "source": {"type": kind}}));
        let fetched =
            json!([{"type": "function_call_output", "output": [{"type": "input_image", "image_url": url}]}]);
        for (kind, body, named) in [
            (Messages, json!({"tools": [{"type": "web_fetch_20250910"}]}), "web_fetch"),
            (Messages, json!({"mcp_servers": []}), "mcp_servers"),
            (Messages, json!({"speed": "fast"}), "speed"),
            (
                Messages,
                json!({"messages": said(json!({"type": "tool_result", "content": [linked]}))}),
                "by URL",
            ),
            (Messages, json!({"messages": document("url")}), "document"),
            (Messages, json!({"messages": document("base64")}), "document"),
            (Responses, json!({"tools": [{"type": "mcp", "server_url": url}]}), "mcp"),
            (
                Responses,
                json!({"input": [{"type": "additional_tools", "role": "developer"}]}),
                "additional_tools",
            ),
            (Responses, json!({"input": fetched}), "by URL"),
            (Responses, json!({"input": said(json!({"type": "input_file", "file_url": url}))}), "input_file"),
            (Responses, json!({"input": [{"id": "msg_1"}]}), "stored content"),
            (Responses, json!({"previous_response_id": "resp_1"}), "previous_response_id"),
            (Responses, json!({"background": true}), "background"),
            (Responses, json!({"store": true}), "store"),
            (Responses, json!({"service_tier": "priority"}), "service_tier"),
            (Chat, json!({"n": 2}), "`n`"),
            (Chat, json!({"max_tokens": -1}), "max_tokens"),
            (Chat, json!({"web_search_options": {}}), "web_search_options"),
            (
                Chat,
                json!({"messages": said(json!({"type": "image_url", "image_url": {"url": url}}))}),
                "by URL",
            ),
            (Chat, json!([]), "not a JSON object"),
        ] {
            let message = check(kind, &body).err().map(|refusal| refusal.message).unwrap_or_default();
            assert!(message.contains(named), "{body}: {message:?}");
        }
    }

    #[test]
    fn a_calls_arguments_and_fields_at_their_defaults_are_let_through() {
        let call = json!({"type": "tool_use", "input": {"content": [{"type": "image", "url": "https://example.test"}]}});
        assert!(check(Messages, &json!({"messages": said(call), "tools": [{"name": "web_search"}]})).is_ok());
        assert!(check(Chat, &json!({"n": 1, "store": false, "audio": null, "service_tier": "auto"})).is_ok());
    }

    #[test]
    fn the_model_the_limit_and_the_count_are_not_left_to_the_app() {
        assert_eq!(
            sent(Chat, json!({"model": "dearer", "max_tokens": 9000, "stream": true}), 2000),
            json!({"model": "chosen", "max_completion_tokens": 2000, "stream": true, "stream_options": {"include_usage": true}})
        );
        assert_eq!(
            sent(Responses, json!({}), 2000),
            json!({"model": "chosen", "store": false, "max_output_tokens": 2000})
        );
        let thinks = json!({"max_tokens": 9000, "thinking": {"budget_tokens": 8000}});
        assert_eq!(sent(Messages, thinks, 2000)["thinking"]["budget_tokens"], 1999);
    }

    #[test]
    fn an_image_is_held_by_its_pixels_and_text_by_its_bytes() {
        let data = format!("data:image/png;base64,{}", "A".repeat(1_000_000));
        let largest =
            |block| check(Responses, &json!({"input": said(block)})).unwrap().largest_prompt.at_most();
        assert!((50_000..52_000).contains(&largest(json!({"type": "input_image", "image_url": data}))));
        assert!(largest(json!({"type": "input_text", "text": data})) > 1_000_000);
    }
}
