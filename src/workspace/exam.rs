//! Stores the builds of the exam for evaluators as commits.

use std::collections::BTreeMap;

use color_eyre::eyre::{Result, WrapErr};

use super::{Workspace, commit_store::RefKind, git::line};

impl Workspace {
    /// A commit of these texts, by path. It has no parent, and its author, date and message are always the same.
    pub async fn store_exam_build(&self, files: &BTreeMap<String, String>) -> Result<String> {
        let data = |text: &str| format!("data {}\n{text}\n", text.len());
        let mut stream =
            "commit refs/draft\nmark :1\ncommitter sprintdeck <sprintdeck@localhost> 1767225600 +0000\n"
                .to_owned();
        stream += &data("Build the app\n");
        stream.extend(files.iter().map(|(path, text)| format!("M 100644 inline {path}\n{}", data(text))));
        stream += "\nget-mark :1\n";
        let git = self.commits.git();
        let imported = git.feed(&["fast-import", "--quiet", "--force"], stream.as_bytes()).await;
        let commit = line(&imported.wrap_err("cannot store a build of the exam")?);
        git.run(&["update-ref", &RefKind::Exam.ref_of(&commit), &commit]).await?;
        Ok(commit)
    }
}
