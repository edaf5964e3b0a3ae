//! A step's own file system, in which only what it was granted exists.

use std::ffi::CString;
use std::fs::{self, File};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use color_eyre::eyre::{Result, WrapErr};
use rustix::io::Errno;
use rustix::mount::{MountFlags, UnmountFlags, mount, mount_bind_recursive, unmount};
use rustix::process::{chdir, pivot_root};

use crate::sandbox::confinement::{Confinement, Level, Rule};

/// Writable, empty at first, and gone with the step.
pub const PRIVATE: [&str; 3] = ["/tmp", "/dev/shm", "/dev/pts"];

const LINKS: [(&str, &str); 5] = [
    ("/dev/ptmx", "pts/ptmx"),
    ("/dev/fd", "/proc/self/fd"),
    ("/dev/stdin", "/proc/self/fd/0"),
    ("/dev/stdout", "/proc/self/fd/1"),
    ("/dev/stderr", "/proc/self/fd/2"),
];

/// Tries the calls that an old kernel or a container may lack. Call it in a mount namespace that is thrown away.
pub fn can_build() -> bool {
    let proc = Path::new("/proc");
    mount_proc(proc).and_then(|()| make_read_only(proc, false)).is_ok()
        && pivot_root("", "") == Err(Errno::NOENT)
}

/// Replaces this process's root. `stage` is any folder, which is covered for a moment.
pub fn build(confinement: &Confinement, stage: &Path) -> Result<()> {
    tmpfs(stage, "")?;
    ["old", "new"].iter().try_for_each(|name| fs::create_dir(stage.join(name)))?;
    pivot_root(stage, stage.join("old"))?;
    chdir("/")?;
    let mut view = View { read_only_later: vec![new("/")], placed: Vec::new() };
    tmpfs(&new("/"), "mode=755")?;
    view.add_private(confinement.caps.memory / 4)?;
    for rule in &confinement.rules {
        view.add(rule).wrap_err_with(|| format!("cannot mount {}", rule.path.display()))?;
    }
    for (link, target) in &confinement.links {
        // A link inside a granted folder is there already.
        if view.level_at(link).is_none_or(|level| level == Level::Closed) {
            let _ = view.make_parents(link).and_then(|()| symlink(target, new(link)));
        }
    }
    view.read_only_later.iter().try_for_each(|path| make_read_only(path, false))?;
    chdir(new("/"))?;
    pivot_root(".", ".")?;
    unmount(".", UnmountFlags::DETACH)?;
    Ok(chdir("/")?)
}

struct View<'a> {
    /// Mounts that must take more mount points first.
    read_only_later: Vec<PathBuf>,
    placed: Vec<&'a Rule>,
}

impl<'a> View<'a> {
    fn add_private(&self, size: u64) -> io::Result<()> {
        PRIVATE.iter().chain(&["/proc"]).try_for_each(|path| fs::create_dir_all(new(path)))?;
        let options = format!("mode=1777,size={size}");
        ["/tmp", "/dev/shm"].iter().try_for_each(|path| tmpfs(&new(path), &options))?;
        mount("devpts", new("/dev/pts"), "devpts", MountFlags::NOSUID, c"newinstance,ptmxmode=0666")?;
        mount_proc(&new("/proc"))?;
        LINKS.iter().try_for_each(|(link, target)| symlink(target, new(link)))
    }

    /// Each folder comes before what is in it.
    fn add(&mut self, rule: &'a Rule) -> io::Result<()> {
        let (source, target) = (under("/old", &rule.path), new(&rule.path));
        let is_replaced =
            ["/proc", "/dev/shm", "/dev/ptmx", "/dev/pts"].iter().any(|own| rule.path == Path::new(own));
        let Ok(found) = source.metadata() else { return Ok(()) };
        if is_replaced || self.level_at(&rule.path).unwrap_or(Level::Closed) == rule.level {
            return Ok(());
        }
        self.make_parents(&rule.path)?;
        if !target.exists() {
            if found.is_dir() { fs::create_dir(&target)? } else { drop(File::create(&target)?) }
        }
        match rule.level {
            Level::Closed if found.is_dir() => {
                tmpfs(&target, "mode=755")?;
                self.read_only_later.push(target);
            }
            Level::Closed => bind(Path::new("/old/dev/null"), &target, true)?,
            // A device or socket can be written on a read-only mount, which protects its mode.
            level => bind(&source, &target, level == Level::Read || !(found.is_dir() || found.is_file()))?,
        }
        self.placed.push(rule);
        Ok(())
    }

    fn level_at(&self, path: &Path) -> Option<Level> {
        self.placed.iter().rfind(|rule| path.starts_with(&rule.path)).map(|rule| rule.level)
    }

    /// Folders that only lead to a grant stay read-only, even in /tmp, so that a write there cannot seem to work.
    fn make_parents(&mut self, path: &Path) -> io::Result<()> {
        let Some(parent) = path.parent() else { return Ok(()) };
        let is_in_private =
            |folder: &&Path| PRIVATE.iter().any(|private| folder.parent() == Some(Path::new(private)));
        if let Some(top) = parent.ancestors().find(is_in_private).map(new).filter(|top| !top.exists()) {
            fs::create_dir(&top)?;
            tmpfs(&top, "mode=755")?;
            self.read_only_later.push(top);
        }
        fs::create_dir_all(new(parent))
    }
}

fn under(root: &str, path: &Path) -> PathBuf {
    Path::new(root).join(path.strip_prefix("/").unwrap_or(path))
}

fn new(path: impl AsRef<Path>) -> PathBuf {
    under("/new", path.as_ref())
}

fn tmpfs(target: &Path, options: &str) -> io::Result<()> {
    Ok(mount("tmpfs", target, "tmpfs", MountFlags::NOSUID | MountFlags::NODEV, &*CString::new(options)?)?)
}

/// Read-only, or root could change the kernel's settings.
fn mount_proc(target: &Path) -> io::Result<()> {
    let flags = MountFlags::RDONLY | MountFlags::NOSUID | MountFlags::NODEV | MountFlags::NOEXEC;
    Ok(mount("proc", target, "proc", flags, None)?)
}

fn bind(source: &Path, target: &Path, read_only: bool) -> io::Result<()> {
    mount_bind_recursive(source, target)?;
    if read_only { make_read_only(target, true) } else { Ok(()) }
}

#[expect(unsafe_code, reason = "mount_setattr has no safe wrapper")]
fn make_read_only(path: &Path, recursive: bool) -> io::Result<()> {
    let path = CString::new(path.as_os_str().as_bytes())?;
    let attributes =
        libc::mount_attr { attr_set: libc::MOUNT_ATTR_RDONLY, attr_clr: 0, propagation: 0, userns_fd: 0 };
    let (flags, size) = (if recursive { libc::AT_RECURSIVE } else { 0 }, size_of_val(&attributes));
    // SAFETY: the path is a C string, and the structure has the size given.
    let result = unsafe {
        libc::syscall(
            libc::SYS_mount_setattr,
            libc::AT_FDCWD,
            path.as_ptr(),
            flags,
            &raw const attributes,
            size,
        )
    };
    if result < 0 { Err(io::Error::last_os_error()) } else { Ok(()) }
}
