//! The engine's handle on the processes, files and network of one step.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Read};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream as StdUnixStream;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Instant;

use color_eyre::eyre::{Result, WrapErr, bail};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpStream, UnixStream};
use tokio::process::Command;
use tokio::sync::Mutex;
use tokio::task::spawn_blocking;
use tokio_util::sync::{CancellationToken, DropGuard};
use tracing::debug;

use super::client::ExecutorClient;
use super::launch::{Child, Launch};
use super::limits::Watchdog;
use super::network::{Api, Bridge, Loopback, LoopbackKind, Proxy, StandIns};
use super::notices::Notices;
use super::policy::Policy;
use super::port::Port;
use super::setup::SandboxSetup;
use super::tool_settings::{ToolSettings, is_network_variable};
use super::wire::{self, HELPER_NAME, Program};
use super::{env, os};

/// In the temporary folder.
const CERTIFICATES: &str = "certificates.pem";

/// Cheap to clone. Closing it, dropping the last clone or the engine's death ends every process in it.
#[derive(Clone)]
pub struct Sandbox(Arc<Shared>);

struct Shared {
    workdir: PathBuf,
    temp: PathBuf,
    port: Port,
    /// The names in `Policy::env`.
    fixed_variables: Vec<String>,
    executor: Arc<ExecutorClient>,
    loopback: Arc<Loopback>,
    proxy: Option<(Arc<Proxy>, Port)>,
    network_variables: BTreeMap<String, String>,
    notices: Notices,
    /// Ends the engine's tasks for this step.
    tasks: DropGuard,
    /// The reaper ends the step when this closes.
    lifeline: UnixStream,
    reaper: Mutex<tokio::process::Child>,
}

impl Sandbox {
    pub async fn open(mut policy: Policy) -> Result<Self> {
        if policy.enforce {
            let features = match policy.features {
                Some(features) => features,
                None => *policy.features.insert(spawn_blocking(os::features).await?),
            };
            os::support_with(features).require()?;
        }
        Self::start(policy).await.wrap_err("cannot start the sandbox")
    }

    async fn start(policy: Policy) -> Result<Self> {
        let began = Instant::now();
        let (policy, setup) =
            spawn_blocking(move || SandboxSetup::plan(&policy).map(|setup| (policy, setup))).await??;
        let network = policy.network.clone().filter(|_| policy.enforce);
        let (port, proxy_port) = (Port::reserve()?, network.as_ref().map(|_| Port::reserve()).transpose()?);
        let mut variables = ToolSettings::of_user().variables_for_step();
        let proxy_number = proxy_port.as_ref().map(|port| port.number);
        variables.extend(env::for_step(&policy, &setup.home.path, &setup.temp, port.number, proxy_number));
        let needs_certificates = network.as_ref().is_some_and(Proxy::needs_certificates);
        if needs_certificates {
            variables.extend(Proxy::trust_variables(&setup.temp.join(CERTIFICATES)));
        }
        let network_variables = variables.iter().filter(|(name, _)| is_network_variable(name));
        let network_variables =
            network_variables.map(|(name, value)| (name.clone(), value.clone())).collect();
        let (control, their_control) = StdUnixStream::pair()?;
        let (lifeline, their_lifeline) = StdUnixStream::pair()?;
        let reaper = Command::new(&policy.helper)
            .arg0(HELPER_NAME)
            .env_clear()
            .envs(variables)
            .current_dir("/")
            .stdin(OwnedFd::from(their_control))
            .stdout(OwnedFd::from(their_lifeline))
            .stderr(std::process::Stdio::null())
            .spawn()?;
        let mut lifeline = wire::into_async(lifeline)?;
        set_up(&mut lifeline, &setup).await?;

        let (executor, notices) =
            (Arc::new(ExecutorClient::new(wire::into_async(control)?)), Notices::default());
        let tasks = CancellationToken::new().drop_guard();
        let loopback =
            supervise(&policy, &setup, reaper.id().unwrap_or_default(), &executor, &notices, tasks.token());
        let proxy = match network.zip(proxy_port) {
            Some((network, port)) => {
                Some((Proxy::start(network, loopback.clone(), notices.clone(), port.number).await?, port))
            }
            None => None,
        };
        let (confined, took) = (policy.enforce, began.elapsed());
        debug!(port = port.number, workdir = ?policy.workdir, confined, ?took, "sandbox opened");
        let (workdir, temp, reaper) = (policy.workdir, setup.temp, Mutex::new(reaper));
        let sandbox = Self(Arc::new(Shared {
            workdir,
            temp,
            port,
            fixed_variables: policy.env.into_iter().map(|(name, _)| name).collect(),
            executor,
            loopback,
            proxy,
            network_variables,
            notices,
            tasks,
            lifeline,
            reaper,
        }));
        if needs_certificates {
            sandbox.write_certificates().await?;
        }
        Ok(sandbox)
    }

