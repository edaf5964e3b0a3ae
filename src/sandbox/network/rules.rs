//! Which hosts and addresses a step may reach. No I/O.

use std::net::{IpAddr, Ipv4Addr};
use std::sync::LazyLock;

use crate::run::Host;

/// Package registries, the toolchains that package managers fetch, and CDNs of fonts and scripts.
static USUAL: LazyLock<Vec<Host>> = LazyLock::new(|| list(include_str!("usual-hosts.txt")));
/// What browsers and agents' programs contact by themselves, and do not need.
static BACKGROUND: LazyLock<Vec<Host>> = LazyLock::new(|| list(include_str!("background-hosts.txt")));

fn list(text: &str) -> Vec<Host> {
    let lines = text.lines().filter(|line| !line.starts_with('#'));
    lines.flat_map(str::split_whitespace).filter_map(|word| word.parse().ok()).collect()
}

/// How close to the user an address is. A host is allowed up to one of these.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Scope {
    Public,
    Private,
    /// This machine, and the link-local addresses at which a cloud hands out its credentials.
    Local,
}

impl Scope {
    pub fn of(address: IpAddr) -> Self {
        match address.to_canonical() {
            IpAddr::V4(address) => match address.octets() {
                // The last two are the metadata services of Alibaba's and Microsoft's clouds.
                [0 | 127 | 224.., ..] | [169, 254, ..] | [100, 100, 100, 200] | [168, 63, 129, 16] => {
                    Self::Local
                }
                [100, 64..128, ..] | [192, 0, 0, _] => Self::Private,
                _ if address.is_private() => Self::Private,
                _ => Self::Public,
            },
            IpAddr::V6(address) => match address.segments() {
                // NAT64 and 6to4 carry an IPv4 address.
                [0x64, 0xff9b, .., high, low] | [0x2002, high, low, ..] => {
                    Self::of(Ipv4Addr::from(u32::from(high) << 16 | u32::from(low)).into())
                }
                [0x2000..0x4000, ..] => Self::Public,
                // Amazon's metadata service.
                [0xfd00, 0xec2, ..] => Self::Local,
                _ if address.is_unique_local() => Self::Private,
                _ => Self::Local,
            },
        }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Rules {
    pub open: bool,
    /// From the user's own tool settings, and so trusted wherever they lead.
    pub mirrors: Vec<Host>,
    /// From the config and from `allow`.
    pub allowed: Vec<Host>,
}

impl Rules {
    /// `None` if the host is refused by its name.
    pub fn scope_for(&self, target: &Host) -> Option<Scope> {
        let covers = |host: &&Host| host.covers(target);
        // An agent chooses the names that the operator is asked about, and where they lead.
        let named = |host: &Host| match host {
            _ if host.is_pattern() => Scope::Public,
            _ if host.address().is_some() || host.local_port().is_some() => Scope::Local,
            _ => Scope::Private,
        };
        if self.open || self.mirrors.iter().any(|host| covers(&host)) {
            return Some(Scope::Local);
        }
        let usual = USUAL.iter().find(covers).map(|_| Scope::Public);
        self.allowed.iter().filter(covers).map(named).max().or(usual)
    }

    /// Whether a host that is allowed up to `scope` may be reached at this address.
    pub fn admits(&self, scope: Scope, address: IpAddr, port: Option<u16>) -> bool {
        let by_number = || Host::new(&address.to_string(), port).ok().and_then(|host| self.scope_for(&host));
        Scope::of(address) <= scope || by_number() == Some(Scope::Local)
    }

    /// The ports of the user's loopback that a step finds on its own.
    pub fn local_ports(&self) -> impl Iterator<Item = u16> {
        self.mirrors.iter().chain(&self.allowed).filter_map(Host::local_port)
    }
}

/// Whether a refusal of this host is not worth anyone's attention.
pub fn is_background(target: &Host) -> bool {
    BACKGROUND.iter().any(|host| host.covers(target))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn reaches(rules: &Rules, target: &str, address: &str) -> bool {
        let target: Host = target.parse().unwrap();
        rules
            .scope_for(&target)
            .is_some_and(|scope| rules.admits(scope, address.parse().unwrap(), target.port()))
    }

    fn allowing(hosts: &str) -> Rules {
        Rules { allowed: list(hosts), ..Rules::default() }
    }

    #[test]
    fn every_listed_host_is_valid() {
        for text in [include_str!("usual-hosts.txt"), include_str!("background-hosts.txt")] {
            let words = text.lines().filter(|line| !line.starts_with('#')).flat_map(str::split_whitespace);
            assert_eq!(list(text).len(), words.count());
        }
    }

    #[test]
    fn addresses_are_told_apart_in_every_spelling() {
        let local = "127.0.0.1 127.9.9.9 0.0.0.0 169.254.169.254 224.0.0.1 255.255.255.255 100.100.100.200 :: ::1 \
                     fe80::1 ff02::1 fd00:ec2::254 ::ffff:127.0.0.1 ::7f00:1 64:ff9b::a9fe:a9fe 2002:7f00:1::";
        let private = "10.0.0.1 172.16.0.1 172.31.255.255 192.168.1.1 100.64.0.1 fd12::1 ::ffff:10.0.0.1 64:ff9b::a00:1";
        let public = "192.0.2.1 172.32.0.1 100.128.0.1 2001:db8::1 64:ff9b::c000:201";
        for (addresses, scope) in [(local, Scope::Local), (private, Scope::Private), (public, Scope::Public)]
        {
            for address in addresses.split_whitespace() {
                assert_eq!(Scope::of(address.parse().unwrap()), scope, "{address}");
            }
        }
    }

    #[test]
    fn by_default_only_registries_are_reached_and_only_at_public_addresses() {
        let rules = Rules::default();
        assert!(reaches(&rules, "registry.npmjs.org:443", "192.0.2.1"));
        assert!(!reaches(&rules, "registry.npmjs.org:22", "192.0.2.1"));
        assert!(!reaches(&rules, "registry.npmjs.org:443", "10.0.0.1"));
        assert!(!reaches(&rules, "registry.npmjs.org.example.com:443", "192.0.2.1"));
        assert!(!reaches(&rules, "192.0.2.1:443", "192.0.2.1"));
        assert!(!reaches(&rules, "localhost:5432", "127.0.0.1"));
    }

    #[test]
    fn a_name_never_leads_to_this_machine_or_a_metadata_address_unless_that_is_named_too() {
        assert!(reaches(&allowing("wiki.example"), "wiki.example:443", "10.0.0.1"));
        assert!(!reaches(&allowing("wiki.example"), "wiki.example:80", "169.254.169.254"));
        assert!(!reaches(&allowing("wiki.example"), "wiki.example:80", "127.0.0.1"));
        assert!(reaches(&allowing("wiki.example localhost:80"), "wiki.example:80", "127.0.0.1"));
        assert!(reaches(&allowing("*"), "any.example:443", "192.0.2.1"));
        assert!(!reaches(&allowing("*"), "any.example:443", "10.0.0.1"));
        assert!(!reaches(&allowing("*"), "169.254.169.254:80", "169.254.169.254"));
        assert!(reaches(&allowing("10.0.0.1:81"), "10.0.0.1:81", "10.0.0.1"));
        let mirrored = Rules { mirrors: list("mirror.example"), ..Rules::default() };
        assert!(reaches(&mirrored, "mirror.example:443", "127.0.0.1"));
    }
}
