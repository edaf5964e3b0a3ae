//! Questions about an existing project that are answered before anything is spent.

use std::{fs, path::Path};

use color_eyre::eyre::{Result, WrapErr, ensure, eyre};

use super::{
    Origin, clutter,
    git::{Git, fields, line, records},
    user_git::UserGit,
};
use crate::run::words::some_of;

const INCLUDE_FILE: &str = ".worktreeinclude";
/// Ignored files that nobody would miss.
const UNMISSED: [&str; 8] =
    [".DS_Store", "__pycache__", ".pyc", "_cache", ".idea", ".vscode", ".log", ".swp"];
/// Files that a web app has and a library does not.
const WEB_FILES: [&str; 11] = [
    "index.html",
    "app.html",
    "templates/**/*.html",
    "views/**/*.erb",
    "views/**/*.ejs",
    "*.blade.php",
    "next.config.*",
    "nuxt.config.*",
    "astro.config.*",
    "react-router.config.*",
    "manage.py",
];
/// Where a library keeps pages of its own.
const SIDE_FOLDERS: [&str; 9] =
    ["doc*", "example*", "demo*", "test*", "*fixtures*", "website", "playground*", "bench*", "vendor"];
const NO_CODE: [&str; 8] = [".*", ".*/**", "LICEN[CS]E*", "*.md", "*.txt", "*.png", "*.jpg", "*.pdf"];

