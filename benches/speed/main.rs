//! Times the release binary as a user meets it, beside Codex and Claude Code. `docs/performance.md` has the method.
//!
//! `cargo bench --bench speed -- WORD...` runs only the parts and programs that the words name.
#![allow(clippy::unwrap_used)]

mod agent_loop;
mod contender;
mod feed;
mod figures;
mod handoff;
mod lanes;
mod probe;
mod processes;
mod samples;
mod streaming;
#[path = "../../tests/support/mod.rs"]
pub mod support;
mod sweep;
mod volume;

use std::os::unix::process::CommandExt;

use contender::Contender::{self, ClaudeCode, Codex, Sprintdeck};
use figures::Figures;
use support::tools;

type Part = fn(&mut Figures, Contender);

/// Each part, and the peers that take it too.
const PARTS: [(&str, Part, &[Contender]); 8] = [
    ("start", streaming::first_frame, &[Codex, ClaudeCode]),
    ("steady", streaming::steady, &[Codex, ClaudeCode]),
    // Claude Code stops showing a reply at 1 MB.
    ("flood", streaming::flood, &[Codex]),
    ("volume", volume::measure, &[]),
    // Codex has no client for the API that the bill is reckoned on.
    ("loop", agent_loop::measure, &[ClaudeCode]),
    ("handoff", handoff::measure, &[]),
    ("lanes", lanes::measure, &[]),
    ("sweep", sweep::measure, &[]),
];

fn main() {
    if !tools::is_offline() {
        let error = tools::offline_self().args(std::env::args().skip(1)).exec();
        panic!("cannot enter a network namespace (see tests/run): {error}");
    }
    processes::adopt_orphans();
    let words: Vec<_> = std::env::args().collect();
    let parts = chosen(&PARTS, &words, |part| part.0);
    let mut contenders = chosen(&Contender::ALL, &words, |contender| contender.word());
    if !tools::folder().join("installed.json").exists() {
        eprintln!("The peers are left out, since they are not installed. Run: tests/run --install-only");
        contenders.retain(|contender| *contender == Sprintdeck);
    }
    let mut figures = Figures::new();
    for (name, measure, peers) in parts {
        for &contender in
            contenders.iter().filter(|contender| peers.contains(contender) || **contender == Sprintdeck)
        {
            eprintln!("{name}: {}", contender.word());
            measure(&mut figures, contender);
            processes::end_all();
        }
    }
    print!("{figures}");
}

/// Those of `all` that `words` name, or all of them if none is named.
fn chosen<T: Copy>(all: &[T], words: &[String], name: impl Fn(&T) -> &str) -> Vec<T> {
    let named: Vec<_> =
        all.iter().filter(|one| words.iter().any(|word| word == name(one))).copied().collect();
    if named.is_empty() { all.to_vec() } else { named }
}
