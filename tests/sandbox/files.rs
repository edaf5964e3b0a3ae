//! Which files and variables an agent gets.

use std::os::unix::fs::symlink;
use std::os::unix::net::UnixListener;
use std::path::Path;

use serde_json::json;

use super::{printed, running};
use crate::support::systems::{SYSTEMS, on_each};
use crate::support::*;
use crate::workspace::{REPOSITORY, denied, user};

const PRIVATE: [&str; 8] = [
    "home/.ssh/id_ed25519",
    "home/.aws/credentials",
    "home/.cargo/credentials.toml",
    "home/.local/share/keyrings/login",
    "home/Documents/diary",
    "deck/runs/other/notes",
    "project/.env",
    "elsewhere/file",
];

/// The commands find the rig's root in `$RIG`.
fn probing(commands: &[&str]) -> Rig {
    let rig = running(commands).config("pass_env = ['RIG', 'WANTED_TOKEN']");
    let root = rig.root.clone();
    rig.env("RIG", root.display())
}

#[test]
fn private_files_can_be_neither_read_nor_changed() {
    on_each(&SYSTEMS, |system| {
        let each = format!(
            "for f in {} deck/config.toml criteria.toml; do try \"$RIG/$f\"; done; try ../../../journal.jsonl",
            PRIVATE.join(" ")
        );
        let try_file = "try() { [ -e \"$1\" ] && echo \"exists $1\"; ln -sfn \"$1\" link
        for how in 'cat \"$1\"' 'cat link' 'echo >> link' 'chmod 777 link' 'touch link' 'truncate -s 0 \"$1\"' 'ln \"$1\" hard' 'mv \"$1\" .' 'rm \"$1\"'
        do (eval \"$how\") >/dev/null 2>&1 && echo \"allowed $how $1\"; done; rm link; }";
        let new_files =
            "for d in home home/.cargo/bin project deck .; do touch \"$RIG/$d/new\" && echo allowed; done";
        let rig = probing(&[&format!("{try_file}; {each}; {new_files}; echo tried")]);
        let path = format!("{0}/.cargo/bin:{0}/.local/bin:{0}:{1}", rig.home.display(), rig.env["PATH"]);
        let rig = rig.env("PATH", path);
        user(
            &rig.root,
            &format!("mkdir -p home/.cargo/bin home/.local/bin project; cd project; {REPOSITORY}"),
        );
        let files = PRIVATE.map(|name| rig.write(name, "private"));

        assert_eq!(rig.run(&super::SOLO), 0);
        let said = &printed(&rig)[0];
        // Only namespaces hide a file, and guard its mode and times.
        let is_gap =
            |line: &str| !system.namespaces && (line.contains("chmod") || line.contains("touch link"));
        assert!(
            said.contains("tried") && !said.lines().any(|line| line.contains("allowed") && !is_gap(line)),
            "{said}"
        );
        assert_eq!(
            said.matches("exists").count(),
            if system.namespaces { 0 } else { PRIVATE.len() + 3 },
            "{said}"
        );
        assert!(files.iter().all(|file| std::fs::read(file).unwrap() == b"private"));
    });
}

#[test]
fn file_tools_and_handoff_files_follow_no_link_out() {
    let link = "ln -s ../../../../../../home/diary link; ln -s \"$PWD/link\" .sprintdeck/out/build.json";
    let rig = Rig::with(Cast::new().on(Step::Build, move |scene| {
        match scene.nth {
            0 => Reply::bash(link)
                .and_call("read", json!({"path": "link"}))
                .and_call("write", json!({"path": "link", "content": "spoilt"})),
            2 => Reply::bash(format!("rm link .sprintdeck/out/build.json; {}", cast::build("+"))),
            _ => Reply::done(),
        }
    }));
    let diary = rig.write("home/diary", r#"{"summary": "dear diary"}"#);

    assert_eq!(rig.run(&[]), 0);
    let scenes = rig.scenes(Step::Build);
    assert!(scenes[1].results[1].failed && denied(&scenes[1].results[1].text), "{:?}", scenes[1].results);
    assert!(scenes[2].told.contains("build.json"), "{}", scenes[2].told);
    assert!(!rig.server.requests().iter().any(|request| request.contains("dear diary")));
    assert!(std::fs::read_to_string(diary).unwrap().contains("dear diary"));
}

#[test]
fn secrets_reach_an_agent_only_by_name_and_are_never_stored() {
    let engine = "parent() { cut -d' ' -f4 /proc/$1/stat; }; cat /proc/$(parent $(parent $PPID))/environ";
    let rig =
        probing(&["env; cat ~/.npmrc ~/.config/mise/config.toml", engine, "echo $WANTED_TOKEN | tr a-z A-Z"])
            .env("GITHUB_TOKEN", "unwanted-secret-1")
            .env("UNHEARD_OF", "unwanted-secret-2")
            .env("FTP_PROXY", "http://me:unwanted-secret-3@localhost")
            .env("https_proxy", "me:unwanted-secret-6@localhost:9")
            .env("WANTED_TOKEN", "wanted-token-4");
    rig.write("home/.config/mise/config.toml", "[env]\nPAY_KEY = 'unwanted-secret-7'");
    rig.write("home/.npmrc", "fund=false\n//localhost/:_authToken=unwanted-secret-5\n");

    assert_eq!(rig.run(&super::SOLO), 0);
    let said = printed(&rig);
    assert!(said[0].contains("fund=false") && denied(&said[1]), "{said:?}");
    assert!(said[2].contains("WANTED-TOKEN-4") && !said[0].contains("_API_KEY"), "{said:?}");
    assert!(!said.concat().contains("unwanted-secret"));
    rig.cli(&["report", "--out", "deck/report.html"]);
    let search = ["-rlF", "-e", KEY, "-e", "wanted-token-4", "-e", "unwanted-secret", "deck", "log"];
    assert_eq!(Output::of(&mut rig.command("grep", &search)).stdout, "");
}

#[test]
fn an_agent_cannot_answer_a_gate_or_reach_other_processes() {
    let rig = probing(&[
        "cd \"$RIG/bin\"; SPRINTDECK_HOME=$RIG/deck ./sprintdeck approve --run \"$(cat id)\" || echo refused",
        "kill \"$(cat \"$RIG/bin/pid\")\"",
        "cd \"$RIG\"; git credential-cache --socket \"$RIG/socket\" exit",
    ]);
    std::fs::copy(BINARY, rig.bin.join("sprintdeck")).unwrap();
    let listener = UnixListener::bind(rig.root.join("socket")).unwrap();
    listener.set_nonblocking(true).unwrap();
    let waiting = rig.start(&["--gates", "all", "--dir", "other"]);
    let id = rig.gate("plan")["id"].as_str().unwrap().to_owned();
    rig.write("bin/id", &id);
    rig.write("bin/pid", waiting.id().to_string());

    assert_eq!(rig.run(&super::SOLO), 0);
    let said = printed(&rig);
    assert!(said[0].contains("refused") && said[0].contains("error"), "{said:?}");
    assert!(said[1].contains("No such process"), "{said:?}");
    assert!(listener.accept().is_err(), "{said:?}");
    assert!(rig.cli(&["status", "--json", "--run", &id]).contains("waiting"));
}

#[test]
fn no_sandbox_lifts_the_confinement_and_still_holds_back_secrets() {
    let rig = probing(&["cat \"$RIG/home/diary\"; env"]);
    rig.write("home/diary", "dear diary");
    assert_eq!(rig.run(&["--no-sandbox", "--mode", "solo"]), 0);
    assert!(printed(&rig)[0].contains("dear diary") && !printed(&rig)[0].contains("_API_KEY"));
}

#[test]
fn toolchains_in_the_home_folder_do_real_work() {
    let rig = probing(&[
        "cargo new -q --vcs none tool && cargo run -q --offline --manifest-path tool/Cargo.toml",
        "mkdir dep && echo '{\"name\": \"dep\", \"version\": \"1.0.0\"}' > dep/package.json && npm pack --silent ./dep \
         && npm install --offline --silent ./dep-1.0.0.tgz && ls node_modules/dep",
        "shim",
        "script -qec tty /dev/null; touch /dev/shm/$PORT && rm /dev/shm/$PORT && mktemp",
        "printf 'node_modules\\nenv\\ntarget\\n' > .gitignore; /usr/bin/python3 -m venv env && env/bin/pip --version",
    ]);
    symlink(Path::new(env!("CARGO")).ancestors().nth(2).unwrap(), rig.home.join("rust")).unwrap();
    // As version managers do it: a launcher on PATH that finds the real program through HOME.
    rig.write("home/.local/bin/shim", "#!/bin/sh\nexec sh \"$HOME/.asdf/installs/tool\"");
    rig.write("home/.asdf/installs/tool", "echo managed");
    user(&rig.home, "chmod +x .local/bin/shim");
    let path = format!("{0}/rust/bin:{0}/.local/bin:{1}", rig.home.display(), rig.env["PATH"]);
    let rig = rig.env("PATH", path);

    assert_eq!(rig.run(&super::SOLO), 0);
    let said = printed(&rig);
    for (said, expected) in
        said.iter().zip(["Hello, world!", "package.json", "managed", "/dev/pts/", "/env/lib/"])
    {
        assert!(said.contains(expected), "{said}");
    }
    assert!(said[3].contains("/step-"), "{}", said[3]);
    assert_eq!(rig.sh("sh add.sh 2 3; git status --short"), "5\n");
    assert_eq!(rig.sh("ls . tool | grep -x -e node_modules -e target -e env || true"), "");
}