    pub fn workdir(&self) -> &Path {
        &self.0.workdir
    }

    /// The step's `TMPDIR`, which is removed when the step ends.
    pub fn temp_dir(&self) -> &Path {
        &self.0.temp
    }

    /// The step's `PORT`: free when the step began, and given to no other step while this one lasts.
    pub fn port(&self) -> u16 {
        self.0.port.number
    }

    /// What has happened since the last call that the step's agent should know: refusals, and limits.
    pub fn take_notices(&self) -> Vec<String> {
        self.0.notices.take()
    }

    /// Waits until there are some. Cancel-safe.
    pub async fn next_notices(&self) -> Vec<String> {
        self.0.notices.next().await
    }

    pub async fn spawn(&self, mut launch: Launch) -> io::Result<Child> {
        let api = self.0.proxy.as_ref().map(|(proxy, _)| proxy).zip(launch.api.take());
        if let Some((proxy, api)) = &api {
            self.lead_through_proxy(proxy, api, &mut launch).await.map_err(io::Error::other)?;
        }
        let (their_stdin, stdin) = launch.stdin.into_input()?;
        let (their_stdout, stdout) = launch.stdout.into_output()?;
        let (their_stderr, stderr) = match launch.stderr {
            Some(stderr) => stderr.into_output()?,
            None => (their_stdout.try_clone()?, None),
        };
        debug!(port = self.port(), program = ?launch.program, "starting program");
        let cwd = self.workdir().join(launch.cwd);
        let program = Program { name: launch.program, args: launch.args, env: launch.env, cwd };
        let grant = api.map(|(proxy, api)| proxy.grant(api));
        let (executor, id) =
            self.0.executor.spawn(program, [their_stdin, their_stdout, their_stderr]).await?;
        grant.inspect(|grant| grant.set_launched(id));
        Ok(Child { stdin, stdout, stderr, executor, status: None })
    }

    /// For the secrets of a program that is started with `Launch::api`.
    pub fn stand_ins(&self) -> StandIns {
        StandIns::new(self.0.proxy.is_some())
    }

    async fn lead_through_proxy(&self, proxy: &Arc<Proxy>, api: &Api, launch: &mut Launch) -> Result<()> {
        proxy.prepare_for(api).await;
        if api.is_intercepted() {
            self.write_certificates().await?;
            let trust = Proxy::trust_variables(&self.temp_dir().join(CERTIFICATES));
            launch.env.extend(trust.map(|(name, value)| (name.into(), value.into())));
        }
        if self.0.loopback.is_shared() && api.hosts.iter().any(|host| host.local_port().is_some()) {
            // The proxy cannot answer on a port that the API itself has.
            launch.env.extend(["NO_PROXY", "no_proxy"].map(|name| (name.into(), "".into())));
        }
        Ok(())
    }

    /// The step's proxy and certificates, for a program that does not inherit its environment.
    pub fn network_variables(&self) -> &BTreeMap<String, String> {
        &self.0.network_variables
    }

    /// Whether a program must take this variable from the sandbox, whatever the user's settings say.
    pub fn overrides(&self, variable: &str) -> bool {
        ["TMPDIR", "PORT"].contains(&variable)
            || self.0.fixed_variables.iter().any(|name| name == variable)
            || (self.0.proxy.is_some() && is_network_variable(variable))
    }

    async fn write_certificates(&self) -> Result<()> {
        let Some((proxy, _)) = &self.0.proxy else { return Ok(()) };
        let file = self.temp_dir().join(CERTIFICATES);
        // An agent may have emptied its temporary folder since the last process.
        if self.open_file(&file).await.is_err() {
            self.write(file, proxy.bundle().await?.as_bytes()).await?;
        }
        Ok(())
    }

