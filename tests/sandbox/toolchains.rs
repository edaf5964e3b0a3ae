//! Real programs do real work in the sandbox, with namespaces and without.

use std::os::unix::fs::symlink;
use std::path::Path;

use serde_json::json;

use super::{assert_has, outputs, running};
use crate::support::systems::{BOTH_KINDS, SYSTEMS, on_each};
use crate::support::web::Site;
use crate::support::{cast::build, *};

const TOKEN: &str = "registry-token-of-the-user";
/// The same as a password of the user `me`.
const BASIC: &str = "Basic bWU6cmVnaXN0cnktdG9rZW4tb2YtdGhlLXVzZXI=";

/// Each installs `tiny` in a folder of its own and uses it, with what that prints.
const INSTALLS: [(&str, &str); 7] = [
    ("echo {} > package.json; npm install --no-audit tiny && node -e 'require(\"tiny\")'", "tiny for node"),
    ("echo {} > package.json; pnpm add tiny && node -e 'require(\"tiny\")'", "tiny for node"),
    (
        "/usr/bin/python3 -m pip install --disable-pip-version-check --target . tiny && python3 -m tiny",
        "tiny for python",
    ),
    ("uv pip install --python /usr/bin/python3 --target . tiny && python3 -m tiny", "tiny for python"),
    (
        "cargo init -q --vcs none --name app && cargo add $(grep -qs own ~/.cargo/config.toml && echo --registry own) tiny \
         && echo 'fn main() { print!(\"{}\", tiny::TEXT) }' > src/main.rs && cargo run -q",
        "tiny for rust",
    ),
    (
        "printf 'package main\\nimport \"example.test/tiny\"\\nfunc main() { print(tiny.Text) }' > main.go; \
         go mod init app && GONOSUMDB=example.test go mod tidy && go run .",
        "tiny for go",
    ),
    (
        "echo '<project><modelVersion>4.0.0</modelVersion><artifactId>app</artifactId><parent><groupId>test</groupId>\
         <artifactId>tiny</artifactId><version>1</version></parent></project>' > pom.xml; \
         [ -e ~/.m2/settings.xml ] || { keytool -importcert -noprompt -file $SSL_CERT_FILE -keystore trust -storepass secret; \
         export MAVEN_OPTS='-Djavax.net.ssl.trustStore=trust -Djavax.net.ssl.trustStorePassword=secret'; }; mvn -B validate",
        "BUILD SUCCESS",
    ),
];

/// A rig whose generator does every install, then runs `more`, with these registries behind the user's proxy.
fn installing(registries: [&str; 5], private: bool, more: &[&str]) -> (Rig, Site) {
    let installs = INSTALLS.map(|(command, _)| format!("cd $(mktemp -d); {command}"));
    let rig = running(&installs.iter().map(String::as_str).chain(more.iter().copied()).collect::<Vec<_>>());
    let web = rig.write("web/packages.sh", include_str!("packages.sh")).with_file_name("");
    Output::of(rig.command("sh", &[&["packages.sh"], &registries[..]].concat()).current_dir(&web)).ok();
    let logins = [TOKEN.to_owned(), format!("Bearer {TOKEN}"), BASIC.to_owned()];
    let site = Site::of_files(&web, move |request| {
        request.headers.get("authorization").map_or(!private, |login| private && logins.contains(login))
    });
    symlink(Path::new(env!("CARGO")).ancestors().nth(2).unwrap(), rig.home.join("rust")).unwrap();
    let tools = tools::folder();
    let path = format!(
        "{}/rust/bin:{}:{2}/uv/bin:{2}/pnpm/bin",
        rig.home.display(),
        rig.env["PATH"],
        tools.display()
    );
    let hosts = registries.map(|address| (address.split('/').next().unwrap(), site.port));
    (rig.env("PATH", path).behind_proxy(&hosts), site)
}

#[track_caller]
fn assert_installed(said: &[String]) {
    said.iter().zip(INSTALLS).for_each(|(said, (_, expected))| assert_has(said, &[expected]));
    assert!(!said.concat().contains("The sandbox refused"), "{said:#?}");
}

#[test]
fn each_package_manager_installs_from_its_usual_registry() {
    on_each(&BOTH_KINDS, |_| {
        let usual = [
            "registry.npmjs.org",
            "pypi.org",
            "index.crates.io",
            "proxy.golang.org",
            "repo.maven.apache.org/maven2",
        ];
        assert_installed(&outputs(&installing(usual, false, &[]).0, &[]));
    });
}

