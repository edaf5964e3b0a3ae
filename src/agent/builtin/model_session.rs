//! A session with a model: each request is held against the budget, shown, booked and retried.

use std::{
    sync::atomic::{AtomicBool, Ordering::Relaxed},
    time::Duration,
};

use tokio::time::{Instant, sleep};
use tokio_util::sync::CancellationToken;

use super::{billing::Pricing, conversation::Conversation, keep_alive::KeepAlive, provider};
use crate::{
    agent::{Halt, Meter, SessionConfig, Turn},
    model::{Backoff, Client, Failure, ModelRequest, Options, Piece, Reply, Stop, Tally},
    run::{Activity, PauseCause, Role, Usage, words::error_text},
    settings::{AgentKind, ModelInfo, Thinking},
};

/// How often the meter moves while a reply streams.
const METER_INTERVAL: Duration = Duration::from_millis(200);
const LEAST_OUTPUT: u64 = 1024;
/// How long a renewal under way may hold up the real work. Past that, it is booked as an estimate.
const GRACE: Duration = Duration::from_secs(5);

pub struct ModelSession {
    pub client: Client,
    pub info: ModelInfo,
    pub keep_alive: KeepAlive,
    options: Options,
    notional: bool,
    /// The account is served in one region, at a surcharge.
    regional: AtomicBool,
}

#[derive(Clone, Copy)]
pub struct Ask<'a> {
    /// A question beside the conversation. Its answer is shown as thinking.
    pub aside: Option<&'a str>,
    pub max_tokens: u64,
    /// The operator has resumed since, so an error with no known cure is worth a new window.
    pub is_second_try: bool,
}

pub enum RequestOutcome {
    Reply(Reply, Usage),
    /// The conversation cannot be sent as it is, but a new window might.
    Unsendable(Failure),
}

impl ModelSession {
    pub fn new(settings: &SessionConfig) -> Result<Self, Halt> {
        let model = settings.role_config.model.clone().unwrap_or_default();
        let client = provider::client(&settings.definition, &model)
            .map_err(|error| Halt::pause(PauseCause::Account, error_text(&error)))?;
        let info = provider::model_info(&settings.definition, &model, &settings.config);
        // Renewing costs less than the longer lifetime, but the API refuses it beside a thinking budget.
        let renewable = client.renews_cache() && info.thinking != Thinking::Budget;
        let options = Options {
            model,
            thinking: info.thinking,
            effort: settings.role_config.effort.and_then(|wanted| info.effort(wanted)),
            long_cache: client.renews_cache() && !renewable && settings.role == Role::Generator,
        };
        let keep_alive = KeepAlive::new(renewable.then_some(settings.definition.cache_lifetime));
        let notional = settings.definition.kind == AgentKind::Demo;
        Ok(Self { client, info, keep_alive, options, notional, regional: AtomicBool::new(false) })
    }

