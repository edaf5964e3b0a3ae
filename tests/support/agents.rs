//! Sets a rig up with the real third-party programs. All of this works only inside `offline`.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::Path;

use serde_json::json;

use super::tools::pinned;
use super::{KEY, Rig, registry};

impl Rig {
    /// Claude Code, paying with the dummy key. `settings` are more lines for its table in the config.
    pub fn with_claude_code(self, settings: &str) -> Self {
        self.with_claude_code_signed_out(&format!("pass_env = ['ANTHROPIC_API_KEY']\n{settings}"))
    }

    /// Claude Code, signed in to a made-up plan.
    pub fn with_claude_code_on_a_plan(self) -> Self {
        self.sign_in_to_claude_code(KEY);
        self.with_claude_code_signed_out("")
    }

    pub fn with_claude_code_signed_out(self, settings: &str) -> Self {
        symlink(pinned("claude"), self.bin.join("claude")).unwrap();
        let quiet = "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC = '1', CLAUDE_CODE_MAX_RETRIES = '1'";
        let table = format!(
            "[agents.claude-code]\nbase_url = '{}'\nenv = {{ {quiet} }}\n{settings}",
            self.server.url
        );
        self.add_config(&table)
    }

    /// Replaces the login file, as a renewal does.
    pub fn sign_in_to_claude_code(&self, token: &str) {
        let login = json!({"claudeAiOauth": {"accessToken": token, "refreshToken": "none",
            "expiresAt": 4_000_000_000_000_u64, "scopes": ["user:inference"], "subscriptionType": "max"}});
        let new = self.write("home/.claude/new", login.to_string());
        fs::rename(&new, new.with_file_name(".credentials.json")).unwrap();
    }

    /// Codex behind its ACP adapter, set up the way a user points it at a gateway.
    pub fn with_codex(self) -> Self {
        symlink(pinned("codex-acp"), self.bin.join("codex-acp")).unwrap();
        let settings = format!(
            "model = 'gpt-5.5'\nmodel_provider = 'rig'\ncheck_for_update_on_startup = false\n\
             analytics.enabled = false\nfeatures.plugins = false\n\
             [model_providers.rig]\nname = 'rig'\nbase_url = '{}/v1'\nenv_key = 'OPENAI_API_KEY'\n\
             wire_api = 'responses'\nrequest_max_retries = 0\nstream_max_retries = 0\n",
            self.server.url
        );
        self.write("home/.codex/config.toml", settings);
        self.add_config("[agents.codex]\npass_env = ['OPENAI_API_KEY']")
    }

    /// Lets npm install the pinned Playwright.
    pub fn with_playwright(self) -> Self {
        pinned("playwright");
        assert!(Path::new("/usr/bin/chromium").exists(), "Chromium is not installed: run tests/run");
        self.write(
            "home/.npmrc",
            format!("registry={}\naudit=false\nupdate-notifier=false\n", registry::start()),
        );
        self
    }

    fn add_config(self, table: &str) -> Self {
        let earlier = fs::read_to_string(self.deck.join("config.toml")).unwrap_or_default();
        self.config(&format!("{earlier}\n{table}\n"))
    }
}
