//! Answers the app on a port of its sandbox's loopback.

use std::sync::Arc;

use color_eyre::eyre::{Result, WrapErr};
use futures_util::TryFutureExt;
use http_body_util::{BodyExt, Limited};
use hyper::{Method, Request, StatusCode, body::Incoming, header::HeaderMap};
use tokio::{net::TcpStream, sync::watch};

use super::{
    call::{Call, Upstream, only},
    kind::AppApiKind,
    refusal::ApiRefusal,
    request::AppRequest,
};
use crate::{
    agent::{Meter, builtin::provider},
    run::{Pause, RoleConfig},
    sandbox::{Policy, Port, Response, Sandbox, StandIns, serve_http},
    settings::Config,
};

const LARGEST_REQUEST: usize = 32 << 20;

/// For one sandbox.
pub struct AppApi {
    upstream: Arc<Upstream>,
    port: Port,
    stand_in: String,
}

impl AppApi {
    /// `in_use` is dropped once the sandbox has closed and every call is booked.
    pub fn new(
        chosen: &RoleConfig,
        config: &Config,
        meter: Meter,
        on_over_budget: impl Fn(Pause) -> Result<()> + Send + Sync + 'static,
        in_use: watch::Receiver<()>,
    ) -> Result<Self> {
        let (definition, model) = (config.agent(&chosen.agent)?, chosen.model.clone().unwrap_or_default());
        let http = provider::http(&definition)?;
        let upstream = Arc::new(Upstream {
            kind: AppApiKind::of(&definition)?,
            secrets: http.secrets(),
            http,
            info: config.model(&model),
            model,
            meter,
            on_over_budget: Box::new(on_over_budget),
            _in_use: in_use,
        });
        Ok(Self { upstream, port: Port::reserve()?, stand_in: StandIns::unique() })
    }

    /// The names are no vendor's, since `ANTHROPIC_API_KEY` would change who pays for Claude Code.
    pub async fn open_sandbox(self, mut policy: Policy) -> Result<Sandbox> {
        let port = self.port.number;
        policy.env.extend([
            ("AI_BASE_URL".to_owned(), format!("http://127.0.0.1:{port}{}", self.upstream.kind.base_path())),
            ("AI_API_KEY".to_owned(), self.stand_in.clone()),
            ("AI_MODEL".to_owned(), self.upstream.model.clone()),
        ]);
        let (sandbox, api) = (Sandbox::open(policy).await?, Arc::new(self));
        let served = sandbox.serve(port, move |stream| api.clone().serve(stream)).await;
        served.wrap_err("cannot serve the app's model in the sandbox")?;
        Ok(sandbox)
    }

    async fn serve(self: Arc<Self>, stream: TcpStream) {
        let explain = |refusal: ApiRefusal| refusal.into_response(self.upstream.kind);
        serve_http(stream, |request| self.answer(request).unwrap_or_else(explain)).await;
    }

    async fn answer(&self, request: Request<Incoming>) -> Result<Response, ApiRefusal> {
        let (Upstream { kind, model, info, .. }, (head, body)) = (&*self.upstream, request.into_parts());
        if !self.has_stand_in(&head.headers) {
            let message = "The key is wrong or missing.\nhint: Read it from AI_API_KEY at each start.";
            return Err(ApiRefusal::new(StatusCode::UNAUTHORIZED, message));
        }
        let endpoint = [kind.base_path(), kind.wire().path()].concat();
        if head.method != Method::POST || head.uri.path() != endpoint {
            return Err(ApiRefusal::new(StatusCode::NOT_FOUND, format!("Only POST {endpoint} is served.")));
        }
        let body = Limited::new(body, LARGEST_REQUEST).collect().await.map_err(|_| {
            let message = format!("The request broke off, or passed {} MiB.", LARGEST_REQUEST >> 20);
            ApiRefusal::new(StatusCode::PAYLOAD_TOO_LARGE, message)
        })?;
        let request = AppRequest::check(*kind, &body.to_bytes(), model, info)?;
        // Any other header could turn on a beta that has a price of its own.
        Call::make(self.upstream.clone(), request, only(&head.headers, &["anthropic-version"])).await
    }

    fn has_stand_in(&self, headers: &HeaderMap) -> bool {
        let header = |name| headers.get(name).and_then(|value| value.to_str().ok());
        let bearer = header("authorization").and_then(|value| value.strip_prefix("Bearer "));
        [bearer, header("x-api-key")].contains(&Some(&self.stand_in))
    }
}