    pub fn pricing(&self) -> Pricing<'_> {
        let Self { options, info, notional, .. } = self;
        let regional = self.regional.load(Relaxed);
        Pricing { model: &options.model, info, long_cache: options.long_cache, regional, notional: *notional }
    }

    pub fn request<'a>(
        &'a self,
        conversation: &'a Conversation,
        Ask { aside, max_tokens, .. }: Ask<'a>,
    ) -> ModelRequest<'a> {
        let window = &conversation.window;
        ModelRequest {
            options: &self.options,
            preamble: &window.preamble,
            history: &window.history,
            aside,
            max_tokens,
        }
    }

    /// Gets one whole reply, through any outage that the retry policy waits out. Steering joins the next try.
    pub async fn ask(
        &self,
        conversation: &mut Conversation,
        ask: Ask<'_>,
        turn: &Turn,
    ) -> Result<RequestOutcome, Halt> {
        let mut backoff = Backoff::new(turn.has_fallback());
        loop {
            turn.wait_out_rate_limit().await?;
            turn.checkpoint()?;
            if let Some((words, through)) = turn.steering().filter(|_| ask.aside.is_none()) {
                conversation.steer(words)?;
                conversation.sync().await?;
                turn.steering_delivered(through)?;
            }
            let mut tally = Tally::default();
            let (reason, retry_after, is_rate_limit) =
                match self.attempt(conversation, ask, turn, &mut tally).await? {
                    Ok(reply) => return Ok(RequestOutcome::Reply(reply, tally.usage)),
                    Err(Failure::Transient { reason, retry_after, is_rate_limit }) => {
                        (reason, retry_after, is_rate_limit)
                    }
                    Err(failure)
                        if let Some(refused) =
                            self.client.drop_refused(&self.options.model, &failure, &tally) =>
                    {
                        turn.show(Activity::Notice(&refused.to_string()));
                        continue;
                    }
                    Err(failure) if ask.is_second_try && failure.is_bad_request() => {
                        return Ok(RequestOutcome::Unsendable(failure));
                    }
                    Err(failure) => return give_up(failure, turn),
                };
            if tally.seen > 0 {
                turn.show(Activity::Notice("That reply broke off, and is discarded"));
            }
            let Some(wait) = backoff.next_wait(retry_after, tally.billable) else {
                return give_up(Failure::Transient { reason, retry_after, is_rate_limit }, turn);
            };
            if is_rate_limit {
                turn.share_rate_limit(&reason, wait);
            }
            turn.wait(&format!("{reason}; try {}", backoff.failures() + 1), wait).await?;
        }
    }

    async fn attempt(
        &self,
        conversation: &Conversation,
        ask: Ask<'_>,
        turn: &Turn,
        tally: &mut Tally,
    ) -> Result<Result<Reply, Failure>, Halt> {
        let mut size = conversation.window.size;
        ask.aside.inspect(|aside| size.add_text(aside.len()));
        let room = self.info.window.saturating_sub(size.at_most()).max(LEAST_OUTPUT);
        let wanted = ask.max_tokens.min(self.info.max_output).min(room);
        let reservation = turn.reserve(self.pricing().quote(size, wanted)).await?;
        let max_tokens = reservation.max_tokens;

        let began = Instant::now();
        let (mut heard_at, mut meter_due) = (began, began);
        let mut watcher = |piece: Piece, tally: &Tally| {
            show(piece, ask, turn);
            heard_at = Instant::now();
            if heard_at >= meter_due {
                meter_due = heard_at + METER_INTERVAL;
                turn.meter.streaming(self.pricing().so_far(tally, size, max_tokens));
            }
        };
        let request = self.request(conversation, Ask { max_tokens, ..ask });
        let streaming = async {
            tokio::select! {
                result = self.client.ask(request, tally, &mut watcher) => Ok(result),
                halt = turn.aborted() => Err(halt),
            }
        };
        let before = self.keep_alive.touch(Some(began));
        let result = self.with_cache_alive(conversation, &turn.meter, streaming).await;
        if tally.usage.prompt() == 0 {
            self.keep_alive.touch(before);
        }

        self.regional.fetch_or(tally.regional, Relaxed);
        let cut_after = (!matches!(result, Ok(Ok(_)))).then(|| heard_at - began);
        turn.meter.settle(reservation, self.pricing().spend(tally, size, max_tokens, cut_after))?;
        match result {
            Ok(Ok(reply)) if reply.stop == Stop::Length && max_tokens < wanted => {
                Err(turn.meter.over_budget())
            }
            result => result,
        }
    }

    pub async fn with_cache_alive<T>(
        &self,
        conversation: &Conversation,
        meter: &Meter,
        work: impl Future<Output = T>,
    ) -> T {
        let done = CancellationToken::new();
        let work = async {
            let _cancel = done.drop_guard_ref();
            work.await
        };
        tokio::join!(work, self.keep_cache_alive(conversation, meter, &done)).0
    }

    /// Renews the cache entry until `done`, if there is one and its price is known.
    pub async fn keep_cache_alive(
        &self,
        conversation: &Conversation,
        meter: &Meter,
        done: &CancellationToken,
    ) {
        let size = conversation.window.size;
        if let Some(price) = self.pricing().price(size.tokens()).filter(|_| size.cached > 0) {
            self.keep_alive.run(&price, meter, done, || self.renew(conversation, meter, done)).await;
        }
    }

    async fn renew(
        &self,
        conversation: &Conversation,
        meter: &Meter,
        done: &CancellationToken,
    ) -> Option<Result<Tally, Failure>> {
        let size = conversation.window.size;
        let reservation = meter.reserve(self.pricing().quote(size, 0)).ok()?;
        meter.sync().await.ok()?;
        let request = self.request(conversation, Ask { aside: None, max_tokens: 0, is_second_try: false });
        let mut tally = Tally::default();
        let overdue = async {
            done.cancelled().await;
            sleep(GRACE).await;
        };
        let result = tokio::select! {
            result = self.client.renew_cache(request, &mut tally) => Some(result),
            () = overdue => None,
        };
        meter.settle(reservation, self.pricing().spend(&tally, size, 0, None)).ok()?;
        Some(result?.map(|()| tally))
    }
}

fn show(piece: Piece, ask: Ask, turn: &Turn) {
    match piece {
        Piece::Text(text) if ask.aside.is_none() => turn.show(Activity::Text(text)),
        Piece::Text(text) | Piece::Thinking(text) => turn.show(Activity::Thinking(text)),
        Piece::Arguments(_) => {}
    }
}

fn give_up(failure: Failure, turn: &Turn) -> Result<RequestOutcome, Halt> {
    let (cause, detail) = match failure {
        Failure::Overflow { .. } | Failure::StaleThinking(_) | Failure::ImagesUnsupported(_) => {
            return Ok(RequestOutcome::Unsendable(failure));
        }
        Failure::Transient { reason, .. } => (
            PauseCause::Outage,
            format!("The outage is too long to wait out: {reason}.\nhint: Resume when it is over."),
        ),
        Failure::Account(detail) => (
            PauseCause::Account,
            format!(
                "The provider refuses this account ({detail}).\nhint: Check its key, credit and spend limit, then resume."
            ),
        ),
        Failure::Rejected { reason, .. } => {
            let advice = match reason.to_lowercase().contains("use /v1/responses") {
                true => "Give this model an agent of the kind `openai`",
                false => "Check the model's name and the agent's settings",
            };
            (
                PauseCause::Refusal,
                format!("The request failed and cannot be retried ({reason}).\nhint: {advice}, then resume."),
            )
        }
    };
    Err(Halt::pause(cause, turn.redact(&detail)))
}
