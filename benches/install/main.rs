//! Times installs from the public registries with empty caches: through a step's proxy, and with no sandbox.

use std::time::{Duration, Instant};

use color_eyre::eyre::{Result, ensure};
use sprintdeck::sandbox::{Features, Launch, Policy, Sandbox, features};
use sprintdeck::settings::Config;

const ROUNDS: usize = 5;
const INSTALLS: [(&str, &str); 3] = [
    (
        "npm",
        "npm install --no-audit --no-fund --ignore-scripts express@5 react@19 react-dom@19 typescript@5 eslint@9",
    ),
    ("pip", "/usr/bin/python3 -m pip install --no-compile --target . fastapi sqlalchemy numpy"),
    ("cargo", "cargo init --vcs none --name app && cargo add axum serde_json clap && cargo fetch"),
];

/// With no `confinement`, the step has the same empty home and reaches the registry directly.
async fn time(command: &str, confinement: Option<Features>) -> Result<Duration> {
    let scratch = tempfile::tempdir()?;
    let [folder, cache] = ["work", "cache"].map(|name| scratch.path().join(name));
    std::fs::create_dir(&folder)?;
    let policy = Policy::new(folder, cache).configured(&Config::default(), confinement.is_some());
    let helper = env!("CARGO_BIN_EXE_sprintdeck").into();
    let sandbox = Sandbox::open(Policy { helper, features: confinement, ..policy }).await?;
    let began = Instant::now();
    let status = sandbox.spawn(Launch::new("sh", ["-c", command])).await?.wait().await;
    let took = began.elapsed();
    sandbox.close().await;
    ensure!(status.success(), "`{command}` ended with {status}");
    Ok(took)
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    let ways = [None, Some(features()), Some(Features { namespaces: false, ..features() })];
    println!("| | Outside | With namespaces | Without |\n|---|--:|--:|--:|");
    for (name, command) in INSTALLS {
        let mut times = ways.map(|_| Vec::new());
        for _ in 0..ROUNDS {
            for (way, times) in ways.iter().zip(&mut times) {
                times.push(time(command, *way).await?);
            }
        }
        let [outside, with, without] =
            times.map(|mut times| times.select_nth_unstable(ROUNDS / 2).1.as_secs_f64());
        let against = |time: f64| format!("{time:.2} s ({:.2})", time / outside);
        println!("| {name} | {outside:.2} s | {} | {} |", against(with), against(without));
    }
    Ok(())
}
