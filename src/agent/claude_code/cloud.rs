//! Claude Code through Amazon Bedrock or Google's Vertex AI, whose credential folders the sandbox closes.

use std::{env, path::PathBuf};

use color_eyre::eyre::{Result, bail};

use crate::{
    agent::external::{Access, read_if_present, write_temporary},
    settings::{AgentConfig, expand_home},
};

const GOOGLE_VARIABLE: &str = "GOOGLE_APPLICATION_CREDENTIALS";
const GOOGLE_FILE: &str = "~/.config/gcloud/application_default_credentials.json";

/// Opens the way to the cloud that the program's variables choose, if any.
pub async fn sign_in(definition: &AgentConfig, access: &mut Access<'_>) -> Result<()> {
    let set = access.variables.clone();
    let has = |name: &str| set.get(name).is_some_and(|value| !["", "0", "false"].contains(&&**value));
    if has("CLAUDE_CODE_USE_BEDROCK") {
        // No pattern would do: anyone can have a name under amazonaws.com.
        let region = set.get("AWS_REGION").map_or("us-east-1", String::as_str);
        for service in ["bedrock", "bedrock-runtime", "sts", "portal.sso"] {
            access.add_host(&format!("https://{service}.{region}.amazonaws.com"));
        }
    }
    if has("CLAUDE_CODE_USE_VERTEX") {
        ["https://*aiplatform.googleapis.com", "https://oauth2.googleapis.com"]
            .iter()
            .for_each(|url| access.add_host(url));
    }
    let is_open = |path: &PathBuf| {
        definition.readable.iter().chain(&definition.writable).any(|open| path.starts_with(open))
    };
    let table = format!("[agents.{}]", definition.name);
    let for_bedrock = ["AWS_BEARER_TOKEN_BEDROCK", "AWS_ACCESS_KEY_ID", "CLAUDE_CODE_SKIP_BEDROCK_AUTH"];
    if has("CLAUDE_CODE_USE_BEDROCK")
        && !for_bedrock.into_iter().any(has)
        && !is_open(&expand_home("~/.aws/config"))
    {
        bail!(
            "Claude Code uses Bedrock, and has no credentials for it in the sandbox.\n\
             hint: Name AWS_BEARER_TOKEN_BEDROCK in `pass_env` under {table}. Or set `readable = [\"~/.aws\"]` there, \
             which lets the agent's commands read that folder too."
        );
    }
    if !has("CLAUDE_CODE_USE_VERTEX") || has("CLAUDE_CODE_SKIP_VERTEX_AUTH") {
        return Ok(());
    }
    let named = set.get(GOOGLE_VARIABLE).cloned().or_else(|| env::var(GOOGLE_VARIABLE).ok());
    let mut file = expand_home(named.as_deref().unwrap_or(GOOGLE_FILE));
    let text = read_if_present(&file)?.unwrap_or_default();
    // A service account signs with its key, so no stand-in can take that key's place.
    let copy =
        text.contains("\"authorized_user\"").then(|| access.api.stand_ins.hide_oauth_tokens(text.as_bytes()));
    match copy.flatten() {
        Some(copy) => file = write_temporary(access.sandbox, "google-login.json", &copy).await?,
        None if !text.is_empty() && is_open(&file) => {}
        None => bail!(
            "Claude Code uses Vertex AI, and has no credentials for it in the sandbox.\n\
             hint: Run `gcloud auth application-default login`. Or list a service account's file in `readable` under \
             {table}, which lets the agent's commands read it too."
        ),
    }
    access.variables.insert(GOOGLE_VARIABLE.to_owned(), file.to_string_lossy().into_owned());
    Ok(())
}
