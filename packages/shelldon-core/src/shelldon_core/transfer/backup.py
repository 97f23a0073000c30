"""A pet as one `.tar.gz`: making it, and unpacking and checking it for a restore."""

import os
import shutil
import sqlite3
import sys
import tarfile
import tempfile
import zlib
from contextlib import closing, suppress
from pathlib import Path

from shelldon_contracts.errors import OwnerError
from shelldon_contracts.home import Home
from shelldon_contracts.memory.history import open_read_only

from ..config.load import load_settings
from ..store.database import Damaged, Database
from .restoring import PARTS, staged_restore


def make_backup(home: Home, target: Path, *, with_secrets: bool) -> None:
    """Safe while the pet runs: the database is copied as of one instant."""
    if not home.database.exists():
        raise OwnerError(f"There is no pet in {home.root} to back up.")
    target = target.resolve()
    if any(target.is_relative_to(home.root.resolve() / part) for part in PARTS):
        raise OwnerError("A backup cannot lie inside what it backs up. Choose another folder.")
    with tempfile.TemporaryDirectory(dir=target.parent, prefix=".shelldon-backup-") as scratch:
        snapshot, archive = Path(scratch, "snapshot"), Path(scratch, "archive")
        try:
            with closing(open_read_only(home)) as db:
                db.execute("VACUUM INTO ?", (str(snapshot),))
        except sqlite3.Error as error:
            advice = f"Check that {target.parent} has room."
            if not isinstance(error, sqlite3.OperationalError):
                advice = "It is damaged. Start the pet, which salvages what it can, and try again."
            raise OwnerError(f"The database could not be copied: {error}. {advice}") from None
        with archive.open("wb") as file:
            with tarfile.open(fileobj=file, mode="w:gz", compresslevel=3) as tar:
                tar.add(snapshot, str(home.database.relative_to(home.root)))
                for part in PARTS:
                    path = home.root / part
                    if (
                        path.exists()
                        and path != home.database.parent
                        and (with_secrets or path != home.secrets)
                    ):
                        _add(tar, path.resolve(), part, follows_links=path != home.workspace, home=home)
            file.flush()
            os.fsync(file.fileno())
        archive.chmod(0o600)
        archive.replace(target)


def _add(tar: tarfile.TarFile, path: Path, name: str, *, follows_links: bool, home: Home) -> None:
    """Plain files and folders. The owner's links are followed; the model's, in the workspace, are not."""
    if path.is_symlink():
        if not follows_links:
            return
        # Such a link would bring in the keys, or go round for ever.
        behind = [home.secrets, *path.parents] if path.exists() else []
        if not behind or any(each.resolve().is_relative_to(path.resolve()) for each in behind):
            print(f"Left out {name}: it is a link that is broken, or leads back to the pet.", file=sys.stderr)
            return
    with suppress(FileNotFoundError):  # The running pet has just removed it.
        if path.is_dir():
            tar.add(path, name, recursive=False)
            for child in sorted(path.iterdir()):
                if child.name != "__pycache__":
                    _add(tar, child, f"{name}/{child.name}", follows_links=follows_links, home=home)
        elif path.is_file():
            with path.open("rb") as file:
                member = tar.gettarinfo(arcname=name, fileobj=file)
                member.type, member.size = tarfile.REGTYPE, os.fstat(file.fileno()).st_size
                tar.addfile(member, file)


def stage_restore(home: Home, source: Path) -> None:
    """Unpack and check a backup, changing nothing else. Core puts it in place when it next starts."""
    home.create()
    with tempfile.TemporaryDirectory(dir=home.root, prefix=".unpacking-") as scratch:
        unpacked = Home(Path(scratch, "home"))
        try:
            _unpack(source, unpacked.root)
            if not unpacked.database.exists():
                raise Damaged("it holds no database")
            with closing(Database(unpacked.database)) as db:
                if (verdict := db.value("PRAGMA quick_check")) != "ok":
                    raise Damaged(verdict)
            load_settings(unpacked)
        except (tarfile.TarError, EOFError, zlib.error, Damaged, sqlite3.DatabaseError) as error:
            cause = str(error).splitlines()[0]
            raise OwnerError(
                f"{source} is not a whole shelldon backup ({cause}). Nothing was changed."
            ) from None
        except OwnerError as error:
            raise OwnerError(
                f"{str(error).replace(str(unpacked.root), str(source))} Nothing was changed."
            ) from None
        os.sync()
        unpacked.root.rename(staged_restore(home))


def _unpack(source: Path, folder: Path) -> None:
    with tarfile.open(source) as tar:
        room = shutil.disk_usage(folder.parent).free
        for member in tar:
            path = Path(member.name)
            if (room := room - member.size) < 0:
                raise OwnerError("There is not enough free disk to unpack the backup.")
            if path.parts[:1] not in [(part,) for part in PARTS] or ".." in path.parts:
                raise Damaged(f"it holds {member.name[:80]!r}")
            (folder / path if member.isdir() else (folder / path).parent).mkdir(
                0o700, parents=True, exist_ok=True
            )
            if member.isfile() and (content := tar.extractfile(member)):
                with (folder / path).open("wb") as file:
                    shutil.copyfileobj(content, file)
                (folder / path).chmod(0o600 | member.mode & 0o100)
