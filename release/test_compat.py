"""Today's code against the recorded releases."""

import pytest

from .api import check_api
from .builds import CONTRACTS, CORE, Tree
from .frames import check_frames
from .homes import check_home_opens, check_newer_home_is_refused
from .pairs import check_one_environment, check_two_daemons
from .records import FRAMES, HOMES, UNRELEASED_FRAMES, find_commit, releases


def released(name):
    return sorted({release["versions"][name] for release in releases()})


@pytest.fixture(scope="session")
def trees(today, tmp_path_factory):
    release = releases()[-1]
    last = Tree.at(find_commit(release)[0], tmp_path_factory.mktemp("last"))
    assert last.versions == release["versions"], "That is not the release. Try: git fetch --unshallow"
    return {"new": today, "old": last}


def test_golden_frames_are_read_and_every_kind_has_one(environment, today):
    files = [FRAMES / f"{version}.jsonl" for version in released(CONTRACTS)]
    files += [UNRELEASED_FRAMES] * UNRELEASED_FRAMES.exists()
    check_frames(environment, today, [line for file in files for line in file.read_text().splitlines()])


def test_the_api_breaks_only_with_a_version_and_a_changelog(trees):
    check_api(trees["old"], trees["new"])


@pytest.mark.parametrize("contracts", ["new", "old"])
@pytest.mark.parametrize(("core", "others"), [("new", "old"), ("old", "new")])
def test_core_with_the_other_releases_worker_broker_and_plugins(environment, trees, core, others, contracts):
    check_one_environment(environment, core=trees[core], contracts=trees[contracts], others=trees[others])


@pytest.mark.parametrize(("core", "broker"), [("new", "old"), ("old", "new")])
def test_daemons_from_their_own_environments(environment, broker_environment, trees, core, broker):
    check_two_daemons(environment, broker_environment, core=trees[core], broker=trees[broker])


@pytest.mark.parametrize("version", released(CORE))
def test_a_released_home_opens_whole(environment, today, version):
    check_home_opens(environment, today, HOMES / f"{version}.tar.gz")


def test_a_newer_home_is_refused_untouched(environment, today):
    check_newer_home_is_refused(environment, today, HOMES / f"{releases()[-1]['versions'][CORE]}.tar.gz")
