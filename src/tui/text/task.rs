//! Slow work done beside the screen, so that keys are still answered.

use std::sync::{
    Arc,
    atomic::{AtomicBool, Ordering},
    mpsc,
};

/// Asks the screen for another update. It is called from other threads.
pub type Waker = Arc<dyn Fn() + Send + Sync>;

/// Dropping a task asks its work to stop.
pub(super) struct Task<T> {
    result: mpsc::Receiver<T>,
    unwanted: Arc<AtomicBool>,
}

impl<T: Send + 'static> Task<T> {
    /// `work` is given a way to ask whether its result has become unwanted.
    pub fn spawn(waker: &Waker, work: impl FnOnce(&dyn Fn() -> bool) -> T + Send + 'static) -> Self {
        let (done, result) = mpsc::channel();
        let unwanted = Arc::new(AtomicBool::new(false));
        let (waker, flag) = (Arc::clone(waker), Arc::clone(&unwanted));
        std::thread::spawn(move || {
            if done.send(work(&|| flag.load(Ordering::Relaxed))).is_ok() {
                waker();
            }
        });
        Self { result, unwanted }
    }

    /// Empties `slot` once its task has a result.
    pub fn finished(slot: &mut Option<Self>) -> Option<T> {
        let result = slot.as_ref()?.result.try_recv().ok()?;
        *slot = None;
        Some(result)
    }
}

impl<T> Drop for Task<T> {
    fn drop(&mut self) {
        self.unwanted.store(true, Ordering::Relaxed);
    }
}
