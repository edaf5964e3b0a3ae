//! Confinement on Linux. With namespaces, a step gets its own files, processes and network. Without them, Landlock
//! guards the files and the engine checks each connection.

mod landlock;
mod mounts;
mod namespaces;
mod notification;
mod ports;
mod procfs;
mod seccomp;
mod supervisor;

use std::io;
use std::os::fd::OwnedFd;
use std::path::Path;
use std::sync::LazyLock;

use color_eyre::eyre::Result;
use rustix::process::{DumpableBehavior, Pid, Resource, Rlimit, WaitId, WaitIdOptions};
use rustix::process::{geteuid, getpid, set_dumpable_behavior, setrlimit, waitid};
use rustix::thread::{CapabilitySet, capabilities, set_capabilities, set_no_new_privs};

pub use self::namespaces::{enter as enter_namespaces, run_init};
pub use self::procfs::{client_at, has_only_helpers, listening_ports, task_count};
pub use self::supervisor::Supervisor;
use super::confinement::Confinement;
use super::support::{Features, Support};

/// Whether `client_at` works.
pub const FINDS_CLIENTS: bool = true;

pub fn features() -> Features {
    static FOUND: LazyLock<Features> =
        LazyLock::new(|| Features { landlock: landlock::version(), namespaces: namespaces::available() });
    *FOUND
}

pub fn support_with(features: Features) -> Support {
    let Features { landlock, namespaces } = features;
    let mechanism = match (namespaces, landlock >= landlock::OLDEST_USABLE) {
        (true, true) => Ok(format!("namespaces and Landlock {landlock}")),
        (true, false) => Ok("namespaces".to_owned()),
        (false, true) => Ok(format!("Landlock {landlock} and seccomp")),
        (false, false) => Err("it needs user namespaces, or Linux 5.19 with Landlock switched on".to_owned()),
    };
    let guards = [
        (true, "reading and writing files outside its folders"),
        (true, "connecting to hosts and local ports that are not allowed"),
        (true, "connecting to other programs' Unix sockets"),
        (true, "signalling and inspecting other processes"),
        (namespaces || landlock >= 3, "emptying files outside its folders"),
        (namespaces, "changing the modes and times of files outside its folders"),
        (namespaces, "seeing other programs' command lines and /dev/shm"),
        (namespaces, "taking a port that one of your programs wants later"),
    ];
    let with = |held| guards.iter().filter(move |guard| guard.0 == held).map(|guard| guard.1).collect();
    Support { mechanism, enforced: with(true), gaps: with(false) }
}

/// Confines this process and all that it starts, irreversibly. If the engine must supervise them, it gives the
/// descriptor for that.
pub fn confine(confinement: &Confinement) -> Result<Option<OwnedFd>> {
    // The step's programs share this confinement, and could otherwise change the exit statuses that we report.
    set_dumpable_behavior(DumpableBehavior::NotDumpable)?;
    set_no_new_privs(true)?;
    if confinement.features.landlock >= landlock::OLDEST_USABLE {
        landlock::restrict(confinement)?;
    }
    let supervision = seccomp::restrict(confinement)?;
    drop_capabilities()?;
    Ok(supervision)
}

/// Root's powers reach past Landlock: to the engine's environment, for one, and into the kernel.
/// Package managers need only those over file ownership and user ids.
fn drop_capabilities() -> io::Result<()> {
    let for_package_managers = CapabilitySet::CHOWN
        | CapabilitySet::DAC_OVERRIDE
        | CapabilitySet::FOWNER
        | CapabilitySet::FSETID
        | CapabilitySet::KILL
        | CapabilitySet::SETGID
        | CapabilitySet::SETUID;
    let kept = if geteuid().is_root() { for_package_managers } else { CapabilitySet::empty() };
    let mut sets = capabilities(None)?;
    for set in [&mut sets.effective, &mut sets.permitted, &mut sets.inheritable] {
        *set &= kept;
    }
    Ok(set_capabilities(None, sets)?)
}

pub fn become_reaper(step: u64) -> io::Result<()> {
    // `top` would otherwise call it "exe".
    let _ = std::fs::write("/proc/self/comm", super::wire::HELPER_NAME);
    // Linux ignores this limit, but every descendant inherits it, whatever it does to its environment or session.
    let _ = setrlimit(Resource::Locks, Rlimit { current: Some(step), maximum: Some(step) });
    Ok(rustix::process::set_child_subreaper(Some(getpid()))?)
}

/// When the machine runs out of memory, the kernel then ends a step's processes before the user's.
pub fn prefer_for_oom_kill() {
    let _ = std::fs::write("/proc/self/oom_score_adj", "500");
}

/// Our children. Their numbers cannot pass to a stranger until we reap them.
pub fn survivors(_temp: &Path) -> Vec<Pid> {
    let options = WaitIdOptions::EXITED | WaitIdOptions::NOHANG | WaitIdOptions::NOWAIT;
    if waitid(WaitId::All, options).is_err() {
        return Vec::new();
    }
    procfs::processes().filter(|&pid| waitid(WaitId::Pid(pid), options).is_ok()).collect()
}

/// The processes of a step that has lost its reaper.
pub fn leftovers(step: u64, _temp: &Path) -> Vec<Pid> {
    let is_alive = |&pid: &Pid| procfs::field(pid, "status", "State:").is_some_and(|state| state != "Z");
    procfs::processes().filter(|&pid| procfs::lock_limit(pid) == Some(step)).filter(is_alive).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn on(landlock: u8, namespaces: bool) -> Support {
        support_with(Features { landlock, namespaces })
    }

    #[test]
    fn a_kernel_with_neither_namespaces_nor_landlock_is_refused_with_a_hint() {
        for landlock in [0, 1] {
            assert!(on(landlock, false).require().unwrap_err().to_string().contains("--no-sandbox"));
        }
    }

    #[test]
    fn namespaces_leave_no_gap_and_without_them_the_gaps_are_named() {
        assert!(on(1, true).require().is_ok() && on(1, true).gaps.is_empty());
        assert!(on(4, false).require().is_ok() && on(4, false).gaps.len() == 3);
        assert!(on(2, false).gaps[0].starts_with("emptying"));
    }
}
