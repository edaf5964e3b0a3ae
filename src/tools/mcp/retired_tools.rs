//! A conversation keeps the tools that it began with. One from an earlier version has those of Playwright MCP.

use serde_json::{Value, json};

const SCRIPT_TOOL: &str = "browser_run_code_unsafe";

/// Today's call that does the same, or else the error for the model. `None` if `name` was no browser tool.
pub fn replacement(name: &str, input: &Value) -> Option<Result<(&'static str, Value), String>> {
    name.starts_with("browser_").then(|| match input["code"].as_str().filter(|_| name == SCRIPT_TOOL) {
        Some(code) => {
            let function = code.trim_end().trim_end_matches(';');
            Ok(("browser_run", json!({"script": format!("return await ({function}\n)(page);")})))
        }
        None => Err(format!(
            "There is no tool named {name}.\nhint: Use browser_run or, if you do not have that, {SCRIPT_TOOL} with \
             `code`. Either shows the page and any `page.screenshot()`."
        )),
    })
}
