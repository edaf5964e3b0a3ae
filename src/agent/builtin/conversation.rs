//! One context window of a conversation, as a fold over its log.

use std::{collections::VecDeque, path::PathBuf};

use color_eyre::eyre::{Result, ensure};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tokio::task::spawn_blocking;

use super::{
    billing::{BYTES_PER_TOKEN, PromptSize},
    log::Log,
    memory::{Memory, Recent},
};
use crate::{
    model::{Answer, Call, MessageHistory, Preamble, Reply, Stop, Wire},
    run::Usage,
    tools::END_TURN,
};

/// The most that an image can count for.
const IMAGE_TOKENS: u64 = 4800;
/// Under the 100 images that the smaller models take in one request.
const MOST_IMAGES: usize = 80;
/// The conversation is held in memory, and once more while it is sent.
const MOST_BYTES: usize = 10 << 20;

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Entry {
    Opened {
        wire: String,
        preamble: Preamble,
        memory: Memory,
    },
    Said(String),
    Steered(String),
    Replied {
        items: Vec<Value>,
        text: String,
        calls: Vec<Call>,
        ends_turn: bool,
        usage: Usage,
    },
    /// The next unanswered call is about to run.
    Started,
    Answered(Answer),
}

pub struct Conversation {
    log: Log,
    pub window: Window,
}

/// What the log folds to.
pub struct Window {
    wire: &'static dyn Wire,
    made_on: String,
    pub preamble: Preamble,
    pub history: MessageHistory,
    pub memory: Memory,
    pub recent: Recent,
    pub size: PromptSize,
    /// The prompt of the first reply, which no summary can shrink.
    pub first_prompt: Option<u64>,
    /// The calls of the last reply that have no answer yet.
    pub unanswered: VecDeque<Call>,
    /// The first of them has begun.
    pub started: bool,
    /// One of the last reply's calls has failed.
    pub has_failed_call: bool,
    /// The model has ended its turn.
    pub rests: bool,
    /// A tool has run since anything was last said.
    pub has_acted: bool,
    /// Bytes of text that the model has been sent.
    pub told: usize,
    answers: Vec<Answer>,
    images: usize,
}

impl Conversation {
    pub async fn create(path: PathBuf, wire: &'static dyn Wire, preamble: Preamble) -> Result<Self> {
        Self::write(
            path,
            wire,
            vec![Entry::Opened { wire: wire.name().to_owned(), preamble, memory: Memory::default() }],
        )
        .await
    }

    pub async fn load(path: PathBuf, wire: &'static dyn Wire) -> Result<Option<Self>> {
        let replay = move || {
            let mut window = Window::new(wire);
            Log::replay(&path, |entry| window.apply(entry)).map(|log| (log, window))
        };
        let (log, window) = spawn_blocking(replay).await??;
        let Some(log) = log.filter(|_| !window.made_on.is_empty()) else { return Ok(None) };
        let made_on = &window.made_on;
        ensure!(
            made_on == wire.name(),
            "This conversation began with an agent of the kind {made_on}.\nhint: Set its `kind` back."
        );
        Ok(Some(Self { log, window }))
    }

    /// Starts the next window, with the same preamble and one message.
    pub async fn restart(&mut self, memory: Memory, first: String) -> Result<()> {
        let (wire, preamble) = (self.window.wire, self.window.preamble.clone());
        let entries =
            vec![Entry::Opened { wire: wire.name().to_owned(), preamble, memory }, Entry::Said(first)];
        *self = Self::write(self.log.path().to_owned(), wire, entries).await?;
        Ok(())
    }

    async fn write(path: PathBuf, wire: &'static dyn Wire, entries: Vec<Entry>) -> Result<Self> {
        let write = move || {
            let (log, mut window) = (Log::create(&path, &entries)?, Window::new(wire));
            entries.into_iter().for_each(|entry| window.apply(entry));
            Ok(Self { log, window })
        };
        spawn_blocking(write).await?
    }

    /// Await this before the journal says that the agent has received something.
    pub async fn sync(&self) -> Result<()> {
        self.log.sync().await
    }

