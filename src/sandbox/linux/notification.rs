//! Seccomp's user notifications: a system call of a step, held until the engine answers it.
#![expect(unsafe_code, reason = "no well-kept crate wraps these requests without a C library")]

use std::fs::File;
use std::io;
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};
use std::os::unix::fs::FileExt;
use std::path::PathBuf;
use std::sync::Arc;

use rustix::event::{PollFd, PollFlags, poll};
use rustix::io::Errno;
use rustix::process::Pid;

/// Puts the filter on this process and all that it starts.
pub fn install(program: &[seccompiler::sock_filter]) -> io::Result<OwnedFd> {
    let program = libc::sock_fprog { len: program.len() as u16, filter: program.as_ptr().cast_mut().cast() };
    // With the second flag, a signal cannot restart a call that the engine is carrying out.
    let flags = libc::SECCOMP_FILTER_FLAG_NEW_LISTENER | libc::SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV;
    // SAFETY: both crates lay an instruction out as the kernel does, and the result is a new descriptor.
    unsafe {
        match libc::syscall(libc::SYS_seccomp, libc::SECCOMP_SET_MODE_FILTER, flags, &raw const program) {
            ..0 => Err(io::Error::last_os_error()),
            listener => Ok(OwnedFd::from_raw_fd(listener as i32)),
        }
    }
}

pub struct Call {
    listener: Arc<OwnedFd>,
    id: u64,
    /// The calling thread.
    pub thread: Pid,
    pub number: i64,
    pub args: [u64; 6],
}

pub enum Answer {
    /// Only for a call that was judged by its registers: its memory can change before the kernel reads it.
    Proceed,
    Done,
    Descriptor {
        file: OwnedFd,
        close_on_exec: bool,
    },
}

impl Call {
    /// Blocks. `None` once every process under the filter has ended.
    pub fn next(listener: &Arc<OwnedFd>) -> Option<Self> {
        loop {
            let mut watched = [PollFd::new(listener, PollFlags::IN)];
            rustix::io::retry_on_intr(|| poll(&mut watched, None)).ok()?;
            if !watched[0].revents().contains(PollFlags::IN) {
                return None;
            }
            // SAFETY: the kernel wants it zeroed, which is a valid value.
            let mut call: libc::seccomp_notif = unsafe { std::mem::zeroed() };
            // It fails if the caller was killed meanwhile.
            if request(listener, libc::SECCOMP_IOCTL_NOTIF_RECV, &mut call).is_ok() {
                let (thread, number) = (Pid::from_raw(call.pid as i32)?, call.data.nr.into());
                return Some(Self {
                    listener: listener.clone(),
                    id: call.id,
                    thread,
                    number,
                    args: call.data.args,
                });
            }
        }
    }

    /// An argument that is an `int`.
    pub fn int(&self, position: usize) -> i32 {
        self.args[position] as i32
    }

    /// A path in the caller's folder of /proc.
    pub fn path(&self, name: impl std::fmt::Display) -> PathBuf {
        format!("/proc/{}/{name}", self.thread).into()
    }

    pub fn read(&self, address: u64, length: usize) -> io::Result<Vec<u8>> {
        let mut bytes = vec![0; length];
        File::open(self.path("mem"))?.read_exact_at(&mut bytes, address).map_err(|_| Errno::FAULT)?;
        self.require_waiting().map(|()| bytes)
    }

    /// Fails if the caller has gone, and so its number may be a stranger's.
    pub fn require_waiting(&self) -> io::Result<()> {
        request(&self.listener, libc::SECCOMP_IOCTL_NOTIF_ID_VALID, &mut { self.id })
    }

    /// Puts `file` in place of one of the caller's descriptors.
    pub fn replace(&self, number: i32, file: &OwnedFd, close_on_exec: bool) -> io::Result<()> {
        self.add(file, libc::SECCOMP_ADDFD_FLAG_SETFD, number, close_on_exec)
    }

    pub fn answer(self, answer: io::Result<Answer>) {
        let mut response = libc::seccomp_notif_resp { id: self.id, val: 0, error: 0, flags: 0 };
        let failure = match answer {
            Ok(Answer::Proceed) => {
                response.flags = libc::SECCOMP_USER_NOTIF_FLAG_CONTINUE as u32;
                None
            }
            Ok(Answer::Done) => None,
            Ok(Answer::Descriptor { file, close_on_exec }) => {
                let Err(error) = self.add(&file, libc::SECCOMP_ADDFD_FLAG_SEND, 0, close_on_exec) else {
                    return;
                };
                Some(error)
            }
            Err(error) => Some(error),
        };
        response.error = failure.map_or(0, |error| -error.raw_os_error().unwrap_or(libc::EACCES));
        let _ = request(&self.listener, libc::SECCOMP_IOCTL_NOTIF_SEND, &mut response);
    }

    fn add(&self, file: &OwnedFd, flags: libc::c_ulong, number: i32, close_on_exec: bool) -> io::Result<()> {
        let mut added = libc::seccomp_notif_addfd {
            id: self.id,
            flags: flags as u32,
            srcfd: file.as_raw_fd() as u32,
            newfd: number as u32,
            newfd_flags: if close_on_exec { libc::O_CLOEXEC as u32 } else { 0 },
        };
        request(&self.listener, libc::SECCOMP_IOCTL_NOTIF_ADDFD, &mut added)
    }
}

fn request<T>(listener: &OwnedFd, request: libc::Ioctl, argument: &mut T) -> io::Result<()> {
    // SAFETY: each caller passes the structure that its request takes.
    let result = unsafe { libc::ioctl(listener.as_raw_fd(), request, &raw mut *argument) };
    if result < 0 { Err(io::Error::last_os_error()) } else { Ok(()) }
}
