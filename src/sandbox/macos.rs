//! Confinement with Seatbelt, and finding a step's processes through `ps`. Never run on a Mac.
#![expect(unsafe_code, reason = "Seatbelt has no safe wrapper")]

use std::ffi::{CStr, CString, c_char, c_int};
use std::io;
use std::path::Path;
use std::process::Command;

use color_eyre::eyre::{Result, bail};
use rustix::process::{Pid, getpid};

use super::access::{Level, Rule};
use super::support::Support;

/// In a profile the last matching rule wins.
const BASE_PROFILE: &str = r#"(version 1)
(allow default)
(deny file-read-data file-write* appleevent-send lsopen job-creation signal process-info*)
(allow signal process-info* (target same-sandbox))
(deny network-outbound (remote unix-socket))
(allow network-outbound (remote unix-socket (path-literal "/private/var/run/mDNSResponder")))
(allow file-read-data (literal "/"))
(allow file-read-data file-write-data (regex #"^/dev/(fd/[0-9]+|dtracehelper)$"))
(allow file-read-data file-write* (require-all (regex #"^/dev/ttys[0-9]+$") (extension "com.apple.sandbox.pty")))
"#;

unsafe extern "C" {
    fn sandbox_init(profile: *const c_char, flags: u64, error: *mut *mut c_char) -> c_int;
}

pub fn support() -> Support {
    Support {
        mechanism: Ok("Seatbelt (untested)".into()),
        enforced: vec![
            "reading and writing files outside its folders",
            "inspecting and signalling other processes",
            "connecting to other programs' Unix sockets",
        ],
        gaps: vec!["asking system services, the keychain among them"],
    }
}

/// Confines this process and all that it starts, irreversibly.
pub fn confine(rules: &[Rule]) -> Result<()> {
    let profile = CString::new(BASE_PROFILE.to_owned() + &rules.iter().map(clause).collect::<String>())?;
    let mut error = std::ptr::null_mut();
    // SAFETY: the profile is a C string, and on failure `error` is set to another.
    unsafe {
        if sandbox_init(profile.as_ptr(), 0, &raw mut error) != 0 {
            bail!("Seatbelt refused the profile: {}", CStr::from_ptr(error).to_string_lossy());
        }
    }
    Ok(())
}

fn clause(rule: &Rule) -> String {
    let path = rule.path.to_string_lossy().replace('\\', r"\\").replace('"', "\\\"");
    let beneath = format!("(subpath \"{path}\")");
    match rule.level {
        Level::Closed => format!("(deny file-read-data file-write* {beneath})\n"),
        Level::Read => format!("(allow file-read-data {beneath})\n"),
        Level::Write => format!(
            "(allow file-read-data file-write* {beneath})\n\
             (allow network-outbound (remote unix-socket {beneath}))\n"
        ),
    }
}

/// macOS gives every orphan to launchd.
pub fn become_reaper() -> io::Result<()> {
    Ok(())
}

/// The processes that inherited the step's own `TMPDIR`.
pub fn survivors(temp: &Path) -> Vec<Pid> {
    let mark = format!("TMPDIR={}", temp.display());
    let listing = Command::new("/bin/ps").args(["-xEww", "-o", "pid=,command="]).env_clear().output();
    let listing = listing.map(|output| output.stdout).unwrap_or_default();
    String::from_utf8_lossy(&listing)
        .lines()
        .filter(|line| line.contains(&mark))
        .filter_map(|line| Pid::from_raw(line.split_whitespace().next()?.parse().ok()?))
        .filter(|&pid| pid != getpid())
        .collect()
}
