//! The screen as it starts, rests, streams and is flooded.

use std::time::{Duration, Instant};

use crate::contender::{Contender, Session};
use crate::feed::{Feed, LINE, Listener};
use crate::figures::{Figures, Target};
use crate::probe::Probe;
use crate::processes::{self, Usage};
use crate::samples::median;
use crate::support::{BINARY, Rig};

pub const SPELL: Duration = Duration::from_secs(10);
const FLOOD: u32 = 5000;
const FIRST_FRAME: Target = Target::AtMost(16.0);

/// The median time from starting `argv` to seeing `text`.
pub fn opening(rig: &Rig, argv: &[impl AsRef<std::ffi::OsStr>], text: &str, after_each: fn()) -> f64 {
    median((0..9).map(|_| {
        let mut probe = Probe::open(rig, argv);
        let time = probe.see(probe.started, text);
        probe.rest(Duration::from_millis(400));
        drop(probe);
        after_each();
        time
    }))
}

pub fn first_frame(figures: &mut Figures, contender: Contender) {
    let listener = Listener::start();
    let rig = contender.prepare(Rig::new(), &listener.url);
    let time = opening(&rig, &contender.argv(&rig), contender.ready(), processes::end_all);
    figures.note(contender, "First frame of a new run, ms", time, FIRST_FRAME);
    if contender == Contender::Sprintdeck {
        figures.ours(
            "First frame of home, ms",
            opening(&rig, &[BINARY], "Build an adder", || {}),
            FIRST_FRAME,
        );
        let session = Session::open(contender);
        let time = opening(&session.rig, &[BINARY, "attach"], contender.ready(), || {});
        figures.ours("First frame of `attach`, ms", time, FIRST_FRAME);
    }
}

pub fn steady(figures: &mut Figures, contender: Contender) {
    let Session { probe, feed, .. } = &mut Session::open(contender);
    probe.rest(SPELL / 2);
    let silent = Usage::during(|| probe.rest(SPELL));
    figures.note(contender, "Agent silent: CPU, %", silent.percent(), Target::AtMost(0.3));
    figures.note(contender, "Agent silent: memory, MiB", processes::memory(), Target::AtMost(15.0));
    trickle(figures, contender, "100 deltas/s", probe, feed);
}

pub fn trickle(figures: &mut Figures, contender: Contender, name: &str, probe: &mut Probe, feed: &Feed) {
    feed.during(100, LINE / 5, || {
        let usage = Usage::during(|| probe.rest(SPELL));
        figures.note(contender, &format!("{name}: CPU, %"), usage.percent(), Target::AtMost(3.0));
        let lags = (0..41).map(|number| {
            probe.pause();
            let word = format!("MARK-{number:03}");
            probe.see(feed.say(&word), &word)
        });
        figures.note(contender, &format!("{name}: lag, ms"), median(lags), Target::AtMost(10.0));
    });
}

/// The median time to answer a key, over a spell of typing.
pub fn key_latency(probe: &mut Probe, contender: Contender) -> f64 {
    let ((show, text, hide), start, mut samples) = (contender.toggle(), Instant::now(), Vec::new());
    while start.elapsed() < SPELL {
        probe.pause();
        samples.push(probe.answer(show, text));
        let pressed = probe.press(hide);
        samples.push(probe.until(pressed, |screen| !screen.contains(text)));
    }
    median(samples)
}

pub fn flood(figures: &mut Figures, contender: Contender) {
    let Session { probe, feed, .. } = &mut Session::open(contender);
    let mut lines = 0.0;
    // A line counts as taken once it has been shown: buffers can swallow seconds of a flood.
    let usage = Usage::during(|| {
        lines = feed.during(FLOOD, LINE, || probe.rest(SPELL)).into();
        probe.see(feed.say("DRAINED"), "DRAINED");
    });
    let (taken, cpu) = (lines / usage.wall.as_secs_f64(), usage.cpu.as_secs_f64() * 1e6 / lines);
    let all = Target::AtLeast(f64::from(FLOOD) * 0.99);
    figures.note(contender, "Flood of 5,000 lines/s: lines/s shown", taken, all);
    figures.note(contender, "Flood: CPU per line, µs", cpu, Target::Share(0.25, Contender::Codex));
    feed.during(FLOOD, LINE, || {
        let latency = key_latency(probe, contender);
        figures.note(contender, "Flood: key latency, ms", latency, Target::Share(0.5, Contender::Codex));
    });
}
