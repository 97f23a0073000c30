"""`history`, `backup` and `restore`."""

import json
import stat
import tarfile
from threading import Event

import pytest
from harness import Pet

from shelldon_contracts.testing import Reply

MESSAGES = [
    {"role": "owner", "text": "我下周要去北京出差", "time": "2020-05-01T10:00:00+00:00"},
    {"role": "pet", "text": "ok", "time": "2020-05-01T10:00:00+00:00"},
    {"role": "pet", "text": "ok", "time": "2020-05-01T10:00:00+00:00"},
]
LINES = "".join(json.dumps(message, ensure_ascii=False) + "\n" for message in MESSAGES)


def exported(pet):
    return [json.loads(line) for line in pet.command("history", "export", "-").stdout.splitlines()]


@pytest.mark.parametrize("running", [False, True])
def test_an_import_goes_in_time_order_and_twice_adds_nothing(pet, tmp_path, running):
    if running:
        pet.start()
    pet.command("ask", "today")
    file = tmp_path / "old.jsonl"
    file.write_bytes((LINES + "\n").replace("\n", "\r\n").encode("utf-16" if running else "utf-8-sig"))
    assert "Imported 3 " in pet.command("history", "import", file).stdout
    assert exported(pet)[:3] == MESSAGES and len(exported(pet)) == 5
    pet.command("history", "export", file)
    assert "Imported 0 messages; 5 were there" in pet.command("history", "import", file).stdout
    assert "[Fri 2020-05-01]\nowner: 我下周要去北京出差" in pet.command("memory", "recall", "北京").stdout


def test_an_import_from_the_future_leaves_recall_by_date_working(pet, tmp_path):
    (tmp_path / "odd.jsonl").write_text(LINES.replace("2020", "2150"))
    pet.command("history", "import", tmp_path / "odd.jsonl")
    pet.command("ask", "a comet!")
    (day,) = pet.sql("SELECT date(time, 'unixepoch') FROM messages WHERE text = 'a comet!'")[0]
    assert "comet" in pet.command("memory", "recall", day).stdout
    assert "北京" in pet.command("memory", "recall", "2150-05-01").stdout


@pytest.mark.parametrize(
    "bad",
    [
        b'{"role": "owner", "text": "cut',
        b'{"role": "user", "text": "x", "time": "2020-01-01"}',
        b'{"role": "pet", "text": "x", "time": "01/02/2020"}',
        b'{"role": "pet", "text": "caf\xe9", "time": "2020-01-01"}',
    ],
)
def test_a_bad_line_is_named_and_nothing_is_imported(pet, tmp_path, bad):
    (tmp_path / "bad.jsonl").write_bytes(LINES.encode() + bad)
    refused = pet.command("history", "import", tmp_path / "bad.jsonl", check=False)
    assert refused.returncode == 1 and "bad.jsonl, line 4" in refused.stderr
    assert exported(pet) == []


def test_a_running_pet_is_backed_up_and_restored_without_losing_a_message(pet, model, owner, tmp_path):
    pet.home.secrets.write_text("SOME_KEY=not-for-backups")
    (pet.home.workspace / "link").symlink_to(pet.home.secrets)
    owner.ask("before the backup")
    owner.ask("/remember Likes figs")
    owner.ask("/vault the safe is behind the owl")
    archive = tmp_path / "pet.tar.gz"
    pet.command("backup", archive)
    with tarfile.open(archive) as tar:
        assert not any(b"not-for-backups" in tar.extractfile(m).read() for m in tar if m.isfile())
    assert stat.S_IMODE(archive.stat().st_mode) == 0o600

    owner.ask("/remember Likes kale")
    model.script(Reply("interrupted", gate=Event()))
    waiting = owner.store("during the restore")
    model.wait_for_requests(2)
    pet.command("restore", archive)
    assert owner.reply(waiting).text == "Hello!"
    assert pet.history() == ["before the backup", "Hello!", "during the restore", "Hello!"]
    assert "figs" in owner.ask("/recall figs") and "kale" not in pet.memory("facts.md")
    assert "not-for-backups" in pet.home.secrets.read_text()
    assert "kale" in next(pet.home.root.glob("before-restore-*/memory/facts.md")).read_text()

    pet.command("backup", archive, "--with-secrets")
    moved = Pet(tmp_path / "elsewhere", model)
    moved.command("restore", archive)
    assert moved.history() == pet.history()
    assert moved.files_holding("not-for-backups") == {"secrets.env"}
    assert moved.files_holding("behind the owl") == {"vault/notes.md"}


def test_a_bad_backup_changes_nothing(pet, tmp_path):
    pet.command("memory", "remember", "Likes figs")
    archive, stray = tmp_path / "pet.tar.gz", tmp_path / "stray.tar"
    pet.command("backup", archive)
    archive.write_bytes(archive.read_bytes()[:-200])
    with tarfile.open(stray, "w") as tar:
        tar.add(pet.home.config, "memory/../../escaped")
    for bad in (archive, stray, pet.home.config):
        refused = pet.command("restore", bad, check=False)
        assert refused.returncode == 1 and "Nothing was changed" in refused.stderr
    assert "figs" in pet.memory("facts.md") and not list(tmp_path.rglob("escaped"))


def test_a_backup_goes_back_over_a_later_format_and_follows_the_owners_links(pet, tmp_path):
    pet.command("ask", "hi")
    (synced := tmp_path / "synced").mkdir()
    (synced / "plants.md").write_text("- The basil is thirsty\n")
    (synced / "again").symlink_to(synced)
    (pet.home.memory / "notes").symlink_to(synced)
    (pet.home.plugins / "up").symlink_to(pet.home.root)
    said = pet.command("backup", archive := tmp_path / "pet.tar.gz").stderr
    assert "Left out memory/notes/again" in said and "Left out plugins/up" in said
    pet.command("ask", "/remind in 3 days water it")
    pet.command("ask", "hi again")
    for table in ("reminders", "spend", "inbox"):
        pet.sql(f"ALTER TABLE {table} ADD COLUMN later TEXT")
    pet.sql("PRAGMA user_version = 99")
    pet.command("restore", archive)
    assert "basil" in pet.memory("notes/plants.md")
    assert "water it" in pet.command("ask", "/reminders").stdout
    assert pet.sql("SELECT sum(calls) FROM spend") == [(2,)]
