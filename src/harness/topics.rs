//! What a request or a plan is about, so that a brief can leave out advice that does not apply.

const SERVER_WORDS: [&str; 9] =
    ["server", "service", "backend", "http", "graphql", "grpc", "endpoint", "endpoints", "websocket"];
const AI_WORDS: [&str; 8] = ["ai", "llm", "assistant", "agent", "copilot", "chatbot", "claude", "gpt"];
const SMALL_WORDS: [&str; 6] = ["small", "little", "simple", "tiny", "minimal", "basic"];

pub fn asks_for_small(text: &str) -> bool {
    has_any(text, &SMALL_WORDS)
}

pub fn names_a_server(text: &str) -> bool {
    has_any(text, &SERVER_WORDS) || text.contains("REST")
}

pub fn names_ai(text: &str) -> bool {
    has_any(text, &AI_WORDS)
}

fn has_any(text: &str, wanted: &[&str]) -> bool {
    text.split(|c: char| !c.is_alphanumeric())
        .any(|word| wanted.iter().any(|it| it.eq_ignore_ascii_case(word)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_whole_words_count() {
        assert!(asks_for_small("A Small shop") && !asks_for_small("Basically a mall, with destiny cards"));
        assert!(names_ai("AI-drawn levels") && !names_ai("Daily email"));
        assert!(names_a_server("An HTTP API") && !names_a_server("An observer library, and the rest"));
    }
}
