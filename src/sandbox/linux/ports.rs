//! A supervised step's view of the machine's loopback: which ports are its own, and where they really are.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::io;
use std::net::{Ipv4Addr, TcpListener};
use std::sync::{Mutex, MutexGuard, PoisonError};

use rustix::io::Errno;

use super::procfs::tcp_listeners;

#[derive(Default)]
pub struct Ports {
    /// The inodes of the sockets on which the step has listened.
    listeners: HashSet<u64>,
    /// A port as the step names it, and the engine's port that answers for it.
    redirects: HashMap<u16, u16>,
    /// A port that was taken when the step wanted it, and the one that it got instead.
    moved: HashMap<u16, u16>,
}

pub enum Route {
    Own(u16),
    Engine(u16),
    /// A program of the user's listens there.
    Users,
    Nowhere,
}

impl Ports {
    pub fn redirect(&mut self, port: u16, to: u16) {
        self.redirects.insert(port, to);
    }

    pub fn add_listener(&mut self, inode: u64) {
        self.listeners.insert(inode);
        listeners_of_all_steps().insert(inode);
    }

    pub fn has_listener(&self, inode: u64) -> bool {
        self.listeners.contains(&inode)
    }

    /// Where to bind a server that asks for `port`. Two copies of an app can then both have their fixed ports.
    pub fn place(&mut self, port: u16) -> io::Result<u16> {
        // The step would take the user's server for the one that it had just started.
        if self.redirects.contains_key(&port) {
            return Err(Errno::ADDRINUSE.into());
        }
        if !self.moved.contains_key(&port)
            && listeners_at(port).iter().any(|&inode| !self.has_listener(inode))
        {
            self.moved.insert(port, TcpListener::bind((Ipv4Addr::UNSPECIFIED, 0))?.local_addr()?.port());
        }
        Ok(self.real(port))
    }

    pub fn route(&self, port: u16) -> Route {
        if let Some(&to) = self.redirects.get(&port) {
            return Route::Engine(to);
        }
        match &listeners_at(self.real(port))[..] {
            [] => Route::Nowhere,
            found if found.iter().all(|&inode| self.has_listener(inode)) => Route::Own(self.real(port)),
            found if found.iter().any(|inode| listeners_of_all_steps().contains(inode)) => Route::Nowhere,
            _ => Route::Users,
        }
    }

    /// By the numbers that the step asked for, and by those that it got.
    pub fn own(&self) -> Vec<u16> {
        let real: Vec<_> =
            tcp_listeners().filter(|found| self.has_listener(found.inode)).map(|found| found.port).collect();
        let asked = self.moved.iter().filter(|(_, to)| real.contains(to)).map(|(&asked, _)| asked);
        asked.chain(real.iter().copied()).collect()
    }

    fn real(&self, port: u16) -> u16 {
        self.moved.get(&port).copied().unwrap_or(port)
    }
}

impl Drop for Ports {
    fn drop(&mut self) {
        listeners_of_all_steps().retain(|inode| !self.listeners.contains(inode));
    }
}

fn listeners_at(port: u16) -> Vec<u64> {
    tcp_listeners().filter(|found| found.port == port).map(|found| found.inode).collect()
}

/// The operator is not asked to allow one of these.
fn listeners_of_all_steps() -> MutexGuard<'static, BTreeSet<u64>> {
    static ALL: Mutex<BTreeSet<u64>> = Mutex::new(BTreeSet::new());
    ALL.lock().unwrap_or_else(PoisonError::into_inner)
}
