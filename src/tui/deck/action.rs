//! The one table of actions. Keys, hints, help, the palette and `docs/keys.md` all come from it.

use crate::tui::input::Key;

macro_rules! actions {
    ($($group:literal { $($name:ident [$($key:expr),*] $hint:literal $about:literal,)+ })+) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Action { $($($name,)+)+ }

        pub const GROUPS: &[(&str, &[Action])] = &[$(($group, &[$(Action::$name,)+]),)+];

        impl Action {
            pub fn keys(self) -> &'static [Key] {
                match self { $($(Self::$name => const { &[$($key),*] },)+)+ }
            }

            /// A word or two, for the bar and the footer.
            pub fn hint(self) -> &'static str {
                match self { $($(Self::$name => $hint,)+)+ }
            }

            pub fn about(self) -> &'static str {
                match self { $($(Self::$name => $about,)+)+ }
            }
        }
    };
}

actions! {
    "At a gate" {
        Approve [Key::char('a')] "approve" "Approve what is shown",
        Reprompt [Key::char('r')] "re-prompt" "Re-prompt: repeat the step with a note",
        Override [Key::char('o')] "override" "Override scores, items, findings or the verdict",
        Regrade [Key::char('g')] "regrade" "Regrade the same commit",
        EditContract [Key::char('e')] "edit contract" "Edit the contract",
        EditSpec [Key::char('E')] "edit spec" "Edit the spec",
        EditPlan [Key::char('L')] "edit list" "Edit the list of sprints and features",
        TryApp [Key::char('u')] "try the app" "Start the app to try it, or end it",
        Shell [Key::char('!')] "shell" "Edit the files yourself, in a shell",
    }
    "The run" {
        Steer [Key::char('s')] "steer" "Steer the agent, or join a negotiation",
        Interrupt [Key::char('i')] "interrupt" "Interrupt the agent and redirect it",
        Pause [Key::char('p')] "pause" "Pause or resume",
        AcceptFailures [Key::char('A')] "accept failures" "Accept the check's old failures, and resume",
        Allow [Key::char('H')] "allow" "Allow the host that the sandbox refused last",
        Ask [Key::char('Q')] "ask" "Ask an agent about its step",
        Continue [Key::char('+')] "more work" "Ask for more, now or when the run ends",
        Skip [Key::char('S')] "skip" "Skip the sprint, after asking",
        Cast [Key::char('C')] "agents" "Change a role's agent, model or effort",
        Criteria [Key::char('c')] "criteria" "Edit the criteria, examples and lessons",
        Calibrate [] "calibrate" "Calibrate: grade your overrides again",
        Budget [Key::char('b')] "budget" "Change the budget and the rounds",
        Gates [Key::char('P')] "gates" "Change the policy of each gate",
        Stop [Key::char('X')] "stop" "Stop the run, after asking",
        Leave [Key::char('q'), Key::CTRL_C] "leave" "Leave the screen; the run continues",
    }
    "Evidence" {
        Diff [Key::char('d')] "diff" "Show the round's diff",
        Transcript [Key::char('x')] "transcript" "At a gate, the transcript or the decision",
        Timeline [Key::char('t')] "timeline" "Timeline: open, try, export, rewind, fork",
        Screenshots [Key::char('v')] "screenshots" "View the screenshots",
        Situation [Key::char('m')] "more" "Read the bar's messages in full",
        Search [Key::char('/')] "search" "Search the pane",
        NextMatch [Key::char('n')] "next" "Next match",
        PreviousMatch [Key::char('N')] "previous" "Previous match",
        Copy [Key::char('y')] "copy" "Copy the pane, or the chosen tool call",
    }
    "Getting around" {
        NextPane [Key::TAB, Key::RIGHT, Key::char('l')] "focus" "Next pane",
        PreviousPane [Key::BACK_TAB, Key::LEFT, Key::char('h')] "focus" "Previous pane",
        NextSprint [Key::char('w')] "next sprint" "Show the next of the sprints under way",
        Zoom [Key::char('z')] "zoom" "Zoom the pane, with every detail",
        PreviousStep [Key::char('[')] "earlier step" "Transcript of the step before",
        NextStep [Key::char(']')] "later step" "Transcript of the step after",
        PreviousFold [Key::char('K')] "earlier call" "Choose the tool call above",
        NextFold [Key::char('J')] "later call" "Choose the tool call below",
        ToggleFold [Key::ENTER] "unfold" "Open the chosen line or tool call",
        Theme [Key::char('T')] "theme" "Try the next theme",
        Palette [Key::char(':'), Key::ctrl('p')] "commands" "Find a command by name",
        Help [Key::char('?')] "help" "Show or hide this help",
    }
}

