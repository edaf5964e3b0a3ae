//! Plays work through the real binary, and reads the scripted server's bill.

use std::{
    collections::VecDeque,
    sync::{Arc, Mutex},
    thread,
    time::{Duration, Instant},
};

use rust_decimal::Decimal;
use serde_json::{Value, json};

use crate::{
    MODEL,
    support::{Cast, Reply, Rig, Scene, Step, graded, model::Tokens, put, verdict},
    workload::{Call, GATE, SPRINTS, SUMMARY_BYTES, Stint},
};

/// How much faster than the wall clock the replay runs. Five minutes become a whole number of seconds.
const SPEED: u32 = 150;

pub struct Replayed {
    pub input_usd: Decimal,
    pub renewals: usize,
    pub cuts: usize,
}

/// The calls still to make in the step under way, and the steps after it.
struct Play {
    calls: VecDeque<Call>,
    stints: VecDeque<Stint>,
    made: usize,
}

pub fn build(stints: Vec<Stint>) -> Replayed {
    let calls = stints[0].calls.iter().copied().collect();
    let play = Arc::new(Mutex::new(Play { calls, stints: stints.into(), made: 0 }));
    let steps = [Step::Plan, Step::Propose, Step::Review, Step::Build, Step::Grade, Step::Compact];
    let cast = steps.into_iter().fold(Cast::new(), |cast, step| {
        let play = play.clone();
        cast.on(step, move |scene| play.lock().unwrap().reply(scene))
    });
    let rig = Rig::with(cast).config(&format!("[agents.anthropic]\ncache_seconds = {}", 300 / SPEED));
    let engine = rig.start(&["--gates", "failures", "--budget", "500"]);
    thread::scope(|scope| {
        scope.spawn(|| {
            for failure in 0..SPRINTS / 2 {
                rig.gate("verdict");
                thread::sleep(if failure == 0 { GATE / SPEED } else { Duration::ZERO });
                rig.cli(&["approve"]);
            }
        });
        let mut then = Instant::now();
        while engine.code().is_none() {
            thread::sleep(Duration::from_millis(5));
            rig.server.advance(std::mem::replace(&mut then, Instant::now()).elapsed() * SPEED);
        }
    });
    assert_eq!(engine.wait(), 0);
    read_bill(&rig)
}

impl Play {
    fn reply(&mut self, scene: &Scene) -> Reply {
        if scene.step == Step::Compact {
            Call::rereading().into_iter().for_each(|call| self.calls.push_front(call));
            return Reply::text("s".repeat(SUMMARY_BYTES)).output_tokens(SUMMARY_BYTES as u64 / 4);
        }
        if let Some(call) = self.calls.pop_front() {
            self.made += 1;
            thread::sleep(call.writing / SPEED);
            let command =
                format!("sleep {}; {}", (call.running / SPEED).as_secs_f32(), print(call.printed, self.made));
            let thinking = "t".repeat(call.written.saturating_sub(command.len()));
            return Reply::text("")
                .thinking(Some(&thinking))
                .and_bash(command)
                .output_tokens(call.written as u64 / 4);
        }
        let handoff = Reply::bash(self.handoff(scene)).and_call("end_turn", json!({}));
        self.stints.pop_front();
        self.calls.extend(self.stints.front().into_iter().flat_map(|stint| &stint.calls));
        handoff
    }

    fn handoff(&self, scene: &Scene) -> String {
        let each =
            |part: fn(String) -> Value| (1..=SPRINTS).map(|n| part(format!("F{n}"))).collect::<Value>();
        let passes = self.stints[0].passes;
        match scene.step {
            Step::Plan => {
                let features = each(|id| json!({"id": id, "title": "A feature"}));
                let sprints = each(|id| json!({"title": "A sprint", "features": [id]}));
                let plan = json!({"title": "App", "features": features, "sprints": sprints});
                format!("{}; {}", put("spec.md", "# App"), put("plan.json", plan))
            }
            Step::Build => format!("echo {} >>work; {}", self.made, scene.usual_command()),
            Step::Grade => graded(verdict(if passes { 9 } else { 2 }, 8, passes)),
            _ => scene.usual_command(),
        }
    }
}

/// A command that prints this many bytes, in lines that differ.
fn print(bytes: usize, serial: usize) -> String {
    format!("seq -f '{serial} %060g' 9999 | head -c {bytes}")
}

fn read_bill(rig: &Rig) -> Replayed {
    assert_eq!(rig.cost(), rig.server.usd(), "the meter and the bill differ");
    let (bill, summaries) = (rig.server.bill(), rig.scenes(Step::Compact));
    let input = bill.iter().map(|(request, tokens)| {
        let is_summary = summaries.iter().any(|scene| Arc::ptr_eq(&scene.request, request));
        Tokens { output: if is_summary { tokens.output } else { 0 }, ..*tokens }.usd(MODEL)
    });
    Replayed {
        input_usd: input.sum(),
        renewals: bill.iter().filter(|(request, _)| request.max_tokens() == Some(0)).count(),
        cuts: summaries.len(),
    }
}
