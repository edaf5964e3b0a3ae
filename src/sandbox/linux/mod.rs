//! Confinement with Landlock, and finding a step's processes through /proc.
#![expect(unsafe_code, reason = "asking for Landlock's version has no safe wrapper")]

mod mounts;

use std::fs;
use std::io;
use std::path::Path;

use color_eyre::eyre::{Result, WrapErr, ensure};
use landlock::{ABI, Access, AccessFs, BitFlags, Scope, path_beneath_rules};
use landlock::{Ruleset, RulesetAttr, RulesetCreated, RulesetCreatedAttr, RulesetStatus};
use rustix::process::{Pid, WaitId, WaitIdOptions, geteuid, getpid, waitid};
use rustix::thread::{CapabilitySet, capabilities, set_capabilities};

use super::access::{Level, Rule};
use super::support::Support;

/// The newest rights that we ask for. An older kernel enforces those it knows.
const NEWEST: ABI = ABI::V9;

/// Version 1 forbids every move between folders, which breaks most build tools.
const OLDEST_VERSION: i64 = 2;

/// Each guard with the Landlock version that brought it.
const GUARDS: [(i64, &str); 5] = [
    (1, "reading and writing files outside its folders"),
    (1, "inspecting other processes, and using your terminals"),
    (3, "emptying files outside its folders (Linux 6.2)"),
    (6, "signalling other processes (Linux 6.12)"),
    (9, "connecting to other programs' Unix sockets, such as Docker's (Landlock 9)"),
];

const NAMESPACE_GUARD: &str =
    "changing modes and times outside its folders, and sharing /dev/shm (mount namespaces)";

/// Sockets through which the C library looks up hosts and users.
const NAME_SERVICES: [&str; 3] = ["/run/nscd", "/run/systemd/resolve", "/var/lib/sss/pipes"];

pub fn support() -> Support {
    const ASK_VERSION: libc::c_uint = 1;
    // SAFETY: with this flag the call reads no memory and creates nothing.
    let version = unsafe { libc::syscall(libc::SYS_landlock_create_ruleset, 0usize, 0usize, ASK_VERSION) };
    let mut support = support_at(version);
    let is_held = support.mechanism.is_ok() && mounts::available();
    if is_held { &mut support.enforced } else { &mut support.gaps }.push(NAMESPACE_GUARD);
    support
}

fn support_at(version: i64) -> Support {
    let usable = version >= OLDEST_VERSION;
    let guards = |held: bool| GUARDS.iter().filter(move |(since, _)| (usable && version >= *since) == held);
    let mechanism = usable.then(|| format!("Landlock {version}"));
    Support {
        mechanism: mechanism.ok_or_else(|| "it needs Linux 5.19 or later with Landlock switched on".into()),
        enforced: guards(true).map(|(_, guard)| *guard).collect(),
        gaps: guards(false).map(|(_, guard)| *guard).collect(),
    }
}

/// Confines this process and all that it starts, irreversibly.
pub fn confine(rules: &[Rule]) -> Result<()> {
    let has_own_terminals = mounts::available() && set_up_mounts(rules)?;
    let ruleset =
        Ruleset::default().handle_access(AccessFs::from_all(NEWEST))?.scope(Scope::from_all(NEWEST))?;
    let mut ruleset =
        ruleset.create()?.add_rules(path_beneath_rules(NAME_SERVICES, AccessFs::ResolveUnix))?;
    if has_own_terminals {
        grant(&mut ruleset, Path::new(mounts::TERMINALS), AccessFs::from_file(NEWEST), &[])?;
    }
    let closed: Vec<_> = paths_at(rules, Level::Closed).collect();
    for rule in rules {
        let rights = match rule.level {
            Level::Closed => continue,
            Level::Read => AccessFs::from_read(NEWEST),
            Level::Write => AccessFs::from_all(NEWEST) & !(AccessFs::MakeBlock | AccessFs::MakeChar),
        };
        grant(&mut ruleset, &rule.path, rights, &closed)?;
    }
    ensure!(
        ruleset.restrict_self()?.ruleset != RulesetStatus::NotEnforced,
        "Landlock enforces nothing here."
    );
    // The step's programs share this confinement, and could otherwise change the exit statuses that we report.
    rustix::process::set_dumpable_behavior(rustix::process::DumpableBehavior::NotDumpable)?;
    Ok(drop_capabilities()?)
}

