//! A program that is replaced while a screen or an engine of the old one is running.

use std::{
    fs,
    io::{BufRead, BufReader, Write},
    os::unix::net::UnixListener,
};

use serde_json::json;
use sprintdeck::store;

use crate::support::{
    stories::*,
    terminal::{Terminal, WIDE},
    *,
};

#[test]
fn an_open_screen_still_starts_engines() {
    let rig = Rig::with(Cast::flawless());
    assert_eq!(rig.run(&["--budget", "0.001"]), 4);
    rig.cli(&["budget", "5"]);
    let installed = rig.root.join("installed");
    Output::of(&mut rig.command("cp", &[BINARY, "installed"])).ok();
    let home = Terminal::open(&rig, installed.to_str().unwrap(), &[], WIDE);
    home.see("‖ paused");
    fs::rename(rig.write("newer", "not a program"), &installed).unwrap();
    home.press("r").see("✓ passed");
}

#[test]
fn an_engine_of_another_version_is_named_and_its_run_can_be_read() {
    let rig = Rig::new();
    assert_eq!(rig.run(&["--budget", "0.001"]), 4);
    let (run, socket) = (store::find(&rig.deck, None).unwrap(), rig.root.join("socket"));
    let (lock, listener) = (run.lock().unwrap().unwrap(), UnixListener::bind(&socket).unwrap());
    fs::write(run.address(), json!({"socket": socket, "secret": "", "pid": 4242}).to_string()).unwrap();
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            BufReader::new(&stream).read_line(&mut String::new()).ok();
            writeln!(stream, r#"{{"protocol": 99}}"#).ok();
        }
    });
    let refused = rig.try_cli(&["budget", "5"]);
    assert_says(&refused.stderr, "was started by another version of sprintdeck\nhint: `kill 4242`");
    rig.terminal(&["attach"], WIDE).see("budget is spent").press("q").wait();
    fs::remove_file(run.address()).unwrap();
    drop(lock);
}
