//! Tells when a file has been saved, however the editor saves it.

use std::{
    fs,
    path::{self, Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use color_eyre::eyre::{Result, WrapErr};
use notify::{EventKindMask, PollWatcher, RecommendedWatcher, RecursiveMode, Watcher};
use tokio::{
    sync::Notify,
    time::{Instant, sleep_until},
};

/// One save is several events, and between them the file may be empty or missing.
const SETTLE: Duration = Duration::from_millis(40);
const POLL_INTERVAL: Duration = Duration::from_millis(500);

pub struct Watch {
    path: PathBuf,
    places: Vec<Place>,
    watcher: Box<dyn Watcher + Send + Sync>,
    stirred: Arc<Notify>,
    due: Option<Instant>,
}

/// A folder to watch, and the entry in it that matters. Saving by rename would end a watch on the file itself.
#[derive(Clone, PartialEq)]
struct Place {
    folder: PathBuf,
    entry: PathBuf,
}

/// Watches a file, or the files directly in a folder. Neither need exist yet.
pub fn watch(path: &Path) -> Result<Watch> {
    let path = path::absolute(path)?;
    let (places, stirred) = (places_of(&path), Arc::new(Notify::new()));
    let watcher = arm(&places, &stirred).wrap_err_with(|| format!("cannot watch {}", path.display()))?;
    Ok(Watch { path, places, watcher, stirred, due: None })
}

impl Watch {
    /// Returns once the file may differ. Cancelling loses no change.
    pub async fn changed(&mut self) {
        if self.due.is_none() {
            self.stirred.notified().await;
        }
        sleep_until(*self.due.get_or_insert_with(|| Instant::now() + SETTLE)).await;
        self.due = None;
        // A symlink may point elsewhere now, or a missing folder may have come.
        let places = places_of(&self.path);
        if places != self.places
            && let Ok(watcher) = arm(&places, &self.stirred)
        {
            (self.places, self.watcher) = (places, watcher);
        }
    }
}

fn places_of(path: &Path) -> Vec<Place> {
    let target = fs::canonicalize(path).ok();
    let inside =
        target.clone().filter(|target| target.is_dir()).map(|folder| Place { entry: folder.clone(), folder });
    [Some(path), target.as_deref()].into_iter().flatten().filter_map(place_of).chain(inside).collect()
}

/// The nearest folder above `path` that exists.
fn place_of(path: &Path) -> Option<Place> {
    path.ancestors().find_map(|entry| {
        let folder = fs::canonicalize(entry.parent()?).ok()?;
        Some(Place { entry: folder.join(entry.file_name()?), folder })
    })
}

/// Polls if the system will not notify us, as when the user's inotify instances or watches are used up.
fn arm(places: &[Place], stirred: &Arc<Notify>) -> notify::Result<Box<dyn Watcher + Send + Sync>> {
    let config = notify::Config::default().with_event_kinds(EventKindMask::CORE);
    arm_with::<RecommendedWatcher>(config.clone(), places, stirred).or_else(|error| {
        tracing::info!(%error, "polling for file changes, since the system cannot report them");
        // A link's target is a place of its own, and following a broken link would be an error on every poll.
        let config = config.with_poll_interval(POLL_INTERVAL).with_follow_symlinks(false);
        arm_with::<PollWatcher>(config, places, stirred)
    })
}

fn arm_with<W: Watcher + Send + Sync + 'static>(
    config: notify::Config,
    places: &[Place],
    stirred: &Arc<Notify>,
) -> notify::Result<Box<dyn Watcher + Send + Sync>> {
    let (wanted, stirred) = (places.to_vec(), Arc::clone(stirred));
    let handle = move |event: notify::Result<notify::Event>| {
        let matters = |path: &PathBuf| {
            wanted.iter().any(|place| path.starts_with(&place.entry) || *path == place.folder)
        };
        if event.map_or(true, |event| event.need_rescan() || event.paths.iter().any(matters)) {
            stirred.notify_one();
        }
    };
    let mut watcher = W::new(handle, config)?;
    for place in places {
        watcher.watch(&place.folder, RecursiveMode::NonRecursive)?;
    }
    Ok(Box::new(watcher))
}
