//! A run that has printed 200 MB.

use std::time::Duration;

use crate::contender::{Contender, OPENING, Session};
use crate::figures::{Figures, Target};
use crate::processes;
use crate::samples::median;
use crate::streaming::{opening, trickle};
use crate::support::BINARY;
use crate::support::terminal::{END, ENTER, ESC, HOME};

const LAST: &str = "LAST-LINE";
const AT_ONCE: Target = Target::AtMost(50.0);

pub fn measure(figures: &mut Figures, contender: Contender) {
    let Session { probe, feed, rig } = &mut Session::open(contender);
    feed.pour(200_000_000);
    probe.see(feed.say("POURED"), "POURED");
    trickle(figures, contender, "100 deltas/s after 200 MB", probe, feed);
    probe.see(feed.say(LAST), LAST);

    let attach = opening(rig, &[BINARY, "attach"], LAST, || {});
    figures.ours("200 MB: attach, ms", attach, AT_ONCE);
    let resizes = [100, 160, 200, 120, 160].map(|columns| {
        probe.pause();
        let resized = probe.resize(columns, 48);
        probe.see(resized, LAST)
    });
    figures.ours("200 MB: resize, ms", median(resizes), AT_ONCE);
    probe.press("3");
    let jumps = (0..5).map(|_| {
        let time = probe.answer(HOME, OPENING);
        probe.answer(END, LAST);
        time
    });
    figures.ours("200 MB: jump to the top, ms", median(jumps), AT_ONCE);

    // Only the first line matches, and the search starts from the last.
    let query = format!("/\x1b[200~{}\x1b[201~{ENTER}", OPENING.to_lowercase());
    let rounds = [(); 5].map(|()| {
        let search = probe.answer(&query, OPENING);
        probe.answer(&format!("{ESC}{END}"), LAST);
        probe.press(&query);
        probe.rest(Duration::from_millis(5));
        let zoomed = probe.press("z");
        let key = probe.until(zoomed, |screen| !screen.contains("Contract ·"));
        probe.answer(&format!("z{ESC}{END}"), "Contract ·");
        probe.pause();
        (search, key)
    });
    figures.ours("200 MB: search all of it, ms", median(rounds.map(|round| round.0)), Target::AtMost(500.0));
    figures.ours("200 MB: a key during that search, ms", median(rounds.map(|round| round.1)), AT_ONCE);
    figures.ours("200 MB: memory after all that, MiB", processes::memory(), Target::AtMost(40.0));
}
