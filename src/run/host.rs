//! A place on the network, as the operator allows it and as an agent asks for it.

use std::{fmt, net::IpAddr, str::FromStr};

use serde::{Deserialize, Serialize};
use wildmatch::WildMatch;

const LOCALHOST: &str = "localhost";
const WEB_PORTS: [u16; 2] = [80, 443];
const LONGEST_NAME: usize = 253;

/// A name, an address or a pattern with `*`. With no port it stands for those of HTTP and HTTPS.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Host {
    /// In lower case. Loopback's usual addresses are all `localhost`.
    name: String,
    port: Option<u16>,
}

impl Host {
    pub fn local(port: u16) -> Self {
        Self { name: LOCALHOST.to_owned(), port: Some(port) }
    }

    pub fn new(name: &str, port: Option<u16>) -> Result<Self, String> {
        let name = name.trim_matches(['[', ']']).trim_end_matches('.').to_ascii_lowercase();
        let is_plain = |c: char| c.is_ascii_alphanumeric() || "-_.*".contains(c);
        let name = match name.parse::<IpAddr>().map(|address| address.to_canonical().to_string()) {
            Ok(address) if ["127.0.0.1", "::1", "0.0.0.0", "::"].contains(&&*address) => LOCALHOST.to_owned(),
            Ok(address) => address,
            Err(_) if (1..=LONGEST_NAME).contains(&name.len()) && name.chars().all(is_plain) => name,
            Err(_) => return Err(format!("{:?} is not a host name", super::words::clip(&name, 60))),
        };
        match port {
            None if name == LOCALHOST => Err("name one port of localhost, such as localhost:5432".to_owned()),
            _ => Ok(Self { name, port }),
        }
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn port(&self) -> Option<u16> {
        self.port
    }

    pub fn address(&self) -> Option<IpAddr> {
        self.name.parse().ok()
    }

    /// Its port, if it is on this machine's loopback.
    pub fn local_port(&self) -> Option<u16> {
        self.port.filter(|_| self.name == LOCALHOST)
    }

    pub fn is_pattern(&self) -> bool {
        self.name.contains('*')
    }

    pub fn covers(&self, other: &Self) -> bool {
        let ports_agree = match (self.port, other.port) {
            (None, Some(port)) => WEB_PORTS.contains(&port),
            (own, other) => own == other,
        };
        ports_agree && WildMatch::new(&self.name).matches(&other.name)
    }

    /// The same host, without a port that goes without saying.
    #[must_use]
    pub fn simplified(&self) -> Self {
        let is_needed = |port: &u16| self.name == LOCALHOST || !WEB_PORTS.contains(port);
        Self { name: self.name.clone(), port: self.port.filter(is_needed) }
    }
}

/// Takes `example.com`, `*.example.com`, `example.com:8080`, a URL, or a number for a port of localhost.
impl FromStr for Host {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let port = |text: &str| {
            text.parse().ok().filter(|&port| port > 0).ok_or_else(|| format!("{text:?} is not a port"))
        };
        let (scheme, rest) = text.trim().split_once("://").unwrap_or(("", text.trim()));
        let authority = rest.split(['/', '?', '#']).next().unwrap_or_default();
        let authority = authority.rsplit('@').next().unwrap_or_default();
        if !authority.is_empty() && authority.bytes().all(|byte| byte.is_ascii_digit()) {
            return port(authority).map(Self::local);
        }
        if scheme.is_empty() && rest.split_once('/').is_some_and(|(_, bits)| bits.parse::<u8>().is_ok()) {
            return Err("a range of addresses cannot be allowed; name each one".to_owned());
        }
        match authority.rsplit_once(':') {
            Some((name, number)) if !name.contains(':') || name.ends_with(']') => {
                Self::new(if name.is_empty() { LOCALHOST } else { name }, Some(port(number)?))
            }
            _ if scheme.ends_with("https") => Ok(Self::new(authority, Some(443))?.simplified()),
            _ if scheme.ends_with("http") => Ok(Self::new(authority, Some(80))?.simplified()),
            _ => Self::new(authority, None),
        }
    }
}

impl fmt::Display for Host {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.port {
            Some(port) if self.name.contains(':') => write!(f, "[{}]:{port}", self.name),
            Some(port) => write!(f, "{}:{port}", self.name),
            None => f.write_str(&self.name),
        }
    }
}

impl TryFrom<String> for Host {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl From<Host> for String {
    fn from(host: Host) -> Self {
        host.to_string()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn host(text: &str) -> Host {
        text.parse().unwrap()
    }

    #[test]
    fn hosts_are_read_as_people_type_them() {
        let cases = [
            (" API.Example.com. ", "api.example.com"),
            ("https://me:secret@example.com/a/b?c", "example.com"),
            ("postgres://db.example.com:5432/app", "db.example.com:5432"),
            ("5432", "localhost:5432"),
            (":5432", "localhost:5432"),
            ("127.0.0.1:5432", "localhost:5432"),
            ("http://[::1]", "localhost:80"),
            ("[fd00::1]:8080", "[fd00::1]:8080"),
            ("fd00::1", "fd00::1"),
            ("[::ffff:10.0.0.1]:81", "10.0.0.1:81"),
        ];
        for (typed, meant) in cases {
            assert_eq!(host(typed).to_string(), meant);
            assert_eq!(host(meant), host(typed));
        }
        for bad in
            ["", "localhost", "70000", "a:0", "a:b", "two words", "\u{1b}[2J", "10.0.0.0/8", "bücher.example"]
        {
            assert!(bad.parse::<Host>().is_err(), "{bad:?}");
        }
    }

    #[test]
    fn a_host_covers_its_own_name_and_ports_only() {
        let covers = |allowed, asked| host(allowed).covers(&host(asked));
        assert!(covers("example.com", "example.com:443") && covers("*.example.com", "a.b.example.com:80"));
        assert!(!covers("example.com", "example.com:22") && !covers("example.com:22", "example.com:443"));
        assert!(
            !covers("example.com", "a.example.com:443") && !covers("*.example.com", "badexample.com:443")
        );
    }
}
