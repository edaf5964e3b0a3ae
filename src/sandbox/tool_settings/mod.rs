//! The user's settings for package managers, split into what a step may see and the logins that stay outside.

mod ini;
mod maven;
mod toml;

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;
use std::sync::{Arc, LazyLock};

use base64::{Engine, prelude::BASE64_STANDARD};
use hyper::Method;
use reqwest::Url;

use super::secrets::{login_in_url, names_a_secret, ours};
use crate::run::{Host, text::without_bom};
use crate::settings::expand_home;

/// The variables that name mirrors. Each may hold several addresses.
const MIRROR_VARIABLES: &[&str] = &[
    "NPM_CONFIG_REGISTRY",
    "COREPACK_NPM_REGISTRY",
    "PIP_INDEX_URL",
    "PIP_EXTRA_INDEX_URL",
    "UV_DEFAULT_INDEX",
    "UV_INDEX",
    "UV_INDEX_URL",
    "UV_EXTRA_INDEX_URL",
    "GOPROXY",
];
/// Each of these replaces the system's certificates.
pub const BUNDLE_VARIABLES: [&str; 8] = [
    "SSL_CERT_FILE",
    "NIX_SSL_CERT_FILE",
    "CURL_CA_BUNDLE",
    "REQUESTS_CA_BUNDLE",
    "PIP_CERT",
    "GIT_SSL_CAINFO",
    "CARGO_HTTP_CAINFO",
    "NODE_EXTRA_CA_CERTS",
];
/// Those of them that the engine takes from its own environment, beside the system's certificates.
const CERTIFICATE_VARIABLES: &[&str] =
    &["NODE_EXTRA_CA_CERTS", "CURL_CA_BUNDLE", "REQUESTS_CA_BUNDLE", "PIP_CERT", "CARGO_HTTP_CAINFO"];

const INI_FILES: &[&str] =
    &[".npmrc", ".config/pip/pip.conf", ".pip/pip.conf", "Library/Application Support/pip/pip.conf"];
const TOML_FILES: &[&str] =
    &[".cargo/config.toml", ".cargo/config", ".config/uv/uv.toml", ".config/mise/config.toml"];
const MAVEN_FILE: &str = ".m2/settings.xml";
/// A step reads these where they are.
const SYSTEM_FILES: &[&str] = &["/etc/pip.conf", "/etc/npmrc", "/usr/etc/npmrc", "/usr/local/etc/npmrc"];

#[derive(Default)]
pub struct ToolSettings {
    /// For the private home folder, by their names in it.
    pub files: Vec<(PathBuf, String)>,
    /// The variables that name mirrors, without their logins.
    env: BTreeMap<String, String>,
    pub mirrors: Vec<Host>,
    pub logins: Vec<RegistryLogin>,
    /// The first that a tool's settings name.
    tools_proxy: Option<String>,
    /// The files of the certificate authorities that the user's tools trust, beyond the system's.
    pub certificates: Vec<PathBuf>,
    npm_certificates: Option<String>,
    /// The user's environment.
    variables: BTreeMap<String, String>,
    registries: Vec<Url>,
}

pub struct RegistryLogin {
    /// The login is for this address and all below it.
    pub url: Url,
    /// The value of `Authorization`.
    pub header: String,
}

#[derive(Clone)]
pub struct UsersProxy {
    pub http: Option<String>,
    pub https: Option<String>,
    no_proxy: Option<String>,
}

impl UsersProxy {
    pub fn bypass(&self) -> String {
        format!("localhost,127.0.0.0/8,::1,{}", self.no_proxy.as_deref().unwrap_or_default())
    }
}

pub fn names_a_proxy(name: &str) -> bool {
    ["HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY"]
        .iter()
        .any(|known| known.eq_ignore_ascii_case(name))
}

/// Whether the variable names a proxy or a file of certificates.
pub fn is_network_variable(name: &str) -> bool {
    names_a_proxy(name) || BUNDLE_VARIABLES.contains(&name)
}

/// As in curl, the name in lower case comes first.
fn in_either_case<'a>(variables: &'a BTreeMap<String, String>, name: &str) -> Option<&'a String> {
    variables.get(&name.to_ascii_lowercase()).or_else(|| variables.get(name))
}

/// The names in a home folder of the files that a step gets a copy of.
pub fn file_names() -> impl Iterator<Item = &'static str> {
    INI_FILES.iter().chain(TOML_FILES).copied().chain([MAVEN_FILE])
}

