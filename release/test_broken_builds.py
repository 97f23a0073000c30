"""Each check of compatibility fails for a build that deserves it. Today's tree stands for the release."""

import pytest

from .api import check_api
from .builds import CONTRACTS, CORE, WORKER, git
from .frames import check_frames, write_frames
from .homes import check_home_opens, check_newer_home_is_refused, write_home
from .pairs import check_one_environment, check_two_daemons
from .pets import PET
from .records import RELEASES, find_commit

NEW_WIRE = ("bus/envelope.py", "SCHEMA_VERSION = ", "SCHEMA_VERSION = 1 + ")
NEW_KIND = ("bus/envelope.py", '    HELLO = "hello"', '    HELLO = "hello"\n    WAVE = "wave"')
ROOM = "    room: str | None = None\n"
NEEDS_MORE = ("bodies/link.py", ROOM, f"    token: str\n{ROOM}")


@pytest.fixture
def broken(today, tmp_path):
    for name in PET:
        today.wheel(name)
    return today.copy(tmp_path / "broken")


@pytest.fixture(scope="module")
def frames(environment, today):
    return write_frames(environment, today).splitlines()


@pytest.fixture(scope="module")
def home(environment, today, tmp_path_factory):
    write_home(environment, today, archive := tmp_path_factory.mktemp("home") / "home.tar.gz")
    return archive


def fails(words):
    return pytest.raises(AssertionError, match=words)


@pytest.mark.parametrize(
    ("edit", "words"),
    [
        (NEEDS_MORE, "hello frame is not read"),
        (("bodies/link.py", "    adopts: ", "    takes_over: "), "hello.body.adopts is lost"),
        (("bodies/link.py", "adopts: bool = False", "adopts: bool = True"), "was False, and is now True"),
        (("bodies/ops.py", 'tag="prune"', 'tag="trim"'), "frame is not read"),
        (NEW_KIND, r"no golden frame for \['wave'\]"),
        (NEW_WIRE, "no golden frame"),
    ],
)
def test_frames(environment, broken, frames, edit, words):
    with fails(words):
        check_frames(environment, broken.edit(CONTRACTS, *edit), frames)


@pytest.mark.parametrize(
    ("edit", "words"),
    [
        (("_api.py", '    "Manifest",\n', ""), "Manifest"),
        (("plugin/pet.py", "async def draw(", "async def paint("), "draw"),
        (("plugin/manifest.py", '    description: str = ""', "    description: str"), "description"),
        (("plugin/hooks.py", "def shelldon_behavior", "def shelldon_conduct"), "shelldon_behavior"),
        (("bodies/link.py", ROOM, f"    first: int = 0\n{ROOM}"), "Hello: its fields have moved"),
        (NEEDS_MORE, "Hello.token: is now required"),
        (NEW_WIRE, "the wire has changed"),
    ],
)
def test_an_api_break_needs_a_version_and_a_changelog(today, broken, edit, words):
    with fails(f"(?s)or later:.*{words}"):
        check_api(today, broken.edit(CONTRACTS, *edit))
    with fails("Breaking"):
        check_api(today, broken.set_version(CONTRACTS, "99.0.0"))
    check_api(today, broken.edit(CONTRACTS, "CHANGELOG.md", "", "## 99.0.0\n\n### Breaking\n\n- Do this."))


def test_an_optional_field_is_no_break(environment, today, broken, frames):
    broken.edit(CONTRACTS, "bodies/link.py", "    reason: str\n", '    reason: str\n    advice: str = ""\n')
    check_frames(environment, broken, frames)
    check_api(today, broken)


def test_a_worker_that_fails_with_this_core(environment, today, broken):
    broken.edit(
        WORKER, "tool_loop.py", "", "import os\nos.register_at_fork(after_in_child=lambda: os._exit(1))"
    )
    with fails("does not answer"):
        check_one_environment(environment, core=today, contracts=today, others=broken)


def test_a_transport_that_needs_more_than_it_declares(environment, today, broken):
    broken.edit("shelldon-plugins-pi", "telegram/__init__.py", "", "from shelldon_contracts import Novelty")
    with fails("telegram does not run"):
        check_one_environment(environment, core=today, contracts=today, others=broken)


def test_an_unsupported_pair_is_refused_and_must_be(environment, today, broken, tmp_path):
    broken.set_version(CONTRACTS, "99.0.0")
    assert not check_one_environment(environment, core=today, contracts=broken, others=today)
    lax = broken.copy(tmp_path / "lax")
    lax.edit(CONTRACTS, "runtime/versions.py", "", "def refuse_misfits(*_): pass")
    with fails("should be refused"):
        check_one_environment(environment, core=today, contracts=lax, others=today)


def test_daemons_whose_wires_differ(environment, broker_environment, today, broken, tmp_path):
    environments = environment, broker_environment
    unannounced = broken.copy(tmp_path / "unannounced")
    unannounced.edit(CONTRACTS, "bodies/brain.py", 'tag="brain-health"', 'tag="brain-health", rename="upper"')
    with fails("do not meet"):
        check_two_daemons(*environments, core=today, broker=unannounced)
    broken.edit(CONTRACTS, *NEW_WIRE)
    assert not check_two_daemons(*environments, core=broken, broker=today)
    assert not check_two_daemons(*environments, core=today, broker=broken)
    mute = broken.copy(tmp_path / "mute").edit(CONTRACTS, "bus/framing.py", "upgrade {package}", "sorry")
    with fails("nothing names the upgrade"):
        check_two_daemons(*environments, core=mute, broker=today)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ('MIGRATIONS += ("DELETE FROM messages",)', "home.history"),
        ('MIGRATIONS = (MIGRATIONS[0] + "; CREATE TABLE novelty (x)", *MIGRATIONS[1:])', "novelty"),
    ],
)
def test_a_home_that_does_not_open_whole(environment, broken, home, change, words):
    with fails(words):
        check_home_opens(environment, broken.edit(CORE, "store/schema.py", "", change), home)


@pytest.mark.parametrize(
    ("new", "words"),
    [
        ("if False:", "not refused"),
        (
            "if version > len(migrations) and self.execute('CREATE TABLE IF NOT EXISTS visited (x)'):",
            "is touched",
        ),
    ],
)
def test_a_newer_home_that_is_not_left_alone(environment, broken, home, new, words):
    broken.edit(CORE, "store/database.py", "if version > len(migrations):", new)
    with fails(words):
        check_newer_home_is_refused(environment, broken, home)


def test_a_release_is_found_in_a_history_that_was_rewritten(tmp_path):
    def commit(file, text):
        (tmp_path / file).parent.mkdir(exist_ok=True)
        (tmp_path / file).write_text(text)
        git("add", ".", cwd=tmp_path)
        git("commit", "-m", file, cwd=tmp_path)
        return git("rev-parse", "HEAD", cwd=tmp_path)

    git("init", cwd=tmp_path)
    made = commit("packages/code", "released")
    release = {"commit": "a" * 40, "packages": git("rev-parse", "HEAD:packages", cwd=tmp_path)}
    entered = commit(RELEASES, release["commit"])
    commit("packages/code", "later")
    assert find_commit(release | {"commit": made}, tmp_path) == (made, "the recorded commit")
    assert find_commit(release, tmp_path)[0] == made
    found, why = find_commit(release | {"packages": "b" * 40}, tmp_path)
    assert found == entered and "DIFFER" in why
