"""What all the processes of one run use together, which no rlimit can bound."""

import resource
from contextlib import suppress
from pathlib import Path

from shelldon_contracts.runtime.proc import stats_in

MAX_MEMORY_MB, MAX_TASKS, MAX_WRITTEN_MB = 128, 64, 256
_MB = 1024 * 1024


def excess(session: int) -> str:
    """Which limit the processes of this session have passed, if any."""
    pages = tasks = written = 0
    for process in (each for each in stats_in() if each.session == session):
        tasks += process.threads
        pages += process.resident_pages
        with suppress(OSError):  # It has just ended.
            counts = Path(f"/proc/{process.pid}/io").read_bytes().split()
            written += max(int(counts[3]), int(counts[11]))
    if tasks > MAX_TASKS:
        return f"it had more than {MAX_TASKS} processes and threads"
    if pages * resource.getpagesize() > MAX_MEMORY_MB * _MB:
        return f"it used more than {MAX_MEMORY_MB} MB of memory"
    return f"it wrote more than {MAX_WRITTEN_MB} MB" if written > MAX_WRITTEN_MB * _MB else ""
