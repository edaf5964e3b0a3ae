//! The geometry of the charts. parts.html draws it as SVG.

use serde::Serialize;

use super::phases::{StepTotals, phase_of};
use crate::run::{Cost, Criterion, ScoreMark, State, Step, Verdict, words::span};

const MOST_LABELS: usize = 8;

#[derive(Default, Serialize)]
pub(super) struct Chart {
    title: String,
    note: String,
    width: f64,
    height: f64,
    left: f64,
    paths: Vec<Mark<String>>,
    dots: Vec<Mark<[f64; 2]>>,
    /// Labels by their place along each axis.
    levels: Vec<(f64, String)>,
    columns: Vec<(f64, String)>,
}

#[derive(Serialize)]
struct Mark<T> {
    at: T,
    class: String,
    tip: String,
}

impl Chart {
    fn new(title: &str, width: f64, height: f64, left: f64) -> Self {
        Self { title: title.to_owned(), width, height, left, ..Self::default() }
    }

    /// Both take a share of the axis, from 0 to 1.
    fn x(&self, share: f64) -> f64 {
        tenths(self.left + share * (self.width - self.left))
    }

    fn y(&self, share: f64) -> f64 {
        tenths(8.0 + (1.0 - share) * (self.height - 32.0))
    }

    fn path(&mut self, class: &str, tip: String, points: impl IntoIterator<Item = (f64, f64)>) {
        let points: Vec<_> =
            points.into_iter().map(|(x, y)| format!("{} {}", self.x(x), self.y(y))).collect();
        self.paths.push(Mark { at: format!("M{}", points.join("L")), class: class.to_owned(), tip });
    }
}

fn tenths(value: f64) -> f64 {
    (value * 10.0).round() / 10.0
}

/// A chart for each current criterion that has been scored, with the threshold that held at each grading.
pub(super) fn scores(state: &State) -> Vec<Chart> {
    let mut verdicts: Vec<_> = state.standing_steps().filter_map(|step| state.verdict(step)).collect();
    verdicts.sort_by_key(|verdict| verdict.sprint);
    state.criteria().criteria.iter().filter_map(|criterion| score_chart(criterion, &verdicts)).collect()
}

fn score_chart(criterion: &Criterion, verdicts: &[Verdict]) -> Option<Chart> {
    let slot = 1.0 / verdicts.len() as f64;
    let marks: Vec<_> = verdicts
        .iter()
        .zip(0..)
        .filter_map(|(verdict, index)| {
            let mark = verdict.scores.iter().find(|mark| mark.id == criterion.id)?;
            Some((slot * (f64::from(index) + 0.5), mark.score()?.get() / 10.0, verdict, mark))
        })
        .collect();
    let (.., last) = marks.last()?;
    let mut chart = Chart::new(&criterion.name, 440.0, 170.0, 24.0);
    chart.note = format!("latest {}, needs {}", last.score()?, last.threshold);
    chart.levels = [0, 5, 10].map(|score| (chart.y(f64::from(score) / 10.0), score.to_string())).into();
    let threshold = marks.iter().flat_map(|(x, _, _, mark)| {
        [x - slot / 2.0, x + slot / 2.0].map(|x| (x, mark.threshold.get() / 10.0))
    });
    let (start, end) = (marks.first()?.0 - slot / 2.0, marks.last()?.0 + slot / 2.0);
    chart.path(
        "short",
        String::new(),
        [(start, 0.0)].into_iter().chain(threshold.clone()).chain([(end, 0.0)]),
    );
    chart.path("threshold", "threshold".to_owned(), threshold);
    chart.path("line", String::new(), marks.iter().map(|(x, y, ..)| (*x, *y)));
    for (index, (x, y, verdict, mark)) in marks.iter().enumerate() {
        score_dots(&mut chart, (*x, *y), verdict, mark);
        if index % marks.len().div_ceil(MOST_LABELS) == 0 {
            chart.columns.push((chart.x(*x), format!("{}.{}", verdict.sprint, verdict.round)));
        }
    }
    Some(chart)
}

fn score_dots(chart: &mut Chart, (x, y): (f64, f64), verdict: &Verdict, mark: &ScoreMark) {
    let mut dot = |y, class: &str, said: String| {
        let tip = format!("Sprint {}, round {}: {said}", verdict.sprint, verdict.round);
        chart.dots.push(Mark { at: [chart.x(x), chart.y(y)], class: class.to_owned(), tip });
    };
    if let (Some(given), Some(_)) = (mark.given, mark.ruled) {
        dot(given.get() / 10.0, "overruled", format!("the evaluator gave {given}"));
    }
    if let Some(score) = mark.score() {
        dot(
            y,
            if mark.falls_short() { "fail" } else { "pass" },
            format!("{score}, needs {}", mark.threshold),
        );
    }
}

/// The running total over working time, coloured by phase.
pub(super) fn cost(state: &State) -> Option<Chart> {
    let total = StepTotals::own(state).sum.usd.to_f64();
    let time: std::time::Duration = state.own_steps().map(Step::counted_time).sum();
    if total <= 0.0 || time.is_zero() {
        return None;
    }
    let mut chart = Chart::new("Cost over working time", 920.0, 230.0, 52.0);
    let cap = state.cap().filter(|cap| cap.to_f64() <= total * 2.0);
    let (tick, ticks) = scale(cap.map_or(total, |cap| cap.to_f64().max(total)));
    let top = tick * f64::from(ticks);
    let places = if tick >= 1.0 { 0 } else { (-tick.log10().floor()).max(2.0) as usize };
    let level = |n| (chart.y(f64::from(n) / f64::from(ticks)), format!("${:.places$}", tick * f64::from(n)));
    chart.levels = (0..=ticks).map(level).collect();
    chart.columns =
        [0.0, 0.25, 0.5, 0.75, 1.0].map(|share| (chart.x(share), span(time.mul_f64(share)))).into();
    chart.columns.dedup_by(|a, b| a.1 == b.1);
    let (mut from, mut spent, mut line) = ((0.0, 0.0), Cost::default(), vec![(0.0, 0.0)]);
    for step in state.own_steps() {
        spent += step.cost;
        let to = (from.0 + step.counted_time().div_duration_f64(time), spent.usd.to_f64() / top);
        let tip = format!("{}: {} in {}", step.label(), step.cost, span(step.worked));
        chart.path(&format!("area {}", phase_of(step)), tip, [(from.0, 0.0), from, to, (to.0, 0.0)]);
        line.push(to);
        from = to;
    }
    chart.path("line", String::new(), line);
    if let Some(cap) = cap {
        chart.note = format!("dashed: the {cap} budget");
        chart.path("threshold", "budget".to_owned(), [0.0, 1.0].map(|x| (x, cap.to_f64() / top)));
    }
    Some(chart)
}

/// A round step, and how many of them, at most five, reach `most`.
fn scale(most: f64) -> (f64, u32) {
    let unit = 10_f64.powf((most / 5.0).log10().floor());
    let tick = [1.0, 2.0, 5.0]
        .into_iter()
        .map(|times| times * unit)
        .find(|tick| tick * 5.0 >= most)
        .unwrap_or(unit * 10.0);
    (tick, (most / tick).ceil() as u32)
}
