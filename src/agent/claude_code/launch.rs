//! The command line and environment of one Claude Code process.

use std::ffi::OsString;

use color_eyre::eyre::Result;
use serde_json::{Map, json};

use crate::{
    agent::external::{Attempt, write_temporary},
    run::ContextPolicy,
    sandbox::Launch,
    settings::McpServer,
    tools::mcp,
};

const FLAGS: &[&str] = &[
    "--print",
    "--input-format=stream-json",
    "--output-format=stream-json",
    "--verbose",
    "--include-partial-messages",
    "--replay-user-messages",
    "--thinking-display=summarized",
    // We answer each request for permission, since bypassing them is refused to root.
    "--permission-mode=manual",
    "--permission-prompt-tool=stdio",
    // A project's settings could run hooks or send the login elsewhere. Its CLAUDE.md comes by `--add-dir`.
    "--setting-sources=",
    "--strict-mcp-config",
    // These wait for a person, leave the working folder or outlive the turn.
    "--disallowed-tools=AskUserQuestion,EnterPlanMode,ExitPlanMode,EnterWorktree,ExitWorktree,\
     CronCreate,CronDelete,CronList,ScheduleWakeup",
];

const SWITCHES: [&str; 3] = [
    "CLAUDE_CODE_EMIT_SESSION_STATE_EVENTS",
    // Notes that one grading left would reach the next, which must start fresh.
    "CLAUDE_CODE_DISABLE_AUTO_MEMORY",
    "DISABLE_AUTOUPDATER",
];

/// The sizes that `--autocompact` takes.
const COMPACT_RANGE: (u64, u64) = (100_000, 1_000_000);

/// Adds to the program and its login all that the turn needs.
pub async fn for_turn(mut launch: Launch, attempt: &Attempt<'_>, session: &str) -> Result<Launch> {
    let (settings, sandbox) = (attempt.settings, &attempt.turn.sandbox);
    // Files, because a command line is short and visible to every user of the machine.
    let instructions = attempt.instructions(&["CLAUDE.md", ".claude/CLAUDE.md"])?;
    let system = write_temporary(sandbox, "system.md", &instructions).await?;
    let servers = write_temporary(sandbox, "mcp.json", &mcp_config(&settings.mcp)).await?;
    let role_config = &settings.role_config;
    let compact_at = role_config.context_tokens.filter(|_| role_config.context == ContextPolicy::Compact);
    let options: [(&str, Option<OsString>); 6] = [
        (if attempt.session.is_some() { "--resume" } else { "--session-id" }, Some(session.into())),
        ("--append-system-prompt-file", Some(system.into())),
        ("--mcp-config", Some(servers.into())),
        ("--model", role_config.model.as_ref().map(Into::into)),
        ("--effort", role_config.effort.map(|effort| effort.into_str().into())),
        (
            "--autocompact",
            compact_at.map(|size| size.clamp(COMPACT_RANGE.0, COMPACT_RANGE.1).to_string().into()),
        ),
    ];
    launch.args.extend(FLAGS.iter().map(Into::into));
    launch.args.extend(options.into_iter().filter_map(|(flag, value)| Some([flag.into(), value?])).flatten());

    let launch = if settings.instructions.fixed {
        launch.env("CLAUDE_CODE_DISABLE_CLAUDE_MDS", "1")
    } else {
        launch.args.push("--add-dir=.".into());
        launch.env("CLAUDE_CODE_ADDITIONAL_DIRECTORIES_CLAUDE_MD", "1")
    };

    let command_limit = settings.limits.command_seconds.saturating_mul(1000).to_string();
    Ok(SWITCHES
        .iter()
        .fold(launch, |launch, name| launch.env(name, "1"))
        .env("CLAUDE_CODE_TMPDIR", sandbox.temp_dir())
        .env("BASH_DEFAULT_TIMEOUT_MS", &command_limit)
        .env("BASH_MAX_TIMEOUT_MS", &command_limit)
        .env("MCP_TIMEOUT", mcp::START_LIMIT.as_millis().to_string())
        .env("MCP_CONNECT_TIMEOUT_MS", mcp::START_LIMIT.as_millis().to_string()))
}

fn mcp_config(servers: &[McpServer]) -> String {
    let entry = |server: &McpServer| {
        // Otherwise the first request goes out without the server's tools.
        (
            server.name.clone(),
            json!({"command": server.command, "args": server.args, "env": server.env, "alwaysLoad": true}),
        )
    };
    json!({"mcpServers": servers.iter().map(entry).collect::<Map<_, _>>()}).to_string()
}
