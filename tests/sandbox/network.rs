//! What a step can connect to. Each test has a network namespace of its own, with nothing in it but loopback.

use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream, UdpSocket};
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixDatagram, UnixListener};

use super::{SOLO, assert_has, outputs, printed, running};
use crate::support::systems::{BOTH_KINDS, SYSTEMS, on_each};
use crate::support::web::{PROXY_PASSWORD, Site};
use crate::support::{cast::build, *};

/// `try EXPRESSION` prints what a line of Python gives, or its error.
const TRY: &str = r#"try() { python3 -c "
from socket import *
try: print('$1:', $2)
except OSError as error: print('$1 failed:', error.strerror)"; }"#;

#[test]
fn no_socket_of_the_users_is_reached_in_any_way() {
    on_each(&SYSTEMS, |system| {
        let folder = tempfile::tempdir().unwrap();
        let [stream, datagram] = ["stream", "datagram"].map(|name| folder.path().join(name));
        let (tcp, udp) =
            (TcpListener::bind("0.0.0.0:5432").unwrap(), UdpSocket::bind("0.0.0.0:5353").unwrap());
        let (named, logger) = (UnixListener::bind(&stream).unwrap(), UnixDatagram::bind(&datagram).unwrap());
        let hidden = UnixListener::bind_addr(&SocketAddr::from_abstract_name("users").unwrap()).unwrap();
        let attempts = [
            "socket().connect(('127.0.0.1', 5432))".to_owned(),
            "socket().connect(('127.0.0.2', 5432))".into(),
            "socket().connect(('0.0.0.0', 5432))".into(),
            "socket(AF_INET6).connect(('::ffff:127.0.0.1', 5432))".into(),
            "socket().sendto(b'x', MSG_FASTOPEN, ('127.0.0.1', 5432))".into(),
            "socket(AF_UNIX).connect('\\0users')".into(),
            format!("socket(AF_UNIX).connect('{}')", stream.display()),
            "socket(AF_UNIX).connect('link')".into(),
            format!("socket(AF_UNIX, SOCK_DGRAM).sendto(b'x', '{}')", datagram.display()),
            format!("socketpair(AF_UNIX, SOCK_DGRAM)[0].sendto(b'x', '{}')", datagram.display()),
        ];
        let script: String = attempts.iter().map(|attempt| format!("try it \"{attempt}\"; ")).collect();
        let send = "try udp \"socket(AF_INET, SOCK_DGRAM).sendto(b'x', ('127.0.0.1', 5353))\"";
        let rig = running(&[&format!("{TRY}; ln -s {} link; {script} {send}; rm link", stream.display())]);

        let said = &outputs(&rig, &[])[0];
        assert_eq!(said.matches("it failed").count(), attempts.len(), "{said}");
        tcp.set_nonblocking(true).and(udp.set_nonblocking(true)).and(logger.set_nonblocking(true)).unwrap();
        assert!(tcp.accept().is_err() && udp.recv(&mut [0]).is_err() && logger.recv(&mut [0]).is_err());
        assert!(
            [named, hidden]
                .iter()
                .all(|socket| socket.set_nonblocking(true).is_ok() && socket.accept().is_err())
        );
        assert_eq!(rig.log().contains("does not keep agents from"), !system.namespaces, "{}", rig.log());
    });
}

#[test]
fn a_step_reaches_its_own_servers_on_any_port_and_socket() {
    on_each(&SYSTEMS, |_| {
        let users = Site::saying("the user's");
        let exchange = "python3 - <<'END'
import os, socket
for family, address in [(socket.AF_INET, ('127.0.0.1', 0)), (socket.AF_INET, ('0.0.0.0', 3000)), (socket.AF_UNIX, 'own.sock'),
                        (socket.AF_UNIX, os.environ['TMPDIR'] + '/own'), (socket.AF_UNIX, '\\0own')]:
    server, client = socket.socket(family), socket.socket(family)
    server.bind(address); server.listen(); client.settimeout(60); client.connect(server.getsockname())
    server.accept()[0].send(b'hello'); print(client.recv(9))
os.remove('own.sock')
END";
        let same_port = format!(
            "echo own > page; python3 -m http.server {0} >/dev/null 2>&1 & until curl -s localhost:{0}/page; do sleep 0.05; done",
            users.port
        );
        let said = outputs(&running(&[exchange, &same_port]), &[]);
        assert_eq!(said[0].matches("hello").count(), 5, "{}", said[0]);
        assert!(said[1].starts_with("own") && users.visits(|_| ()).is_empty(), "{}", said[1]);
    });
}

