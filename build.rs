//! Embeds every file under prompts/, criteria/ and themes/, so that adding one takes no code.

use std::{
    env,
    error::Error,
    fs, io,
    path::{Path, PathBuf},
};

fn main() -> Result<(), Box<dyn Error>> {
    let root = PathBuf::from(env::var("CARGO_MANIFEST_DIR")?);
    let mut files = Vec::new();
    for folder in ["criteria", "prompts", "themes"] {
        println!("cargo::rerun-if-changed={folder}");
        collect(&root.join(folder), &mut files)?;
    }
    files.sort();
    let exam = root.join("criteria/exam");
    let (exam_files, mut assets): (Vec<_>, Vec<_>) =
        files.into_iter().partition(|file| file.starts_with(&exam));
    assets.retain(|file| file.extension().is_some_and(|extension| extension == "md" || extension == "toml"));
    write_table("assets.rs", &root, &assets)?;
    write_table("exam.rs", &exam, &exam_files)
}

fn write_table(name: &str, root: &Path, files: &[PathBuf]) -> Result<(), Box<dyn Error>> {
    let mut table = String::new();
    for file in files {
        table += &format!("({:?}, include_str!({file:?})),\n", file.strip_prefix(root)?);
    }
    Ok(fs::write(Path::new(&env::var("OUT_DIR")?).join(name), format!("&[{table}]"))?)
}

fn collect(path: &Path, files: &mut Vec<PathBuf>) -> io::Result<()> {
    if path.is_dir() {
        fs::read_dir(path)?.try_for_each(|entry| collect(&entry?.path(), files))?;
    } else if !path.ends_with(".DS_Store") {
        files.push(path.to_owned());
    }
    Ok(())
}
