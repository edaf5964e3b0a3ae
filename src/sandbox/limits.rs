//! Caps on a step's memory, processes and disk. Control groups need set-up, so the engine looks twice a second.
//!
//! It reads only the machine's totals until those could hide a step that is over a cap.

use std::collections::HashMap;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::time::Duration;

use color_eyre::eyre::Result;
use rustix::process::{Resource, Rlimit, Signal, getrlimit, kill_process, setrlimit};
use serde::{Deserialize, Serialize};
use sysinfo::{MemoryRefreshKind, Pid, Process, ProcessRefreshKind, ProcessesToUpdate, System};

use super::notices::Notices;
use super::os;
use super::wire::HELPER_NAME;

const INTERVAL: Duration = Duration::from_millis(500);
const MEGABYTE: u64 = 1 << 20;
const GIGABYTE: u64 = 1 << 30;
/// A step may not take the last of a disk.
const KEPT_FREE: u64 = GIGABYTE / 2;
const THREADS_PER_PROCESS: u64 = 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Caps {
    /// In bytes. `None` is three quarters of the machine's.
    pub memory: Option<u64>,
    pub processes: u64,
    /// The bytes in the folders that the step can write.
    pub disk: u64,
}

impl Default for Caps {
    fn default() -> Self {
        Self { memory: None, processes: 2048, disk: 100 * GIGABYTE }
    }
}

impl Caps {
    pub(super) fn memory_bytes(self) -> Result<u64> {
        if let Some(bytes) = self.memory {
            return Ok(bytes);
        }
        let system = with_memory(System::new()?);
        Ok(system.cgroup_limits().map_or(system.total_memory(), |container| container.total_memory) / 4 * 3)
    }

    /// Stops what is too quick for the engine to see: a fork bomb, or one huge file. Call it in the step.
    pub(super) fn set_backstops(self) {
        // The limit counts the user's other threads too.
        let threads = os::task_count().map(|now| now + self.processes * THREADS_PER_PROCESS);
        for (resource, most) in [(Resource::Nproc, threads), (Resource::Fsize, Some(self.disk))] {
            let most = most.into_iter().chain(getrlimit(resource).current).min();
            if most.is_some() {
                let _ = setrlimit(resource, Rlimit { current: most, maximum: most });
            }
        }
        os::prefer_for_oom_kill();
    }
}

pub struct Watchdog {
    caps: Caps,
    memory: u64,
    reaper: Pid,
    /// Those that the step can write. The first is on the disk that is watched.
    folders: Vec<PathBuf>,
    notices: Notices,
    system: System,
    tasks_at_start: u64,
    free: u64,
    /// The folders' size when last measured, and the free space then.
    measured: (u64, u64),
}

impl Watchdog {
    /// Runs for ever.
    pub async fn watch(caps: Caps, memory: u64, reaper: u32, folders: Vec<PathBuf>, notices: Notices) {
        let (free, tasks_at_start) = (free_space(&folders), os::task_count().unwrap_or(0));
        let Ok(system) = System::new() else { return };
        let (reaper, measured) = (Pid::from_u32(reaper), (0, free));
        let mut watchdog =
            Self { caps, memory, reaper, folders, notices, system, tasks_at_start, free, measured };
        loop {
            tokio::time::sleep(INTERVAL).await;
            let Ok(looked) = tokio::task::spawn_blocking(move || watchdog.look()).await else { return };
            watchdog = looked;
        }
    }

