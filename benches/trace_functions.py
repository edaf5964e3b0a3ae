#!/usr/bin/env python3
"""usage: trace_functions.py BINARY COMMAND...

Prints the functions of BINARY that run while COMMAND does, in the order of their first calls. BINARY must have its
symbols. This sets a breakpoint on each, so it needs Linux on x86-64, and root to reach a step's helpers.
"""

import collections
import ctypes
import os
import re
import signal
import struct
import subprocess
import sys

PEEKUSER, POKEUSER, CONT, SEIZE = 3, 6, 7, 0x4206
FOLLOW_FORKS_THREADS_AND_EXECS, EXIT_KILL, EXEC_EVENT, ALL_THREADS = 0x1E, 1 << 20, 4, 0x40000000
INSTRUCTION_POINTER, BREAKPOINT = 128, 0xCC
# Further starts of one command would show nothing new, and setting the breakpoints is slow.
STARTS_TRACED = 12

ptrace = ctypes.CDLL(None).ptrace
ptrace.argtypes, ptrace.restype = [ctypes.c_long] * 4, ctypes.c_long

binary, command = os.path.realpath(sys.argv[1]), sys.argv[2:]
symbols = (line.split() for line in subprocess.check_output(["nm", "--defined-only", binary], text=True).splitlines())
names: dict[int, list[str]] = collections.defaultdict(list)
for digits, kind, name in symbols:
    # Assembly may keep tables among its code, which a breakpoint would corrupt.
    if kind in "tT" and name.startswith(("_ZN", "_R")):
        names[int(digits, 16)].append(name)
sections = subprocess.check_output(["readelf", "-SW", binary], text=True)
code_address, code_offset = (int(n, 16) for n in re.findall(r" \.text +PROGBITS +(\w+) (\w+)", sections)[0])
start, end = min(names), max(names) + 1
with open(binary, "rb") as file:
    file.seek(start - code_address + code_offset)
    original = file.read(end - start)
trapped = bytearray(original)
for address in names:
    trapped[address - start] = BREAKPOINT
called: list[int] = []
starts: collections.Counter[tuple[str, ...]] = collections.Counter()


def base_of(pid: int) -> int:
    with open(f"/proc/{pid}/auxv", "rb") as file:
        # The program's headers are in its first page.
        return int(dict(struct.iter_unpack("QQ", file.read()))[3]) & ~0xFFF


def write(pid: int, address: int, data: bytearray) -> None:
    with open(f"/proc/{pid}/mem", "r+b", buffering=0) as memory:
        os.pwrite(memory.fileno(), data, base_of(pid) + address)


def set_breakpoints(pid: int) -> None:
    if os.readlink(f"/proc/{pid}/exe") == binary:
        with open(f"/proc/{pid}/cmdline") as file:
            words = tuple(file.read().split("\0")[:2])
        starts[words] += 1
        if starts[words] <= STARTS_TRACED:
            write(pid, start, trapped)


def pass_breakpoint(pid: int) -> None:
    place = ptrace(PEEKUSER, pid, INSTRUCTION_POINTER, 0) - 1
    address = place - base_of(pid)
    if address in names:
        called.append(address)
        trapped[address - start] = original[address - start]
        write(pid, address, trapped[address - start : address - start + 1])
        ptrace(POKEUSER, pid, INSTRUCTION_POINTER, place)


def pattern(name: str) -> str:
    """Without the hashes, which change with every release of anything."""
    return re.sub(r"Cs[0-9A-Za-z]+_", "Cs*_", re.sub(r"(?<=17h)[0-9a-f]{16}E.*|(?<=\w)\.\d+$", "", name))


child = subprocess.Popen(["sh", "-c", 'read _; exec "$@" >&2', "sh", *command], stdin=subprocess.PIPE)
ptrace(SEIZE, child.pid, 0, FOLLOW_FORKS_THREADS_AND_EXECS | EXIT_KILL)
assert child.stdin
child.stdin.close()
while True:
    pid, status = os.waitpid(-1, ALL_THREADS)
    if not os.WIFSTOPPED(status):
        if pid == child.pid:
            break
        continue
    event, received = status >> 16, os.WSTOPSIG(status)
    try:
        if event == EXEC_EVENT:
            set_breakpoints(pid)
        elif not event and received == signal.SIGTRAP:
            pass_breakpoint(pid)
    except (OSError, KeyError):
        pass  # It has been killed meanwhile.
    ptrace(CONT, pid, 0, 0 if event or received == signal.SIGTRAP else received)
if status:
    sys.exit("the command failed")
print("# Written by benches/trace_functions.py, as docs/performance.md describes.")
print("\n".join(dict.fromkeys(pattern(name) for address in called for name in names[address])))
