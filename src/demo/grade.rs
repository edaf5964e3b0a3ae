//! The evaluator's part. Its verdict follows from what the program really prints.

use serde::Deserialize;

use super::{
    plan::{BAD_DATES, TRUE_PHASES},
    replies::{Conversation, Played, Printed, Reply, out},
};
use crate::run::{
    Assessment, Finding, FindingId, FindingStatus, GivenScore, Item, ItemResult, Score, Severity, TaskView,
};

const ECLIPSES: [(&str, &str); 4] = [
    ("./moon 2023-10-14", "New moon"),
    ("./moon 2019-01-21", "Full moon"),
    ("./moon 2024-04-08", "New moon"),
    ("./moon 2017-08-21", "New moon"),
];
const CRASH: &str = "It crashes on any date with 08 or 09 in it";
const NO_HELP: &str = "--help is refused as a bad date";
const UNCHECKED: &str = "Not checked: the demo's script can only run checks worded as `COMMAND` prints `TEXT`. \
                         Override this item if it holds.";

/// The commands that check `item`, each with what it must print. None if the script cannot check it.
pub(super) fn probes(item: &Item) -> Vec<(&str, &str)> {
    if item.check == TRUE_PHASES.check {
        return ECLIPSES.into();
    }
    let parts: Vec<_> = item.check.split('`').collect();
    let (quads, _) = parts.as_chunks();
    quads
        .iter()
        .filter(|[_, _, verb, _]| verb.trim() == "prints")
        .map(|[_, command, _, text]| (*command, *text))
        .collect()
}

#[derive(Deserialize)]
struct Known {
    id: FindingId,
    status: FindingStatus,
    finding: Finding,
}

pub(super) fn judge(conversation: &mut Conversation, task: TaskView) -> Played<Reply> {
    let items: Vec<Item> = conversation.input("items.json")?;
    let ledger: Vec<Known> = conversation.input("findings.json")?;
    let criteria = conversation.bash(Reply::default(), "grep '\"id\":' .sprintdeck/in/criteria.json")?.text;
    let mut results = Vec::new();
    for (index, item) in items.iter().enumerate() {
        results.push(check(conversation, item, (index == 0).then(|| opening(task)))?);
    }
    let (crash, help) = explore(conversation, &results)?;
    let seen = Seen { crashes: crash.is_some(), has_help: help.is_none(), results };
    let mut findings: Vec<_> = crash.into_iter().chain(help).collect();
    let is = |known: &Known, title: &str| known.finding.title == title;
    findings.retain(|new| {
        !ledger.iter().any(|known| is(known, &new.title) && known.status == FindingStatus::Dismissed)
    });
    let fixed = ledger
        .iter()
        .filter(|known| is(known, NO_HELP) && seen.has_help)
        .map(|known| known.id.clone())
        .collect();
    let scores = criteria
        .lines()
        .filter_map(|line| {
            seen.score(&serde_json::from_str::<String>(line.split_once(':')?.1.trim_end_matches(',')).ok()?)
        })
        .collect();
    save_checks(conversation, &items, &findings)?;
    let summary = Reply::say(seen.summary());
    conversation.play(summary.hand_over(
        "verdict.json",
        Assessment { scores, items: seen.results, findings, fixed, outdated: Vec::new() },
    ))?;
    Ok(Reply::say("My scores are in. Whether they pass is for the harness to say."))
}

/// Each runs the same commands as the grading did.
fn save_checks(conversation: &mut Conversation, items: &[Item], findings: &[Finding]) -> Played<()> {
    let of_items = items.iter().map(|item| (check_name(item), probes(item)));
    let of_findings = findings.iter().map(|finding| {
        let probe =
            if finding.title == CRASH { ("./moon 2024-04-09", "% lit") } else { ("./moon --help", "usage") };
        (finding.check.clone(), vec![probe])
    });
    let checks: Vec<_> =
        of_items.chain(of_findings).filter_map(|(name, probes)| Some((name?, probes))).collect();
    if checks.is_empty() {
        return Ok(());
    }
    let mut reply =
        Reply::say("I will leave what I ran as checks, which run after every later build with no model.")
            .write(&out("checks/_prints.sh"), include_str!("files/prints.sh"));
    for (name, probes) in checks {
        let line = |(command, text): &(&str, &str)| {
            shlex::try_join(["prints", command, text]).unwrap_or_default() + "\n"
        };
        let lines: String = probes.iter().map(line).collect();
        reply =
            reply.write(&out(&format!("checks/{name}")), &format!(". \"$CHECK_DIR/_prints.sh\"\n{lines}"));
    }
    conversation.play(reply).map(drop)
}

fn check_name(item: &Item) -> Option<String> {
    let words = item.behaviour.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| word.len() > 2);
    let id: String = item.id.chars().filter(char::is_ascii_alphanumeric).collect();
    let name = [id.as_str()].into_iter().chain(words.take(2)).collect::<Vec<_>>().join("-").to_lowercase();
    (!probes(item).is_empty()).then_some(name + ".sh")
}

fn opening(task: TaskView) -> &'static str {
    match task.round {
        1 => "The generator says that it works. I will believe what I see, in my own checkout.",
        _ => "The saved checks have just run, so this is all that is left to me.",
    }
}

