//! Gives freed memory back to the system.

use std::{
    sync::atomic::{AtomicBool, Ordering::Relaxed},
    time::Duration,
};

const DELAY: Duration = Duration::from_secs(2);

/// Call it when a run has changed. Briefs, views and dry runs then copy much of its state for a moment, and glibc
/// would keep those pages for as long as anything above them is in use.
pub fn trim_soon() {
    static IS_DUE: AtomicBool = AtomicBool::new(false);
    if let Ok(runtime) = tokio::runtime::Handle::try_current()
        && !IS_DUE.swap(true, Relaxed)
    {
        runtime.spawn(async {
            tokio::time::sleep(DELAY).await;
            IS_DUE.store(false, Relaxed);
            trim();
        });
    }
}

fn trim() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    #[expect(unsafe_code, reason = "it has no safe wrapper")]
    // SAFETY: the call takes no pointers, and locks each heap that it works on.
    unsafe {
        libc::malloc_trim(0);
    }
}
