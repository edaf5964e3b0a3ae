//! Runs a test as other Linux systems would: with another user, and with system calls taken away.

use std::process::Command;
use std::{env, thread};

use seccompiler::{BpfProgram, SeccompAction, SeccompFilter, apply_filter};
use sprintdeck::sandbox::{Features, features};

use super::tools::{is_offline, offline_command, run_again};

const CHOSEN: &str = "SPRINTDECK_TEST_SYSTEM";
/// Those that default Docker leaves to root.
const DOCKER_CAPABILITIES: &str =
    "--bounding-set=-all,+chown,+dac_override,+fowner,+fsetid,+kill,+setgid,+setuid";

#[derive(Clone, Copy, Debug)]
pub struct System {
    pub name: &'static str,
    pub root: bool,
    pub namespaces: bool,
    /// The most that it has. A whole run sees only whether that is enough to use.
    landlock: u8,
}

pub const SYSTEMS: [System; 5] = [
    System { name: "recent, as root", root: true, namespaces: true, landlock: u8::MAX },
    System { name: "Debian 12", root: false, namespaces: true, landlock: 2 },
    System { name: "Ubuntu 22.04", root: false, namespaces: true, landlock: 1 },
    System { name: "Ubuntu 24.04", root: false, namespaces: false, landlock: 4 },
    System { name: "Docker", root: true, namespaces: false, landlock: 4 },
];
/// One with namespaces and one without, for slow tests.
pub const BOTH_KINDS: [System; 2] = [SYSTEMS[2], SYSTEMS[4]];

impl System {
    /// For a sandbox that the test opens itself.
    pub fn features(self) -> Features {
        Features { landlock: self.landlock.min(features().landlock), namespaces: self.namespaces }
    }

    fn missing_calls(self) -> impl Iterator<Item = i64> {
        let calls = [
            (!self.namespaces, libc::SYS_unshare),
            (!self.namespaces && self.root, libc::SYS_pidfd_getfd),
            (self.landlock < 2, libc::SYS_landlock_create_ruleset),
        ];
        calls.into_iter().filter_map(|(is_missing, call)| is_missing.then_some(call))
    }

    fn command(self) -> Command {
        let mut command = offline_command(match (self.root, self.namespaces) {
            (true, true) => &[],
            (true, false) => &["setpriv", DOCKER_CAPABILITIES],
            (false, _) => &["unshare", "--map-user=1000", "--map-group=1000"],
        });
        command.env(CHOSEN, self.name);
        command
    }
}

/// Runs the calling test again for each system, in a network namespace that has only loopback.
#[track_caller]
pub fn on_each(systems: &[System], body: impl FnOnce(System) + Send) {
    if !is_offline() {
        return systems.iter().for_each(|system| run_again(system.command()));
    }
    let system = *systems.iter().find(|system| env::var(CHOSEN).as_deref() == Ok(system.name)).unwrap();
    println!("On {}:", system.name);
    let calls = system.missing_calls().map(|call| (call, Vec::new())).collect();
    let (refusal, arch) = (SeccompAction::Errno(libc::EPERM as u32), env::consts::ARCH.try_into().unwrap());
    let filter = SeccompFilter::new(calls, SeccompAction::Allow, refusal, arch).unwrap();
    let filter: BpfProgram = filter.try_into().unwrap();
    // The filter holds for this thread and all that it starts.
    let filtered = || apply_filter(&filter).map(|()| body(system)).unwrap();
    thread::scope(|scope| drop(scope.spawn(filtered)));
}