impl Origin {
    fn git(&self) -> Git<'static> {
        Git::at(&self.project.root)
    }

    /// The untracked paths that `named` and `.worktreeinclude` ask for, from the top of the repository.
    pub async fn paths_to_copy(&self, named: &[String]) -> Result<Vec<String>> {
        let (root, mut paths) = (&self.project.root, Vec::new());
        for name in named {
            let full = self.project.dir().join(name);
            full.symlink_metadata().wrap_err_with(|| format!("cannot copy {}", full.display()))?;
            let place = full
                .parent()
                .zip(full.file_name())
                .and_then(|(folder, name)| Some(folder.canonicalize().ok()?.join(name)));
            let inside = place.as_ref().and_then(|place| place.strip_prefix(root).ok()?.to_str());
            let path = inside.filter(|path| !path.is_empty() && !Path::new(path).starts_with(".git"));
            let path = path.ok_or_else(|| {
                eyre!(
                    "{name} is no file or folder inside {}\nhint: Use --attach for one from elsewhere.",
                    root.display()
                )
            })?;
            if self.list(&["--", path]).await?.is_empty() {
                paths.push(path.to_owned());
                continue;
            }
            let untracked = self.list(&["--others", "--directory", "--", path]).await?;
            ensure!(
                !untracked.is_empty(),
                "git tracks {name}, so the run has it already\nhint: For your changes to it, pass --uncommitted."
            );
            paths.extend(untracked);
        }
        if root.join(INCLUDE_FILE).is_file() {
            let (ignored, wanted) = (
                self.ignored_by("--exclude-standard").await?,
                self.ignored_by(&format!("--exclude-from={INCLUDE_FILE}")).await?,
            );
            for (these, those) in [(&ignored, &wanted), (&wanted, &ignored)] {
                paths.extend(these.iter().filter(|path| is_within(path, those)).cloned());
            }
        }
        paths.sort_by(|a, b| Path::new(a).cmp(Path::new(b)));
        paths.dedup_by(|inner, outer| Path::new(inner).starts_with(outer));
        Ok(paths)
    }

    /// A folder is listed only if it matches itself, and not for holding nothing else.
    async fn ignored_by(&self, patterns: &str) -> Result<Vec<String>> {
        let mut paths = self.list(&["--others", "--ignored", "--directory", patterns]).await?;
        paths.reverse();
        paths.dedup_by(|outer, inner| Path::new(inner).starts_with(outer));
        Ok(paths)
    }

    async fn list(&self, options: &[&str]) -> Result<Vec<String>> {
        let listing =
            self.git().bytes(&[&["--literal-pathspecs", "ls-files", "-z"], options].concat()).await?;
        Ok(fields(&listing).map(|path| line(path).trim_end_matches('/').to_owned()).collect())
    }

    /// Those of `values` that no tracked file holds.
    pub async fn unpublished(&self, values: Vec<String>) -> Result<Vec<String>> {
        if values.is_empty() {
            return Ok(values);
        }
        let grep = ["grep", "-h", "-I", "--only-matching", "-F", "-f", "-"];
        let found = line(&self.git().feed(&grep, values.join("\n").as_bytes()).await.unwrap_or_default());
        Ok(values.into_iter().filter(|value| !found.lines().any(|known| known == value)).collect())
    }

    /// Commits the working tree on top of HEAD. No ref, index or file of the user's changes.
    pub async fn commit_working_tree(&self, copied: &[String]) -> Result<String> {
        let (folder, user) = (tempfile::tempdir()?, UserGit::read(&self.project.root).await?);
        let (index, own) =
            (folder.path().join("index"), self.git().run(&["rev-parse", "--git-path", "index"]).await?);
        // A repository to which nothing was ever added has none. Git goes by its time to tell which files to read again.
        let own = self.project.root.join(own);
        if let Ok(written) = own.metadata().and_then(|own| own.modified()) {
            fs::copy(own, &index)?;
            fs::File::open(&index)?.set_modified(written)?;
        }
        let git = self.git().with(user.identity()).with([("GIT_INDEX_FILE", index)]);
        git.run(&["add", "--update"]).await?;
        let listing = git.bytes(&["ls-files", "-z", "--others", "--exclude-standard"]).await?;
        let mut new = clutter::sort(&Vec::from_iter(fields(&listing)), &[], false).0;
        new.retain(|path| !path.ends_with(b"/") && !is_within(&line(path), copied));
        let private: Vec<_> = new.iter().map(|path| line(path)).filter(|path| is_private(path)).collect();
        ensure!(
            private.is_empty(),
            "{} would be committed\nhint: Have git ignore it, or bring it with --copy.",
            some_of(private)
        );
        git.feed(&["update-index", "--add", "-z", "--stdin"], &records("", new.into_iter())).await?;
        let tree = git.run(&["write-tree"]).await?;
        let parent = self.project.base.iter().flat_map(|base| ["-p", base]);
        let args = ["commit-tree", "--no-gpg-sign", "-m", "Work in progress", &tree];
        git.run(&Vec::from_iter(args.into_iter().chain(parent))).await
    }

    /// `None` if the project has no code yet.
    pub async fn is_web_app(&self) -> Result<Option<bool>> {
        let has = async |wanted: &[&str], unwanted: Vec<String>| {
            let wanted = wanted.iter().map(|pattern| format!(":(glob)**/{pattern}"));
            let patterns: Vec<_> =
                wanted.chain(unwanted.iter().map(|pattern| format!(":(glob,exclude)**/{pattern}"))).collect();
            let args: Vec<_> =
                ["ls-files", "--"].into_iter().chain(patterns.iter().map(String::as_str)).collect();
            Git::at(self.project.dir()).bytes(&args).await.map(|listing| !listing.is_empty())
        };
        if self.project.base.is_none() {
            return Ok(None);
        }
        let (pages, code) = tokio::try_join!(
            has(&WEB_FILES, SIDE_FOLDERS.map(|name| format!("{name}/**")).into()),
            has(&["*"], NO_CODE.map(str::to_owned).into())
        )?;
        Ok(code.then_some(pages))
    }

    /// A sentence for each kind of thing that is in the user's folder, and that the run will not see.
    pub async fn unseen(&self, copied: &[String]) -> Result<Vec<String>> {
        let root = &self.project.root;
        let is_missed =
            |path: &&String| !is_within(path, copied) && !UNMISSED.iter().any(|end| path.ends_with(end));
        let mut ignored: Vec<_> = self.ignored.iter().filter(is_missed).cloned().collect();
        ignored.sort_by_key(|path| !path.contains(".env"));
        let (mut absent, mut pointers, mut filters) = (Vec::new(), Vec::new(), Vec::new());
        if root.join(".gitmodules").exists() {
            let status = self.git().ask(&["submodule", "status", "--recursive"]).await?.unwrap_or_default();
            absent.extend(
                status
                    .lines()
                    .filter_map(|entry| Some(entry.strip_prefix('-')?.split_once(' ')?.1.to_owned())),
            );
        }
        let attributes = fs::read_to_string(root.join(".gitattributes")).unwrap_or_default();
        if attributes.contains("filter=") {
            let user = UserGit::read(root).await?;
            let is_used = |name: &str| attributes.contains(&format!("filter={name}"));
            filters.extend(
                user.filters().into_iter().filter(|name| *name != "lfs" && is_used(name)).map(str::to_owned),
            );
            match self.git().ask(&["lfs", "ls-files"]).await?.filter(|_| user.filters().contains(&"lfs")) {
                Some(files) => pointers.extend(
                    files
                        .lines()
                        .filter_map(|entry| Some(entry.split_once(' ')?.1.strip_prefix("- ")?.to_owned())),
                ),
                None => pointers.extend(is_used("lfs").then(|| "all".to_owned())),
            }
        }
        let kinds = [
            ("ignored files", ignored, "--copy brings one, and --setup installs dependencies"),
            ("submodules that are not checked out", absent, "`git submodule update --init` fetches them"),
            (
                "LFS files that you have not fetched",
                pointers,
                "`git lfs install && git lfs pull` fetches them",
            ),
            ("what your git filters do", filters, "Files arrive as they are committed"),
        ];
        let kinds = kinds.into_iter().filter(|(_, paths, _)| !paths.is_empty());
        Ok(kinds
            .map(|(kind, paths, advice)| {
                format!("The run does not see {kind}: {}. {advice}.", some_of(paths))
            })
            .collect())
    }
}

fn is_private(path: &str) -> bool {
    let name = path.rsplit('/').next().unwrap_or(path);
    (name == ".env" || name.starts_with(".env."))
        && ![".example", ".sample", ".template"].iter().any(|end| name.ends_with(end))
}

fn is_within(path: &str, others: &[String]) -> bool {
    others.iter().any(|other| Path::new(path).starts_with(other))
}
