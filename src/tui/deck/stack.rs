//! The open overlays, the drafts of closed ones, and the jobs that they started.

use color_eyre::eyre::Result;
use futures_util::{FutureExt, StreamExt, future::LocalBoxFuture, stream::FuturesUnordered};

use super::effect::{Job, Overlay};
use crate::run::GateId;

pub struct Layer {
    pub overlay: Box<dyn Overlay>,
    /// The gate that was open when it was, so that a slow answer cannot land on the next one.
    pub gate: GateId,
}

type Finished = (Result<String>, Option<Layer>);

#[derive(Default)]
pub struct Stack {
    pub layers: Vec<Layer>,
    drafts: Vec<Box<dyn Overlay>>,
    jobs: FuturesUnordered<LocalBoxFuture<'static, Finished>>,
}

impl Stack {
    pub fn top(&mut self) -> Option<&mut dyn Overlay> {
        Some(&mut *self.layers.last_mut()?.overlay)
    }

    pub fn open(&mut self, fresh: Box<dyn Overlay>, gate: GateId) {
        let kept = self.drafts.iter().position(|draft| draft.draft_name() == fresh.draft_name());
        let overlay = kept.map_or(fresh, |place| self.drafts.swap_remove(place));
        self.layers.push(Layer { overlay, gate });
    }

    pub fn close(&mut self) {
        let closed = self.layers.pop();
        self.keep(closed);
    }

    pub fn close_all(&mut self) {
        while !self.layers.is_empty() {
            self.close();
        }
    }

    fn keep(&mut self, layer: Option<Layer>) {
        self.drafts.extend(layer.map(|layer| layer.overlay).filter(|overlay| overlay.draft_name().is_some()));
    }

    pub fn start(&mut self, job: Job) {
        self.jobs.push(job.map(|result| (result, None)).boxed_local());
    }

    pub fn submit(&mut self, job: Job) {
        let layer = self.layers.pop();
        self.jobs.push(job.map(|result| (result, layer)).boxed_local());
    }

    /// The next job to end; `None` at once if there is none. Safe to cancel.
    pub async fn finished(&mut self) -> Option<Result<String>> {
        let (result, layer) = self.jobs.next().await?;
        self.keep(layer.filter(|_| result.is_err()));
        Some(result)
    }
}
