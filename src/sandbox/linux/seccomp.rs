//! The system calls that a step may not make, and those that the engine must look at first.

use std::collections::BTreeMap;
use std::os::fd::OwnedFd;

use color_eyre::eyre::Result;
use seccompiler::SeccompCmpOp::{Eq, MaskedEq, Ne};
use seccompiler::{BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp};
use seccompiler::{SeccompCondition, SeccompFilter, SeccompRule, apply_filter, sock_filter};

use super::{landlock, notification};
use crate::sandbox::confinement::Confinement;

/// An argument's position, and how it compares to a value.
type Test = (u8, SeccompCmpOp, i64);
/// A call matches if all its tests hold.
type Call = (i64, Vec<Test>);

const F_SETOWN_EX: i64 = 15;
const FIOSETOWN: i64 = 0x8901;
const SIOCSPGRP: i64 = 0x8902;
/// A socket's type comes with flags.
pub const SOCKET_TYPE_MASK: u64 = 0xf;

/// Gives the descriptor on which the supervised calls arrive, if there are any.
pub fn restrict(confinement: &Confinement) -> Result<Option<OwnedFd>> {
    let is_supervised = !confinement.features.namespaces;
    let guards_signals = is_supervised && confinement.features.landlock < landlock::WITH_SIGNALS;
    // io_uring makes calls that no filter sees, and the user's keyrings are in no namespace.
    let mut absent =
        any(&[libc::SYS_io_uring_setup, libc::SYS_keyctl, libc::SYS_add_key, libc::SYS_request_key]);
    // A virtual machine reaches its host this way, as WSL does to start Windows programs.
    absent.push((libc::SYS_socket, vec![(0, Eq, libc::AF_VSOCK.into())]));
    if is_supervised {
        absent.extend(ways_around_connect(confinement.open_network));
    }
    if guards_signals {
        absent.push((libc::SYS_pidfd_send_signal, Vec::new()));
        absent.push((libc::SYS_fcntl, vec![(1, Eq, F_SETOWN_EX)]));
        absent.extend([FIOSETOWN, SIOCSPGRP].map(|request| (libc::SYS_ioctl, vec![(1, Eq, request)])));
    }
    // Programs such as `su` continue without a kind of socket only if they are told so in these words.
    let (sockets, absent) = absent.into_iter().partition(|call| call.0 == libc::SYS_socket);
    apply_filter(&compile(sockets, SeccompAction::Errno(libc::EAFNOSUPPORT as u32))?)?;
    apply_filter(&[refusing_x32(), compile(absent, SeccompAction::Errno(libc::ENOSYS as u32))?].concat())?;
    // The sockets of a process that hid itself could not be told from another's.
    let hiding = (libc::SYS_prctl, vec![(0, Eq, libc::PR_SET_DUMPABLE.into()), (1, Eq, 0)]);
    apply_filter(&compile(vec![hiding], SeccompAction::Errno(0))?)?;
    is_supervised.then(|| supervise(confinement.open_network, guards_signals)).transpose()
}

fn ways_around_connect(open_network: bool) -> Vec<Call> {
    let families = [libc::AF_UNIX, libc::AF_INET, libc::AF_INET6, libc::AF_NETLINK];
    let protocols = [0, libc::IPPROTO_TCP, libc::IPPROTO_UDP];
    let mut calls = vec![
        (libc::SYS_socket, families.map(|family| (0, Ne, family.into())).into()),
        (libc::SYS_socket, protocols.map(|protocol| (2, Ne, protocol.into())).into()),
        (libc::SYS_socketpair, vec![of_type(libc::SOCK_DGRAM)]),
        // To the kernel this is a datagram socket too.
        (libc::SYS_socketpair, vec![of_type(libc::SOCK_RAW)]),
        (libc::SYS_socket, vec![(0, Ne, libc::AF_NETLINK.into()), of_type(libc::SOCK_RAW)]),
        // That would be SCTP.
        (libc::SYS_socket, vec![(0, Ne, libc::AF_UNIX.into()), of_type(libc::SOCK_SEQPACKET)]),
    ];
    if !open_network {
        let fast_open = |flags| vec![(flags, MaskedEq(libc::MSG_FASTOPEN as u64), libc::MSG_FASTOPEN.into())];
        let sends = [(libc::SYS_sendto, 3), (libc::SYS_sendmsg, 2), (libc::SYS_sendmmsg, 3)];
        calls.extend(sends.map(|(call, flags)| (call, fast_open(flags))));
    }
    calls
}

