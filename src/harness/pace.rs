//! Looks up what a sprint took in the user's earlier runs.

use color_eyre::eyre::Result;

use super::Harness;
use crate::{demo, run::Pace, store};

/// How many of the latest runs are looked at, and how many like this one count.
const RUNS: (usize, usize) = (30, 5);

impl Harness {
    /// That of runs with the same mode and generator, or else a rough one.
    pub(super) async fn expected_pace(&self) -> Result<Option<Pace>> {
        let (run, setup) = (self.recorder.run().clone(), self.recorder.read(|state| state.setup.clone()));
        let (mode, generator) = (setup.mode, setup.cast.generator.to_string());
        let earlier = tokio::task::spawn_blocking(move || {
            let views =
                store::latest_beside(&run, RUNS.0).into_iter().filter_map(|run| store::view(&run).ok());
            let alike = views.filter(|view| view.mode == mode && view.generator == generator);
            Pace::mean(&alike.filter_map(|view| view.pace).take(RUNS.1).collect::<Vec<_>>())
        });
        let price = setup.cast.generator.model.and_then(|model| self.config.model(&model).price(0));
        let rough = if setup.demo {
            Some(demo::pace())
        } else {
            Pace::rough(&setup.switches, price.map(|it| it.output))
        };
        Ok(earlier.await?.or(rough))
    }
}
