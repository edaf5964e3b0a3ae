//! Without namespaces, the engine judges each of a step's connections and signals, and opens its terminals.
//!
//! It makes an allowed connection itself, since the step could change the address after it was judged.

use std::ffi::OsStr;
use std::io;
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread;

use rustix::fs::{Mode, OFlags};
use rustix::io::Errno;
use rustix::net::{AddressFamily, Shutdown, SocketAddrAny, SocketAddrUnix, SocketFlags, SocketType};
use rustix::process::{
    Gid, Pid, PidfdFlags, PidfdGetfdFlags, Uid, geteuid, getpgid, pidfd_getfd, pidfd_open,
};

use super::notification::{Answer, Call};
use super::ports::{Ports, Route};
use super::procfs;
use crate::run::Host;
use crate::sandbox::confinement::{Confinement, Level};

const LONGEST_ADDRESS: usize = size_of::<libc::sockaddr_storage>();

pub struct Supervisor {
    reaper: Option<Pid>,
    open_network: bool,
    /// Where the step may connect to Unix sockets.
    writable: Vec<PathBuf>,
    on_refusal: Box<dyn Fn(Host) + Send + Sync>,
    ports: Mutex<Ports>,
}

impl Supervisor {
    /// `None` if the step needs none.
    pub fn new(
        confinement: &Confinement,
        reaper: u32,
        on_refusal: impl Fn(Host) + Send + Sync + 'static,
    ) -> Option<Arc<Self>> {
        (!confinement.features.namespaces).then(|| {
            Arc::new(Self {
                reaper: Pid::from_raw(reaper as i32),
                open_network: confinement.open_network,
                writable: confinement
                    .paths_at(Level::Write)
                    .filter(|path| *path != "/dev/shm")
                    .map(Into::into)
                    .collect(),
                on_refusal: Box::new(on_refusal),
                ports: Mutex::default(),
            })
        })
    }

    /// Answers the calls of one executor and all that it starts, on threads of its own.
    pub fn watch(self: &Arc<Self>, listener: OwnedFd) -> io::Result<()> {
        let (supervisor, listener) = (self.clone(), Arc::new(listener));
        let serve =
            move || std::iter::from_fn(|| Call::next(&listener)).for_each(|call| supervisor.handle(call));
        thread::Builder::new().name("supervisor".into()).spawn(serve).map(drop)
    }

    pub fn redirect(&self, port: u16, to: u16) {
        self.ports().redirect(port, to);
    }

    /// The ports on which the step listens, as it knows them.
    pub fn own_ports(&self) -> Vec<u16> {
        self.ports().own()
    }

    /// Where the step's server on this port really listens.
    pub fn real_port(&self, port: u16) -> Option<u16> {
        if let Route::Own(real) = self.ports().route(port) { Some(real) } else { None }
    }

    fn ports(&self) -> MutexGuard<'_, Ports> {
        self.ports.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn handle(self: &Arc<Self>, call: Call) {
        let answer = match call.number {
            libc::SYS_connect | libc::SYS_bind | libc::SYS_listen | libc::SYS_ioctl => {
                return self.handle_as_caller(call);
            }
            libc::SYS_socket => mute_socket(&call),
            libc::SYS_fcntl => self.check_target(call.int(2)),
            _ => self.check_target(call.int(0)),
        };
        call.answer(answer);
    }

    /// On a thread of its own, since a connection can take long and the thread may have to become another user.
    fn handle_as_caller(self: &Arc<Self>, call: Call) {
        let (supervisor, (send, receive)) = (self.clone(), std::sync::mpsc::channel::<Call>());
        let answer = move || {
            let Ok(call) = receive.recv() else { return };
            let answer = become_user_of(call.thread).and_then(|()| match call.number {
                libc::SYS_connect => supervisor.connect(&call),
                libc::SYS_bind => supervisor.bind(&call),
                libc::SYS_listen => supervisor.note_listener(&call),
                _ => open_terminal(&call),
            });
            call.answer(answer);
        };
        match thread::Builder::new().spawn(answer) {
            Ok(_) => drop(send.send(call)),
            Err(error) => call.answer(Err(error)),
        }
    }

    /// `target` is a process, or a process group if it is negative, as `kill` takes it.
    fn check_target(&self, target: i32) -> io::Result<Answer> {
        let is_ours = |pid: Pid| procfs::lineage(pid).skip(1).any(|ancestor| Some(ancestor) == self.reaper);
        let Some(pid) = Pid::from_raw(target.saturating_abs()) else { return Ok(Answer::Proceed) };
        // A group lies within one session, and the step shares none.
        let member = match target {
            -1 => return Err(Errno::PERM.into()),
            ..0 => {
                [pid].into_iter().chain(procfs::processes()).find(|&member| getpgid(Some(member)) == Ok(pid))
            }
            _ => Some(pid),
        };
        match member {
            Some(member) if is_ours(member) => Ok(Answer::Proceed),
            Some(member) if getpgid(Some(member)).is_ok() => Err(Errno::PERM.into()),
            _ => Err(Errno::SRCH.into()),
        }
    }

