//! The generator's part: it brings the files from wherever they stand to what the contract asks.

use super::{
    plan::{self, is_about},
    replies::{Conversation, Played, Reply},
};
use crate::run::{BuildReport, Item, TaskView};

const MOON: &str = include_str!("files/moon.sh");
const FIRST_FILES: [(&str, &str); 4] = [
    ("sky.awk", include_str!("files/sky.awk")),
    ("night.awk", include_str!("files/night.awk")),
    ("moon", MOON),
    ("README.md", include_str!("files/README.md")),
];

/// Adds `text` above the line that starts with `above`.
struct Insertion {
    path: &'static str,
    above: &'static str,
    text: &'static str,
}

const NO_OCTAL: Insertion = Insertion {
    path: "moon",
    above: "leap=$((",
    text: "# The shell reads a leading zero as octal, where 08 and 09 do not exist.\nmonth=${month#0} day=${day#0}\n",
};
/// Seven characters of any kind, so `tuesday` is no longer refused: the regression that a saved check catches.
const ANY_SEVEN: &str = "  ???????) view";
const YEAR_AND_MONTH: &str = "  [12][0-9][0-9][0-9]-[0-9][0-9]) view";
const LOOKING_AHEAD: [Insertion; 3] = [
    Insertion {
        path: "moon",
        above: "  *) fail",
        text: "  ???????) view=month date=$date-01 ;;\n  \
               -h | --help) echo \"usage: moon [YYYY-MM-DD | YYYY-MM]\" && exit ;;\n",
    },
    Insertion {
        path: "night.awk",
        above: "  for (row = 0",
        text: "  while (PHASES[phase(t + wait)] != \"Full moon\") wait++\n  \
               if (wait) beside[7] = \"Full in \" wait (wait == 1 ? \" day\" : \" days\")\n",
    },
    Insertion {
        path: "README.md",
        above: "    ./moon 1969",
        text: "    ./moon 2026-08      a month of moons\n",
    },
];

impl Insertion {
    fn is_in(&self, source: &str) -> bool {
        source.replace(YEAR_AND_MONTH, ANY_SEVEN).contains(self.text)
    }

    fn add_to(&self, reply: Reply) -> Reply {
        reply.edit(self.path, self.above, &format!("{}{}", self.text, self.above))
    }
}

pub(super) fn work(conversation: &mut Conversation, task: TaskView) -> Played<Reply> {
    let items: Vec<Item> = conversation.input("items.json")?;
    let source = conversation.bash(Reply::default(), "cat moon *.awk README.md 2>/dev/null; ls")?.text;
    let has = |file: &str| source.lines().any(|line| line == file);
    let is_first = (task.sprint, task.round) == (1, 1);
    let mut done = Vec::new();
    if !FIRST_FILES.iter().all(|(file, _)| has(file)) {
        done.push(begin(conversation, has)?);
    }
    if !is_first && !NO_OCTAL.is_in(source) {
        done.push(fix_octal(conversation)?);
    }
    let asks_for = |features| items.iter().any(|item| is_about(item, features));
    if asks_for(plan::LOOKING_AHEAD) && !LOOKING_AHEAD.iter().all(|insertion| insertion.is_in(source)) {
        done.push(look_ahead(conversation, source)?);
    }
    if asks_for(plan::ONE_LINE) && !has("tonight") {
        done.push(one_line(conversation)?);
    }
    if task.round > 1 && source.contains(ANY_SEVEN) {
        done.push(tighten_months(conversation)?);
    }
    if done.is_empty() {
        conversation.bash(
            Reply::say("Everything that my script can build for this contract is already here."),
            "chmod +x moon && ./moon",
        )?;
        done.push("Keep the program as it is: the demo's script has nothing to add");
    }
    let summary = done.join(". ");
    conversation.play(Reply::default().hand_over(
        "build.json",
        BuildReport {
            summary,
            run: Some("./moon".to_owned()),
            approach: None,
            outdated: Vec::new(),
            removed_tests: Vec::new(),
        },
    ))?;
    Ok(Reply::say("Ready for the evaluator."))
}