#[test]
fn each_installs_from_a_private_registry_whose_login_the_agent_never_sees() {
    on_each(&BOTH_KINDS, |_| {
        let own = ["own.test/npm", "own.test/py", "own.test/crates", "own.test/go", "own.test/m2"];
        let look = "env; cd; cat .npmrc .config/pip/pip.conf .cargo/*.toml .m2/settings.xml .netrc";
        let misuse = "curl -so /dev/null -w '%{http_code} ' https://own.test/npm/tiny -o /dev/null https://own.test/account; \
                      curl -so /dev/null -w '%{http_code}' -X PUT https://own.test/npm/tiny";
        let (rig, _site) = installing(own, true, &[look, misuse]);
        rig.write("home/.npmrc", "registry=https://own.test/npm/\n//own.test/npm/:_authToken=${NPM_TOKEN}\n");
        rig.write(
            "home/.config/pip/pip.conf",
            format!("[global]\nindex-url = https://me:{TOKEN}@own.test/py/simple\n"),
        );
        rig.write(
            "home/.cargo/config.toml",
            "[registries.own]\nindex = 'sparse+https://own.test/crates/index/'",
        );
        rig.write("home/.cargo/credentials.toml", format!("[registries.own]\ntoken = '{TOKEN}'"));
        rig.write("home/.netrc", format!("machine own.test login me password {TOKEN}"));
        let server = format!(
            "<servers><server><id>own</id><username>me</username><password>{TOKEN}</password></server></servers>"
        );
        let mirror = "<mirrors><mirror><id>own</id><mirrorOf>*</mirrorOf><url>https://own.test/m2</url></mirror></mirrors>";
        rig.write("home/.m2/settings.xml", format!("<settings>{server}{mirror}</settings>"));
        let rig = rig.env("NPM_TOKEN", TOKEN).env("GOPROXY", "https://own.test/go");
        let rig = rig.env("UV_DEFAULT_INDEX", format!("https://me:{TOKEN}@own.test/py/simple"));

        let said = outputs(&rig, &[]);
        assert_installed(&said);
        let seen = &said[INSTALLS.len()];
        assert!(
            seen.contains("own.test/npm") && !seen.contains(TOKEN) && !seen.contains("[redacted]"),
            "{seen}"
        );
        assert_eq!(said[INSTALLS.len() + 1].trim(), "200 401 401");
    });
}

#[test]
fn an_agent_starts_its_own_postgres_and_drives_a_terminal_program() {
    // Postgres refuses to run as root.
    on_each(&[SYSTEMS[2], SYSTEMS[3]], |_| {
        let rig = running(&[
            "PATH=$(ls -d /usr/lib/postgresql/*/bin | tail -1):$PATH; cd $TMPDIR; initdb -N -U me -D data >/dev/null \
             && pg_ctl -w -D data -l log -o \"-k $TMPDIR\" start && for host in localhost $TMPDIR; do psql -h $host -U me -Atc 'select 6 * 7' postgres; done",
            "tmux new -d 'read name; echo Hello, $name; sleep 600' && tmux send Ada Enter \
             && timeout 60 sh -c 'until tmux capture-pane -p | grep Hello; do sleep 0.05; done'",
        ]);
        // The test's user is in no system's list, and Postgres asks for its name.
        let [users, groups] = [("passwd", "me:x:1000:1000::/:/bin/sh\n"), ("group", "me:x:1000:\n")]
            .map(|(name, line)| rig.write(format!("bin/{name}"), line));
        let names = format!(
            "export LD_PRELOAD=libnss_wrapper.so NSS_WRAPPER_PASSWD={} NSS_WRAPPER_GROUP={}",
            users.display(),
            groups.display()
        );
        let names = rig.write("bin/names", names);
        let said = outputs(&rig.env("BASH_ENV", names.display()).config("pass_env = ['BASH_ENV']"), &[]);
        assert_has(&said[0], &["42\n42"]);
        assert_has(&said[1], &["Hello, Ada"]);
    });
}

#[test]
fn chromium_reaches_the_app_on_two_ports_and_a_script_cdn_in_a_grading_and_in_a_replay() {
    on_each(&[SYSTEMS[2], SYSTEMS[3], SYSTEMS[4]], |_| {
        let page = "<script src=http://localhost:8123/api.js></script><script src=http://cdn.jsdelivr.net/a.js></script>\
                    <img src=https://tracker.test/dot.gif><script>document.title = api + cdn</script>";
        let init = "python3 -m http.server 8123 & until curl -s localhost:8123; do sleep 0.05; done; exec python3 -m http.server $PORT";
        let app = format!(
            "echo '{page}' > index.html; echo 'api = \"API and \"' > api.js; echo '{init}' > init.sh; {}",
            build("+")
        );
        let check =
            "await page.goto(\"/\"); await expect(page).toHaveTitle(\"API and CDN\"); await fetch(APP_URL);";
        let mut passing = verdict(9, 8, true);
        passing["items"][0]["check"] = json!("title.mjs");
        let hand_over = format!(
            "mkdir -p .sprintdeck/out/checks; {}; {}",
            put("checks/title.mjs", check),
            graded(passing)
        );
        let cast = Cast::new().runs(Step::Build, app).on(Step::Grade, move |scene| {
            let url =
                scene.told.split("answers at ").nth(1).and_then(|rest| rest.split([' ', ',', '\n']).next());
            match scene.replies {
                0 => Reply::call("browser_navigate", json!({"url": url.unwrap().trim_end_matches('.')})),
                1 => Reply::bash(&hand_over),
                _ => Reply::done(),
            }
        });
        let cdn = Site::start(|_| (200, "text/javascript", "cdn = 'CDN'".into()));
        // Chromium trusts no certificate from a variable, so this proxy of the user's serves plain HTTP.
        let rig = Rig::with(cast)
            .with_playwright()
            .env("http_proxy", format!("127.0.0.1:{}", cdn.port))
            .env("no_proxy", "127.0.0.1");
        rig.write(&rig.criteria, format!("browser = true\n{CRITERIA}"));

        assert_eq!(rig.run(&[]), 0);
        assert_has(
            rig.scenes(Step::Grade)[1].result(),
            &["API and CDN", "refused a connection to tracker.test"],
        );
        assert_eq!(rig.status()["refused_hosts"], json!(["tracker.test"]));
        assert_has(&rig.cli(&["replay"]), &["1 check"]);
    });
}
