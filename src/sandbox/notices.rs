//! What the sandbox has to tell a step's agent: a refused host, or a limit that it hit.

use tokio::sync::watch;

/// A page with many refused images must not flood the conversation.
const MOST_WAITING: usize = 5;

#[derive(Clone, Debug, Default)]
pub struct Notices(watch::Sender<Vec<String>>);

impl Notices {
    pub fn add(&self, notice: String) {
        self.0.send_modify(|waiting| {
            if waiting.len() < MOST_WAITING && !waiting.contains(&notice) {
                waiting.push(notice);
            }
        });
    }

    pub fn take(&self) -> Vec<String> {
        self.0.send_replace(Vec::new())
    }

    pub async fn next(&self) -> Vec<String> {
        let _ = self.0.subscribe().wait_for(|waiting| !waiting.is_empty()).await;
        self.take()
    }
}