fn supervise(open_network: bool, guards_signals: bool) -> Result<OwnedFd> {
    let mut calls = any(&[libc::SYS_connect, libc::SYS_listen]);
    calls.extend((!open_network).then(|| (libc::SYS_bind, Vec::new())));
    let family = if open_network { (0, Eq, libc::AF_UNIX.into()) } else { (0, Ne, libc::AF_NETLINK.into()) };
    calls.push((libc::SYS_socket, vec![family, of_type(libc::SOCK_DGRAM)]));
    calls.push((libc::SYS_ioctl, vec![(1, Eq, libc::TIOCGPTPEER as i64)]));
    calls.push((libc::SYS_prlimit64, vec![(0, Ne, 0)]));
    if guards_signals {
        let queued = [libc::SYS_rt_sigqueueinfo, libc::SYS_rt_tgsigqueueinfo];
        calls.extend(
            any(&[libc::SYS_kill, libc::SYS_tkill, libc::SYS_tgkill]).into_iter().chain(any(&queued)),
        );
        calls.push((libc::SYS_fcntl, vec![(1, Eq, libc::F_SETOWN.into())]));
    }
    // The crate has no action for a notification, so another holds its place.
    let mut program = compile(calls, SeccompAction::Trace(0))?;
    for instruction in &mut program {
        if instruction.code == RETURN && instruction.k == libc::SECCOMP_RET_TRACE {
            instruction.k = libc::SECCOMP_RET_USER_NOTIF;
        }
    }
    Ok(notification::install(&program)?)
}

const RETURN: u16 = (libc::BPF_RET | libc::BPF_K) as u16;

/// x86-64 takes each call under a second number too, which no rule would match.
fn refusing_x32() -> BpfProgram {
    const X32: u32 = 0x4000_0000;
    vec![
        sock_filter { code: (libc::BPF_LD | libc::BPF_W | libc::BPF_ABS) as u16, jt: 0, jf: 0, k: 0 },
        sock_filter { code: (libc::BPF_JMP | libc::BPF_JGE | libc::BPF_K) as u16, jt: 0, jf: 1, k: X32 },
        sock_filter { code: RETURN, jt: 0, jf: 0, k: libc::SECCOMP_RET_ERRNO | libc::ENOSYS as u32 },
    ]
}

fn any(numbers: &[i64]) -> Vec<Call> {
    numbers.iter().map(|&number| (number, Vec::new())).collect()
}

fn of_type(kind: i32) -> Test {
    (1, MaskedEq(SOCKET_TYPE_MASK), kind.into())
}

fn compile(calls: Vec<Call>, action: SeccompAction) -> Result<BpfProgram> {
    let mut rules = BTreeMap::<_, Vec<_>>::new();
    for (number, tests) in calls {
        let condition = |(position, how, value): Test| {
            SeccompCondition::new(position, SeccompCmpArgLen::Dword, how, value as u64)
        };
        let conditions = tests.into_iter().map(condition).collect::<Result<Vec<_>, _>>()?;
        // A call with no rule always matches.
        let rule = (!conditions.is_empty()).then(|| SeccompRule::new(conditions)).transpose()?;
        rules.entry(number).or_default().extend(rule);
    }
    Ok(SeccompFilter::new(rules, SeccompAction::Allow, action, std::env::consts::ARCH.try_into()?)?
        .try_into()?)
}