    fn note_listener(&self, call: &Call) -> io::Result<Answer> {
        let inode = procfs::socket_inode(&call.path(format_args!("fd/{}", call.int(0))));
        call.require_waiting()?;
        inode.inspect(|&inode| self.ports().add_listener(inode));
        Ok(Answer::Proceed)
    }

    /// This guards nothing, so a call that cannot be read goes ahead.
    fn bind(&self, call: &Call) -> io::Result<Answer> {
        let asked = read_address(call).ok().and_then(|(family, bytes)| internet_address(family, &bytes));
        let Some(mut address) = asked.filter(|address| address.port() != 0 && !is_udp(call)) else {
            return Ok(Answer::Proceed);
        };
        let real = self.ports().place(address.port())?;
        if real == address.port() {
            return Ok(Answer::Proceed);
        }
        address.set_port(real);
        act_for(call, &address.into(), SocketType::STREAM, |socket, address| {
            rustix::net::sockopt::set_socket_reuseaddr(socket, true)
                .and_then(|()| rustix::net::bind(socket, address))
        })
    }

    fn connect(&self, call: &Call) -> io::Result<Answer> {
        let (family, bytes) = read_address(call)?;
        let kind = if is_udp(call) { SocketType::DGRAM } else { SocketType::STREAM };
        match family {
            libc::AF_UNIX => self.connect_unix(call, &bytes),
            // It only undoes an earlier connection of a datagram socket.
            libc::AF_UNSPEC => Ok(Answer::Done),
            _ if kind == SocketType::DGRAM && !self.open_network => Err(Errno::NETUNREACH.into()),
            _ => connect_for(
                call,
                &self.destination(internet_address(family, &bytes).ok_or(Errno::ACCESS)?)?.into(),
                kind,
            ),
        }
    }

    fn destination(&self, asked: SocketAddr) -> io::Result<SocketAddr> {
        let (address, engine) = (asked.ip().to_canonical(), Ipv4Addr::LOCALHOST);
        if self.open_network {
            return Ok(asked);
        }
        if !address.is_loopback() && !address.is_unspecified() {
            return Err(Errno::NETUNREACH.into());
        }
        let route = self.ports().route(asked.port());
        match route {
            Route::Own(port) => return Ok((asked.ip(), port).into()),
            Route::Engine(port) if asked.is_ipv4() => return Ok((engine, port).into()),
            Route::Engine(port) => return Ok((engine.to_ipv6_mapped(), port).into()),
            Route::Users => (self.on_refusal)(Host::local(asked.port())),
            Route::Nowhere => {}
        }
        Err(Errno::CONNREFUSED.into())
    }

    fn connect_unix(&self, call: &Call, name: &[u8]) -> io::Result<Answer> {
        if let [0, name @ ..] = name {
            let mut inodes = procfs::abstract_sockets(name);
            if !inodes.any(|inode| self.ports().has_listener(inode)) {
                return Err(Errno::CONNREFUSED.into());
            }
            return connect_for(call, &SocketAddrUnix::new_abstract_name(name)?.into(), SocketType::STREAM);
        }
        let path = Path::new(OsStr::from_bytes(name.split(|&byte| byte == 0).next().unwrap_or_default()));
        let path = path
            .strip_prefix("/proc/self")
            .map_or_else(|_| call.path("cwd").join(path), |rest| call.path("").join(rest));
        // Held open, so that the socket that is judged is the one that is reached.
        let socket = rustix::fs::open(path, OFlags::PATH | OFlags::CLOEXEC, Mode::empty())?;
        let held = PathBuf::from(format!("/proc/self/fd/{}", socket.as_raw_fd()));
        let real = held.read_link()?;
        if !self.writable.iter().any(|folder| real.starts_with(folder)) {
            return Err(Errno::ACCESS.into());
        }
        connect_for(call, &SocketAddrUnix::new(held)?.into(), SocketType::STREAM)
    }
}

/// The family of the call's `sockaddr`, and the bytes after it.
fn read_address(call: &Call) -> io::Result<(i32, Vec<u8>)> {
    let length = usize::try_from(call.int(2)).ok().filter(|length| (2..=LONGEST_ADDRESS).contains(length));
    let bytes = call.read(call.args[1], length.ok_or(Errno::INVAL)?)?;
    Ok((u16::from_ne_bytes([bytes[0], bytes[1]]).into(), bytes[2..].to_vec()))
}

