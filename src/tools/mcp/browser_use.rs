//! Recognises use of a browser in a tool's result.

/// Whether a call that succeeded was a browser's, on a real page.
pub fn worked_on_a_page(tool: &str, result: &str) -> bool {
    let shows_a_page = ["Page URL: http", "Page URL: file:"].iter().any(|line| result.contains(line));
    tool.contains("browser_") && shows_a_page
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_browser_on_a_real_page_counts() {
        let page = "Page URL: http://127.0.0.1:4000/";
        assert!(worked_on_a_page("browser_navigate", page));
        assert!(worked_on_a_page("mcp__sprintdeck__browser_run", page));
        assert!(!worked_on_a_page("browser_run", "Page URL: about:blank"));
        assert!(!worked_on_a_page("Bash", page));
    }
}
