//! Lets a script be written as straight-line code, although it is called again for every reply.
//!
//! A reply whose calls the conversation already holds gives back their results. The first that it
//! does not hold stops the script, and becomes the reply.

use std::time::Duration;

use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::{Value, json};

use crate::{
    model::script::{Said, ScriptedReply},
    run::{TaskView, parse_json, text::one_line, words::clip},
};

const PACE: Duration = Duration::from_millis(85);
const OUT: &str = ".sprintdeck/out/";
const STEERING: &str = "The operator says: ";
/// A call that is cut short or fails starts the script again, this many times.
const MOST_FAILED_CALLS: usize = 8;

/// The error is the reply to play next.
pub(super) type Played<T> = Result<T, Reply>;

pub(super) fn out(name: &str) -> String {
    format!("{OUT}{name}")
}

#[derive(Default)]
pub(super) struct Reply(Box<ScriptedReply>);

impl Reply {
    pub fn say(text: impl Into<String>) -> Self {
        Self(Box::new(ScriptedReply { text: text.into(), ..ScriptedReply::default() }))
    }

    pub fn thinking(mut self, thinking: &str) -> Self {
        thinking.clone_into(&mut self.0.thinking);
        self
    }

    fn call(mut self, tool: &str, input: Value) -> Self {
        self.0.calls.push((tool.to_owned(), input));
        self
    }

    pub fn bash(self, command: &str) -> Self {
        self.call("bash", json!({ "command": command }))
    }

    pub fn write(self, path: &str, content: &str) -> Self {
        self.call("write", json!({ "path": path, "content": content }))
    }

    pub fn edit(self, path: &str, old: &str, new: &str) -> Self {
        self.call("edit", json!({ "path": path, "edits": [{ "old": old, "new": new }] }))
    }

    pub fn hand_over(self, name: &str, content: impl Serialize) -> Self {
        self.write(&out(name), &format!("{:#}\n", json!(content)))
    }
}

/// What a call printed, and whether it succeeded.
#[derive(Clone, Copy)]
pub(super) struct Printed<'a> {
    pub ok: bool,
    pub text: &'a str,
}

pub(super) struct Conversation<'a> {
    said: &'a [Said],
    brief: &'a str,
    /// The calls since the script last started, which it has not yet gone past.
    record: std::vec::IntoIter<(&'a Value, Printed<'a>)>,
    failed_calls: usize,
    /// What the operator has said that the next reply should answer.
    unanswered: Vec<String>,
}

impl<'a> Conversation<'a> {
    pub fn new(said: &'a [Said]) -> Self {
        let user = |said: &'a Said| if let Said::User(text) = said { Some(text.as_str()) } else { None };
        let is_brief = |text: &str| text.contains(OUT) && !text.starts_with(STEERING);
        let start = said.iter().rposition(|said| user(said).is_some_and(is_brief)).unwrap_or(0);
        let (mut inputs, mut results) = (Vec::new(), Vec::new());
        for said in &said[start..] {
            match said {
                Said::Call { input, .. } => inputs.push(input),
                Said::Result { ok, text } => results.push(Printed { ok: *ok, text }),
                Said::User(_) | Said::Assistant(_) => {}
            }
        }
        let mut record: Vec<_> = inputs.into_iter().zip(results).collect();
        let failed_calls = record.iter().filter(|(_, printed)| !printed.ran()).count();
        record.drain(..record.iter().rposition(|(_, printed)| !printed.ran()).map_or(0, |last| last + 1));
        let fresh = said.iter().rev().take_while(|said| matches!(said, Said::User(_) | Said::Result { .. }));
        let steering = fresh.filter_map(user).flat_map(|text| text.split(STEERING).skip(1));
        let brief = said.get(start).and_then(user).unwrap_or_default();
        Self {
            said,
            brief,
            record: record.into_iter(),
            failed_calls,
            unanswered: steering.map(str::to_owned).collect(),
        }
    }

    pub fn is_asked_to_summarise(&self) -> bool {
        matches!(self.said.last(), Some(Said::User(text)) if text.starts_with("Your context is about to be replaced"))
    }

    pub fn is_asked_for(&self, file: &str) -> bool {
        self.brief.contains(&out(file))
    }

    /// Returns a result for each of the reply's calls.
    pub fn play(&mut self, reply: Reply) -> Played<Vec<Printed<'a>>> {
        if self.failed_calls > MOST_FAILED_CALLS {
            return Err(Reply::say("My tools keep failing, and a script has no other way to try."));
        }
        let recorded = |(_, input): &(String, Value)| Some(self.record.find(|(made, _)| *made == input)?.1);
        reply.0.calls.iter().map(recorded).collect::<Option<_>>().ok_or(reply)
    }

    pub fn bash(&mut self, reply: Reply, command: &str) -> Played<Printed<'a>> {
        Ok(self.play(reply.bash(command))?[0])
    }

    /// One of the files that the harness left to be read.
    pub fn input<T: DeserializeOwned>(&mut self, name: &str) -> Played<T> {
        let printed = self.bash(Reply::default(), &format!("cat .sprintdeck/in/{name}"))?;
        parse_json(printed.text).map_err(|error| Reply::say(format!("I cannot follow `{name}`: {error}.")))
    }

    pub fn task(&mut self) -> Played<TaskView> {
        #[derive(Deserialize)]
        struct Assignment {
            #[serde(flatten)]
            task: TaskView,
            note: Option<String>,
            rulings: Vec<String>,
        }
        let Assignment { task, note, rulings } = self.input("task.json")?;
        if self.record.len() == 0 {
            self.unanswered.extend(note.into_iter().chain(rulings));
        }
        Ok(task)
    }

    pub fn deliver(self, Reply(mut line): Reply) -> ScriptedReply {
        if !self.unanswered.is_empty() {
            let words = clip(&one_line(&self.unanswered.join(" ")), 120);
            let answer = format!(
                "I have your note: “{words}” A real model would act on it. My replies are scripted, so I can only carry on."
            );
            line.text = format!("{answer}\n\n{}", line.text).trim_end().to_owned();
        }
        ScriptedReply { pace: PACE, ..*line }
    }
}

impl Printed<'_> {
    /// The call came to its own end, whatever its exit code.
    fn ran(self) -> bool {
        let code = || self.text.rsplit_once("[exit code ")?.1.split(']').next()?.parse::<u8>().ok();
        self.ok || code().is_some_and(|code| code < 128)
    }

    /// Its words on one line, without a picture or an exit code.
    pub fn gist(self) -> String {
        let words = self.text.split("[exit code ").next().unwrap_or_default();
        clip(&one_line(&words.replace(|c: char| !c.is_ascii(), "")), 140)
    }
}
