"""The throwaway process that downloads the starter model and turns it into a GGUF file."""

import fcntl
import io
import os
import shutil
import time
from pathlib import Path
from typing import Any

from huggingface_hub import get_hf_file_metadata, hf_hub_download, hf_hub_url
from tqdm import tqdm

from shelldon_contracts.errors import OwnerError
from shelldon_contracts.text import shorten

from . import needs, starter
from .convert import SOURCE_FILES, WEIGHTS, convert
from .reports import Reporter, Step, run_as_child

_SECONDS_BETWEEN_STEPS = 0.25
_DOWNLOADING = f"Downloading the starter model ({starter.DOWNLOAD_BYTES // 10**6} MB, only once)"


class _Pace:
    """Passes on a few steps a second."""

    def __init__(self, report: Reporter, text: str) -> None:
        self._report = report
        self._text = text
        self._due = 0.0

    def __call__(self, fraction: float) -> None:
        if (now := time.monotonic()) >= self._due:
            self._due = now + _SECONDS_BETWEEN_STEPS
            self._report(Step(self._text, min(fraction, 1.0)))


def _download(report: Reporter, folder: Path) -> None:
    pace = _Pace(report, _DOWNLOADING)

    class Bar(tqdm):  # type: ignore[misc]
        def __init__(self, *arguments: Any, **options: Any) -> None:
            super().__init__(*arguments, **options | {"file": io.StringIO(), "disable": False})

        def display(self, *_: object, **__: object) -> None:
            if self.total:
                pace(self.n / self.total)

    pace(0)
    try:
        # With no network this fails at once, where a download would retry for half a minute.
        get_hf_file_metadata(hf_hub_url(starter.REPOSITORY, WEIGHTS), token=False)
        for name in SOURCE_FILES:
            bar = Bar if name == WEIGHTS else None
            hf_hub_download(starter.REPOSITORY, name, local_dir=folder, token=False, tqdm_class=bar)
    except Exception as error:  # noqa: BLE001 - the client, its HTTP library and the disk each have their own.
        cause = error.__cause__ or error
        reason = shorten(str(cause).strip().partition("\n")[0], 200) or type(cause).__name__
        raise OwnerError(
            f"The starter model could not be downloaded ({reason}). Check the network, and try again."
        ) from None


def _fetch(report: Reporter, target: Path) -> None:
    scratch = target.with_suffix(".partial")
    shutil.rmtree(scratch, ignore_errors=True)  # Left by a process that was killed.
    needs.check_disk(target.parent, starter.DOWNLOAD_BYTES + starter.GGUF_BYTES)
    try:
        _download(report, scratch)
        draft = scratch / target.name
        convert(scratch, draft, _Pace(report, "Preparing the starter model"))
        with draft.open("rb") as file:
            os.fsync(file.fileno())
        draft.replace(target)
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def _main(report: Reporter, path: str) -> None:
    target = Path(path)
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with target.with_suffix(".lock").open("w") as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                report(Step("Waiting for another pet to download the starter model"))
                fcntl.flock(lock, fcntl.LOCK_EX)
            if not target.exists():
                _fetch(report, target)
    except OSError as error:
        raise OwnerError(
            f"The starter model cannot be kept in {target.parent}: {error.strerror or error}. "
            "Mend that, or set XDG_CACHE_HOME to another folder."
        ) from None


if __name__ == "__main__":
    run_as_child(_main)