impl ToolSettings {
    /// Read once in a process.
    pub fn of_user() -> Arc<Self> {
        static READ: LazyLock<Arc<ToolSettings>> = LazyLock::new(|| {
            let mut settings = ToolSettings::new(ours().collect());
            for text in SYSTEM_FILES.iter().filter_map(|file| fs::read_to_string(file).ok()) {
                ini::clean(&text, &mut settings);
            }
            let home = std::env::home_dir();
            Arc::new(settings.with_files(|name| fs::read_to_string(home.as_ref()?.join(name)).ok()))
        });
        READ.clone()
    }

    fn new(variables: BTreeMap<String, String>) -> Self {
        let mut settings = Self::default();
        let files = CERTIFICATE_VARIABLES.iter().filter_map(|name| in_either_case(&variables, name));
        settings.certificates = files.map(Into::into).collect();
        for (name, value) in &variables {
            if MIRROR_VARIABLES.contains(&&*name.to_ascii_uppercase()) {
                let value = settings.take_registries(value);
                settings.env.insert(name.clone(), value);
            }
        }
        Self { variables, ..settings }
    }

    fn with_files(mut self, read: impl Fn(&str) -> Option<String>) -> Self {
        let read = |name: &str| read(name).map(|text| without_bom(&text).to_owned());
        let credentials =
            read(".cargo/credentials.toml").or_else(|| read(".cargo/credentials")).unwrap_or_default();
        for name in file_names() {
            let Some(text) = read(name) else { continue };
            let clean = match name {
                MAVEN_FILE => maven::clean(&text, &mut self),
                _ if INI_FILES.contains(&name) => Some(ini::clean(&text, &mut self)),
                _ => toml::clean(name, &text, &credentials, &mut self),
            };
            self.files.extend(clean.map(|text| (name.into(), text)));
        }
        self.take_netrc(&read(".netrc").unwrap_or_default());
        self
    }

    /// Each of an agent's own variables replaces the user's. A tool's proxy serves if neither names one.
    pub fn proxy(&self, agents_own: &BTreeMap<String, String>) -> UsersProxy {
        let get = |name| {
            let value = in_either_case(agents_own, name).or_else(|| in_either_case(&self.variables, name));
            value.filter(|value| !value.trim().is_empty()).cloned()
        };
        let [http, https] = ["HTTP_PROXY", "HTTPS_PROXY"]
            .map(|name| get(name).or_else(|| get("ALL_PROXY")).or_else(|| self.tools_proxy.clone()));
        UsersProxy { http, https, no_proxy: get("NO_PROXY") }
    }

    pub fn variables_for_step(&self) -> BTreeMap<String, String> {
        let mut variables = self.env.clone();
        variables.extend(self.npm_certificates.clone().map(|file| ("NODE_EXTRA_CA_CERTS".to_owned(), file)));
        variables
    }

    /// A step may only download with a login: it cannot publish, or ask the registry for the login itself.
    pub fn login_for(&self, method: &Method, target: &Host, path: &str) -> Option<&RegistryLogin> {
        let is_for_path = |login: &&RegistryLogin| {
            let rest = path.strip_prefix(login.url.path().trim_end_matches('/'));
            rest.is_some_and(|rest| (rest.is_empty() || rest.starts_with('/')) && !is_account_page(rest))
        };
        let logins = self.logins.iter().filter(|login| login.is_for(target)).filter(is_for_path);
        logins
            .max_by_key(|login| login.url.path().len())
            .filter(|_| matches!(*method, Method::GET | Method::HEAD))
    }

    /// Notes each address in `value` as a registry, and gives `value` without their logins.
    fn take_registries(&mut self, value: &str) -> String {
        let take = |word: &str| {
            let start = ["https://", "http://"].iter().filter_map(|scheme| word.find(scheme)).min()?;
            let end = word.trim_end_matches([',', '|', ' ', '"', '\'']).len();
            let mut url = Url::parse(&self.expand(&word[start..end])).ok()?;
            if let Some(login) = login_in_url(url.as_str()) {
                let login = percent_encoding::percent_decode_str(login).decode_utf8_lossy();
                let (user, password) = login.split_once(':').unwrap_or((&login, ""));
                self.add_login(above_index(&url), basic(user, password));
            }
            let is_clean = login_in_url(url.as_str()).is_none() && url.query().is_none();
            let _ = (url.set_username(""), url.set_password(None), url.set_query(None));
            self.add_registry(&url);
            // Parsing adds a final slash, which lock files would record.
            (!is_clean || word.contains('$')).then(|| format!("{}{url}{}", &word[..start], &word[end..]))
        };
        let words: Vec<_> = value.split_inclusive([',', '|', ' ']).collect();
        let taken: Vec<_> = words.iter().copied().map(take).collect();
        words.iter().zip(taken).map(|(word, taken)| taken.unwrap_or_else(|| without_login(word))).collect()
    }

