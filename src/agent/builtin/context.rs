//! Cuts the context before it fills, and recovers when the server says that it has.

use color_eyre::eyre::Result;
use serde_json::json;

use super::{
    cost_policy,
    model_session::{Ask, RequestOutcome},
    work::Work,
};
use crate::{
    agent::Halt,
    model::{Failure, Stop},
    run::{Activity, ContextPolicy, PauseCause, Usage, words::clip},
};

/// With room for the thinking that comes before it.
const SUMMARY_OUTPUT: u64 = 16_000;
/// No window is assumed to be smaller unless the server says so.
const SMALLEST_WINDOW: u64 = 32_000;
/// No ordinary text packs tighter.
const MOST_BYTES_PER_TOKEN: u64 = 8;

impl Work<'_> {
    pub fn limit(&self) -> u64 {
        cost_policy::context_limit(self.model.info.window, self.settings.role_config.context_tokens)
    }

    /// A window that begins near its limit is let grow, or it would be cut after every reply.
    fn is_full(&self) -> bool {
        let (window, limit) = (&self.conversation.window, self.limit());
        let has_grown = |first: u64| window.size.tokens() >= limit.max(first + limit / 4);
        (window.is_heavy() || window.first_prompt.is_some_and(has_grown)) && !self.turn.is_handing_over()
    }

    /// Whether to compact before the turn's message is added.
    pub fn should_cut_first(&self) -> bool {
        let window = &self.conversation.window;
        let tokens = window.size.tokens();
        let pays =
            || self.model.pricing().price(tokens).is_some_and(|price| cost_policy::cut_pays(tokens, &price));
        let is_break = self.message.natural_break && window.rests && pays();
        self.settings.role_config.context == ContextPolicy::Compact && (is_break || self.is_full())
    }

    pub async fn make_room(&mut self) -> Result<(), Halt> {
        match self.settings.role_config.context {
            _ if !self.is_full() => Ok(()),
            ContextPolicy::Compact => self.compact().await,
            ContextPolicy::Reset => Err(Halt::ContextFull),
        }
    }

    /// Replaces the context with the model's summary of it, followed by the brief.
    pub async fn compact(&mut self) -> Result<(), Halt> {
        self.turn.show(Activity::Notice("Summarising the context"));
        let words = (self.limit() / 20).clamp(200, 2000);
        let question =
            self.words("summarise", json!({"finished": self.conversation.window.rests, "words": words}))?;
        let ask =
            Ask { aside: Some(&question), max_tokens: SUMMARY_OUTPUT, is_second_try: self.is_second_try() };
        let summary = match self.model.ask(self.conversation, ask, self.turn).await? {
            // Text beside a call is a remark on that call, not a summary.
            RequestOutcome::Reply(reply, _)
                if matches!(reply.stop, Stop::Done | Stop::Length) && reply.calls.is_empty() =>
            {
                Some(reply.text).filter(|text| !text.trim().is_empty())
            }
            RequestOutcome::Reply(..) => None,
            RequestOutcome::Unsendable(failure) => {
                self.learn_from(&failure);
                None
            }
        };
        Ok(self.restart(summary).await?)
    }

    /// Continues from a context that the server will not take, and so cannot be asked to summarise.
    pub async fn make_sendable(&mut self, failure: &Failure) -> Result<(), Halt> {
        let (why, assumed_window) = (failure.reason(), self.model.info.window);
        self.learn_from(failure);
        let window = &self.conversation.window;
        // Some servers count the room asked for the reply, and that shrinks with the window.
        let is_news =
            matches!(failure, Failure::Overflow { window: Some(stated), .. } if *stated < assumed_window);
        if is_news && window.size.tokens() < self.limit() {
            return self.count_failed_request(why);
        }
        if window.first_prompt.is_none() {
            let detail = format!(
                "The task alone is too much for the model ({why}).\nhint: Give it a larger context window, then resume."
            );
            return Err(Halt::pause(PauseCause::Refusal, self.turn.redact(&detail)));
        }
        self.count_failed_request(why)?;
        Ok(self.restart(None).await?)
    }

    /// Remembers that the model can do less than the catalogue says.
    fn learn_from(&mut self, failure: &Failure) {
        let (info, tokens) = (&mut self.model.info, self.conversation.window.size.tokens());
        match failure {
            Failure::Overflow { window, .. } => {
                info.window = info.window.min(window.unwrap_or(tokens.max(SMALLEST_WINDOW)))
            }
            Failure::ImagesUnsupported(_) => info.images = false,
            _ => {}
        }
    }

    /// Ollama drops what does not fit its window, and only its count of the prompt gives that away.
    pub fn check_all_was_read(&mut self, usage: &Usage) {
        let (counted, told) = (usage.prompt(), self.conversation.window.told as u64);
        if counted > 0
            && told > counted.max(1000) * MOST_BYTES_PER_TOKEN
            && !std::mem::replace(&mut self.warned_of_truncation, true)
        {
            self.turn.show(Activity::Notice(&format!(
                "The server counted only {counted} tokens in {told} bytes, so it may be dropping part of \
                 the context. Raise its context length, and set the model's `window` in the config to match."
            )));
        }
    }

    /// With no new summary, the last one and the latest actions stand in.
    async fn restart(&mut self, summary: Option<String>) -> Result<()> {
        let window = &self.conversation.window;
        let (tokens, mut memory) = (window.size.tokens(), window.memory.clone());
        // As many bytes as the limit has tokens fill about a quarter of the context.
        let room = usize::try_from(self.limit()).unwrap_or(usize::MAX);
        let recent = if summary.is_some() { String::new() } else { window.recent.within(room / 2) };
        if let Some(summary) = summary {
            memory.summary = clip(summary.trim(), room);
        }
        // Only the task may name files there: a summary would name those of earlier tasks.
        let output_folder = format!("{}/", self.settings.output_folder);
        let context = json!({
            "summary": memory.summary.replace(&output_folder, ""),
            "recent": recent.replace(&output_folder, ""),
            "orders": memory.orders,
            "task": self.message.whole,
        });
        self.conversation.restart(memory, self.words("carry-on", context)?).await?;
        self.turn.compacted(tokens)
    }
}
