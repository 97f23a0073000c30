"""Building and installing seccomp filters, for 64-bit x86 and ARM."""

import ctypes
import errno
import os
import struct
from collections.abc import Iterable
from typing import NamedTuple

from ..runtime.process import libc
from .kernel import checked

# name:x86_64:aarch64
_NUMBERS = """
    socket:41:198 connect:42:203 socketpair:53:199 ptrace:101:117 process_vm_readv:310:270
    process_vm_writev:311:271 kcmp:312:272 keyctl:250:219 add_key:248:217 request_key:249:218 bpf:321:280
    perf_event_open:298:241 userfaultfd:323:282 mount:165:40 umount2:166:39 pivot_root:155:41 chroot:161:51
    unshare:272:97 setns:308:268 setsid:112:157 setpgid:109:154 shmget:29:194 shmat:30:196 shmctl:31:195
    semget:64:190 semop:65:193 semctl:66:191 semtimedop:220:192 msgget:68:186 msgsnd:69:189 msgrcv:70:188
    msgctl:71:187 mq_open:240:180 mq_unlink:241:181 memfd_create:319:279 fallocate:285:47
    open_by_handle_at:304:265 syslog:103:116 inotify_add_watch:254:27 prlimit64:302:261 setpriority:141:140
    sched_setaffinity:203:122 sched_setscheduler:144:119 sched_setparam:142:118 sched_setattr:314:274
    ioprio_set:251:30 kill:62:129 tkill:200:130 tgkill:234:131 rt_sigqueueinfo:129:138
    rt_tgsigqueueinfo:297:240 chmod:90: fchmod:91:52 fchmodat:268:53 chown:92: fchown:93:55 lchown:94:
    fchownat:260:54 setxattr:188:5 lsetxattr:189:6 fsetxattr:190:7 removexattr:197:14 lremovexattr:198:15
    fremovexattr:199:16 clone:56:220 fork:57: vfork:58: execve:59:221 execveat:322:281 fcntl:72:25
    ioctl:16:29 seccomp:317:277 landlock_create_ruleset:444:444
"""
_ARCHITECTURES = {"x86_64": (0xC000003E, 1), "aarch64": (0xC00000B7, 2)}
_FIRST_RECENT_CALL = 424
_HARMLESS_RECENT_CALLS = (436, 437, 439, 441)  # close_range, openat2, faccessat2, epoll_pwait2
_LOAD, _IF_EQUAL, _IF_AT_LEAST, _IF_ANY_BIT, _RETURN = 0x20, 0x15, 0x35, 0x45, 0x06
_ALLOW, _KILL, _FAIL_WITH = 0x7FFF0000, 0x80000000, 0x00050000
_PR_SET_SECCOMP, _MODE_FILTER = 22, 2

REFUSE, ASK_THE_PARENT = _FAIL_WITH | errno.EPERM, 0x7FC00000


class Rule(NamedTuple):
    call: str
    action: int = REFUSE
    argument: int | None = None
    """If set, the rule holds only when this argument `equals` a value or has `any_bit` of a mask."""
    equals: int | None = None
    any_bit: int = 0xFFFFFFFF


def _rules(calls: str, action: int = REFUSE) -> tuple[Rule, ...]:
    return tuple(Rule(call, action) for call in calls.split())


NO_WAY_OUT = (
    *_rules(
        "ptrace process_vm_readv process_vm_writev kcmp keyctl add_key request_key bpf perf_event_open "
        "userfaultfd mount umount2 pivot_root chroot unshare setns setsid shmget shmat shmctl semget "
        "semop semctl semtimedop msgget msgsnd msgrcv msgctl mq_open mq_unlink memfd_create syslog "
        "open_by_handle_at inotify_add_watch setpriority sched_setaffinity sched_setscheduler sched_setparam "
        "sched_setattr ioprio_set"
    ),
    Rule("fallocate", _FAIL_WITH | errno.EOPNOTSUPP),
    Rule("prlimit64", argument=0),  # Another process's limits.
    Rule("clone", argument=0, any_bit=0x7E020000),  # New namespaces.
    Rule("ioctl", argument=1, equals=0x5412),  # Typing into a terminal.
)
# A pair of stream sockets, which asyncio needs, can reach nothing else.
NO_SOCKETS = (*_rules("socket connect"), Rule("socketpair", argument=1, any_bit=0b1110))
NO_SIGNALS = (
    *_rules("kill tkill tgkill rt_sigqueueinfo rt_tgsigqueueinfo"),
    *(Rule("fcntl", argument=1, equals=set_owner) for set_owner in (8, 15)),
    *(Rule("ioctl", argument=1, equals=set_owner) for set_owner in (0x8901, 0x8902)),
)
NO_METADATA = (
    *_rules("chmod fchmod fchmodat chown fchown lchown fchownat"),
    # Programs that copy files carry on after this error.
    *_rules(
        "setxattr lsetxattr fsetxattr removexattr lremovexattr fremovexattr", _FAIL_WITH | errno.EOPNOTSUPP
    ),
)
"""What Landlock does not cover."""
NO_PROCESSES = _rules("clone fork vfork execve execveat setpgid")
WATCHED_FORKS = _rules("clone fork vfork", ASK_THE_PARENT)
WATCHED_MODES = _rules("chmod fchmod fchmodat", ASK_THE_PARENT)


def is_supported() -> bool:
    return os.uname().machine in _ARCHITECTURES and struct.calcsize("P") == 8


def call_numbers() -> dict[str, int]:
    column = _ARCHITECTURES[os.uname().machine][1]
    rows = (entry.split(":") for entry in _NUMBERS.split())
    return {row[0]: int(row[column]) for row in rows if row[column]}


def build(rules: Iterable[Rule], *, recent_calls: bool = False) -> bytes:
    """The first rule that holds decides. Recent calls, such as io_uring's, seem not to exist."""
    numbers = call_numbers()
    architecture = _ARCHITECTURES[os.uname().machine][0]
    steps = [(_LOAD, 0, 0, 4), (_IF_EQUAL, 1, 0, architecture), (_RETURN, 0, 0, _KILL), (_LOAD, 0, 0, 0)]
    for rule in (rule for rule in rules if rule.call in numbers):
        body = [(_RETURN, 0, 0, rule.action)]
        if rule.argument is not None:
            test = (
                (_IF_ANY_BIT, 0, 1, rule.any_bit) if rule.equals is None else (_IF_EQUAL, 0, 1, rule.equals)
            )
            body = [(_LOAD, 0, 0, 16 + 8 * rule.argument), test, *body, (_LOAD, 0, 0, 0)]
        steps += [(_IF_EQUAL, 0, len(body), numbers[rule.call]), *body]
    if not recent_calls:
        for number in _HARMLESS_RECENT_CALLS:
            steps += [(_IF_EQUAL, 0, 1, number), (_RETURN, 0, 0, _ALLOW)]
        steps += [(_IF_AT_LEAST, 0, 1, _FIRST_RECENT_CALL), (_RETURN, 0, 0, _FAIL_WITH | errno.ENOSYS)]
    return b"".join(struct.pack("HBBI", *step) for step in [*steps, (_RETURN, 0, 0, _ALLOW)])


def install(program: bytes) -> None:
    """For this process and its children, for ever. Call `drop_privileges` first."""
    steps = ctypes.create_string_buffer(program)
    header = struct.pack("HP", len(program) // 8, ctypes.addressof(steps))
    checked(libc.prctl(_PR_SET_SECCOMP, _MODE_FILTER, header, 0, 0))
