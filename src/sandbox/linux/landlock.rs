//! The rules for files, as Landlock enforces them.

use std::fs;
use std::path::Path;

use color_eyre::eyre::{Result, ensure};
use landlock::{ABI, Access, AccessFs, BitFlags, Scope, path_beneath_rules};
use landlock::{Ruleset, RulesetAttr, RulesetCreated, RulesetCreatedAttr, RulesetStatus};

use super::mounts;
use crate::sandbox::confinement::{Confinement, Level};

/// Version 1 forbids every move between folders, which breaks most build tools.
pub const OLDEST_USABLE: u8 = 2;
/// From this version on, Landlock keeps signals inside the step.
pub const WITH_SIGNALS: u8 = 6;
/// The newest whose rights we know.
const NEWEST: u8 = 9;

/// 0 if there is no Landlock.
#[expect(unsafe_code, reason = "the crate does not tell the version")]
pub fn version() -> u8 {
    const ASK_VERSION: libc::c_uint = 1;
    // SAFETY: with this flag the call reads no memory and creates nothing.
    let version = unsafe { libc::syscall(libc::SYS_landlock_create_ruleset, 0usize, 0usize, ASK_VERSION) };
    version.try_into().unwrap_or(0)
}

pub fn restrict(confinement: &Confinement) -> Result<()> {
    let version = confinement.features.landlock.min(NEWEST);
    let abi = ABI::from(i32::from(version));
    let mut ruleset = Ruleset::default().handle_access(AccessFs::from_all(abi))?;
    if version >= WITH_SIGNALS {
        ruleset = ruleset.scope(Scope::from_all(abi))?;
    }
    let mut ruleset = ruleset.create()?;
    let write = AccessFs::from_all(abi) & !(AccessFs::MakeBlock | AccessFs::MakeChar);
    let mut closed = Vec::new();
    if confinement.features.namespaces {
        // What is closed has been covered, and what is not granted does not exist.
        grant(&mut ruleset, Path::new("/"), AccessFs::ReadDir.into(), &[])?;
        mounts::PRIVATE.iter().try_for_each(|path| grant(&mut ruleset, Path::new(path), write, &[]))?;
    } else {
        closed.extend(confinement.paths_at(Level::Closed));
    }
    for rule in &confinement.rules {
        match rule.level {
            Level::Closed => {}
            Level::Read => grant(&mut ruleset, &rule.path, AccessFs::from_read(abi), &closed)?,
            Level::Write => grant(&mut ruleset, &rule.path, write, &closed)?,
        }
    }
    ensure!(
        ruleset.restrict_self()?.ruleset != RulesetStatus::NotEnforced,
        "Landlock enforces nothing here."
    );
    Ok(())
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
