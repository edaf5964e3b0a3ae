//! Posts a notification in the form that the receiving service shows well.

use color_eyre::eyre::{Result, bail};
use reqwest::Url;
use serde_json::json;

use crate::settings::WebhookFormat;

/// All of it is on one line and has no angle brackets, but for `json`.
pub struct Notification {
    pub title: String,
    pub body: String,
    /// The worst that the gate shows.
    pub worst: Vec<String>,
    pub json: String,
}

impl Notification {
    /// The body, and a line for each of the worst.
    pub fn text(&self) -> String {
        self.worst.iter().fold(self.body.clone(), |text, line| format!("{text}\n• {line}"))
    }
}

fn format_for(address: &Url) -> WebhookFormat {
    match address.host_str().unwrap_or_default() {
        "hooks.slack.com" => WebhookFormat::Slack,
        "discord.com" | "discordapp.com" if !address.path().ends_with("/slack") => WebhookFormat::Discord,
        host if host.starts_with("ntfy.") => WebhookFormat::Ntfy,
        _ => WebhookFormat::Json,
    }
}

pub async fn post(address: String, format: Option<WebhookFormat>, notification: Notification) -> Result<()> {
    // A webhook's address is its secret, so no error may name it.
    let mut address = Url::parse(&address)?;
    let (title, text) = (&notification.title, notification.text());
    let (kind, body) = match format.unwrap_or_else(|| format_for(&address)) {
        WebhookFormat::Json => ("application/json", notification.json),
        WebhookFormat::Slack => {
            let plain = |text: &str| json!({"type": "plain_text", "text": text, "emoji": false});
            let blocks =
                json!([{"type": "header", "text": plain(title)}, {"type": "section", "text": plain(&text)}]);
            ("application/json", json!({"text": title.replace('&', "&amp;"), "blocks": blocks}).to_string())
        }
        WebhookFormat::Discord => {
            let content = format!("**{}**\n{}", without_markdown(title), without_markdown(&text));
            let content = crate::run::words::clip(&content, 2000);
            ("application/json", json!({"content": content, "allowed_mentions": {"parse": []}}).to_string())
        }
        WebhookFormat::Ntfy => {
            address.query_pairs_mut().append_pair("title", title);
            ("text/plain; charset=utf-8", text)
        }
    };
    // Loading the system's certificates takes long enough to stall the engine's one thread.
    let build = || reqwest::Client::builder().redirect(reqwest::redirect::Policy::none()).build();
    let client = tokio::task::spawn_blocking(build).await??;
    let request = client.post(address).header("content-type", kind).body(body);
    match request.send().await.map_err(reqwest::Error::without_url)?.status() {
        status if status.is_success() => Ok(()),
        status => bail!("the server answered {status}"),
    }
}

fn without_markdown(text: &str) -> String {
    text.chars().flat_map(|c| "\\*_~`|[]#".contains(c).then_some('\\').into_iter().chain([c])).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_service_is_known_by_its_address() {
        for (address, format) in [
            ("https://hooks.slack.com/services/T/B/x", WebhookFormat::Slack),
            ("https://discord.com/api/webhooks/1/x", WebhookFormat::Discord),
            ("https://discord.com/api/webhooks/1/x/slack", WebhookFormat::Json),
            ("https://ntfy.sh/builds", WebhookFormat::Ntfy),
            ("https://example.com/ntfy.sh", WebhookFormat::Json),
        ] {
            assert_eq!(format_for(&Url::parse(address).unwrap()), format, "{address}");
        }
    }
}
