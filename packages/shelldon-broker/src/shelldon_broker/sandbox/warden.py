"""The sandbox's first process. It confines a child, answers what that asks, and ends all with the broker.

It runs as `python -I -S -c`, so it may import only the standard library; and little, as each call pays.
"""
# ruff: noqa: PTH101, PTH115, PTH118, PTH123, PTH208

import _socket
import _thread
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
_SIGKILL, _EPERM, _AT_FDCWD = 9, 1, -100


def _must(result: int) -> int:
    if result < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return result


def _confine(job: "dict[str, Any]") -> int:
    """Returns the descriptor on which each fork, and under Landlock each change of mode, asks for leave."""
    for limit, value in job["limits"]:
        hard = resource.getrlimit(limit)[1]
        resource.setrlimit(limit, (value if hard < 0 else min(value, hard),) * 2)
    _thread.stack_size(resource.getrlimit(resource.RLIMIT_STACK)[0])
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
    return _must(_libc.syscall(job["calls"]["seccomp"], _SET_FILTER, _WITH_LISTENER, program))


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


def end_session(session: int) -> None:
    """Kill all of its processes but the caller. None can leave it, though they may form groups."""
    killed, count = {os.getpid()}, 0
    while count != (count := len(killed)):
        for pid in {int(name) for name in os.listdir("/proc") if name.isdigit()} - killed:
            try:
                if os.getsid(pid) == session:
                    os.kill(pid, _SIGKILL)
                    killed.add(pid)
            except OSError:  # It has just ended.
                continue


def _change_mode(asker: int, call: str, arguments: list[int], writable: tuple[str, ...]) -> None:
    """Landlock does not cover modes, so it is done here: to the very file that was checked, held open."""
    if call == "chmod":
        arguments = [_AT_FDCWD, *arguments]
    descriptor, process = ctypes.c_int(arguments[0]).value, f"/proc/{asker}/"
    path = process + ("cwd" if descriptor == _AT_FDCWD else f"fd/{descriptor}")
    if call != "fchmod":
        with open(process + "mem", "rb", buffering=0) as memory:
            written = os.fsdecode(os.pread(memory.fileno(), 4096, arguments.pop(1)).partition(b"\0")[0])
        path = os.path.join(path, written.replace("/proc/self/", process, 1))
    held = os.open(path, os.O_PATH)
    try:
        if not os.readlink(f"/proc/self/fd/{held}").startswith(writable):
            raise OSError(_EPERM, "")
        os.chmod(f"/proc/self/fd/{held}", arguments[1] & 0o1777)
    finally:
        os.close(held)


def _watch(child: int, listener: int, job: "dict[str, Any]") -> int:
    """The child's exit status."""
    ended, forks = os.pidfd_open(child), 0
    calls = {number: name for name, number in job["calls"].items()}
    while True:
        ready = select.select([0, ended, listener], [], [])[0]
        if 0 in ready:
            return 1
        while (reaped := os.waitpid(-1, os.WNOHANG))[0]:
            if reaped[0] == child:
                code = os.waitstatus_to_exitcode(reaped[1])
                return code if code >= 0 else 128 - code
        request = (ctypes.c_uint64 * 10)()
        waiting = select.poll()
        waiting.register(listener, select.POLLIN)
        asked = any(events & select.POLLIN for _, events in waiting.poll(0))
        if asked and _libc.ioctl(listener, ctypes.c_ulong(_RECEIVE), request) == 0:
            verdict = _CONTINUE << 32
            if call := calls.get(request[2] & 0xFFFFFFFF):
                try:
                    _change_mode(request[1] & 0xFFFFFFFF, call, request[4:7], tuple(job["writable"]))
                    verdict = 0
                except (OSError, OverflowError) as error:
                    verdict = -getattr(error, "errno", _EPERM) & 0xFFFFFFFF
            elif (forks := forks + 1) > _FREE_FORKS:
                time.sleep(_FORK_PAUSE_SECONDS)  # So a fork bomb is still small when the broker next counts.
            _libc.ioctl(listener, ctypes.c_ulong(_ANSWER), (ctypes.c_uint64 * 3)(request[0], 0, verdict))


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
        os.chdir(job["workspace"])
        if job["shell"] is not None:
            _libc.signal(13, 0)  # Python ignores SIGPIPE, on which pipelines rely.
            os.execv(job["shell"][0], job["shell"])
        _run_python(job["python"])
        return
    theirs.close()
    passed = ours.recvmsg(1, _socket.CMSG_SPACE(4))[1]
    try:
        code = _watch(child, int.from_bytes(passed[0][2], sys.byteorder), job) if passed else 1
    finally:
        if job["landlock"] is not None:  # Under bubblewrap, the kernel does this.
            end_session(os.getpid())
    os._exit(code)


if __name__ == "__main__":
    _main()
