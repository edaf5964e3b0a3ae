//! The caps, set low. Each command here is bounded, so it would end by itself if a cap failed.

use std::time::Duration;

use sprintdeck::sandbox::{Policy, Sandbox};

use super::{assert_has, outputs, printed, running};
use crate::support::systems::{BOTH_KINDS, on_each};
use crate::support::*;
use crate::workspace::{policy_in, shell};

#[test]
fn a_step_that_hits_a_cap_is_told_and_goes_on() {
    on_each(&BOTH_KINDS, |_| {
        let rig = running(&[
            "sleep 100 >/dev/null 2>&1 & echo $! > $TMPDIR/server; python3 -c 'import time; held = b\"x\" * (400 << 20); time.sleep(100)'",
            "kill -0 $(cat $TMPDIR/server) && echo spared",
            "for n in $(seq 150); do sleep 100 & done; wait",
            "python3 -c '
import time
for n in range(200): open(f\"big{n}\", \"wb\").write(bytes(4 << 20)); time.sleep(0.05)'",
            "rm big* && echo cleaned",
            "fallocate -l 200M $TMPDIR/one; du -sm $TMPDIR",
        ]);
        let said = outputs(&rig.config("[sandbox]\nmemory_gb = 0.25\nprocesses = 40\ndisk_gb = 0.05"), &[]);
        assert_has(&said[0], &["\"python3\" was killed", "more than 256 MiB of memory"]);
        assert_eq!(said[1].trim(), "spared");
        assert_has(&said[2], &["more than 40 processes"]);
        assert_has(&said[3], &["killed: the step's folders hold more than 51 MiB"]);
        assert_eq!(said[4].trim(), "cleaned");
        assert_has(&said[5], &["File size limit exceeded"]);
    });
}

#[test]
fn a_detached_process_is_held_to_the_caps_after_the_step_has_been_empty() {
    on_each(&BOTH_KINDS, |system| {
        let scratch = tempfile::tempdir().unwrap();
        std::fs::create_dir(scratch.path().join("work")).unwrap();
        let mut policy = Policy { features: Some(system.features()), ..policy_in(scratch.path()) };
        policy.caps.memory = 64 << 20;
        let grows_later = "import time; time.sleep(2); held = b\"x\" * (200 << 20); time.sleep(100)";
        let test = async {
            let sandbox = Sandbox::open(policy).await.unwrap();
            // The watchdog finds the step empty, and rests.
            tokio::time::sleep(Duration::from_secs(1)).await;
            shell(&sandbox, &format!("setsid python3 -c '{grows_later}' >/dev/null 2>&1 &")).await;
            let notices = tokio::time::timeout(Duration::from_secs(60), sandbox.next_notices()).await;
            assert_has(&notices.unwrap()[0], &["\"python3\" was killed"]);
            sandbox.close().await;
        };
        tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap().block_on(test);
    });
}

#[test]
fn a_step_cannot_fill_a_temporary_folder_that_is_in_memory() {
    offline(|| {
        let temp = tempfile::Builder::new().prefix("t").tempdir_in("/tmp").unwrap();
        let fill = "for n in $(seq 600); do head -c 4M /dev/zero > $TMPDIR/$n; sleep 0.05; done";
        let rig = running(&[fill, "rm $TMPDIR/[0-9]* && echo cleaned"]).env("TMPDIR", temp.path().display());
        let rig = rig.config("[sandbox]\ndisk_gb = 0.05");
        let script =
            ["--mount", "sh", "-c", r#"mount -t tmpfs -o size=2g temp "$TMPDIR" && exec "$@""#, "sh", BINARY];
        let args = [&script[..], &rig.run_args(&["--headless", "--mode", "solo"])].concat();
        Output::of(&mut rig.command("unshare", &args)).ok();
        let said = printed(&rig);
        assert_has(&said[0], &["All the step's processes were killed", "more than 51 MiB"]);
        assert_eq!(said[1].trim(), "cleaned");
    });
}
