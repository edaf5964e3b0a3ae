//! The app, its 250 checks and the regressions, from the files beside this one.

use std::collections::BTreeMap;

use serde::Deserialize;
use sprintdeck::run::CheckFile;

pub const APP: [(&str, &str); 6] = [
    (".gitignore", "data\n"),
    ("init.sh", include_str!("app/init.sh")),
    ("server.py", include_str!("app/server.py")),
    ("index.html", include_str!("app/index.html")),
    ("style.css", include_str!("app/style.css")),
    ("app.js", include_str!("app/app.js")),
];
const CHECKS_IN_A_SPRINT: usize = 25;
const WORDS: [&str; 13] =
    ["milk", "café", "rent", "Zoë", "tax-2027", "日本", "x_y", "bins", "vet", "42", "gym", "mail", "paint"];

type Scenarios = BTreeMap<String, String>;

#[derive(Deserialize)]
struct Checks {
    helpers: Scenarios,
    sprint: Vec<Sprint>,
}

#[derive(Deserialize)]
struct Sprint {
    shell: Scenarios,
    browser: Scenarios,
    #[serde(default)]
    once: Scenarios,
}

pub struct Regression {
    pub name: String,
    pub file: String,
    pub text: String,
}

pub fn checks() -> Vec<CheckFile> {
    let Checks { helpers, sprint: sprints } = toml::from_str(include_str!("checks.toml")).unwrap();
    let mut files = Vec::new();
    for (number, sprint) in (1..).zip(sprints) {
        let in_browser = (CHECKS_IN_A_SPRINT + number % 2) / 2;
        let shell = sprint.fill(&sprint.shell, ".sh", CHECKS_IN_A_SPRINT - in_browser);
        let all =
            helpers.clone().into_iter().chain(shell).chain(sprint.fill(&sprint.browser, ".mjs", in_browser));
        files.extend(all.map(|(name, source)| CheckFile { file: format!("{number}/{name}").into(), source }));
    }
    files
}

impl Sprint {
    /// The names and sources of `wanted` checks of one kind.
    fn fill(&self, repeated: &Scenarios, ending: &str, wanted: usize) -> Vec<(String, String)> {
        let start = match ending {
            ".sh" => r#". "$CHECK_DIR/_api.sh""#,
            _ => "import { add, open, titles } from './_page.mjs';\nawait open();",
        };
        let once = self.once.iter().filter_map(|(name, text)| Some((name.strip_suffix(ending)?, text)));
        let scenarios = once.chain(repeated.iter().map(|(name, text)| (name.as_str(), text)).cycle());
        let check = |(index, ((name, text), word)): (usize, ((&str, &String), &str))| {
            (format!("{name}-{index}{ending}"), format!("{start}\n{}\n", text.replace("WORD", word)))
        };
        scenarios.zip(WORDS).take(wanted).enumerate().map(check).collect()
    }
}

pub fn regressions() -> Vec<Regression> {
    let all: BTreeMap<String, [String; 3]> = toml::from_str(include_str!("regressions.toml")).unwrap();
    let apply = |(name, [file, from, to]): (String, [String; 3])| {
        let (_, sound) = APP.iter().find(|(path, _)| *path == file).unwrap();
        assert_eq!(sound.matches(&from).count(), 1, "{name}");
        Regression { name, file, text: sound.replace(&from, &to) }
    };
    all.into_iter().map(apply).collect()
}
