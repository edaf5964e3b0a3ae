//! A step's own view of the file system, for what Landlock cannot guard: modes, times and terminals.
#![expect(unsafe_code, reason = "namespaces and mount attributes have no safe wrappers")]

use std::ffi::{CStr, CString};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::{fs, io, ptr};

use rustix::process::{Pid, WaitOptions, getegid, geteuid, waitpid};

use super::check;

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
        mount(&path, libc::MS_BIND | libc::MS_REC)?;
        // This fails only for what was read-only before we came.
        let _ = set_attributes(&path, 0, libc::MOUNT_ATTR_RDONLY);
    }
    Ok(())
}

/// Hides the user's terminals behind a new, empty set. Call it after `freeze_all_but`.
pub fn replace_terminals() -> io::Result<()> {
    mount_new(c"devpts", TERMINALS, c"newinstance,ptmxmode=0666")
}

/// Call it after `freeze_all_but`.
pub fn replace_shared_memory() -> io::Result<()> {
    mount_new(c"tmpfs", SHARED_MEMORY, c"mode=1777")
}

fn mount_new(kind: &CStr, path: &str, options: &CStr) -> io::Result<()> {
    let path = CString::new(path)?;
    // SAFETY: every pointer is to a C string.
    check(unsafe {
        libc::mount(kind.as_ptr(), path.as_ptr(), kind.as_ptr(), libc::MS_NOSUID, options.as_ptr().cast())
    })
}

fn unshare() -> io::Result<()> {
    // In a user namespace root would lose the other user ids, which it needs to unpack archives.
    let user_namespace = if geteuid().is_root() { 0 } else { libc::CLONE_NEWUSER };
    // SAFETY: the call takes no pointers.
    check(unsafe { libc::unshare(libc::CLONE_NEWNS | user_namespace) })?;
    // Nothing that is mounted from here on shows outside.
    mount(c"/", libc::MS_SLAVE | libc::MS_REC)
}

fn mount(path: &CStr, flags: libc::c_ulong) -> io::Result<()> {
    // SAFETY: the path is a C string, and neither kind of call that we make reads a type or data.
    check(unsafe { libc::mount(path.as_ptr(), path.as_ptr(), ptr::null(), flags, ptr::null()) })
}

fn set_attributes(path: &CStr, set: u64, clear: u64) -> io::Result<()> {
    let attributes = libc::mount_attr { attr_set: set, attr_clr: clear, propagation: 0, userns_fd: 0 };
    let (size, attributes) = (size_of_val(&attributes), &raw const attributes);
    // SAFETY: the path is a C string, and the structure has the size given.
    check(unsafe {
        libc::syscall(
            libc::SYS_mount_setattr,
            libc::AT_FDCWD,
            path.as_ptr(),
            libc::AT_RECURSIVE,
            attributes,
            size,
        )
    })
}
