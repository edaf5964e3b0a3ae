//! A step's own view of the file system, for what Landlock cannot guard: modes, times and terminals.
#![expect(unsafe_code, reason = "namespaces and mount attributes have no safe wrappers")]

use std::ffi::{CStr, CString};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::{fs, io};

use rustix::mount::{MountFlags, MountPropagationFlags, mount, mount_bind_recursive, mount_change};
use rustix::process::{Pid, WaitOptions, getegid, geteuid, waitpid};
use rustix::thread::{UnshareFlags, unshare_unsafe};

pub const TERMINALS: &str = "/dev/pts";
pub const SHARED_MEMORY: &str = "/dev/shm";

/// Asks in a throwaway process: some systems grant the namespace and then deny its use, and there is no way back.
pub fn available() -> bool {
    // SAFETY: the child makes only system calls, which is sound however many threads we have.
    let pid = unsafe {
        let pid = libc::fork();
        if pid == 0 {
            libc::_exit(unshare().is_err().into());
        }
        pid
    };
    let Some(pid) = Pid::from_raw(pid.max(0)) else { return false };
    let ended = rustix::io::retry_on_intr(|| waitpid(Some(pid), WaitOptions::empty()));
    matches!(ended, Ok(Some((_, status))) if status.exit_status() == Some(0))
}

/// Makes everything but these paths read-only, for this process and all that it starts.
pub fn freeze_all_but<'a>(writable: impl Iterator<Item = &'a Path>) -> io::Result<()> {
    let (user, group) = (geteuid(), getegid());
    unshare()?;
    if !user.is_root() {
        fs::write("/proc/self/setgroups", "deny")?;
        fs::write("/proc/self/uid_map", format!("{0} {0} 1", user.as_raw()))?;
        fs::write("/proc/self/gid_map", format!("{0} {0} 1", group.as_raw()))?;
    }
    set_attributes(c"/", libc::MOUNT_ATTR_RDONLY, 0)?;
    // A device can be written on a read-only mount.
    for path in writable.filter(|path| path.is_dir() || path.is_file()) {
        let path = CString::new(path.as_os_str().as_bytes())?;
        mount_bind_recursive(&path, &path)?;
        // This fails only for what was read-only before we came.
        let _ = set_attributes(&path, 0, libc::MOUNT_ATTR_RDONLY);
    }
    Ok(())
}

/// Hides the user's terminals behind a new, empty set. Call it after `freeze_all_but`.
pub fn replace_terminals() -> io::Result<()> {
    Ok(mount("devpts", TERMINALS, "devpts", MountFlags::NOSUID, c"newinstance,ptmxmode=0666")?)
}

/// Call it after `freeze_all_but`.
pub fn replace_shared_memory() -> io::Result<()> {
    Ok(mount("tmpfs", SHARED_MEMORY, "tmpfs", MountFlags::NOSUID, c"mode=1777")?)
}

fn unshare() -> io::Result<()> {
    // In a user namespace root would lose the other user ids, which it needs to unpack archives.
    let user_namespace = if geteuid().is_root() { UnshareFlags::empty() } else { UnshareFlags::NEWUSER };
    // SAFETY: only unsharing the table of descriptors is unsound, and these flags leave it shared.
    unsafe { unshare_unsafe(UnshareFlags::NEWNS | user_namespace) }?;
    // Nothing that is mounted from here on shows outside.
    Ok(mount_change(c"/", MountPropagationFlags::DOWNSTREAM | MountPropagationFlags::REC)?)
}

fn set_attributes(path: &CStr, set: u64, clear: u64) -> io::Result<()> {
    let attributes = libc::mount_attr { attr_set: set, attr_clr: clear, propagation: 0, userns_fd: 0 };
    let (size, attributes) = (size_of_val(&attributes), &raw const attributes);
    // SAFETY: the path is a C string, and the structure has the size given.
    let result = unsafe {
        libc::syscall(
            libc::SYS_mount_setattr,
            libc::AT_FDCWD,
            path.as_ptr(),
            libc::AT_RECURSIVE,
            attributes,
            size,
        )
    };
    if result < 0 { Err(io::Error::last_os_error()) } else { Ok(()) }
}
