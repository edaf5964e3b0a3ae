//! Finds a step's processes. macOS gives every orphan to launchd, so their parents do not tell.

use std::path::Path;

use rustix::process::{Pid, getpid};
use sysinfo::{Process, ProcessRefreshKind, ProcessesToUpdate, System, UpdateKind};

use super::{profile, seatbelt};

/// No step has this id.
const NO_STEP: u64 = 0;

/// Those that have the step's profile, which none can shed, or its `TMPDIR`.
pub fn leftovers(step: u64, temp: &Path) -> Vec<Pid> {
    let Ok(mut system) = System::new() else { return Vec::new() };
    let wanted = ProcessRefreshKind::nothing().with_environ(UpdateKind::Always);
    system.refresh_processes_specifics(ProcessesToUpdate::All, true, wanted);
    let of_step = |process: &Process| {
        let pid = Pid::from_raw(process.pid().as_u32() as i32).filter(|&pid| pid != getpid())?;
        (has_profile(pid, step) || has_temp(process, temp)).then_some(pid)
    };
    system.processes().values().filter_map(of_step).collect()
}

/// Any other process gets the same answer for both names.
fn has_profile(pid: Pid, step: u64) -> bool {
    seatbelt::may_look_up(pid, &profile::marker(step)) == Some(true)
        && seatbelt::may_look_up(pid, &profile::marker(NO_STEP)) == Some(false)
}

/// For a step that is not confined. It misses Apple's own programs, whose environment the system hides.
fn has_temp(process: &Process, temp: &Path) -> bool {
    let mut values = process.environ().iter().filter_map(|entry| entry.to_str()?.strip_prefix("TMPDIR="));
    values.any(|value| Path::new(value).starts_with(temp))
}

/// About as many as the machine has processes. Its limit on them does not count threads.
#[expect(unsafe_code, reason = "libproc has no safe wrapper")]
pub fn task_count() -> Option<u64> {
    // SAFETY: given no buffer, the call only counts.
    u64::try_from(unsafe { libc::proc_listallpids(std::ptr::null_mut(), 0) }).ok().filter(|&count| count > 0)
}

/// It cannot tell: a detached process is no helper's child here.
pub fn has_only_helpers(_reaper: u32, _below: usize) -> bool {
    false
}
