//! The results, and whether each meets its target, as Markdown tables.

use std::fmt;

use crate::contender::Contender;

#[derive(Clone, Copy)]
pub enum Target {
    None,
    AtMost(f64),
    AtLeast(f64),
    /// At most this share of a peer's figure.
    Share(f64, Contender),
}

struct Row {
    name: String,
    target: Target,
    values: [Option<f64>; 3],
}

pub struct Figures {
    load_before: String,
    compared: Vec<Row>,
    /// A name, and its milliseconds on a usual and on a large run.
    swept: Vec<(String, Vec<f64>)>,
}

fn load() -> String {
    std::fs::read_to_string("/proc/loadavg").unwrap().split(' ').next().unwrap().to_owned()
}

impl Figures {
    pub fn new() -> Self {
        Self { load_before: load(), compared: Vec::new(), swept: Vec::new() }
    }

    pub fn note(&mut self, contender: Contender, name: &str, value: f64, target: Target) {
        eprintln!("  {name}: {}", rounded(value));
        let index = self.compared.iter().position(|row| row.name == name).unwrap_or_else(|| {
            self.compared.push(Row { name: name.to_owned(), target, values: [None; 3] });
            self.compared.len() - 1
        });
        self.compared[index].values[contender as usize] = Some(value);
    }

    pub fn ours(&mut self, name: &str, value: f64, target: Target) {
        self.note(Contender::Sprintdeck, name, value, target);
    }

    /// The first call with a name is for the usual run, and the second for the large one.
    pub fn swept(&mut self, name: &str, millis: f64) {
        eprintln!("  {name}: {}", rounded(millis));
        match self.swept.iter_mut().find(|(known, _)| known == name) {
            Some((_, values)) => values.push(millis),
            None => self.swept.push((name.to_owned(), vec![millis])),
        }
    }
}

fn rounded(value: f64) -> String {
    let decimals = [100.0, 1.0, 0.1].iter().filter(|bound| value < **bound).count();
    format!("{value:.decimals$}")
}

impl Row {
    fn ratio(&self) -> String {
        let best = self.values[1..].iter().flatten().copied();
        let best = if matches!(self.target, Target::AtLeast(_)) {
            best.reduce(f64::max)
        } else {
            best.reduce(f64::min)
        };
        self.values[0].zip(best).map(|(ours, best)| format!("{:.2}", ours / best)).unwrap_or_default()
    }

    fn judged(&self) -> String {
        let ours = self.values[0];
        let (words, met) = match self.target {
            Target::None => return String::new(),
            Target::AtMost(most) => (format!("≤ {most}"), ours.map(|ours| ours <= most)),
            Target::AtLeast(least) => (format!("≥ {least}"), ours.map(|ours| ours >= least)),
            Target::Share(share, peer) => {
                let met = ours.zip(self.values[peer as usize]).map(|(ours, theirs)| ours <= share * theirs);
                (format!("≤ {share} × `{}`", peer.word()), met)
            }
        };
        format!("{words}: {}", met.map_or("not compared", |met| if met { "met" } else { "**missed**" }))
    }
}

impl fmt::Display for Figures {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(
            f,
            "| | sprintdeck | Codex | Claude Code | Ours ÷ better peer | Target |\n|---|--:|--:|--:|--:|---|"
        )?;
        for row in &self.compared {
            let values = row.values.map(|value| value.map(rounded).unwrap_or_default()).join(" | ");
            writeln!(f, "| {} | {values} | {} | {} |", row.name, row.ratio(), row.judged())?;
        }
        if !self.swept.is_empty() {
            writeln!(f, "\n| Milliseconds | Usual run | Ten times the size |\n|---|--:|--:|")?;
        }
        for (name, values) in &self.swept {
            writeln!(
                f,
                "| {name} | {} |",
                values.iter().copied().map(rounded).collect::<Vec<_>>().join(" | ")
            )?;
        }
        writeln!(f, "\nLoad average: {} before, {} after.", self.load_before, load())
    }
}
