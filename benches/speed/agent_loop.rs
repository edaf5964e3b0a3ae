//! The time and the input dollars that an agent spends between replies.

use std::sync::{Arc, Mutex};
use std::time::Instant;

use crate::contender::Contender;
use crate::figures::{Figures, Target};
use crate::samples::{median, millis};
use crate::support::model::Tokens;
use crate::support::{ModelServer, Output, Reply, Rig, put};

/// When each request came, and when its reply had been written.
type Times = Arc<Mutex<Vec<(Instant, Instant)>>>;

/// Prints about 2.5 kB that no other call does.
fn command(call: usize) -> String {
    format!("seq -f 'call {call}, line %g: the parser reads its input' 60")
}

fn model(calls: usize, times: Times) -> ModelServer {
    ModelServer::start(move |request| {
        let (times, received) = (Arc::clone(&times), request.received);
        let call = times.lock().unwrap().len();
        let stamp = std::iter::from_fn(move || {
            times.lock().unwrap().push((received, Instant::now()));
            None
        });
        let reply = || Reply::pieces(["Working on it.".to_owned()].into_iter().chain(stamp));
        match call {
            _ if request.tools().is_empty() || call > calls => Reply::done(),
            _ if call < calls => reply().and_bash(command(call)),
            _ => reply().and_bash(format!(
                "mkdir -p .sprintdeck/out; {}",
                put("build.json", r#"{"summary": "Done."}"#)
            )),
        }
    })
}

pub fn measure(figures: &mut Figures, contender: Contender) {
    let flags: &[_] = if contender == Contender::Sprintdeck {
        &["--headless"]
    } else {
        &["--print", "--allowedTools", "Bash"]
    };
    for calls in [20, 200] {
        let times = Times::default();
        let server = model(calls, Arc::clone(&times));
        let rig = contender.prepare(Rig::new(), &server.url);
        let argv = contender.argv(&rig);
        Output::of(rig.command(&argv[0], &[]).args(&argv[1..]).args(flags).current_dir(&rig.project)).ok();

        let last = server.requests().pop().unwrap();
        let kept =
            |call| (1..=60).step_by(59).all(|line| last.contains(&format!("call {call}, line {line}:")));
        assert!((0..calls).all(kept), "some tool output was dropped");
        let times = times.lock().unwrap();
        let gaps = times.windows(2).skip(calls - 20).map(|pair| millis(pair[1].0 - pair[0].1));
        let name = format!("Reply to next request at {calls} calls, ms");
        figures.note(contender, &name, median(gaps), Target::Share(0.5, Contender::ClaudeCode));

        let bill = server.bill();
        let input = bill.iter().map(|(request, tokens)| Tokens { output: 0, ..*tokens }.usd(request.model()));
        let cents = input.map(|usd| 100.0 * f64::try_from(usd).unwrap()).sum();
        let target = if calls == 20 { Target::Share(0.55, Contender::ClaudeCode) } else { Target::None };
        figures.note(contender, &format!("Input bill for {calls} calls, cents"), cents, target);
    }
}
