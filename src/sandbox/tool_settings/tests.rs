use super::*;

fn read(variables: &[(&str, &str)], files: &[(&str, &str)]) -> ToolSettings {
    let variables = variables.iter().map(|(name, value)| (name.to_string(), value.to_string())).collect();
    let find = |name: &str| files.iter().find(|file| file.0 == name).map(|file| file.1.to_owned());
    ToolSettings::new(variables).with_files(find)
}

fn visible(settings: &ToolSettings) -> String {
    settings.files.iter().map(|file| &*file.1).chain(settings.env.values().map(|value| &**value)).collect()
}

fn header<'a>(settings: &'a ToolSettings, method: &Method, url: &str) -> Option<&'a str> {
    let url = Url::parse(url).unwrap();
    let target = Host::new(url.host_str().unwrap(), url.port_or_known_default()).unwrap();
    settings.login_for(method, &target, url.path()).map(|login| &*login.header)
}

#[test]
fn no_form_of_a_secret_reaches_a_step() {
    let npm = "\u{feff}fund=false\r\n; _authToken=SECRET\r\n# old: SECRET\r\n//a.test/:_authToken=SECRET\r\n_auth=SECRET\r\n\
               key=\"SECRET\"\r\nhttps-proxy=me:SECRET@proxy.test:1\r\n@a:registry=https://SECRET@b.test/ ; was SECRET\r\n";
    let pip = "[global]\nindex-url: https://me:SECRET@c.test/simple\nextra-index-url =\n  https://d.test/simple?token=SECRET\n  \
               https://me:SECRET@e.test/simple\npassword =\n  SECRET\ntimeout = 9\n";
    let cargo = "[registries]\nown = { index = 'sparse+https://f.test/index/', token = \"\"\"\nSECRET\"\"\" }\n\
                 [env]\nSTRIPE = 'sk_4eC39HqSECRET'\nPAY = { value = 'sk_4eC39HqSECRET' }\nRUST_LOG = 'debug'\n\
                 [http]\nproxy = 'me:SECRET@proxy.test:2'";
    let uv = "[[index]]\nurl = 'https://me:SECRET@g.test/simple' # SECRET\ndefault = true";
    let mise = "[tools]\nnode = '22'\n[env]\nANYTHING = 'SECRET'\n[tasks.deploy]\nrun = 'deploy SECRET'";
    let maven = "<settings xmlns='urn:maven'><servers><server><id>own</id><username>me</username><password>SECRET</password></server>\
                 </servers><mirrors><mirror><id>own</id><mirrorOf>*</mirrorOf><url>https://h.test/m2</url></mirror></mirrors></settings>";
    let files = [
        (".npmrc", npm),
        (".pip/pip.conf", pip),
        (".cargo/config.toml", cargo),
        (".cargo/config", "token = 'SECRET"),
        (".config/uv/uv.toml", uv),
        (".config/mise/config.toml", mise),
        (MAVEN_FILE, maven),
    ];
    let settings = read(&[("GOPROXY", "https://me:SECRET@i.test,direct")], &files);
    let visible = visible(&settings);
    assert!(!visible.contains("SECRET"), "{visible}");
    for kept in [
        "fund=false",
        "timeout=9",
        "RUST_LOG",
        "node",
        "https://e.test/simple",
        "http://h.test:443/m2",
        "i.test/,direct",
    ] {
        assert!(visible.contains(kept), "{kept} in {visible}");
    }
    for name in 'a'..='i' {
        assert!(settings.mirrors.contains(&format!("{name}.test").parse().unwrap()), "{name}");
    }
    assert_eq!(settings.proxy(&BTreeMap::new()).https.as_deref(), Some("me:SECRET@proxy.test:1"));
}

#[test]
fn each_of_an_agents_proxy_variables_replaces_the_users_in_either_case() {
    let settings = read(&[("https_proxy", "users.test:1"), ("no_proxy", "near.test")], &[]);
    let with = |name: &str, value: &str| {
        let proxy = settings.proxy(&[(name.to_owned(), value.to_owned())].into());
        [proxy.https, proxy.no_proxy].map(Option::unwrap_or_default)
    };
    assert_eq!(with("HTTPS_PROXY", "own.test:2"), ["own.test:2", "near.test"]);
    assert_eq!(with("NO_PROXY", "api.test"), ["users.test:1", "api.test"]);
    assert_eq!(with("HTTPS_PROXY", ""), ["", "near.test"]);
}

#[test]
fn a_login_goes_only_with_downloads_from_its_own_registry() {
    let npm =
        "//git.test/api/npm/:_authToken=${NPM_TOKEN}\n//old.test/:username=me\n//old.test/:_password=cHc=\n";
    let pip = "[global]\nindex-url = https://me:p%40ss@py.test/team/simple/\nextra-index-url = https://netrc.test/simple";
    let netrc = "machine netrc.test login me password pw\nmachine bank.test login me password pw";
    let settings =
        read(&[("NPM_TOKEN", "t0ken")], &[(".npmrc", npm), (".pip/pip.conf", pip), (".netrc", netrc)]);
    let get = |url| header(&settings, &Method::GET, url);
    assert_eq!(get("https://git.test/api/npm/@a%2fb"), Some("Bearer t0ken"));
    assert_eq!(get("https://old.test/left-pad"), Some(&*basic("me", "pw")));
    assert_eq!(get("https://py.test/team/packages/a.whl"), Some(&*basic("me", "p@ss")));
    assert_eq!(get("https://netrc.test/simple/a/"), Some(&*basic("me", "pw")));
    assert_eq!(header(&settings, &Method::PUT, "https://git.test/api/npm/a"), None);
    for elsewhere in [
        "https://git.test/api/user",
        "https://git.test/api/npmx",
        "https://git.test/api/npm/../user",
        "https://git.test/api/npm/..%2fuser",
        "https://git.test/api/npm/auth/scope",
        "https://git.test:8443/api/npm/a",
        "http://git.test/api/npm/a",
        "https://old.test/-/npm/v1/tokens",
        "https://bank.test/",
    ] {
        assert_eq!(get(elsewhere), None, "{elsewhere}");
    }
}