    fn look(mut self) -> Self {
        self.system = with_memory(self.system);
        let many_tasks =
            os::task_count().is_some_and(|now| now > self.tasks_at_start + self.caps.processes / 2);
        let (much_memory, disk_trouble) = (self.system.used_memory() > self.memory, self.disk_trouble());
        if !many_tasks && !much_memory && disk_trouble.is_none() {
            // The next list of processes must not be compared with an old one.
            self.system = System::new().unwrap_or(self.system);
            return self;
        }
        let is_first_look = self.system.processes().is_empty();
        let wanted = ProcessRefreshKind::nothing().without_tasks().with_memory().with_disk_usage();
        self.system.refresh_processes_specifics(ProcessesToUpdate::All, true, wanted);
        let (helpers, programs): (Vec<_>, Vec<_>) =
            self.descendants().partition(|process| process.name() == HELPER_NAME);
        if programs.len() as u64 > self.caps.processes {
            // The youngest helper is the executor, and its parent ends every process before it starts another.
            let is_parent =
                |helper: &&&Process| helpers.iter().any(|other| other.parent() == Some(helper.pid()));
            let said = format!(
                "The step had more than {} processes, which is its limit, so all were killed.",
                self.caps.processes
            );
            helpers
                .iter()
                .filter(|helper| !is_parent(helper))
                .for_each(|executor| self.kill(executor, said.clone()));
        } else if much_memory && programs.iter().map(|process| process.memory()).sum::<u64>() > self.memory {
            let trouble =
                format!("the step used more than {} of memory, which is its limit", size(self.memory));
            self.kill_worst(&programs, Process::memory, &trouble);
        } else if let Some(trouble) = disk_trouble.filter(|_| !is_first_look) {
            self.kill_worst(&programs, |process| process.disk_usage().written_bytes, &trouble);
        }
        self
    }

    /// Only while the disk is filling, so that the agent can clean up.
    fn disk_trouble(&mut self) -> Option<String> {
        let before = std::mem::replace(&mut self.free, free_space(&self.folders));
        if self.free + MEGABYTE > before {
            return None;
        }
        if self.free < KEPT_FREE {
            return Some(format!("less than {} of the disk is left", size(KEPT_FREE)));
        }
        if self.measured.0 + self.measured.1.saturating_sub(self.free) <= self.caps.disk {
            return None;
        }
        let entries = self.folders.iter().flat_map(walkdir::WalkDir::new).flatten();
        self.measured =
            (entries.filter_map(|entry| Some(entry.metadata().ok()?.blocks() * 512)).sum(), self.free);
        let limit = size(self.caps.disk);
        (self.measured.0 > self.caps.disk)
            .then(|| format!("the step's folders hold more than {limit}, which is its limit"))
    }

    fn descendants(&self) -> impl Iterator<Item = &Process> {
        let mut children = HashMap::<_, Vec<_>>::new();
        for process in self.system.processes().values() {
            children.entry(process.parent()).or_default().push(process);
        }
        let mut pending = children.remove(&Some(self.reaper)).unwrap_or_default();
        std::iter::from_fn(move || {
            let next = pending.pop()?;
            pending.extend(children.remove(&Some(next.pid())).unwrap_or_default());
            Some(next)
        })
    }

    fn kill_worst(&self, programs: &[&Process], amount: impl Fn(&Process) -> u64, trouble: &str) {
        if let Some(worst) =
            programs.iter().max_by_key(|process| amount(process)).filter(|worst| amount(worst) > MEGABYTE)
        {
            self.kill(worst, format!("{:?} was killed: {trouble}.", worst.name()));
        }
    }

    fn kill(&self, process: &Process, notice: String) {
        // First, so that the notice is there when the command ends.
        self.notices.add(notice);
        if let Some(pid) = rustix::process::Pid::from_raw(process.pid().as_u32() as i32) {
            let _ = kill_process(pid, Signal::KILL);
        }
    }
}

fn with_memory(mut system: System) -> System {
    system.refresh_memory_specifics(MemoryRefreshKind::nothing().with_ram());
    system
}

fn free_space(folders: &[PathBuf]) -> u64 {
    let found = folders.first().and_then(|folder| rustix::fs::statvfs(folder).ok());
    found.map_or(u64::MAX / 2, |disk| disk.f_bavail * disk.f_frsize)
}

fn size(bytes: u64) -> String {
    match bytes {
        GIGABYTE.. => format!("{:.1} GiB", bytes as f64 / GIGABYTE as f64),
        _ => format!("{} MiB", bytes / MEGABYTE),
    }
}