    pub fn say(&mut self, text: String) -> Result<()> {
        self.record(Entry::Said(text))
    }

    pub fn steer(&mut self, text: String) -> Result<()> {
        self.record(Entry::Steered(text))
    }

    pub fn add_reply(&mut self, reply: Reply, usage: Usage) -> Result<()> {
        // The API would refuse an empty reply in the history.
        let items = if reply.is_empty() { Vec::new() } else { reply.items };
        let Reply { text, calls, stop, .. } = reply;
        let ends_turn = stop == Stop::Done && calls.is_empty();
        self.record(Entry::Replied { items, text: Recent::gist(&text), calls, ends_turn, usage })
    }

    pub fn start_call(&mut self) -> Result<()> {
        self.record(Entry::Started)
    }

    pub fn answer(&mut self, answer: Answer) -> Result<()> {
        self.record(Entry::Answered(answer))
    }

    fn record(&mut self, entry: Entry) -> Result<()> {
        self.log.append(&entry)?;
        self.window.apply(entry);
        Ok(())
    }
}

impl Window {
    fn new(wire: &'static dyn Wire) -> Self {
        Self {
            wire,
            made_on: String::new(),
            preamble: Preamble::default(),
            history: MessageHistory::default(),
            memory: Memory::default(),
            recent: Recent::default(),
            size: PromptSize::default(),
            first_prompt: None,
            unanswered: VecDeque::new(),
            started: false,
            has_failed_call: false,
            rests: false,
            has_acted: false,
            told: 0,
            answers: Vec::new(),
            images: 0,
        }
    }

    /// Too large to send, however few tokens it is.
    pub fn is_heavy(&self) -> bool {
        self.images >= MOST_IMAGES || self.history.size() >= MOST_BYTES
    }

    fn apply(&mut self, entry: Entry) {
        match entry {
            Entry::Opened { wire, preamble, memory } => {
                self.size.add_text(serde_json::to_string(&preamble).map_or(0, |json| json.len()));
                (self.made_on, self.preamble, self.memory) = (wire, preamble, memory);
            }
            Entry::Said(text) => self.hear(&text),
            Entry::Steered(text) => {
                self.hear(&text);
                self.memory.add_order(text);
            }
            Entry::Replied { items, text, calls, ends_turn, usage } => {
                self.count_reply(&items, &usage);
                self.recent.add_text(text);
                (self.unanswered, self.rests, self.has_failed_call) = (calls.into(), ends_turn, false);
            }
            Entry::Started => (self.started, self.has_acted) = (true, true),
            Entry::Answered(answer) => self.take_answer(answer),
        }
    }

    fn hear(&mut self, text: &str) {
        self.history.push_input(&[self.wire.said(text)]);
        self.count_text(text);
        (self.rests, self.has_acted) = (false, false);
    }

    fn count_text(&mut self, text: &str) {
        self.size.add_text(text.len());
        self.told += text.len();
    }

    fn count_reply(&mut self, items: &[Value], usage: &Usage) {
        let before = self.history.size();
        self.history.push_reply(items);
        if usage.prompt() > 0 {
            self.size =
                PromptSize { counted: usage.prompt(), guessed: 0, cached: usage.prompt() - usage.input };
        }
        self.first_prompt.get_or_insert(self.size.tokens());
        // Hidden thinking shows only in the count, and some servers count less than they send.
        let written = (self.history.size() - before) as u64 / (BYTES_PER_TOKEN + 1);
        self.size.counted += usage.output.max(written);
    }

    /// The answers to one reply's calls enter the history together.
    fn take_answer(&mut self, answer: Answer) {
        self.started = false;
        if let Some(call) = self.unanswered.pop_front() {
            self.recent.add_call(&call, &answer);
            self.rests = call.name == END_TURN && answer.ok;
        }
        self.has_failed_call |= !answer.ok;
        self.count_text(&answer.text);
        self.size.guessed += answer.images.len() as u64 * IMAGE_TOKENS;
        self.images += answer.images.len();
        self.answers.push(answer);
        if self.unanswered.is_empty() {
            self.history.push_input(&self.wire.answered(&std::mem::take(&mut self.answers)));
        }
    }
}