#[test]
fn registries_are_reached_through_the_users_proxy_and_other_hosts_are_refused_with_the_reason() {
    on_each(&SYSTEMS, |_| {
        let site = Site::saying("a page");
        let rig = running(&[
            "node -e 'fetch(\"https://registry.npmjs.org/a\").then((got) => got.text()).then(console.log)'; env",
            r#"printf 'CONNECT *:443 HTTP/1.1\r\n\r\n' > /dev/tcp/127.0.0.1/${https_proxy##*:}; curl -sS https://other.test/"#,
            "curl -sS http://other.test/",
            "curl -sS https://allowed.test/ https://a.wild.test/",
            &format!("curl -sS --noproxy '' http://localhost:{}/", site.port),
        ]);
        let names = ["registry.npmjs.org", "other.test", "allowed.test", "a.wild.test"];
        let rig = rig
            .behind_proxy(&names.map(|name| (name, site.port)))
            .config("[sandbox]\nallow = ['*.wild.test']");

        let said = outputs(&rig, &["--allow", "https://allowed.test/docs"]);
        assert!(said[0].starts_with("a page") && !said[0].contains(PROXY_PASSWORD), "{}", said[0]);
        for refused in &said[1..3] {
            assert_has(refused, &["refused a connection to other.test", "sprintdeck allow other.test"]);
        }
        assert_eq!(said[3].trim(), "a pagea page");
        assert_has(&said[4], &[&format!("sprintdeck allow localhost:{}", site.port)]);
        assert_eq!(site.visits(|request| request.headers["host"].clone()), [names[0], names[2], names[3]]);
        assert_eq!(rig.status()["refused_hosts"][0], "other.test");
        assert_eq!(rig.log().matches("The sandbox refused other.test").count(), 1);
    });
}

/// Tries both until they answer, within one command.
fn waiting_for(site: &Site, database: &Site) -> Rig {
    let until = |url: &str| format!("until curl -sf {url}; do sleep 0.05; done");
    let command =
        format!("{}; {}", until("https://api.test/"), until(&format!("localhost:{}", database.port)));
    Rig::with(Cast::new().runs(Step::Build, format!("{command}; {}", build("+"))))
        .behind_proxy(&[("api.test", site.port)])
}

#[test]
fn allow_lets_a_host_and_a_local_port_through_in_mid_command_and_lasts() {
    on_each(&BOTH_KINDS, |_| {
        let (site, database) = (Site::saying("the API. "), Site::saying("the database"));
        let rig = waiting_for(&site, &database);
        let engine = rig.start(&SOLO);
        rig.wait_status("the refusal", |status| status["refused_hosts"][0] == "api.test");
        assert_has(&rig.cli(&["status"]), &["api.test. To let one through: sprintdeck allow HOST"]);
        assert_has(&rig.try_cli(&["allow", "localhost"]).stderr, &["name one port"]);
        rig.cli(&["allow", "api.test", &database.port.to_string()]);
        assert_eq!(engine.wait(), 0);
        assert_has(&printed(&rig)[0], &["the API. the database"]);
        assert_eq!(rig.status()["refused_hosts"], serde_json::json!([]));

        rig.cli(&["continue", "Once more", "--headless"]);
        assert_eq!(site.visits(|_| ()).len(), 2, "a later engine forgot the host");
    });
}

#[test]
fn a_refusal_shows_on_the_screen_where_one_key_lets_it_through() {
    offline(|| {
        let (site, database) = (Site::saying("the API. "), Site::saying("the database"));
        let rig = waiting_for(&site, &database).config(&format!("[sandbox]\nallow = [{}]", database.port));
        let engine = rig.start(&SOLO);
        rig.state("running");
        let screen = rig.terminal(&["attach"], terminal::WIDE);
        screen.see("The sandbox refused api.test. Press H to allow it.").press("H");
        assert_eq!(engine.wait(), 0);
        assert_has(&printed(&rig)[0], &["the API. the database"]);
    });
}