fn is_udp(call: &Call) -> bool {
    let mut protocol = [0; 16];
    let _ = rustix::fs::getxattr(
        call.path(format_args!("fd/{}", call.int(0))),
        "system.sockprotoname",
        &mut protocol[..],
    );
    protocol.starts_with(b"UDP")
}

/// `bytes` follow the family in a `sockaddr`.
fn internet_address(family: i32, bytes: &[u8]) -> Option<SocketAddr> {
    let (port, rest) = bytes.split_first_chunk().map(|(port, rest)| (u16::from_be_bytes(*port), rest))?;
    match family {
        libc::AF_INET => Some((Ipv4Addr::from(*rest.first_chunk::<4>()?), port).into()),
        libc::AF_INET6 => Some((Ipv6Addr::from(*rest.get(4..)?.first_chunk::<16>()?), port).into()),
        _ => None,
    }
}

fn connect_for(call: &Call, address: &SocketAddrAny, kind: SocketType) -> io::Result<Answer> {
    act_for(call, address, kind, |socket, address| rustix::net::connect(socket, address))
}

/// Does something with the socket that is the call's first argument.
fn act_for(
    call: &Call,
    address: &SocketAddrAny,
    kind: SocketType,
    act: fn(&OwnedFd, &SocketAddrAny) -> Result<(), Errno>,
) -> io::Result<Answer> {
    let (number, number_in) = (call.int(0), |file: &str, name| procfs::field(call.thread, file, name));
    let process =
        number_in("status", "Tgid:").and_then(|id| Pid::from_raw(id.parse().ok()?)).ok_or(Errno::SRCH)?;
    let own = pidfd_open(process, PidfdFlags::empty())
        .and_then(|process| pidfd_getfd(process, number, PidfdGetfdFlags::empty()));
    call.require_waiting()?;
    if let Ok(own) = own {
        act(&own, address)?;
        return Ok(Answer::Done);
    }
    // Docker forbids taking the caller's socket, so the caller gets a new one, without the options that it had set.
    let flags = number_in(&format!("fdinfo/{number}"), "flags:")
        .and_then(|flags| u32::from_str_radix(&flags, 8).ok());
    let flags = OFlags::from_bits_retain(flags.ok_or(Errno::BADF)?);
    let socket = rustix::net::socket_with(address.address_family(), kind, SocketFlags::CLOEXEC, None)?;
    let _ = rustix::net::sockopt::set_tcp_nodelay(&socket, true);
    act(&socket, address)?;
    rustix::io::ioctl_fionbio(&socket, flags.contains(OFlags::NONBLOCK))?;
    call.replace(number, &socket, flags.contains(OFlags::CLOEXEC)).map(|()| Answer::Done)
}

/// A datagram socket names its destination in each send. Programs that only ask it about interfaces still work.
fn mute_socket(call: &Call) -> io::Result<Answer> {
    let (family, asked) =
        (AddressFamily::from_raw(call.int(0) as _), SocketFlags::from_bits_retain(call.int(1) as _));
    let file = rustix::net::socket_with(
        family,
        SocketType::DGRAM,
        SocketFlags::CLOEXEC | (asked & SocketFlags::NONBLOCK),
        None,
    )?;
    // With no peer it reports an error, and takes effect all the same.
    let _ = rustix::net::shutdown(&file, Shutdown::Write);
    Ok(Answer::Descriptor { file, close_on_exec: asked.contains(SocketFlags::CLOEXEC) })
}

/// Landlock cannot tell a new terminal from the operator's. Holding its master end proves that it is the step's.
fn open_terminal(call: &Call) -> io::Result<Answer> {
    let index =
        || procfs::field(call.thread, &format!("fdinfo/{}", call.int(0)), "tty-index:").ok_or(Errno::NOTTY);
    let (first, asked) = (index()?, OFlags::from_bits_retain(call.int(2) as _));
    let flags = OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC | (asked & OFlags::NONBLOCK);
    let file = rustix::fs::open(format!("/dev/pts/{first}"), flags, Mode::empty())?;
    if index()? != first {
        return Err(Errno::NOTTY.into());
    }
    Ok(Answer::Descriptor { file, close_on_exec: asked.contains(OFlags::CLOEXEC) })
}

/// Root's steps run servers as other users. In a container root may not look into those, and a peer must see who calls.
fn become_user_of(thread: Pid) -> io::Result<()> {
    let id = |name| procfs::field(thread, "status", name).and_then(|id| id.parse().ok()).ok_or(Errno::SRCH);
    if geteuid().is_root() && id("Uid:")? != 0 {
        let (user, group) = (Uid::from_raw(id("Uid:")?), Gid::from_raw(id("Gid:")?));
        rustix::thread::set_thread_res_gid(group, group, group)?;
        rustix::thread::set_thread_res_uid(user, user, user)?;
    }
    Ok(())
}