fn check(conversation: &mut Conversation, item: &Item, thinking: Option<&str>) -> Played<ItemResult> {
    let probes = probes(item);
    let words = match &item.check {
        check if check == TRUE_PHASES.check => {
            "Four eclipses that millions watched. The moon was new or full on each"
        }
        check if check == BAD_DATES.check => "Neither of these is a date, so both must fail, and say why",
        _ => item.behaviour.trim_end_matches('.'),
    };
    let reply = Reply::say(format!("**{}** {words}.", item.id)).thinking(thinking.unwrap_or_default());
    let printed = conversation.play(probes.iter().fold(reply, |reply, (command, _)| reply.bash(command)))?;
    let miss = probes.iter().zip(&printed).find(|((_, wanted), printed)| !printed.text.contains(wanted));
    let (passed, evidence) = match (miss, probes.as_slice()) {
        (_, []) => (false, UNCHECKED.to_owned()),
        (Some(((command, wanted), printed)), _) => {
            (false, format!("`{command}` should print `{wanted}`, but gave: {}", printed.gist()))
        }
        (None, [(command, wanted)]) => (true, format!("`{command}` printed `{wanted}`")),
        (None, all) => (true, format!("All {} commands printed what they should", all.len())),
    };
    Ok(ItemResult { id: item.id.clone(), passed, evidence, check: check_name(item), partial: false })
}

/// Looks beyond the contract's own checks, for the crash and for the help.
fn explore(
    conversation: &mut Conversation,
    results: &[ItemResult],
) -> Played<(Option<Finding>, Option<Finding>)> {
    let words = match results.iter().find(|result| !result.passed && result.evidence != UNCHECKED) {
        Some(result) => {
            format!("**{} fails.** {}\n\nIs it one date, or a pattern?", result.id, result.evidence)
        }
        None => "Now for what nobody promised.".to_owned(),
    };
    let reply = Reply::say(words).bash("./moon 2024-04-07").bash("./moon 2024-04-09").bash("./moon --help");
    let [seventh, ninth, help] = conversation.play(reply)?[..] else { return Ok((None, None)) };
    let crash = if seventh.ok && !ninth.ok { Some(trace(conversation, ninth)?) } else { None };
    let help = (!help.ok).then(|| Finding {
        title: NO_HELP.to_owned(),
        detail: format!("`./moon --help` gives: {}. It should print the usage.", help.gist()),
        severity: Some(Severity::Minor),
        check: Some("help.sh".to_owned()),
        beyond_contract: true,
        ..Finding::default()
    });
    Ok((crash, help))
}

fn trace(conversation: &mut Conversation, crash: Printed) -> Played<Finding> {
    let reply = Reply::say("The 7th works and the 9th does not. I suspect shell arithmetic.")
        .thinking("08 and 09 fail, 07 and 14 do not. That is how octal numbers behave.");
    let line =
        conversation.bash(reply, "grep -n 'day >= 1' moon")?.text.split(':').next().unwrap_or_default();
    Ok(Finding {
        title: CRASH.to_owned(),
        detail: format!(
            "`./moon 2024-04-09` gives: {}. The month and the day reach `$(( ))` with a leading zero, so the \
             shell reads them as octal. All of August and September fail, and the 8th and 9th of every month.",
            crash.gist()
        ),
        location: Some(format!("moon:{line}")),
        severity: Some(Severity::Blocker),
        check: Some("octal.sh".to_owned()),
        ..Finding::default()
    })
}

struct Seen {
    results: Vec<ItemResult>,
    crashes: bool,
    has_help: bool,
}

impl Seen {
    fn score(&self, criterion: &str) -> Option<GivenScore> {
        let checked = self.results.iter().filter(|result| result.evidence != UNCHECKED);
        let holds = checked.clone().all(|result| result.passed);
        let (score, reason) = match (criterion, self.crashes) {
            ("correctness", true) => {
                (4, "Right when it answers, but it crashes on more than a fifth of all dates.")
            }
            ("correctness", _) if holds => (9, "Every check that I ran printed what it should."),
            ("correctness", _) => (5, "A command of the contract does not print what it should."),
            ("robustness", true) => (5, "Good dates end in a raw shell error."),
            ("robustness", _) => (8, "No date that I tried made it crash."),
            ("interface", _) if self.has_help => (9, "One argument, a clear picture, and help on request."),
            ("interface", _) => (7, "One argument and a clear picture, but no help."),
            ("code_quality", true) => {
                (7, "Small and well divided, but it trusts the shell with padded numbers.")
            }
            ("code_quality", _) => (8, "Small, with the astronomy apart from the drawing."),
            _ => (
                if holds { 8 } else { 4 },
                "The demo's script cannot judge this criterion. This score only says whether the checks held.",
            ),
        };
        let score = Score::try_from(f64::from(score)).ok()?;
        Some(GivenScore { criterion: criterion.to_owned(), score, reason: reason.to_owned() })
    }

    fn summary(&self) -> String {
        let held = self.results.iter().filter(|result| result.passed).count();
        let mut lines = vec![match self.results.len() {
            0 => "### Saved checks prove every item".to_owned(),
            all => format!("### {held} of {all} items hold"),
        }];
        if self.crashes {
            lines.push("- **A real bug:** the shell reads `08` and `09` as octal, so all of August and September crash.".into());
        }
        if !self.has_help {
            lines.push("- There is no `--help`. That is outside this contract, so it carries over.".into());
        }
        let unchecked = self.results.iter().filter(|result| result.evidence == UNCHECKED);
        lines.extend(unchecked.map(|result| format!("- **{}** {UNCHECKED}", result.id)));
        lines.join("\n")
    }
}