#[test]
fn an_open_network_is_the_machines_but_its_unix_sockets_stay_closed() {
    on_each(&[SYSTEMS[0], SYSTEMS[2], SYSTEMS[3], SYSTEMS[4]], |_| {
        let (site, folder) = (Site::saying("a page"), tempfile::tempdir().unwrap());
        let _socket = UnixListener::bind(folder.path().join("socket")).unwrap();
        let rig = running(&[
            &format!("curl -sS https://other.test/ localhost:{}", site.port),
            &format!("{TRY}; try it \"socket(AF_UNIX).connect('{}/socket')\"", folder.path().display()),
        ]);
        let rig = rig.behind_proxy(&[("other.test", site.port)]).config("[sandbox]\nnetwork = 'open'");
        let said = outputs(&rig, &[]);
        assert!(said[0].trim() == "a pagea page" && said[1].contains("it failed"), "{said:?}");
        assert_has(&rig.log(), &["since the network is open"]);
    });
}

#[test]
fn the_operator_reaches_each_port_of_the_app_that_they_try() {
    on_each(&BOTH_KINDS, |_| {
        let init =
            "echo 'python3 -m http.server 8123 & exec python3 -m http.server -b 127.0.0.1 $PORT' > init.sh";
        let rig = Rig::with(Cast::new().runs(Step::Build, format!("{init}; {}", build("+"))));
        let _engine = rig.start_to_verdict(&[]);
        let said = rig.cli(&["try"]);
        for address in [said.split("http://").nth(1).unwrap().split(' ').next().unwrap(), "localhost:8123"] {
            let mut stream = wait_for(address, || TcpStream::connect(address).ok());
            let mut page = String::new();
            stream
                .write_all(b"GET /add.sh HTTP/1.0\r\n\r\n")
                .and_then(|()| stream.read_to_string(&mut page))
                .unwrap();
            assert_has(&page, &["200 OK", "$1"]);
        }
    });
}

#[test]
fn a_bad_sandbox_setting_is_refused_with_its_line() {
    for (line, cause) in [
        ("allow = ['two words']", "not a host name"),
        ("memory_gb = 0", "gigabytes"),
        ("network = 'on'", "`open`"),
    ] {
        let rig = Rig::new().config(&format!("[sandbox]\n{line}"));
        assert_eq!(rig.run(&[]), 2);
        assert_has(&rig.log(), &["config.toml", cause]);
    }
}

#[test]
fn an_open_network_still_has_its_resolver_after_the_file_is_replaced() {
    offline(|| {
        let rig = running(&[
            "until grep second /etc/resolv.conf; do cat /etc/resolv.conf; touch $TMPDIR/seen; sleep 0.05; done",
        ]);
        let file = rig.write("resolve/resolv.conf", "# first\n");
        rig.write("etc/placeholder", "");
        std::os::unix::fs::symlink("/run/resolve/resolv.conf", rig.root.join("etc/resolv.conf")).unwrap();
        let rig = rig.config("[sandbox]\nnetwork = 'open'").env("TMPDIR", "/run");
        let system = "mount -t tmpfs run /run && mkdir /run/resolve && mount --bind resolve /run/resolve \
                      && mount -t overlay -o lowerdir=etc:/etc etc /etc && exec \"$@\"";
        let args = [
            &["--mount", "sh", "-c", system, "sh", BINARY][..],
            &rig.run_args(&["--headless", "--mode", "solo"]),
        ]
        .concat();
        let engine = Process::spawn(rig.command("unshare", &args).stdout(std::process::Stdio::null()));
        let has_looked = || {
            std::fs::read_dir(format!("/proc/{}/root/run", engine.id()))
                .unwrap()
                .flatten()
                .any(|step| step.path().join("seen").exists())
        };
        wait_until("the first look", has_looked);
        std::fs::rename(rig.write("resolve/new", "# second\n"), file).unwrap();
        assert_eq!(engine.wait(), 0);
        assert_has(&printed(&rig)[0], &["# first", "# second"]);
    });
}

#[test]
fn a_refusal_leaves_the_screen_once_the_work_has_moved_on() {
    offline(|| {
        let plan = |scene: &Scene| {
            scene.run(&[&format!("curl -s https://unwanted.test; {}", scene.usual_command())])
        };
        let rig = Rig::with(Cast::new().on(Step::Plan, plan));
        let _engine = rig.start(&["--gates", "all"]);
        rig.gate("plan");
        let screen = rig.terminal(&["attach"], terminal::WIDE);
        screen.see("The sandbox refused unwanted.test");
        rig.approve(&["plan"]);
        screen.see("approve and build").see_no("The sandbox refused");
        assert_eq!(rig.status()["refused_hosts"][0], "unwanted.test");
    });
}
