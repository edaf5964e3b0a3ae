//! Caps on a step's memory, processes and disk. Control groups need set-up, so the engine looks twice a second.
//!
//! It reads only the machine's totals until those could hide a step that is over a cap, and rests while a step
//! has no programs.

use std::collections::HashMap;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use rustix::process::{Resource, Rlimit, Signal, getrlimit, kill_process, setrlimit};
use sysinfo::{MemoryRefreshKind, Pid, Process, ProcessRefreshKind, ProcessesToUpdate, System};

use super::client::ExecutorClient;
use super::confinement::{Caps, Confinement};
use super::notices::Notices;
use super::os;
use super::wire::HELPER_NAME;

const INTERVAL: Duration = Duration::from_millis(500);
const MEGABYTE: u64 = 1 << 20;
const GIGABYTE: u64 = 1 << 30;
/// A step may not take the last of a disk.
const KEPT_FREE: u64 = GIGABYTE / 2;
const THREADS_PER_PROCESS: u64 = 4;

impl Default for Caps {
    fn default() -> Self {
        static MACHINES_MEMORY: LazyLock<u64> = LazyLock::new(|| {
            let mut system = new_system();
            refresh_memory(&mut system);
            system.cgroup_limits().map_or(system.total_memory(), |container| container.total_memory)
        });
        Self { memory: *MACHINES_MEMORY / 4 * 3, processes: 2048, disk: 100 * GIGABYTE }
    }
}

impl Caps {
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
    reaper: Pid,
    /// The executor and, with namespaces, the first process in them.
    helpers_below: usize,
    disk: DiskUse,
    notices: Notices,
    system: System,
    tasks_at_start: u64,
}

impl Watchdog {
    /// `folders` are those that the step can write.
    pub fn new(confinement: &Confinement, reaper: u32, folders: Vec<PathBuf>, notices: Notices) -> Self {
        Self {
            caps: confinement.caps,
            reaper: Pid::from_u32(reaper),
            helpers_below: 1 + usize::from(confinement.features.namespaces),
            disk: DiskUse::of(folders, confinement.caps.disk),
            notices,
            system: new_system(),
            tasks_at_start: os::task_count().unwrap_or(0),
        }
    }

    /// Runs for ever.
    pub async fn watch(mut self, executor: Arc<ExecutorClient>) {
        loop {
            tokio::time::sleep(INTERVAL).await;
            let looking = tokio::task::spawn_blocking(move || (self.look(), self));
            let Ok((is_at_rest, watchdog)) = looking.await else { return };
            self = watchdog;
            if is_at_rest {
                executor.next_use().await;
            }
        }
    }

    /// Tells whether nothing can pass a cap until the executor is used again.
    fn look(&mut self) -> bool {
        refresh_memory(&mut self.system);
        let many_tasks =
            os::task_count().is_some_and(|now| now > self.tasks_at_start + self.caps.processes / 2);
        let (much_memory, disk_trouble) = (self.system.used_memory() > self.caps.memory, self.disk.trouble());
        if !many_tasks && !much_memory && disk_trouble.is_none() {
            // The next list of processes must not be compared with an old one.
            self.system = new_system();
            return os::has_only_helpers(self.reaper.as_u32(), self.helpers_below);
        }
        let is_first_look = self.system.processes().is_empty();
        let wanted = ProcessRefreshKind::nothing().without_tasks().with_memory().with_disk_usage();
        self.system.refresh_processes_specifics(ProcessesToUpdate::All, true, wanted);
        let programs = || self.descendants().filter(|process| process.name() != HELPER_NAME);
        if programs().count() as u64 > self.caps.processes {
            self.kill(
                None,
                &format!("the step had more than {} processes, which is its limit", self.caps.processes),
            );
        } else if much_memory && programs().map(Process::memory).sum::<u64>() > self.caps.memory {
            let trouble =
                format!("the step used more than {} of memory, which is its limit", size(self.caps.memory));
            self.kill(programs().max_by_key(|process| process.memory()), &trouble);
        } else if let Some(trouble) = disk_trouble.filter(|_| !is_first_look) {
            // Writes to a file system in memory are counted for no process.
            let written = |process: &&Process| process.disk_usage().written_bytes;
            self.kill(programs().max_by_key(written).filter(|worst| written(worst) > MEGABYTE), &trouble);
        }
        false
    }

    /// Each comes after its parent.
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

    /// With no culprit it kills the executor, whose parent then ends every process before it starts another.
    fn kill(&self, culprit: Option<&Process>, trouble: &str) {
        let who = culprit.map_or("All the step's processes were".to_owned(), |culprit| {
            format!("{:?} was", culprit.name())
        });
        // First, so that the notice is there when the command ends.
        self.notices.add(format!("{who} killed: {trouble}."));
        let helpers = self.descendants().filter(|process| process.name() == HELPER_NAME);
        let executor = helpers.last();
        if let Some(pid) =
            culprit.or(executor).and_then(|found| rustix::process::Pid::from_raw(found.pid().as_u32() as i32))
        {
            let _ = kill_process(pid, Signal::KILL);
        }
    }
}

/// The size of a step's folders. Walking them is slow, so the free space says when that is needed.
struct DiskUse {
    folders: Vec<PathBuf>,
    cap: u64,
    free: u64,
    /// Their size when last measured, and the free space then.
    measured: (u64, u64),
}

impl DiskUse {
    fn of(folders: Vec<PathBuf>, cap: u64) -> Self {
        let (free, _) = free_space(&folders);
        Self { folders, cap, free, measured: (0, free) }
    }

    /// Only while the folders grow, so that the agent can clean up, and another program's writes cost it nothing.
    fn trouble(&mut self) -> Option<String> {
        let (free, is_nearly_full) = free_space(&self.folders);
        let (is_filling, (size_then, free_then)) =
            (free + MEGABYTE < std::mem::replace(&mut self.free, free), self.measured);
        if !is_filling || (!is_nearly_full && size_then + free_then.saturating_sub(free) <= self.cap) {
            return None;
        }
        let entries = self.folders.iter().flat_map(walkdir::WalkDir::new).flatten();
        self.measured = (entries.filter_map(|entry| Some(entry.metadata().ok()?.blocks() * 512)).sum(), free);
        match self.measured.0 {
            now if now < size_then + MEGABYTE => None,
            now if now > self.cap => {
                Some(format!("the step's folders hold more than {}, which is its limit", size(self.cap)))
            }
            _ => is_nearly_full.then(|| "the disk is nearly full".to_owned()),
        }
    }
}

fn new_system() -> System {
    System::new().expect("it fails on neither Linux nor macOS")
}

fn refresh_memory(system: &mut System) {
    system.refresh_memory_specifics(MemoryRefreshKind::nothing().with_ram());
}

/// The bytes left on the disks that hold these folders, and whether one of them is nearly full.
fn free_space(folders: &[PathBuf]) -> (u64, bool) {
    let disk_of = |folder: &PathBuf| Some((folder.metadata().ok()?.dev(), rustix::fs::statvfs(folder).ok()?));
    folders.iter().filter_map(disk_of).collect::<HashMap<_, _>>().values().fold(
        (0, false),
        |(sum, any), disk| {
            let [free, all] = [disk.f_bavail, disk.f_blocks].map(|blocks| blocks * disk.f_frsize);
            (sum + free, any || free < KEPT_FREE.min(all / 20))
        },
    )
}

fn size(bytes: u64) -> String {
    match bytes {
        GIGABYTE.. => format!("{:.1} GiB", bytes as f64 / GIGABYTE as f64),
        _ => format!("{} MiB", bytes / MEGABYTE),
    }
}