/// Keys that mean the same everywhere, and so are no actions.
const FIXED: &[(&str, &[(&str, &str)])] = &[
    (
        "Everywhere",
        &[
            ("1 2 3 4 5", "Go to a pane; a click does too"),
            ("up down k j", "Scroll; the wheel does too"),
            ("pgup pgdn", "Scroll a page"),
            ("home end", "Go to the top, or the end and follow"),
            ("drag", "Select text with the mouse and copy it"),
            ("esc", "Back out; what you typed is kept"),
            ("ctrl-z", "Suspend"),
            ("ctrl-l", "Draw everything again"),
        ],
    ),
    (
        "While typing",
        &[
            ("enter", "Send a form; in a document, a new line"),
            ("ctrl-s", "Send or save"),
            ("ctrl-j", "New line"),
            ("ctrl-g", "Continue in $VISUAL or $EDITOR"),
            ("ctrl-u ctrl-k", "Delete to the start or end of the line"),
            ("ctrl-_ ctrl-r", "Undo, redo"),
        ],
    ),
];

impl Action {
    pub fn all() -> impl Iterator<Item = Self> {
        GROUPS.iter().flat_map(|(_, actions)| actions.iter().copied())
    }

    pub fn bound_to(key: Key) -> Option<Self> {
        Self::all().find(|action| action.keys().contains(&key))
    }

    /// Its first key, or nothing where only the palette offers it.
    pub fn key(self) -> String {
        self.keys().first().map(Key::to_string).unwrap_or_default()
    }

    /// It acts on the open gate, so it is ignored for a moment after one appears.
    pub fn answers_gate(self) -> bool {
        GROUPS[0].1.contains(&self)
    }
}

/// A row of the help: its keys, what they do, and the action if it is one.
pub type KeyRow = (String, &'static str, Option<Action>);

pub fn key_groups() -> Vec<(&'static str, Vec<KeyRow>)> {
    let keys = |action: Action| match action.keys() {
        [] => format!("{} {}", Action::Palette.key(), action.hint()),
        keys => keys.iter().map(Key::to_string).collect::<Vec<_>>().join(" "),
    };
    let actions = GROUPS.iter().map(|(name, actions)| {
        (*name, actions.iter().map(|action| (keys(*action), action.about(), Some(*action))).collect())
    });
    let fixed = FIXED.iter().map(|(name, rows)| {
        (*name, rows.iter().map(|(keys, about)| ((*keys).to_owned(), *about, None)).collect())
    });
    actions.chain(fixed).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_key_has_two_meanings() {
        for action in Action::all() {
            assert!(action.keys().iter().all(|key| Action::bound_to(*key) == Some(action)), "{action:?}");
        }
    }

    #[test]
    fn the_keys_page_holds_the_table() {
        let mut tables = String::new();
        for (name, rows) in key_groups() {
            tables += &format!("## {name}\n\n| Keys | What they do |\n|---|---|\n");
            for (keys, about, _) in rows {
                tables += &format!("| `{}` | {about} |\n", keys.replace(' ', "` `"));
            }
            tables += "\n";
        }
        assert!(
            include_str!("../../../docs/keys.md").contains(&tables),
            "docs/keys.md should hold:\n\n{tables}"
        );
    }
}