    /// Answers each connection that the step makes to this port of its loopback, for as long as the step lasts.
    pub async fn serve<F: Future<Output = ()> + Send + 'static>(
        &self,
        port: u16,
        answer: impl Fn(TcpStream) -> F + Clone + Send + 'static,
    ) -> io::Result<()> {
        self.0.loopback.serve(port, answer).await
    }

    /// A bridge by which this step can reach the servers of another.
    pub fn bridge(&self) -> Bridge {
        Bridge::new(Some(self.0.loopback.clone()))
    }

    /// Leads the bridge to each port on which this step listens now.
    pub async fn expose(&self, bridge: &Bridge) -> io::Result<()> {
        bridge.lead_to(&self.0.loopback).await
    }

    /// Opens a regular file for reading, with the step's own rights.
    pub async fn open_file(&self, path: impl AsRef<Path>) -> io::Result<File> {
        self.0.executor.open(self.workdir().join(path)).await
    }

    /// Reads a whole file. One of more than `limit` bytes is refused with `ErrorKind::FileTooLarge`.
    pub async fn read(&self, path: impl AsRef<Path>, limit: u64) -> io::Result<Vec<u8>> {
        let file = self.open_file(path).await?;
        let size = file.metadata()?.len();
        if size > limit {
            let message = format!("it holds {size} bytes, and the limit is {limit}");
            return Err(io::Error::new(io::ErrorKind::FileTooLarge, message));
        }
        let mut bytes = Vec::new();
        spawn_blocking(move || file.take(limit).read_to_end(&mut bytes).map(|_| bytes)).await?
    }

    /// Replaces a file all at once, with the step's own rights. It keeps its mode, and folders are created.
    pub async fn write(&self, path: impl AsRef<Path>, bytes: &[u8]) -> io::Result<()> {
        self.0.executor.write(self.workdir().join(path), bytes).await
    }

    /// Kills every process of the step, however it detached itself, and waits until all are gone.
    pub async fn close(&self) {
        let began = Instant::now();
        self.0.tasks.token().cancel();
        // Either call fails only if the reaper is gone already.
        let _ = rustix::net::shutdown(&self.0.lifeline, rustix::net::Shutdown::Write);
        let ended = self.0.reaper.lock().await.wait().await;
        if ended.is_ok_and(|status| status.code().is_none()) {
            let _ = spawn_blocking(super::end_leftovers).await;
        }
        debug!(port = self.port(), took = ?began.elapsed(), "sandbox closed");
    }
}

/// Starts what the engine does for a step while it lasts: the caps, and where needed the checks of its system calls.
fn supervise(
    policy: &Policy,
    setup: &SandboxSetup,
    reaper: u32,
    executor: &Arc<ExecutorClient>,
    notices: &Notices,
    closed: &CancellationToken,
) -> Arc<Loopback> {
    let Some(confinement) = &setup.confinement else {
        return Loopback::new(LoopbackKind::Shared, executor.clone(), closed.clone());
    };
    let (network, told) = (policy.network.clone(), notices.clone());
    let supervisor = os::Supervisor::new(confinement, reaper, move |host| {
        network.iter().for_each(|network| {
            drop(Proxy::report(network, &told, &host, "it is not this step's own server"))
        });
    });
    let kind = match &supervisor {
        _ if confinement.open_network => LoopbackKind::Shared,
        _ if confinement.features.namespaces => LoopbackKind::Private,
        Some(supervisor) => LoopbackKind::Supervised(supervisor.clone()),
        None => LoopbackKind::Shared,
    };
    let loopback = Loopback::new(kind, executor.clone(), closed.clone());
    let folders =
        [&policy.cache, &policy.workdir, &setup.temp].into_iter().chain(&policy.downloads).cloned().collect();
    loopback.spawn(Watchdog::new(confinement, reaper, folders, notices.clone()).watch(executor.clone()));
    if let Some(supervisor) = supervisor {
        let executor = executor.clone();
        loopback.spawn(async move {
            while executor.next_supervision().await.is_some_and(|listener| supervisor.watch(listener).is_ok())
            {
            }
        });
    }
    loopback
}

async fn set_up(lifeline: &mut UnixStream, setup: &SandboxSetup) -> Result<()> {
    lifeline.write_all(format!("{}\n", serde_json::to_string(setup)?).as_bytes()).await?;
    match BufReader::new(lifeline).lines().next_line().await? {
        Some(answer) if answer.is_empty() => Ok(()),
        Some(problem) => bail!(problem),
        None => bail!("its helper process ended without reporting an error"),
    }
}
