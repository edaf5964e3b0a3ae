//! The text of a step's Seatbelt profile. It is tested on Linux too.

use std::collections::BTreeSet;
use std::path::Path;

use crate::sandbox::confinement::{Confinement, Level, Rule};
use crate::sandbox::port;

const BASE: &str = include_str!("base.sb");

const FILES: &str = "file-read* file-write*";
/// Given a path, these concern Unix sockets.
const SOCKETS: &str = "network-bind network-inbound network-outbound";

const SERVING: &str = "(allow network-bind network-inbound (local ip \"*:*\"))\n";
const LOOPBACK: &str = "(allow network-outbound (remote ip \"localhost:*\"))\n";
const OPEN_NETWORK: &str = r#"(allow network-outbound (remote ip "*:*"))
(allow network-outbound (literal "/private/var/run/mDNSResponder") (control-name "com.apple.netsrc"))
(allow mach-lookup (global-name "com.apple.dnssd.service") (global-name "com.apple.networkd"))
"#;
/// A local resolver would carry lookups out, and usually belongs to root.
const DNS_PORT: u16 = 53;

/// `users_ports` are those on which the user's own programs listen.
pub fn text(confinement: &Confinement, step: u64, users_ports: &[u16]) -> String {
    let mut text = format!("{BASE}(allow mach-lookup (global-name \"{}\"))\n", marker(step));
    text.extend(confinement.rules.iter().map(file_clauses));
    text.extend(
        fixed_folders(confinement)
            .iter()
            .map(|folder| format!("(deny file-write-unlink (literal {}))\n", quoted(folder))),
    );
    // Resolving a path looks at each folder and link on the way.
    text += "(allow file-read-metadata)\n";
    text += SERVING;
    if confinement.open_network {
        return text + OPEN_NETWORK;
    }
    text += LOOPBACK;
    let is_closed =
        |number: &&u16| !confinement.local_ports.contains(number) && !port::RANGE.contains(number);
    for number in users_ports.iter().chain([&DNS_PORT]).filter(is_closed) {
        text += &format!("(deny network-outbound (remote ip \"localhost:{number}\"))\n");
    }
    text
}

/// The name of a service that does not exist, and that only this step's profile allows by name.
pub fn marker(step: u64) -> String {
    format!("sprintdeck.step.{step:x}")
}

fn file_clauses(rule: &Rule) -> String {
    let beneath = format!("(subpath {})", quoted(&rule.path));
    let clause = |verdict: &str, operations: &str| format!("({verdict} {operations} {beneath})\n");
    match rule.level {
        Level::Closed => clause("deny", FILES) + &clause("deny", SOCKETS),
        Level::Read => {
            clause("deny", "file-write*") + &clause("deny", SOCKETS) + &clause("allow", "file-read*")
        }
        Level::Write => clause("allow", FILES) + &clause("allow", SOCKETS),
    }
}

/// Rules go by path, so renaming a writable folder would free what is protected inside it.
fn fixed_folders(confinement: &Confinement) -> BTreeSet<&Path> {
    let is_writable = |folder: &&Path| confinement.paths_at(Level::Write).any(|top| folder.starts_with(top));
    let protected = confinement.paths_at(Level::Closed).chain(confinement.paths_at(Level::Read));
    protected.flat_map(|path| path.ancestors().skip(1)).filter(is_writable).collect()
}

fn quoted(path: &Path) -> String {
    format!("\"{}\"", path.to_string_lossy().replace('\\', r"\\").replace('"', "\\\""))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::sandbox::{Features, confinement::Caps};

    fn confinement(rules: &[(&str, Level)]) -> Confinement {
        Confinement {
            features: Features::default(),
            rules: rules.iter().map(|&(path, level)| Rule { path: path.into(), level }).collect(),
            links: Vec::new(),
            open_network: false,
            local_ports: Vec::new(),
            caps: Caps::default(),
        }
    }

    fn lines_with<'a>(text: &'a str, part: &str) -> Vec<&'a str> {
        text.lines().filter(|line| line.contains(part) && !line.trim_start().starts_with(';')).collect()
    }

    #[test]
    fn a_closed_network_is_the_loopback_less_the_users_ports() {
        let closed = Confinement { local_ports: vec![6379], ..confinement(&[]) };
        let text = text(&closed, 1, &[5432, 6379, port::RANGE.start]);
        assert_eq!(
            lines_with(&text, "network-outbound"),
            [
                r#"(allow network-outbound (remote ip "localhost:*"))"#,
                r#"(deny network-outbound (remote ip "localhost:5432"))"#,
                r#"(deny network-outbound (remote ip "localhost:53"))"#,
            ]
        );
        assert!(!text.contains("dnssd"));
    }

    #[test]
    fn an_open_network_has_every_host_and_lookups_but_not_every_socket() {
        let text = text(&Confinement { open_network: true, ..confinement(&[]) }, 1, &[5432]);
        assert!(text.contains(r#"(remote ip "*:*")"#) && text.contains("mDNSResponder"));
        assert!(!text.contains("5432") && !text.contains("unix-socket") && !text.contains("network*"));
    }

    #[test]
    fn what_is_closed_in_a_writable_folder_is_denied_last_and_cannot_be_moved() {
        let rules = [("/me", Level::Closed), ("/me/app", Level::Write), ("/me/app/a/keys", Level::Closed)];
        assert_eq!(
            lines_with(&text(&confinement(&rules), 1, &[]), "\"/me/app"),
            [
                r#"(allow file-read* file-write* (subpath "/me/app"))"#,
                r#"(allow network-bind network-inbound network-outbound (subpath "/me/app"))"#,
                r#"(deny file-read* file-write* (subpath "/me/app/a/keys"))"#,
                r#"(deny network-bind network-inbound network-outbound (subpath "/me/app/a/keys"))"#,
                r#"(deny file-write-unlink (literal "/me/app"))"#,
                r#"(deny file-write-unlink (literal "/me/app/a"))"#,
            ]
        );
    }

    #[test]
    fn a_readable_path_is_only_read_and_its_name_cannot_add_a_rule() {
        let text = text(&confinement(&[(r#"/x\")) (allow default) ;"#, Level::Read)]), 1, &[]);
        assert_eq!(
            lines_with(&text, "(allow default)")
                .into_iter()
                .filter(|line| line.starts_with("(allow"))
                .collect::<Vec<_>>(),
            [r#"(allow file-read* (subpath "/x\\\")) (allow default) ;"))"#]
        );
    }

    /// Finding a step's processes, and so killing them, rests on this.
    #[test]
    fn a_profile_allows_its_own_marker_alone() {
        assert_eq!(
            lines_with(&text(&confinement(&[]), 0xab, &[]), "sprintdeck"),
            [r#"(allow mach-lookup (global-name "sprintdeck.step.ab"))"#]
        );
    }

    #[test]
    fn the_base_is_balanced_and_opens_no_way_to_other_processes_or_logins() {
        let rules = lines_with(BASE, "").concat();
        assert!(rules.starts_with("(version 1)(deny default)"));
        assert_eq!(rules.matches('(').count(), rules.matches(')').count());
        for prefix in rules.split("(sysctl-name-prefix \"").skip(1).filter_map(|rest| rest.split('"').next())
        {
            assert!(!"kern.procargs2.1".starts_with(prefix), "{prefix}");
        }
        for service in ["SecurityServer", "securityd", "sysmond", "pasteboard", "cfprefsd", "lsopen"] {
            assert!(!rules.contains(service), "{service}");
        }
    }
}
