//! A model whose one reply never ends, and says what the benchmark tells it to.

use std::io;
use std::net::{TcpListener, TcpStream};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, mpsc};
use std::thread;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::support::model::http::Connection;

pub const LINE: usize = 100;
const FILLER: &str =
    "reads the failing test, follows it into the parser, fixes the guard and runs the suite again";
/// Where the API allows it, the reply is a series of messages of about this size, as real ones are.
const MESSAGE: usize = 2000;

pub struct Listener {
    pub url: String,
    replies: mpsc::Receiver<Reply>,
}

impl Listener {
    pub fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let (url, (opened, replies)) =
            (format!("http://{}", listener.local_addr().unwrap()), mpsc::channel());
        thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let opened = opened.clone();
                thread::spawn(move || Reply::open(stream).map(|reply| _ = opened.send(reply)));
            }
        });
        Self { url, replies }
    }

    pub fn feed(&self) -> Option<Feed> {
        self.replies.recv_timeout(Duration::from_secs(60)).ok().map(|reply| Feed(Mutex::new(reply)))
    }
}

struct Reply {
    out: Connection,
    is_responses: bool,
    /// The open message of a Responses stream, and how many came before it.
    message: String,
    messages: usize,
    /// Bytes of numbered lines so far.
    filled: usize,
}

impl Reply {
    /// Refuses side requests, such as for a title, until the one that offers tools.
    fn open(stream: TcpStream) -> io::Result<Self> {
        stream.set_write_timeout(Some(Duration::from_secs(60)))?;
        let mut out = Connection::new(stream)?;
        let is_responses = loop {
            let request = out.receive()?;
            let body: Value = serde_json::from_slice(&request.body).unwrap_or_default();
            if body["stream"] == true && body["tools"][0].is_object() && body["text"]["format"].is_null() {
                break request.path.ends_with("/responses");
            }
            out.json(404, &[], &json!({"error": {"type": "not_found_error", "message": "not served here"}}))?;
        };
        out.begin(200, "text/event-stream", &[])?;
        if is_responses {
            out.event(&json!({"type": "response.created", "response": {"id": "resp_0"}}))?;
        } else {
            let usage = json!({"input_tokens": 1, "output_tokens": 1});
            let message = json!({"id": "msg_0", "type": "message", "role": "assistant", "model": "claude-opus-5-6", "content": [], "usage": usage});
            out.event(&json!({"type": "message_start", "message": message}))?;
            out.event(&json!({"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": ""}}))?;
        }
        Ok(Self { out, is_responses, message: String::new(), messages: 0, filled: 0 })
    }

    fn send(&mut self, text: &str) -> io::Result<()> {
        if !self.is_responses {
            let delta = json!({"type": "text_delta", "text": text});
            return self.out.event(&json!({"type": "content_block_delta", "index": 0, "delta": delta}));
        }
        let id = format!("msg_{}", self.messages);
        let item = |content| json!({"type": "message", "role": "assistant", "phase": "commentary", "id": id, "content": content});
        if self.message.is_empty() {
            self.out.event(&json!({"type": "response.output_item.added", "item": item(json!([]))}))?;
        }
        self.out.event(&json!({"type": "response.output_text.delta", "item_id": id, "delta": text}))?;
        self.message.push_str(text);
        if self.message.len() >= MESSAGE && text.ends_with('\n') {
            let content = json!([{"type": "output_text", "text": std::mem::take(&mut self.message)}]);
            self.out.event(&json!({"type": "response.output_item.done", "item": item(content)}))?;
            self.messages += 1;
        }
        Ok(())
    }

    fn fill(&mut self, bytes: usize) {
        let lines = self.filled / LINE..(self.filled + bytes).div_ceil(LINE);
        let text: String = lines.map(|number| format!("{number:08} {FILLER:.90}\n")).collect();
        self.send(&text[self.filled % LINE..][..bytes]).unwrap();
        self.filled += bytes;
    }
}

pub struct Feed(Mutex<Reply>);

impl Feed {
    /// Sends `word` on a line of its own.
    pub fn say(&self, word: &str) -> Instant {
        let (mut reply, now) = (self.0.lock().unwrap(), Instant::now());
        reply.send(&format!("\n{word}\n")).unwrap();
        now
    }

    /// Sends lines as fast as they are read.
    pub fn pour(&self, bytes: usize) {
        let mut reply = self.0.lock().unwrap();
        (0..bytes / MESSAGE).for_each(|_| reply.fill(MESSAGE));
    }

    /// Sends `rate` deltas a second, each of `size` bytes, for as long as `work` takes. Returns how many.
    pub fn during(&self, rate: u32, size: usize, work: impl FnOnce()) -> u32 {
        struct Stop<'a>(&'a AtomicBool);
        impl Drop for Stop<'_> {
            fn drop(&mut self) {
                self.0.store(true, Ordering::Relaxed);
            }
        }
        let (done, start) = (AtomicBool::new(false), Instant::now());
        let send = |sent: &u32| {
            thread::sleep((Duration::from_secs(1) * *sent / rate).saturating_sub(start.elapsed()));
            self.0.lock().unwrap().fill(size);
            !done.load(Ordering::Relaxed)
        };
        thread::scope(|scope| {
            let sender = scope.spawn(|| (0..).take_while(send).count() as u32);
            let stop = Stop(&done);
            work();
            drop(stop);
            sender.join().unwrap()
        })
    }
}
