//! An npm registry on loopback with the packed copies of the pinned packages, for the real npx to install from.

use std::net::{TcpListener, TcpStream};
use std::{fs, io, thread};

use serde_json::{Value, json};

use super::model::http::Connection;
use super::tools;

/// Its address. It lasts as long as the test's process.
pub fn start() -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    thread::spawn(move || {
        listener.incoming().flatten().for_each(|stream| drop(thread::spawn(|| serve(stream))))
    });
    url
}

fn serve(stream: TcpStream) -> io::Result<()> {
    let url = format!("http://{}", stream.local_addr()?);
    let mut connection = Connection::new(stream)?;
    loop {
        let name = connection.receive()?.path[1..].replace("%2f", "/");
        if name.ends_with(".tgz") {
            connection.begin(200, "application/octet-stream", &[])?;
            connection.chunk(&fs::read(tools::folder().join(name))?)?;
            connection.end()?;
        } else if let Some(listing) = listing(&name, &url) {
            connection.json(200, &[], &listing)?;
        } else {
            connection.json(404, &[], &json!({}))?;
        }
    }
}

fn listing(name: &str, url: &str) -> Option<Value> {
    let manifest = tools::folder().join("node_modules").join(name).join("package.json");
    let mut manifest: Value = fs::read_to_string(manifest).ok()?.parse().ok()?;
    let version = manifest["version"].as_str()?.to_owned();
    let file = format!("{}-{version}.tgz", name.trim_start_matches('@').replace('/', "-"));
    manifest["dist"] = json!({"tarball": format!("{url}/{file}")});
    Some(json!({"name": name, "dist-tags": {"latest": version}, "versions": {&version: manifest}}))
}
