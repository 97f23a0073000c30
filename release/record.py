"""Record the checkout's commit as a release. With --frames, only give new kinds their golden frames."""

import json
import sys
import tempfile
from pathlib import Path

from packaging.version import Version

from .api import changelog_entry, check_api
from .builds import CONTRACTS, CORE, ROOT, Environment, Tree, git
from .frames import write_frames
from .homes import check_home_opens, write_home
from .records import FRAMES, HOMES, RELEASES, UNRELEASED_FRAMES, find_commit, releases

_IDENTITY = {"commit": "HEAD", "packages": "HEAD:packages"}


def record_new_frames(scratch):
    def kind(line):
        return (means := json.loads(line)["means"])["v"], means["kind"]

    known = {kind(line) for path in FRAMES.glob("*.jsonl") for line in path.read_text().splitlines()}
    lines = write_frames(Environment(scratch / "environment"), Tree.today(scratch / "tree")).splitlines()
    if new := [line for line in lines if kind(line) not in known]:
        with UNRELEASED_FRAMES.open("a") as file:
            file.writelines(f"{line}\n" for line in new)
    print(f"Added {len(new)} frames.")


def record_release(scratch):
    assert not git("status", "--porcelain", "packages", "examples"), "Commit packages/ and examples/ first."
    tree, environment = Tree.at("HEAD", scratch), Environment(scratch / "environment")
    versions = tree.versions
    if releases():
        _check_step(tree, releases()[-1], scratch / "last")
    else:
        check_api(tree, tree)  # It must be readable for the next release's sake.
    for name, version in versions.items():
        assert changelog_entry(tree, name), f"The changelog of {name} says nothing under '## {version}'."
    frames = write_frames(environment, tree)
    write_home(environment, tree, home := scratch / "home.tar.gz")
    check_home_opens(environment, tree, home)
    # What an earlier release recorded is never written again.
    for path, content in (
        (FRAMES / f"{versions[CONTRACTS]}.jsonl", frames.encode()),
        (HOMES / f"{versions[CORE]}.tar.gz", home.read_bytes()),
    ):
        if not releases() or not path.exists():
            path.write_bytes(content)
    UNRELEASED_FRAMES.unlink(missing_ok=True)
    lines = [f'{key} = "{git("rev-parse", name)}"' for key, name in _IDENTITY.items()]
    lines += [f'versions.{name} = "{version}"' for name, version in versions.items()]
    with (ROOT / RELEASES).open("a") as file:
        file.write("\n".join(["", "[[release]]", *lines, ""]))
    print(f"Recorded {versions}. Commit release/.")


def _check_step(tree, last, scratch):
    commit, _ = find_commit(last)
    changed = {
        Path(path).parts[1]
        for path in git("diff", "--name-only", commit, "HEAD", "packages").split("\n")
        if path
    }
    assert changed, "No package has changed since the last release."
    for name in changed & last["versions"].keys() & tree.versions.keys():
        assert Version(tree.versions[name]) > Version(last["versions"][name]), f"{name} needs a new version."
    check_api(Tree.at(commit, scratch), tree)


if __name__ == "__main__":
    if sys.argv[1:] not in ([], ["--frames"]):
        sys.exit(__doc__)
    FRAMES.mkdir(exist_ok=True)
    HOMES.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as folder:
        try:
            (record_new_frames if sys.argv[1:] else record_release)(Path(folder))
        except AssertionError as error:
            sys.exit(f"Nothing was recorded. {error}")
