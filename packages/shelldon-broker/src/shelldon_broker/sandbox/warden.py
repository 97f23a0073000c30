"""The sandbox's first process. It confines a child, slows its forks, and ends all when the broker goes.

It runs as `python -I -S -c`, so it may import only the standard library; and little, as each call pays.
"""

import _socket
import ctypes
import marshal
import os
import resource
import select
import sys
import time

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_libc = ctypes.CDLL(None, use_errno=True)
_PR_SET_CHILD_SUBREAPER, _PR_SET_NO_NEW_PRIVS, _LANDLOCK_RESTRICT_SELF = 36, 38, 446
_SET_FILTER, _WITH_LISTENER, _RECEIVE, _ANSWER, _CONTINUE = 1, 8, 0xC0502100, 0xC0182101, 1
_FREE_FORKS, _FORK_PAUSE_SECONDS = 48, 0.01
_SIGKILL = 9


def _must(result: int) -> int:
    if result < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return result


def _confine(job: "dict[str, Any]") -> int:
    """Returns the descriptor on which each fork asks for leave."""
    for limit, value in job["limits"]:
        hard = resource.getrlimit(limit)[1]
        resource.setrlimit(limit, (value if hard < 0 else min(value, hard),) * 2)
    os.nice(10)
    _must(_libc.prctl(_PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0))
    header, held = (ctypes.c_uint32 * 2)(0x20080522, 0), (ctypes.c_uint32 * 6)()
    _must(_libc.capget(header, held))
    past_file_modes = held[1] & 2 if os.getuid() == 0 else 0
    _must(_libc.capset(header, (ctypes.c_uint32 * 6)(past_file_modes, past_file_modes)))
    if job["landlock"] is not None:
        _must(_libc.syscall(_LANDLOCK_RESTRICT_SELF, job["landlock"], 0))
    steps = ctypes.create_string_buffer(job["filter"])
    program = (ctypes.c_size_t * 2)(len(job["filter"]) // 8, ctypes.addressof(steps))
    return _must(_libc.syscall(job["seccomp"], _SET_FILTER, _WITH_LISTENER, program))


def _run_python(sources: list[tuple[str, str]]) -> None:
    """One after another, as `__main__`. A last expression is printed, as at a prompt."""
    import _ast

    sys.modules["__main__"] = main = type(sys)("__main__")
    vars(main).update(exit=sys.exit, quit=sys.exit)
    try:
        for place, (name, source) in enumerate(sources, 1):
            tree: Any = compile(source, name, "exec", _ast.PyCF_ONLY_AST)
            shown = place == len(sources) and tree.body and isinstance(tree.body[-1], _ast.Expr)
            last = tree.body.pop().value if shown else None
            exec(compile(tree, name, "exec"), vars(main))
            if last and (value := eval(compile(_ast.Expression(last), name, "eval"), vars(main))) is not None:
                print(repr(value))
    except Exception as error:  # noqa: BLE001 - it is the output
        import linecache
        import traceback

        linecache.cache.update({n: (len(s), None, s.splitlines(keepends=True), n) for n, s in sources})
        traceback.print_exception(error.with_traceback(error.__traceback__ and error.__traceback__.tb_next))
        sys.exit(1)


def _watch(child: int, listener: int) -> int:
    """The child's exit status."""
    ended, forks = os.pidfd_open(child), 0
    while True:
        ready = select.select([0, ended, listener], [], [])[0]
        if 0 in ready:
            os.kill(0, _SIGKILL)
        while (reaped := os.waitpid(-1, os.WNOHANG))[0]:
            if reaped[0] == child:
                code = os.waitstatus_to_exitcode(reaped[1])
                return code if code >= 0 else 128 - code
        request = (ctypes.c_uint64 * 10)()
        waiting = select.poll()
        waiting.register(listener, select.POLLIN)
        asked = any(events & select.POLLIN for _, events in waiting.poll(0))
        if asked and _libc.ioctl(listener, ctypes.c_ulong(_RECEIVE), request) == 0:
            # Slowed, a fork bomb is still small when the broker next counts it.
            if (forks := forks + 1) > _FREE_FORKS:
                time.sleep(_FORK_PAUSE_SECONDS)
            _libc.ioctl(
                listener, ctypes.c_ulong(_ANSWER), (ctypes.c_uint64 * 3)(request[0], 0, _CONTINUE << 32)
            )


def _main() -> None:
    job = marshal.load(sys.stdin.buffer)
    ours, theirs = _socket.socketpair()
    _libc.prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    if (child := os.fork()) == 0:
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        listener = _confine(job).to_bytes(4, sys.byteorder)
        theirs.sendmsg([b"."], [(_socket.SOL_SOCKET, _socket.SCM_RIGHTS, listener)])
        ours.close()
        theirs.close()
        os.closerange(3, 2**31 - 1)
        if job["shell"] is not None:
            _libc.signal(13, 0)  # Python ignores SIGPIPE, on which pipelines rely.
            os.execv(job["shell"][0], job["shell"])
        _run_python(job["python"])
        return
    theirs.close()
    passed = ours.recvmsg(1, _socket.CMSG_SPACE(4))[1]
    os._exit(_watch(child, int.from_bytes(passed[0][2], sys.byteorder)) if passed else 1)


if __name__ == "__main__":
    _main()
