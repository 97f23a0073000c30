"""The releases file, and finding a release's code in whatever history there is."""

import sys
import tomllib
from contextlib import suppress

from .builds import ROOT, git

RELEASES = "release/releases.toml"
FRAMES, HOMES = ROOT / "release/frames", ROOT / "release/homes"
UNRELEASED_FRAMES = FRAMES / "unreleased.jsonl"


def releases(root=ROOT):
    return tomllib.loads((root / RELEASES).read_text()).get("release", [])


def find_commit(release, root=ROOT):
    """The commit to build a release from, and why that one."""
    recorded = release["commit"]
    with suppress(AssertionError):
        return git("rev-parse", "--verify", f"{recorded}^{{commit}}", cwd=root), "the recorded commit"
    for commit in git("rev-list", "--reverse", "HEAD", "--", "packages", cwd=root).split():
        if git("ls-tree", "--object-only", commit, "packages", cwd=root) == release["packages"]:
            return commit, f"{recorded[:10]} is not in this history, and this has the very same packages/"
    added = git("log", "--reverse", "--format=%H", f"-S{recorded}", "--", RELEASES, cwd=root).split()
    assert added, f"{recorded} is not in this history, and no commit adds it to {RELEASES}."
    why = f"{recorded[:10]} is not in this history, and this added its entry, though its packages/ DIFFER"
    if added[0] == git("rev-parse", "HEAD", cwd=root):
        why += ". It is also today's commit, so only the stored frames and homes are really older"
    return added[0], why


if __name__ == "__main__":
    if not releases():
        sys.exit(f"No release is recorded in {RELEASES}. Record one with: scripts/test --session release")
    print("The last release is built from {}: {}.".format(*find_commit(releases()[-1])))
