//! The programs that are compared, and how each is set up to go straight to work.

use std::path::PathBuf;
use std::time::Duration;

use serde_json::json;

use crate::feed::{Feed, Listener};
use crate::probe::Probe;
use crate::support::{BINARY, KEY, Rig, terminal::ESC, tools};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Contender {
    Sprintdeck,
    Codex,
    ClaudeCode,
}

/// The first line that a session is sent.
pub const OPENING: &str = "FIRST-LINE";

impl Contender {
    pub const ALL: [Self; 3] = [Self::Sprintdeck, Self::Codex, Self::ClaudeCode];

    pub fn word(self) -> &'static str {
        match self {
            Self::Sprintdeck => "sprintdeck",
            Self::Codex => "codex",
            Self::ClaudeCode => "claude",
        }
    }

    /// Text of its first frame.
    pub fn ready(self) -> &'static str {
        match self {
            Self::Sprintdeck => "Cost",
            Self::Codex => "OpenAI Codex",
            Self::ClaudeCode => "Claude Code",
        }
    }

    /// A key that shows some text, that text, and a key that takes it away.
    pub fn toggle(self) -> (&'static str, &'static str, &'static str) {
        match self {
            Self::Sprintdeck => ("?", "Keyboard help", ESC),
            Self::Codex | Self::ClaudeCode => ("§", "§", "\x7f"),
        }
    }

    /// Points `rig` at the model at `url`, with an empty repository and no first-use questions.
    pub fn prepare(self, rig: Rig, url: &str) -> Rig {
        rig.sh("git init -q && git -c user.name=bench -c user.email=bench@localhost commit -q --allow-empty -m start");
        let project = rig.project.display().to_string();
        let codex = format!(
            "model = 'scripted'\nmodel_provider = 'loopback'\ncheck_for_update_on_startup = false\n\
             analytics.enabled = false\nfeatures = {{ apps = false, plugins = false, daemon_updates = false }}\n\
             projects.'{project}'.trust_level = 'trusted'\n\
             [model_providers.loopback]\nname = 'loopback'\nbase_url = '{url}/v1'\nenv_key = 'OPENAI_API_KEY'\n"
        );
        let claude = json!({
            "hasCompletedOnboarding": true,
            "customApiKeyResponses": {"approved": [&KEY[KEY.len() - 20..]]},
            "projects": {project: {"hasTrustDialogAccepted": true}},
        });
        rig.write("home/.codex/config.toml", codex);
        rig.write("home/.claude.json", claude.to_string());
        rig.env("ANTHROPIC_BASE_URL", url).env("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", 1)
    }

    /// Its command line for one agent on a bare prompt.
    pub fn argv(self, rig: &Rig) -> Vec<String> {
        let (program, args) = match self {
            Self::Sprintdeck => (BINARY.into(), rig.run_args(&["--mode", "solo", "--budget", "5000"])),
            Self::Codex => (native_codex(), vec!["Build an adder"]),
            Self::ClaudeCode => {
                (tools::pinned("claude"), vec!["Build an adder", "--model", "claude-opus-5-6"])
            }
        };
        [program.display().to_string()].into_iter().chain(args.into_iter().map(String::from)).collect()
    }
}

/// The program behind npm's launcher, so that Codex is not charged for starting Node.
fn native_codex() -> PathBuf {
    let inside =
        |folder: PathBuf| folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
    let builds = inside(tools::folder().join("node_modules/@openai"))
        .flat_map(|package| inside(package.join("vendor")));
    builds.map(|build| build.join("bin/codex")).find(|program| program.exists()).unwrap()
}

/// A contender on its screen, in mid-reply.
pub struct Session {
    pub probe: Probe,
    pub feed: Feed,
    pub rig: Rig,
}

impl Session {
    pub fn open(contender: Contender) -> Self {
        let listener = Listener::start();
        let rig = contender.prepare(Rig::new(), &listener.url);
        let mut probe = Probe::open(&rig, &contender.argv(&rig));
        let feed = listener.feed();
        probe.rest(Duration::from_secs(1));
        let feed = feed.unwrap_or_else(|| panic!("no request came:\n{}", probe.text()));
        probe.see(feed.say(OPENING), OPENING);
        Self { probe, feed, rig }
    }
}
