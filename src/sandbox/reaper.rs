//! The unconfined process that outlives the engine just long enough to end a step's processes.
#![expect(unsafe_code, reason = "fork and signal masks have no safe wrappers")]

use std::fs;
use std::io::{self, Write};

use color_eyre::eyre::{Result, WrapErr};
use rustix::fs::{OFlags, fcntl_setfl};
use rustix::io::Errno;
use rustix::process::{Pid, Signal, WaitOptions, getpid, kill_process, wait, waitpid};

use super::setup::SandboxSetup;
use super::wire::HELPER_NAME;
use super::{executor, leftovers, os};

const STOP_SIGNALS: [i32; 3] = [libc::SIGTERM, libc::SIGINT, libc::SIGHUP];

/// Call this first in `main`, before any thread starts. In a helper process it does not return.
pub fn run_helper_if_asked() {
    if std::env::args_os().next().is_some_and(|name| name == HELPER_NAME) {
        exit_with(run());
    }
}

fn exit_with(result: Result<()>) -> ! {
    if let Err(error) = &result {
        let _ = writeln!(io::stdout(), "{error:#}");
    }
    std::process::exit(result.is_err().into())
}

fn run() -> Result<()> {
    // Away from the engine's terminal and process group, and the signals sent to them.
    rustix::process::setsid()?;
    close_inherited_files();
    let signals = Signals::block();
    let setup = read_setup()?;
    os::become_reaper(setup.id)?;
    let _lock =
        leftovers::claim(&setup.temp).wrap_err_with(|| format!("cannot create {}", setup.temp.display()))?;
    let result = watch(&setup, &signals);
    leftovers::release(&setup.temp);
    result
}

/// Standard output is the lifeline: a socket to the engine, on which it sends one line and then nothing.
fn read_setup() -> Result<SandboxSetup> {
    let lifeline = fs::File::from(rustix::io::dup(io::stdout())?);
    let mut line = String::new();
    io::BufRead::read_line(&mut io::BufReader::new(lifeline), &mut line)?;
    // Together these make its closing raise SIGIO here.
    // SAFETY: the call takes no pointers.
    if unsafe { libc::fcntl(libc::STDOUT_FILENO, libc::F_SETOWN, getpid().as_raw_pid()) } < 0 {
        return Err(io::Error::last_os_error().into());
    }
    fcntl_setfl(io::stdout(), OFlags::ASYNC | OFlags::NONBLOCK)?;
    Ok(serde_json::from_str(&line)?)
}

fn engine_is_listening() -> bool {
    rustix::io::read(io::stdout(), &mut [0]) == Err(Errno::AGAIN)
}

/// Whatever started the engine may have left it descriptors, which would lead out of the sandbox.
fn close_inherited_files() {
    let entries = fs::read_dir("/dev/fd").into_iter().flatten().flatten();
    let numbers: Vec<i32> = entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok()).collect();
    for number in numbers.into_iter().filter(|&number| number > libc::STDERR_FILENO) {
        // SAFETY: nothing in this process owns a descriptor yet.
        unsafe { libc::close(number) };
    }
}

fn watch(setup: &SandboxSetup, signals: &Signals) -> Result<()> {
    let fork_executor = || fork(signals, || executor::run(setup));
    if let Some(confinement) = &setup.confinement {
        confinement.caps.set_backstops();
        #[cfg(target_os = "linux")]
        if confinement.features.namespaces {
            os::enter_namespaces()?;
            wait_for_exit(fork(signals, || os::run_init(confinement, &setup.temp, fork_executor))?, signals);
            return Ok(());
        }
    }
    loop {
        let was_killed = wait_for_exit(fork_executor()?, signals);
        // The children of each generation become ours as it dies.
        leftovers::kill_all(|| {
            while let Ok(Some(_)) = wait(WaitOptions::NOHANG) {}
            os::survivors(&setup.temp)
        });
        // A careless `kill` costs the agent its background processes, but not its step.
        if !was_killed {
            return Ok(());
        }
    }
}

fn fork(signals: &Signals, child: impl FnOnce() -> Result<()>) -> io::Result<Pid> {
    // SAFETY: this process has one thread, so the child may do anything.
    match unsafe { libc::fork() } {
        0 => {
            signals.unblock();
            exit_with(child())
        }
        pid => Pid::from_raw(pid.max(0)).ok_or_else(io::Error::last_os_error),
    }
}

/// Reaps orphans until the child or the step ends. Tells whether someone else killed the child.
fn wait_for_exit(child: Pid, signals: &Signals) -> bool {
    while engine_is_listening() && !STOP_SIGNALS.contains(&signals.next()) {
        while let Ok(Some((pid, status))) = wait(WaitOptions::NOHANG | WaitOptions::UNTRACED) {
            if pid == child && status.stopped() {
                let _ = kill_process(child, Signal::CONT);
            } else if pid == child {
                return status.signaled();
            }
        }
    }
    let _ = kill_process(child, Signal::KILL);
    let _ = waitpid(Some(child), WaitOptions::empty());
    false
}

/// The signals that the reaper sleeps on.
struct Signals(libc::sigset_t);

impl Signals {
    fn block() -> Self {
        // The executor inherits this handler and so ignores a plain `kill`; its programs start without it.
        extern "C" fn ignore(_: libc::c_int) {}
        // SAFETY: the set is initialised before use, and the handler does nothing.
        unsafe {
            let mut set = std::mem::zeroed();
            libc::sigemptyset(&raw mut set);
            for signal in STOP_SIGNALS.into_iter().chain([libc::SIGCHLD, libc::SIGIO]) {
                libc::sigaddset(&raw mut set, signal);
                libc::signal(signal, ignore as *const () as libc::sighandler_t);
            }
            libc::sigprocmask(libc::SIG_SETMASK, &raw const set, std::ptr::null_mut());
            Self(set)
        }
    }

    fn unblock(&self) {
        // SAFETY: the set is initialised.
        unsafe { libc::sigprocmask(libc::SIG_UNBLOCK, &raw const self.0, std::ptr::null_mut()) };
    }

    fn next(&self) -> i32 {
        let mut signal = 0;
        // SAFETY: both pointers are valid for the call.
        unsafe { libc::sigwait(&raw const self.0, &raw mut signal) };
        signal
    }
}