fn paths_at(rules: &[Rule], level: Level) -> impl Iterator<Item = &Path> {
    rules.iter().filter(move |rule| rule.level == level).map(|rule| &*rule.path)
}

/// Tells whether the step has terminals of its own. If not it gets none, since Landlock cannot tell a
/// new one from the operator's.
fn set_up_mounts(rules: &[Rule]) -> Result<bool> {
    mounts::freeze_all_but(paths_at(rules, Level::Write))
        .wrap_err("cannot make the file system read-only")?;
    // Some people keep their temporary folder there, and a new mount would hide it.
    if !rules
        .iter()
        .any(|rule| rule.path.parent().is_some_and(|above| above.starts_with(mounts::SHARED_MEMORY)))
    {
        let _ = mounts::replace_shared_memory();
    }
    Ok(mounts::replace_terminals().is_ok())
}

/// Landlock can only allow, so a folder with something closed inside is granted entry by entry.
fn grant(
    ruleset: &mut RulesetCreated,
    path: &Path,
    rights: BitFlags<AccessFs>,
    closed: &[&Path],
) -> Result<()> {
    if !closed.iter().any(|closed| closed.starts_with(path)) {
        ruleset.add_rules(path_beneath_rules([path], rights))?;
        return Ok(());
    }
    ruleset.add_rules(path_beneath_rules([path], AccessFs::ReadDir))?;
    for entry in fs::read_dir(path).into_iter().flatten().flatten() {
        // A link is judged by where it leads.
        if entry.file_type().is_ok_and(|kind| !kind.is_symlink()) && !closed.contains(&&*entry.path()) {
            grant(ruleset, &entry.path(), rights, closed)?;
        }
    }
    Ok(())
}

/// Root's powers reach past Landlock: to the engine's environment, for one, and into the kernel.
/// Package managers need only those over file ownership and user ids.
fn drop_capabilities() -> io::Result<()> {
    let for_package_managers = CapabilitySet::CHOWN
        | CapabilitySet::DAC_OVERRIDE
        | CapabilitySet::FOWNER
        | CapabilitySet::FSETID
        | CapabilitySet::KILL
        | CapabilitySet::SETGID
        | CapabilitySet::SETUID;
    let kept = if geteuid().is_root() { for_package_managers } else { CapabilitySet::empty() };
    let mut sets = capabilities(None)?;
    for set in [&mut sets.effective, &mut sets.permitted, &mut sets.inheritable] {
        *set &= kept;
    }
    Ok(set_capabilities(None, sets)?)
}

pub fn become_reaper() -> io::Result<()> {
    // `top` would otherwise call it "exe".
    let _ = fs::write("/proc/self/comm", super::wire::HELPER_NAME);
    Ok(rustix::process::set_child_subreaper(Some(getpid()))?)
}

/// Our children. Their numbers cannot pass to a stranger until we reap them.
pub fn survivors(_temp: &Path) -> Vec<Pid> {
    let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
    let pids = entries.filter_map(|entry| Pid::from_raw(entry.file_name().to_str()?.parse().ok()?));
    pids.filter(|&pid| is_our_child(pid)).collect()
}

fn is_our_child(pid: Pid) -> bool {
    waitid(WaitId::Pid(pid), WaitIdOptions::EXITED | WaitIdOptions::NOHANG | WaitIdOptions::NOWAIT).is_ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_kernel_without_landlock_is_refused_with_a_hint() {
        for version in [-1, 1] {
            let support = support_at(version);
            assert!(support.enforced.is_empty());
            assert!(support.require().unwrap_err().to_string().contains("--no-sandbox"));
        }
    }

    #[test]
    fn an_older_kernel_is_accepted_and_its_gaps_are_named() {
        let support = support_at(4);
        assert!(support.require().is_ok());
        assert!(support.gaps[0].starts_with("signalling"), "{:?}", support.gaps);
        assert!(support_at(9).gaps.is_empty());
    }
}
