//! What /proc says of processes and their sockets.

use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::path::Path;

use rustix::process::Pid;

const LISTENING: &str = "0A";

pub struct TcpSocket {
    pub port: u16,
    pub inode: u64,
    listens: bool,
}

pub fn processes() -> impl Iterator<Item = Pid> {
    let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
    entries.filter_map(|entry| Pid::from_raw(entry.file_name().to_str()?.parse().ok()?))
}

/// The first word after `name` in a file such as `status` or `fdinfo/3`.
pub fn field(pid: Pid, file: &str, name: &str) -> Option<String> {
    let text = fs::read_to_string(format!("/proc/{pid}/{file}")).ok()?;
    Some(text.lines().find_map(|line| line.strip_prefix(name))?.split_whitespace().next()?.to_owned())
}

/// The process itself, then each parent.
pub fn lineage(pid: Pid) -> impl Iterator<Item = Pid> {
    std::iter::successors(Some(pid), |&pid| Pid::from_raw(field(pid, "status", "PPid:")?.parse().ok()?))
}

/// Whether all that descends from `helper` is a line of `below` only children. Each has one thread. False where the
/// kernel does not list children.
pub fn has_only_helpers(helper: u32, below: usize) -> bool {
    let children = || fs::read_to_string(format!("/proc/{helper}/task/{helper}/children")).ok();
    let Some(listed) = children() else { return false };
    let Some(below) = below.checked_sub(1) else { return listed.is_empty() };
    // Orphans move up, so one could pass both looks on the way down unseen.
    listed.trim().parse().is_ok_and(|child| has_only_helpers(child, below)) && children() == Some(listed)
}

pub fn lock_limit(pid: Pid) -> Option<u64> {
    field(pid, "limits", "Max file locks")?.parse().ok()
}

/// The threads of the whole machine.
pub fn task_count() -> Option<u64> {
    fs::read_to_string("/proc/loadavg").ok()?.split_once('/')?.1.split_whitespace().next()?.parse().ok()
}

/// `link` is a descriptor's entry in /proc.
pub fn socket_inode(link: &Path) -> Option<u64> {
    link.read_link().ok()?.to_str()?.strip_prefix("socket:[")?.strip_suffix(']')?.parse().ok()
}

fn lines(table: &str) -> impl Iterator<Item = String> + use<> {
    let file = File::open(format!("/proc/net/{table}")).into_iter();
    file.flat_map(|file| BufReader::new(file).lines().map_while(Result::ok).skip(1))
}

fn tcp_sockets(table: &str) -> impl Iterator<Item = TcpSocket> + use<> {
    lines(table).filter_map(|line| {
        let fields: Vec<_> = line.split_whitespace().collect();
        let port = u16::from_str_radix(fields.get(1)?.rsplit(':').next()?, 16).ok()?;
        Some(TcpSocket { port, inode: fields.get(9)?.parse().ok()?, listens: fields[3] == LISTENING })
    })
}

pub fn tcp_listeners() -> impl Iterator<Item = TcpSocket> {
    // They come first, and the rest of a table can be long.
    ["tcp", "tcp6"].into_iter().flat_map(|table| tcp_sockets(table).take_while(|socket| socket.listens))
}

pub fn listening_ports() -> Vec<u16> {
    tcp_listeners().map(|socket| socket.port).collect()
}

/// The inodes of the Unix sockets that have this abstract name.
pub fn abstract_sockets(name: &[u8]) -> impl Iterator<Item = u64> {
    let shown = format!(" @{}", String::from_utf8_lossy(name).replace('\0', "@"));
    let named = lines("unix").filter(move |line| line.ends_with(&shown));
    named.filter_map(|line| line.split_whitespace().nth(6)?.parse().ok())
}

/// The process that connected from this port, then its ancestors. A confined caller finds only those of its own step.
pub fn client_at(port: u16) -> Vec<u32> {
    let holder = |socket: TcpSocket| {
        processes().find(|pid| {
            let mut descriptors = fs::read_dir(format!("/proc/{pid}/fd")).into_iter().flatten().flatten();
            descriptors.any(|entry| socket_inode(&entry.path()) == Some(socket.inode))
        })
    };
    let sockets = ["tcp", "tcp6"].into_iter().flat_map(tcp_sockets);
    let found = sockets.filter(|socket| socket.port == port && !socket.listens).find_map(holder);
    found.into_iter().flat_map(lineage).map(|pid| pid.as_raw_pid() as u32).collect()
}
