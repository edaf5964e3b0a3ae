//! A step's own processes, mounts and network, and the first process among them.
#![expect(unsafe_code, reason = "fork, unshare and raising an interface have no safe wrappers")]

use std::net::UdpSocket;
use std::os::fd::AsRawFd;
use std::path::Path;
use std::{fs, io};

use color_eyre::eyre::{Result, WrapErr};
use rustix::mount::{MountPropagationFlags, mount_change};
use rustix::process::{
    DumpableBehavior, Pid, Signal, WaitOptions, getegid, geteuid, kill_process, wait, waitpid,
};
use rustix::process::{set_dumpable_behavior, set_parent_process_death_signal};
use rustix::thread::{UnshareFlags, unshare_unsafe};

use super::mounts;
use crate::sandbox::confinement::Confinement;

/// Asks in a throwaway process: some systems grant the namespaces and then deny their use, and there is no way back.
pub fn available() -> bool {
    let inner = || unshare_the_rest(true).is_ok() && mounts::can_build();
    in_child(|| unshare_for_children().is_ok() && in_child(inner))
}

/// `test` may only allocate and make system calls, which is sound however many threads we have.
fn in_child(test: impl FnOnce() -> bool) -> bool {
    // SAFETY: see above.
    let pid = unsafe {
        let pid = libc::fork();
        if pid == 0 {
            libc::_exit((!test()).into());
        }
        pid
    };
    let Some(pid) = Pid::from_raw(pid.max(0)) else { return false };
    let ended = rustix::io::retry_on_intr(|| waitpid(Some(pid), WaitOptions::empty()));
    matches!(ended, Ok(Some((_, status))) if status.exit_status() == Some(0))
}

/// After this, the next child is the first process of a namespace, and must call `run_init`.
pub fn enter() -> io::Result<()> {
    let (user, group) = (geteuid(), getegid());
    unshare_for_children()?;
    if !user.is_root() {
        fs::write("/proc/self/setgroups", "deny")?;
        fs::write("/proc/self/uid_map", format!("{0} {0} 1", user.as_raw()))?;
        fs::write("/proc/self/gid_map", format!("{0} {0} 1", group.as_raw()))?;
    }
    Ok(())
}

/// Sets the namespaces up, then reaps orphans until an executor ends by itself. The kernel ends every process of the
/// step with this one, and this one with the reaper.
pub fn run_init(
    confinement: &Confinement,
    stage: &Path,
    fork_executor: impl Fn() -> io::Result<Pid>,
) -> Result<()> {
    set_parent_process_death_signal(Some(Signal::KILL))?;
    unshare_the_rest(!confinement.open_network)?;
    mounts::build(confinement, stage).wrap_err("cannot set up the step's file system")?;
    set_dumpable_behavior(DumpableBehavior::NotDumpable)?;
    loop {
        let executor = fork_executor()?;
        loop {
            match rustix::io::retry_on_intr(|| wait(WaitOptions::UNTRACED))? {
                Some((pid, status)) if pid == executor && status.stopped() => {
                    kill_process(pid, Signal::CONT)?
                }
                Some((pid, status)) if pid == executor && status.signaled() => break,
                Some((pid, _)) if pid == executor => return Ok(()),
                _ => {}
            }
        }
        // A careless `kill` costs the agent its background processes, but not its step.
        // SAFETY: the call takes no pointers, and here reaches only this namespace.
        unsafe { libc::kill(-1, libc::SIGKILL) };
        while rustix::io::retry_on_intr(|| wait(WaitOptions::empty())).is_ok() {}
    }
}

fn unshare(flags: UnshareFlags) -> io::Result<()> {
    // SAFETY: only unsharing the table of descriptors is unsound, and no caller asks for that.
    Ok(unsafe { unshare_unsafe(flags) }?)
}

fn unshare_for_children() -> io::Result<()> {
    // In a user namespace root would lose the other user ids, which it needs to unpack archives.
    let user_namespace = if geteuid().is_root() { UnshareFlags::empty() } else { UnshareFlags::NEWUSER };
    unshare(UnshareFlags::NEWPID | user_namespace)
}

fn unshare_the_rest(with_network: bool) -> io::Result<()> {
    unshare(UnshareFlags::NEWNS | UnshareFlags::NEWIPC)?;
    // Nothing that is mounted from here on shows outside.
    mount_change(c"/", MountPropagationFlags::PRIVATE | MountPropagationFlags::REC)?;
    if with_network {
        unshare(UnshareFlags::NEWNET)?;
        raise_loopback()?;
    }
    Ok(())
}

fn raise_loopback() -> io::Result<()> {
    let socket = UdpSocket::bind((std::net::Ipv4Addr::UNSPECIFIED, 0))?;
    // SAFETY: all zeros is a valid request, and it outlives the call.
    let result = unsafe {
        let mut request: libc::ifreq = std::mem::zeroed();
        request.ifr_name[..2].copy_from_slice(&b"lo".map(|letter| letter as libc::c_char));
        request.ifr_ifru.ifru_flags = libc::IFF_UP as libc::c_short;
        libc::ioctl(socket.as_raw_fd(), libc::SIOCSIFFLAGS as _, &raw const request)
    };
    if result < 0 { Err(io::Error::last_os_error()) } else { Ok(()) }
}
