//! The client side of MCP, over servers that run in a step's sandbox.

use std::time::{Duration, Instant};

use base64::prelude::{BASE64_STANDARD, Engine};
use color_eyre::eyre::{Result, eyre};
use futures_util::future::try_join_all;
use rmcp::{
    RoleClient, ServiceExt,
    model::{CallToolRequestParams, Tool},
    service::RunningService,
    transport::async_rw::AsyncRwTransport,
};
use serde_json::{Value, json};

use super::worked_on_a_page;
use crate::{
    model::ToolSpec,
    sandbox::{Grants, Launch, Sandbox},
    settings::McpServer,
    tools::program::{LINE_LIMIT, Program},
};

/// A server that starts through npx may have to download itself first.
pub const START_LIMIT: Duration = Duration::from_secs(180);
/// The longest tool name that every model API takes.
const NAME_LIMIT: usize = 64;
/// How our browser tools mark a failure that has pictures.
const FAILED: &str = "sprintdeck/failed";

/// Dropping it ends the servers.
pub struct Servers {
    connections: Vec<Connection>,
    offers: Vec<Offer>,
}

struct Connection {
    name: String,
    service: RunningService<RoleClient, ()>,
    program: Program,
}

/// A tool under the name by which the model knows it.
struct Offer {
    name: String,
    connection: usize,
    tool: Tool,
}

#[derive(Debug, Default)]
pub struct CallResult {
    pub ok: bool,
    pub text: String,
    pub images: Vec<Vec<u8>>,
    pub used_browser: bool,
}

/// What the sandbox must open for these servers.
pub fn grants(servers: &[McpServer]) -> Grants {
    let needs =
        |server: &McpServer| [Program::grants(&server.command).readable, server.readable.clone()].concat();
    Grants { readable: servers.iter().flat_map(needs).collect(), ..Grants::default() }
}

impl Servers {
    /// A tool keeps its own name unless that is `taken`, or an earlier server has it.
    pub async fn start(servers: &[McpServer], taken: &[&str], sandbox: &Sandbox) -> Result<Self> {
        let started = try_join_all(servers.iter().map(|server| connect(server, sandbox))).await?;
        let (mut connections, mut offers) = (Vec::new(), Vec::<Offer>::new());
        for (connection, tools) in started {
            for tool in tools {
                let is_free = |name: &String| {
                    !taken.contains(&&**name) && offers.iter().all(|offer| offer.name != *name)
                };
                let names = [tool.name.to_string(), format!("{}_{}", connection.name, tool.name)];
                let name = names.map(|name| fit_name(&name)).into_iter().find(is_free);
                offers.extend(name.map(|name| Offer { name, connection: connections.len(), tool }));
            }
            connections.push(connection);
        }
        Ok(Self { connections, offers })
    }

    pub fn specs(&self) -> Vec<ToolSpec> {
        let spec = |offer: &Offer| ToolSpec {
            name: offer.name.clone(),
            description: offer.tool.description.as_deref().unwrap_or_default().to_owned(),
            schema: Value::Object((*offer.tool.input_schema).clone()),
        };
        self.offers.iter().map(spec).collect()
    }

    pub fn offers(&self, name: &str) -> bool {
        self.offers.iter().any(|offer| offer.name == name)
    }

    /// Any failure comes back as an outcome, since the model is the one to act on it.
    pub async fn call(&self, name: &str, input: Value) -> CallResult {
        let failure = |text| CallResult { text, ..CallResult::default() };
        let Some(offer) = self.offers.iter().find(|offer| offer.name == name) else {
            return failure(format!("There is no tool named {name}."));
        };
        let Value::Object(arguments) = input else {
            return failure("The input must be a JSON object.".to_owned());
        };
        let Connection { name: server, service, program } = &self.connections[offer.connection];
        match service
            .call_tool(CallToolRequestParams::new(offer.tool.name.clone()).with_arguments(arguments))
            .await
        {
            Ok(result) => {
                let (text, images) = read_content(&json!(result.content));
                let structured = result.structured_content.filter(|_| text.is_empty());
                let is_error = result.is_error == Some(true);
                let used_browser = !is_error && worked_on_a_page(&offer.tool.name, &text);
                CallResult {
                    ok: !is_error && json!(result.meta)[FAILED] != true,
                    text: structured.map_or(text, |value| value.to_string()),
                    images,
                    used_browser,
                }
            }
            Err(_) if service.is_transport_closed() => {
                failure(format!("The MCP server {server} has stopped: {}", program.stderr_tail()))
            }
            Err(error) => failure(format!("The MCP server {server} refused the call: {error}")),
        }
    }
}

async fn connect(server: &McpServer, sandbox: &Sandbox) -> Result<(Connection, Vec<Tool>)> {
    let began = Instant::now();
    let launch = Launch::new(&server.command, &server.args);
    let launch = server.env.iter().fold(launch, |launch, (name, value)| launch.env(name, value));
    let (program, input, output) = Program::start(sandbox, launch).await?;
    let greet = async {
        let transport = AsyncRwTransport::new_client(output, input).with_max_line_length(LINE_LIMIT);
        let service = ().serve(transport).await.ok()?;
        let tools = service.list_all_tools().await.ok()?;
        tracing::debug!(server = server.name, tools = tools.len(), took = ?began.elapsed(), "MCP server started");
        Some((service, tools))
    };
    let name = server.name.clone();
    match tokio::time::timeout(START_LIMIT, greet).await {
        Ok(Some((service, tools))) => Ok((Connection { name, service, program }, tools)),
        _ => Err(eyre!("the MCP server {name} did not start: {}", program.stderr_tail())),
    }
}

fn fit_name(name: &str) -> String {
    name.chars()
        .map(|c| if c.is_ascii_alphanumeric() || c == '-' { c } else { '_' })
        .take(NAME_LIMIT)
        .collect()
}

/// The text and the pictures of a tool's result: a string, or blocks as MCP, ACP and Claude Code write them.
pub fn read_content(content: &Value) -> (String, Vec<Vec<u8>>) {
    let blocks = content.as_array().into_iter().flatten();
    let blocks = blocks.map(|block| block.get("content").or(block.get("resource")).unwrap_or(block));
    let texts = blocks.clone().filter_map(|block| block["text"].as_str().or(block["uri"].as_str()));
    let images = blocks.filter(|block| block["type"] == "image");
    let images = images.filter_map(|image| image["data"].as_str().or(image["source"]["data"].as_str()));
    let text = content.as_str().into_iter().chain(texts).collect::<Vec<_>>().join("\n");
    (text, images.filter_map(|data| BASE64_STANDARD.decode(data).ok()).collect())
}
