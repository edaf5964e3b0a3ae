//! Maven's settings. A step gets the user's mirrors and nothing else.

use reqwest::Url;
use roxmltree::{Document, Node};

use super::{ToolSettings, basic};

pub fn clean(text: &str, settings: &mut ToolSettings) -> Option<String> {
    let document = Document::parse(text).ok()?;
    let all = |tag: &'static str| document.descendants().filter(move |node| node.has_tag_name(tag));
    let mut mirror = |mirror: Node| {
        let [id, of, url] = ["id", "mirrorOf", "url"].map(|tag| field(mirror, tag, settings));
        let mut url = Url::parse(&settings.take_registries(&url?)).ok()?;
        let server = all("server").find(|server| field(*server, "id", settings) == id);
        let login = server
            .and_then(|server| field(server, "username", settings).zip(field(server, "password", settings)));
        if let Some((user, password)) = login {
            settings.add_login(url.clone(), basic(&user, &password));
        }
        let mut address = url.to_string();
        if settings.logins.iter().any(|login| login.url.origin() == url.origin()) {
            // Java takes no certificates from a variable, so the proxy is the one to speak HTTPS.
            let port = url.port_or_known_default();
            let _ = (url.set_scheme("http"), url.set_port(port));
            address = url.to_string();
        }
        let [id, of, address] =
            [id?, of?, address].map(|text| text.replace('&', "&amp;").replace('<', "&lt;"));
        Some(format!("<mirror><id>{id}</id><mirrorOf>{of}</mirrorOf><url>{address}</url></mirror>\n"))
    };
    let mirrors: String = all("mirror").filter_map(&mut mirror).collect();
    Some(format!("<settings><mirrors>\n{mirrors}</mirrors></settings>\n"))
}

fn field(node: Node, tag: &str, settings: &ToolSettings) -> Option<String> {
    Some(settings.expand(node.children().find(|child| child.has_tag_name(tag))?.text()?.trim()))
}
