//! Just enough HTTP/1.1 to stream a reply, and to break it off at any point.

use std::collections::BTreeMap;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::TcpStream;

use serde_json::Value;

pub struct Incoming {
    pub method: String,
    pub path: String,
    pub headers: BTreeMap<String, String>,
    pub body: Vec<u8>,
}

pub struct Connection(BufReader<TcpStream>);

impl Connection {
    pub fn new(stream: TcpStream) -> io::Result<Self> {
        stream.set_nodelay(true)?;
        Ok(Self(BufReader::new(stream)))
    }

    pub fn receive(&mut self) -> io::Result<Incoming> {
        let mut lines = self.0.by_ref().lines();
        let first = lines.next().ok_or(io::ErrorKind::UnexpectedEof)??;
        let mut words = first.split([' ', '?']).map(str::to_owned);
        let (method, path) = (words.next().unwrap_or_default(), words.next().unwrap_or_default());
        let mut headers = BTreeMap::new();
        while let Some((name, value)) = lines.next().transpose()?.unwrap_or_default().split_once(':') {
            headers.insert(name.to_lowercase(), value.trim().to_owned());
        }
        let mut body = vec![0; headers.get("content-length").and_then(|n| n.parse().ok()).unwrap_or(0)];
        self.0.read_exact(&mut body)?;
        Ok(Incoming { method, path, headers, body })
    }

    pub fn json(&mut self, status: u16, headers: &[(String, String)], body: &Value) -> io::Result<()> {
        self.begin(status, "application/json", headers)?;
        self.chunk(body.to_string().as_bytes())?;
        self.end()
    }

    pub fn begin(&mut self, status: u16, content_type: &str, headers: &[(String, String)]) -> io::Result<()> {
        let mut head = format!(
            "HTTP/1.1 {status} Scripted\r\ncontent-type: {content_type}\r\ntransfer-encoding: chunked\r\n"
        );
        head.extend(headers.iter().map(|(name, value)| format!("{name}: {value}\r\n")));
        self.0.get_mut().write_all((head + "\r\n").as_bytes())
    }

    /// A server-sent event, named after its `type` if it has one.
    pub fn event(&mut self, data: &Value) -> io::Result<()> {
        let name = data["type"].as_str().map(|name| format!("event: {name}\n")).unwrap_or_default();
        self.chunk(format!("{name}data: {data}\n\n").as_bytes())
    }

    pub fn chunk(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.0.get_mut().write_all(&[format!("{:x}\r\n", bytes.len()).as_bytes(), bytes, b"\r\n"].concat())
    }

    pub fn end(&mut self) -> io::Result<()> {
        self.chunk(b"")
    }

    pub fn wait_for_hang_up(&mut self) -> io::Result<()> {
        io::copy(&mut self.0, &mut io::sink()).map(drop)
    }
}
