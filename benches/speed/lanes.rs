//! The screen while eight generators stream at once.

use std::{
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
    thread,
    time::Duration,
};

use crate::{
    contender::Contender,
    figures::{Figures, Target},
    probe::Probe,
    processes::{self, Usage},
    streaming::{SPELL, key_latency},
    support::{BINARY, Reply, Rig, Step, parts, wait_until},
};

const LANES: usize = 8;

pub fn measure(figures: &mut Figures, contender: Contender) {
    let streaming = Arc::new(AtomicUsize::new(0));
    let count = streaming.clone();
    let cast = parts::cast(&[&[][..]; LANES]).on(Step::Build, move |_| {
        count.fetch_add(1, Relaxed);
        Reply::pieces((1..6000).map(|delta| {
            thread::sleep(Duration::from_millis(10));
            format!("reads the test {delta:04}{}", if delta % 5 == 0 { '\n' } else { ' ' })
        }))
    });
    let rig = Rig::with(cast);
    rig.sh("git init -q");
    let lanes = LANES.to_string();
    let args = rig.run_args(&["--parallel", &lanes, "--gates", "none", "--budget", "none"]);
    let mut probe = Probe::open(&rig, &[vec![BINARY], args].concat());
    wait_until("every lane to stream", || streaming.load(Relaxed) == LANES);
    probe.rest(SPELL / 5);
    let usage = Usage::during(|| probe.rest(SPELL));
    figures.ours("Eight lanes at 100 deltas/s each: CPU, %", usage.percent(), Target::None);
    figures.ours("Eight lanes: key latency, ms", key_latency(&mut probe, contender), Target::AtMost(5.0));
    figures.ours("Eight lanes: memory, MiB", processes::memory(), Target::AtMost(60.0));
}