fn begin(conversation: &mut Conversation, has: impl Fn(&str) -> bool) -> Played<&'static str> {
    let beats = [
        Reply::say("First the astronomy: the angle between the sun and the moon on any day.").thinking(
            "A mean month of 29.53 days can be more than half a day out, because the moon speeds up and \
             slows down. Eclipses will need the main corrections.",
        ),
        Reply::say("Then the picture. Each cell is a point on a sphere, shaded by how far it faces the sun."),
        Reply::say("And the command itself, which checks the date before it draws."),
        Reply::default(),
    ];
    for (reply, (path, content)) in beats.into_iter().zip(FIRST_FILES).filter(|(_, (path, _))| !has(path)) {
        conversation.play(reply.write(path, content))?;
    }
    let trial = Reply::say("Now to try it: a full moon, a bad date, and the night that Apollo 11 landed.")
        .bash("chmod +x moon && ./moon 2024-01-25")
        .bash("./moon 2023-02-29")
        .bash("./moon 1969-07-20");
    let landing = conversation.play(trial)?[2].text;
    conversation
        .bash(Reply::say(format!("{}\nThat looks right to me.", fenced(landing))), "git status --short")?;
    Ok("Draw the moon and name its phase for any date")
}

fn fix_octal(conversation: &mut Conversation) -> Played<&'static str> {
    let repeat = Reply::say("I will reproduce the crash on eclipse days before I change anything.");
    let crash = conversation.bash(repeat, "./moon 2024-04-08")?.gist();
    let cause = Reply::say(format!("`{crash}`\n\nThere it is. In shell arithmetic a leading zero means **octal**, and there is no octal 8 or 9."))
        .thinking("Every date that I tried happened to avoid 08 and 09.");
    conversation.play(NO_OCTAL.add_to(cause))?;
    let sweep = "for m in 01 02 03 04 05 06 07 08 09 10 11 12; do\n  \
                 for d in 01 08 09 28; do ./moon 2024-$m-$d; done\ndone | grep -c '% lit'";
    let drawn = conversation
        .bash(Reply::say("This time I will try every month, not only the dates that I like."), sweep)?
        .gist();
    conversation.bash(Reply::say(format!("{drawn} of 48 dates are drawn.")), "git diff --stat")?;
    Ok("Read 08 and 09 as decimal numbers")
}

fn look_ahead(conversation: &mut Conversation, source: &str) -> Played<&'static str> {
    let calendar =
        Reply::say("The calendar needs no new astronomy: it asks `phase()` about each day in turn.")
            .thinking(
                "The date checks in the shell script can serve a month too, if I treat it as its first day.",
            );
    conversation.play(calendar.write("month.awk", include_str!("files/month.awk")))?;
    let wiring =
        Reply::say("Now to wire it in, with the countdown and the `--help` that the evaluator missed.");
    let missing = LOOKING_AHEAD.iter().filter(|insertion| !insertion.is_in(source));
    conversation.play(missing.fold(wiring, |reply, insertion| insertion.add_to(reply)))?;
    let month = conversation.bash(Reply::default(), "chmod +x moon && ./moon 2024-12")?.text;
    conversation.bash(Reply::say(fenced(month)), "./moon --help")?;
    Ok("Add a calendar of moons and a countdown to the full one")
}

fn one_line(conversation: &mut Conversation) -> Played<&'static str> {
    let script =
        Reply::say("Another agent is changing `moon` right now, so this goes into a file of its own.")
            .thinking(
                "It can take the name and the percentage from what `moon` prints, and leave out the picture.",
            );
    conversation.play(script.write("tonight", include_str!("files/tonight.sh")))?;
    conversation.bash(Reply::default(), "chmod +x moon tonight && ./tonight 1969-07-20")?;
    Ok("Print the moon in one line")
}

fn tighten_months(conversation: &mut Conversation) -> Played<&'static str> {
    let repeat = Reply::say("A check saved from the first sprint fails, so I broke something that worked.");
    let crash = conversation.bash(repeat, "./moon tuesday")?.gist();
    let cause =
        Reply::say(format!("`{crash}`\n\nI took any seven characters for a month, and *tuesday* has seven."));
    conversation.play(cause.edit("moon", ANY_SEVEN, YEAR_AND_MONTH))?;
    conversation.bash(
        Reply::say("This time I will run the saved checks before I hand over."),
        ".sprintdeck/bin/check",
    )?;
    Ok("Take only YYYY-MM for a month")
}

fn fenced(output: &str) -> String {
    format!("```\n{}\n```", output.trim_end())
}
