//! What everything that the benchmark started is using, detached engines and helpers included.

use std::fs;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, WaitOptions, getpid, kill_process, waitpid};

const TICK: Duration = Duration::from_millis(10);

/// A process that detaches then stays among our descendants.
pub fn adopt_orphans() {
    #[cfg(target_os = "linux")]
    rustix::process::set_child_subreaper(Some(getpid())).unwrap();
}

fn threads(pid: i32) -> impl Iterator<Item = PathBuf> {
    fs::read_dir(format!("/proc/{pid}/task")).into_iter().flatten().flatten().map(|thread| thread.path())
}

fn read(path: impl Into<PathBuf>) -> String {
    fs::read_to_string(path.into()).unwrap_or_default()
}

fn numbers(text: &str) -> impl Iterator<Item = u64> {
    text.split_whitespace().filter_map(|word| word.parse().ok())
}

fn field(text: &str, name: &str) -> u64 {
    text.lines().find_map(|line| numbers(line.strip_prefix(name)?).next()).unwrap_or(0)
}

/// The fields of `/proc/PID/stat` from the state on.
fn stat(pid: i32) -> Vec<String> {
    let stat = read(format!("/proc/{pid}/stat"));
    stat.rsplit(')').next().unwrap_or_default().split_whitespace().map(String::from).collect()
}

fn descendants() -> Vec<i32> {
    let pids =
        fs::read_dir("/proc").unwrap().flatten().filter_map(|entry| entry.file_name().to_str()?.parse().ok());
    let parents: Vec<(i32, i32)> =
        pids.filter_map(|pid| Some((pid, stat(pid).get(1)?.parse().ok()?))).collect();
    let (mut family, mut next) = (vec![getpid().as_raw_pid()], 0);
    while let Some(&elder) = family.get(next) {
        family.extend(parents.iter().filter(|(_, parent)| *parent == elder).map(|(pid, _)| pid));
        next += 1;
    }
    family.split_off(1)
}

pub fn end_all() {
    while let pids @ [_, ..] = descendants().as_slice() {
        for pid in pids.iter().copied().filter_map(Pid::from_raw) {
            let _ = kill_process(pid, Signal::KILL);
            let _ = waitpid(Some(pid), WaitOptions::NOHANG);
        }
    }
}

/// Proportional set size in MiB.
pub fn memory() -> f64 {
    let kib = |pid| field(&read(format!("/proc/{pid}/smaps_rollup")), "Pss:");
    descendants().into_iter().map(kib).sum::<u64>() as f64 / 1024.0
}

#[derive(Clone, Copy)]
pub struct Usage {
    pub wall: Duration,
    pub cpu: Duration,
    pub wakes: u64,
}

impl Usage {
    pub fn during(work: impl FnOnce()) -> Self {
        let (before, start) = (totals(), Instant::now());
        work();
        let (wall, after) = (start.elapsed(), totals());
        Self { wall, cpu: after.0.saturating_sub(before.0), wakes: after.1.saturating_sub(before.1) }
    }

    /// Of one core.
    pub fn percent(self) -> f64 {
        100.0 * self.cpu.as_secs_f64() / self.wall.as_secs_f64()
    }
}

fn totals() -> (Duration, u64) {
    let (mut cpu, mut wakes) = (Duration::ZERO, 0);
    for pid in descendants() {
        let ticks = |fields: std::ops::Range<usize>| {
            TICK * numbers(&stat(pid).get(fields).unwrap_or_default().join(" ")).sum::<u64>() as u32
        };
        let nanos = threads(pid).filter_map(|thread| numbers(&read(thread.join("schedstat"))).next()).sum();
        // The scheduler's count is exact but forgets threads that have ended; the ticks are coarse but do not.
        cpu += Duration::from_nanos(nanos).max(ticks(11..13)) + ticks(13..15);
        wakes += threads(pid)
            .map(|thread| field(&read(thread.join("status")), "voluntary_ctxt_switches:"))
            .sum::<u64>();
    }
    (cpu, wakes)
}
