//! The config, the model catalogue, criteria edits and file watching, on real files.

use std::{fs, os::unix::fs::symlink, path::Path, time::Duration};

use sprintdeck::{
    run::{Criteria, Effort, Example, Role, Usd},
    settings::{AgentKind, AssetKind, Config, Paths, Source, Watch, criteria, watch},
};
use tempfile::TempDir;
use tokio::time::timeout;

const TUNED: &str = r#"# Our bar.
name = 'Calculator'   # shown on the screen

# Sums come first.
[[criterion]]
id = "sums"
name = "Sums"
weight = 3.0
threshold = 7  # agreed in March
description = """
Every sum is right.
"""

[[example]]
criterion = "sums"
saw = "2 + 2 gave 5"
score = 1
why = "Wrong."

# Then the looks.
[[criterion]]
id = "craft"
name = "Craft"
weight = 1
threshold = 6
description = "Tidy."
"#;

fn config_of(own: &str, explicit: &str) -> Config {
    let folder = TempDir::new().unwrap();
    let paths = Paths { config: folder.path().into(), data: folder.path().into() };
    let file = folder.path().join("extra.toml");
    fs::write(paths.config_file(), own).and_then(|()| fs::write(&file, explicit)).unwrap();
    Config::load(&paths, Some(&file)).unwrap()
}

fn usd(text: &str) -> Usd {
    text.parse().unwrap()
}

#[test]
fn an_explicit_config_lies_over_the_users_key_by_key() {
    let config = config_of(
        "budget = 20\nagent = 'anthropic'\nmodel = 'claude-sonnet-5-6'\neffort = 'high'\n[limits]\nmax_rounds = 2\nmax_drafts = 9",
        "budget = 12.10\n[limits]\nmax_rounds = 3\n[evaluator]\nagent = 'codex'\n[planner]\neffort = 'low'",
    );
    assert_eq!(config.budget.unwrap().cap, Some(usd("12.10")));
    assert_eq!((config.limits.max_rounds, config.limits.max_drafts), (3, 9));
    let [planner, evaluator] = [Role::Planner, Role::Evaluator].map(|role| config.role(role));
    assert_eq!((planner.model.as_deref(), planner.effort), (Some("claude-sonnet-5-6"), Some(Effort::Low)));
    assert_eq!((evaluator.agent.as_deref(), evaluator.model), (Some("codex"), None));
}

#[test]
fn a_vendors_key_does_not_follow_a_new_agent_to_another_address() {
    let config = config_of(
        "[agents.local]\nkind = 'openai-chat'\nbase_url = 'http://127.0.0.1:9/v1'\n[agents.second]\nkind = 'openai'",
        "",
    );
    let local = config.agent("local").unwrap();
    assert_eq!((local.kind, local.key_env), (AgentKind::OpenAiChat, None));
    assert_eq!(local.silence.as_secs(), 1200);
    assert_eq!(config.agent("second").unwrap().key_env.as_deref(), Some("OPENAI_API_KEY"));
}

#[test]
fn prices_follow_length_tiers_snapshots_and_providers() {
    let config = Config::default();
    let input = |id, tokens| config.model(id).price(tokens).map(|price| price.input);
    assert_eq!(input("claude-haiku-5-5", 100_000), Some(usd("0.10")));
    assert_eq!(input("claude-haiku-5-5", 100_001), Some(usd("0.50")));
    assert_eq!(input("gpt-6.2-sol-2026-11-02", 272_001), Some(usd("4")));
    assert_eq!([input("gpt-5.6", 1), input("gpt-5.6-luna", 272_001)], [Some(usd("5")), Some(usd("0.4"))]);
    for id in ["claude-opus-5-6-20261221", "anthropic/claude-opus-5.6", "claude-opus-5-6[1m]"] {
        assert_eq!(input(id, 1), Some(usd("4")), "{id}");
    }
    for id in ["claude-opus-5-7", "claude-opus-5-6-fast", "openai/gpt-6-luna:free", "é", ""] {
        assert_eq!(input(id, 1), None, "{id}");
    }
    let opus = config.model("claude-opus-5-6").price(1).unwrap();
    assert_eq!(
        [opus.cache_read, opus.cache_write, opus.cache_write_1h, opus.output],
        ["0.2", "5", "8", "20"].map(usd)
    );
    assert_eq!(config.model("claude-haiku-4-5").effort(Effort::High), None);
}

#[test]
fn the_config_extends_the_catalogue_one_model_at_a_time() {
    let config = config_of(
        "[models.'local/gpt-6-sol']\nwindow = 9000\nprice = { input = 0, output = 0 }\n[models.claude-opus-5-6]\nmax_output = 500",
        "",
    );
    let local = config.model("local/gpt-6-sol");
    assert_eq!((local.window, local.max_output), (9000, 3000));
    assert_eq!(local.price(500_000).unwrap().output, Usd::ZERO);
    assert_eq!(config.model("gpt-6-sol").price(1).unwrap().output, usd("10"));
    let opus = config.model("claude-opus-5-6");
    assert_eq!((opus.max_output, opus.price(1).unwrap().input), (500, usd("4")));
}