    fn add_registry(&mut self, url: &Url) {
        self.mirrors.extend(url.as_str().parse::<Host>().ok().filter(|host| !host.is_pattern()));
        self.registries.push(url.clone());
    }

    fn add_login(&mut self, mut url: Url, header: String) {
        let _ = (url.set_username(""), url.set_password(None));
        self.add_registry(&url);
        self.logins.push(RegistryLogin { url, header });
    }

    fn take_proxy(&mut self, address: &str) {
        let address = self.expand(address);
        if address.contains(['.', ':']) {
            self.tools_proxy.get_or_insert(address);
        }
    }

    /// Only the entries for registries: the rest of the file is none of a step's business.
    fn take_netrc(&mut self, text: &str) {
        let words: Vec<_> = text.split_whitespace().take_while(|word| *word != "default").collect();
        for entry in words.split(|word| *word == "machine") {
            let after = |key: &str| entry.iter().skip_while(|word| **word != key).nth(1).copied();
            let Some(password) = after("password") else { continue };
            let named = self.registries.iter().filter(|url| url.host_str() == entry.first().copied());
            for url in named.map(above_index).collect::<Vec<_>>() {
                let header = basic(after("login").unwrap_or_default(), password);
                self.logins.insert(0, RegistryLogin { url, header });
            }
        }
    }

    /// Fills in `${NAME}` as npm does, and `${env.NAME}` as Maven does.
    fn expand(&self, text: &str) -> String {
        let mut parts = text.split("${");
        let first = parts.next().unwrap_or_default().to_owned();
        parts.fold(first, |done, part| {
            let (name, rest) = part.split_once('}').unwrap_or((part, ""));
            let value = self.variables.get(name.trim_start_matches("env.").trim_end_matches('?'));
            done + value.map_or("", String::as_str) + rest
        })
    }
}

impl RegistryLogin {
    pub fn is_for(&self, target: &Host) -> bool {
        Host::new(self.url.host_str().unwrap_or_default(), self.url.port_or_known_default()).as_ref()
            == Ok(target)
    }
}

/// npm's token list, and Artifactory's page that prints the caller's login. An encoded `..` could lead to any page.
fn is_account_page(path: &str) -> bool {
    let path = percent_encoding::percent_decode_str(path).decode_utf8_lossy();
    ["/-/npm/v1/tokens", "/-/npm/v1/user", "/-/user", "/.."].iter().any(|page| path.contains(page))
        || (path.starts_with("/auth/") && !path.contains("/-/"))
}

/// A registry keeps its files beside its index.
fn above_index(url: &Url) -> Url {
    let path = url.path().trim_end_matches('/');
    let above = ["/simple", "/+simple", "/index"].iter().find_map(|index| path.strip_suffix(index));
    let mut url = url.clone();
    url.set_path(above.unwrap_or(path));
    url
}

fn basic(user: &str, password: &str) -> String {
    format!("Basic {}", BASE64_STANDARD.encode(format!("{user}:{password}")))
}

fn without_login(text: &str) -> String {
    login_in_url(text).map_or_else(|| text.to_owned(), |login| text.replacen(&format!("{login}@"), "", 1))
}

/// What a key of any tool's settings is for.
#[derive(PartialEq, Eq)]
enum Key {
    Secret,
    Proxy,
    Certificates,
    Registry,
    Other,
}

impl Key {
    fn of(name: &str) -> Self {
        let name = name.to_ascii_lowercase();
        match &*name {
            "cafile" | "cert" | "cainfo" => Self::Certificates,
            _ if names_a_secret(&name) || name.ends_with("username") => Self::Secret,
            _ if name.ends_with("proxy") => Self::Proxy,
            _ if ["registry", "index", "url", "links", "mirror"].iter().any(|word| name.contains(word)) => {
                Self::Registry
            }
            _ => Self::Other,
        }
    }
}

impl ToolSettings {
    /// The value that a step gets for a key, if any.
    fn take(&mut self, name: &str, value: &str) -> Option<String> {
        match Key::of(name) {
            Key::Secret => None,
            Key::Proxy => {
                if !name.contains("no") {
                    self.take_proxy(value);
                }
                None
            }
            Key::Certificates => {
                let file = expand_home(self.expand(value));
                self.certificates.push(file.clone());
                if name != "cafile" {
                    return Some(value.to_owned());
                }
                // npm would trust nothing else, not even the proxy.
                self.npm_certificates = Some(file.to_string_lossy().into_owned());
                None
            }
            Key::Registry => Some(self.take_registries(value)),
            Key::Other => Some(without_login(value)),
        }
    }
}

#[cfg(test)]
mod tests;
