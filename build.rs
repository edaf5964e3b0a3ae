//! Embeds every file under prompts/, criteria/ and themes/, so that adding one takes no code.
//! On Linux it also has an optimised program laid out so that less of it is resident.

use std::{
    env,
    error::Error,
    fs, io,
    path::{Path, PathBuf},
    process::Command,
};

const HOT_FUNCTIONS: &str = "src/hot-functions.txt";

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
    write_table("exam.rs", &exam, &exam_files)?;
    let is_native = env::var("HOST")? == env::var("TARGET")?;
    if is_native && env::var("CARGO_CFG_TARGET_OS")? == "linux" && env::var("PROFILE")? == "release" {
        lay_out(&root)?;
    }
    Ok(())
}

fn lay_out(root: &Path) -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed={HOT_FUNCTIONS}");
    // Linux maps code in blocks of 64 kB or more, so a few scattered functions make nearly all of it resident.
    let listed = fs::read_to_string(root.join(HOT_FUNCTIONS))?;
    let names = listed.lines().filter(|line| !line.starts_with('#'));
    let sections: String = names.map(|name| format!("*(.text.{name}*)\n")).collect();
    let script = out_file("hot-functions.ld")?;
    // A function that is marked as cold has a section of that name, though many of them run once.
    fs::write(
        &script,
        format!("SECTIONS {{ .text.hot : {{ *(.text.unlikely.*)\n{sections} }} }} INSERT AFTER .text;"),
    )?;
    let mut options = vec![format!("-T{}", script.display())];
    // Packed relocations need glibc 2.36, and another linker may be there to build for an older one.
    if env::var_os("RUSTC_LINKER").is_none() {
        options.push("-Wl,-z,pack-relative-relocs".to_owned());
    }
    for option in options {
        if works(&option)? {
            println!("cargo::rustc-link-arg-bins={option}");
        }
    }
    Ok(())
}

/// Whether a program that is linked with this option runs here.
fn works(option: &str) -> Result<bool, Box<dyn Error>> {
    let (source, program) = (out_file("trial.rs")?, out_file("trial")?);
    fs::write(&source, "fn main() {}")?;
    let mut rustc = Command::new(env::var("RUSTC")?);
    rustc.arg(source).arg("-o").arg(&program).arg(format!("-Clink-arg={option}"));
    rustc.args(env::var("RUSTC_LINKER").map(|linker| format!("-Clinker={linker}")));
    rustc.args(env::var("CARGO_ENCODED_RUSTFLAGS")?.split_terminator('\x1f'));
    let succeeds = |command: &mut Command| command.output().is_ok_and(|output| output.status.success());
    Ok(succeeds(&mut rustc) && succeeds(&mut Command::new(program)))
}

fn out_file(name: &str) -> Result<PathBuf, env::VarError> {
    Ok(Path::new(&env::var("OUT_DIR")?).join(name))
}

fn write_table(name: &str, root: &Path, files: &[PathBuf]) -> Result<(), Box<dyn Error>> {
    let mut table = String::new();
    for file in files {
        table += &format!("({:?}, include_str!({file:?})),\n", file.strip_prefix(root)?);
    }
    Ok(fs::write(out_file(name)?, format!("&[{table}]"))?)
}

fn collect(path: &Path, files: &mut Vec<PathBuf>) -> io::Result<()> {
    if path.is_dir() {
        fs::read_dir(path)?.try_for_each(|entry| collect(&entry?.path(), files))?;
    } else if !path.ends_with(".DS_Store") {
        files.push(path.to_owned());
    }
    Ok(())
}
