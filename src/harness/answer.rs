//! Has an agent answer the operator's question about a step, in a copy of its conversation where there is one.

use std::{fs, io, path::Path};

use color_eyre::eyre::{Result, WrapErr};
use serde_json::json;

use super::{Harness, exchange::IN};
use crate::{
    agent::{Agent, Halt, Message, Turn, builtin::CONVERSATION_FILE},
    run::{Activity, Output, Question, words::clip},
    store::transcript::{Kind, LineReader},
};

const HANDOFF_CHARS: usize = 40_000;

/// The copy is the asked agent's to add to, so the step's own conversation never hears of the question.
pub async fn copy_conversation(from: &Path, to: &Path) -> Result<()> {
    let (original, copy) = (from.join(CONVERSATION_FILE), to.join(CONVERSATION_FILE));
    if original.exists() && !copy.exists() {
        fs::create_dir_all(to)?;
        tokio::fs::copy(original, copy).await.wrap_err("cannot copy the conversation")?;
    }
    Ok(())
}

impl Harness {
    pub(super) async fn answer(
        &self,
        question: &Question,
        agent: &mut dyn Agent,
        turn: &Turn,
    ) -> Result<Output, Halt> {
        let about = self.step(question.about)?;
        let transcript = tokio::fs::read(self.recorder.run().transcript(about.id)).await.unwrap_or_default();
        turn.sandbox
            .write(format!("{IN}/transcript.log"), &transcript)
            .await
            .wrap_err("cannot pass on the transcript")?;
        let handoff = match about.grading() {
            Some(grading) => json!(grading.assessment),
            None => json!(about.output),
        };
        let handoff = clip(&handoff.to_string(), HANDOFF_CHARS);
        let text = self
            .prompts
            .render("ask", json!({"step": about.label(), "handoff": handoff, "question": question.text}))?;
        turn.show(Activity::Steering(&question.text));
        agent
            .turn(&Message { whole: text.clone(), text, resuming: false, natural_break: false }, turn)
            .await?;
        let said =
            turn.transcript_path().and_then(|path| last_words(&path)).wrap_err("cannot read the answer")?;
        Ok(Output::Reply(if said.is_empty() { "The agent gave no answer.".to_owned() } else { said }))
    }
}

/// The last stretch of text in a transcript.
fn last_words(transcript: &Path) -> io::Result<String> {
    let (mut words, mut is_over) = (Vec::new(), false);
    for (kind, text) in LineReader::open(transcript.to_owned())?.passages(0..u64::MAX)? {
        if !matches!(kind, Kind::Text | Kind::Code) {
            is_over = true;
            continue;
        }
        if std::mem::take(&mut is_over) {
            words.clear();
        }
        words.push(text);
    }
    Ok(words.join("\n").trim().to_owned())
}
