//! The system's calls for Seatbelt. Apple documents neither; Chromium and WebKit use both.
#![expect(unsafe_code, reason = "Seatbelt has no safe wrapper")]

use std::ffi::{CStr, CString, c_char, c_int};

use color_eyre::eyre::{Result, bail};
use rustix::process::Pid;

const FILTER_GLOBAL_NAME: c_int = 2;

unsafe extern "C" {
    safe static SANDBOX_CHECK_NO_REPORT: c_int;
    fn sandbox_init(profile: *const c_char, flags: u64, error: *mut *mut c_char) -> c_int;
    fn sandbox_check(pid: libc::pid_t, operation: *const c_char, filter: c_int, ...) -> c_int;
}

/// Confines this process and all that it starts, irreversibly.
pub fn apply(profile: &str) -> Result<()> {
    let (profile, mut error) = (CString::new(profile)?, std::ptr::null_mut());
    // SAFETY: the profile is a C string, and `error` stays null or is set to another.
    unsafe {
        if sandbox_init(profile.as_ptr(), 0, &raw mut error) != 0 {
            let reason = if error.is_null() { c"no reason given" } else { CStr::from_ptr(error) };
            bail!("Seatbelt refused the profile: {}", reason.to_string_lossy());
        }
    }
    Ok(())
}

/// Whether the process may look up this Mach service. `None` if the system cannot tell.
pub fn may_look_up(pid: Pid, service: &str) -> Option<bool> {
    let (service, filter) = (CString::new(service).ok()?, FILTER_GLOBAL_NAME | SANDBOX_CHECK_NO_REPORT);
    // SAFETY: this filter takes one C string.
    match unsafe { sandbox_check(pid.as_raw_pid(), c"mach-lookup".as_ptr(), filter, service.as_ptr()) } {
        0 => Some(true),
        1 => Some(false),
        _ => None,
    }
}