#[test]
fn each_built_in_set_has_a_failing_and_a_passing_example_for_every_criterion() {
    for (name, browser) in
        [("fullstack", true), ("frontend", true), ("game", true), ("software", false), ("terminal", false)]
    {
        let set = criteria::parse(&AssetKind::Criteria.built_in(name).unwrap()).unwrap();
        assert_eq!(set.browser, browser);
        let passes = |build: &[Example]| {
            let score =
                |id| build.iter().find(|example| example.criterion.as_ref() == Some(id)).unwrap().score;
            set.criteria.iter().filter(|criterion| score(&criterion.id) < Some(criterion.threshold)).count()
                == 0
        };
        assert_eq!(
            set.examples.chunks(set.criteria.len()).map(passes).collect::<Vec<_>>(),
            [false, true],
            "{name}"
        );
    }
}

/// The text after `change`, having checked that it loads as what was asked for.
fn edited(text: &str, change: impl FnOnce(&mut Criteria)) -> String {
    let source = |text: &str| Source { path: "criteria.toml".into(), text: text.to_owned() };
    let mut wanted = criteria::parse(&source(text)).unwrap();
    change(&mut wanted);
    let text = criteria::edited(&source(text), &wanted).unwrap();
    assert_eq!(criteria::parse(&source(&text)).unwrap(), wanted, "{text}");
    text
}

#[test]
fn an_edit_touches_only_what_differs() {
    assert_eq!(edited(TUNED, |_| {}), TUNED);
    let stricter = edited(TUNED, |set| set.criteria[0].threshold = "8.5".parse().unwrap());
    assert_eq!(stricter, TUNED.replace("= 7 ", "= 8.5 "));
    let renamed = edited(TUNED, |set| set.criteria[1].id = "looks".into());
    assert_eq!(renamed, TUNED.replace("\"craft\"", "\"looks\""));
}

#[test]
fn criteria_can_be_added_reordered_and_removed() {
    let added = edited(TUNED, |set| {
        let description = "\"\"\" \\ '''\n速さ".into();
        set.criteria.insert(
            1,
            sprintdeck::run::Criterion { id: "speed".into(), description, ..set.criteria[1].clone() },
        );
        set.examples.push(Example { saw: "more".into(), ..set.examples[0].clone() });
    });
    let reversed = edited(&added, |set| set.criteria.reverse());
    assert!(reversed.contains("# Then the looks.\n[[criterion]]\nid = \"craft\""), "{reversed}");
    assert!(reversed.contains("# agreed in March"));
    assert_eq!(
        edited(TUNED, |set| drop(set.criteria.pop())).trim_end(),
        TUNED.split("\n\n# Then").next().unwrap()
    );
    let inline =
        "name = 'x'\ncriterion = [{ id = 'a', name = 'A', weight = 1, threshold = 5, description = 'd' }]\n";
    assert!(edited(inline, |set| set.criteria[0].weight = 2.0).contains("weight = 2"));
}

#[test]
fn an_update_keeps_the_mark_the_line_endings_and_the_symlink() {
    let folder = TempDir::new().unwrap();
    let [real, link] = ["real.toml", "link.toml"].map(|name| folder.path().join(name));
    let saved = format!("\u{feff}{}", TUNED.replace('\n', "\r\n"));
    fs::write(&real, &saved).and_then(|()| symlink(&real, &link)).unwrap();
    let mut set = criteria::load(&link).unwrap();
    set.criteria[1].weight = -1.0;
    assert!(criteria::update(&link, &set).is_err());
    assert_eq!(fs::read_to_string(&real).unwrap(), saved);
    set.criteria[1].weight = 2.0;
    criteria::update(&link, &set).unwrap();
    assert_eq!(fs::read_to_string(&real).unwrap(), saved.replace("weight = 1\r", "weight = 2\r"));
    assert!(link.is_symlink());
}

/// Waits for the change, then for any echo of it.
async fn notices(watch: &mut Watch, what: &str) {
    timeout(Duration::from_secs(30), watch.changed()).await.expect(what);
    while timeout(Duration::from_millis(100), watch.changed()).await.is_ok() {}
}

fn save_by_rename(path: &Path) {
    let draft = path.with_extension("tmp");
    fs::write(&draft, "new").and_then(|()| fs::rename(&draft, path)).unwrap();
}

#[tokio::test]
async fn a_watch_outlives_renames_and_follows_a_symlink() {
    let folder = TempDir::new().unwrap();
    let [link, first, second] = ["link", "a/file", "b/file"].map(|name| folder.path().join(name));
    for file in [&first, &second] {
        fs::create_dir(file.parent().unwrap()).and_then(|()| fs::write(file, "old")).unwrap();
    }
    symlink(&first, &link).unwrap();
    let mut watch = watch(&link).unwrap();
    fs::write(&first, "in place").unwrap();
    notices(&mut watch, "a write in place").await;
    for _ in 0..2 {
        save_by_rename(&first);
        notices(&mut watch, "a save by rename").await;
    }
    fs::remove_file(&link).and_then(|()| symlink(&second, &link)).unwrap();
    notices(&mut watch, "a new target").await;
    save_by_rename(&second);
    notices(&mut watch, "a save of the new target").await;
}

#[tokio::test]
async fn a_watch_waits_for_a_folder_and_ignores_its_neighbours() {
    let folder = TempDir::new().unwrap();
    let themes = folder.path().join("themes");
    let mut watch = watch(&themes).unwrap();
    fs::write(folder.path().join("journal"), "busy").unwrap();
    assert!(timeout(Duration::from_millis(150), watch.changed()).await.is_err());
    fs::create_dir(&themes).unwrap();
    notices(&mut watch, "the folder").await;
    fs::write(themes.join("dark.toml"), "").unwrap();
    notices(&mut watch, "a file in it").await;
}
