//! The caps, set low. Each command here is bounded, so it would end by itself if a cap failed.

use super::{assert_has, outputs, running};
use crate::support::systems::{BOTH_KINDS, on_each};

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
        assert_has(&said[3], &["\"python3\" was killed", "folders hold more than 51 MiB"]);
        assert_eq!(said[4].trim(), "cleaned");
        assert_has(&said[5], &["File size limit exceeded"]);
    });
}
