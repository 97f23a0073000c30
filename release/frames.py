"""Golden frames: today's code must take each released frame to mean what it meant."""

import json

from .builds import CONTRACTS


def write_frames(environment, tree):
    return environment.hold({CONTRACTS: tree}).probe("wire.py", "write")


def check_frames(environment, tree, lines):
    golden = [json.loads(line) for line in lines]
    frames = "\n".join(each["frame"] for each in golden)
    today = json.loads(environment.hold({CONTRACTS: tree}).probe("wire.py", "read", input=frames))
    covered = set()
    for meant, means in zip((each["means"] for each in golden), today["read"], strict=True):
        if meant["v"] == today["v"]:
            assert not isinstance(means, str), f"a golden {meant['kind']} frame is not read: {means}"
            keeps(means, meant, meant["kind"])
            covered.add(meant["kind"])
        else:
            assert "upgrade shelldon-" in means, f"a frame of schema version {meant['v']} is not refused"
    lacking = sorted(set(today["kinds"]) - covered)
    assert not lacking, f"no golden frame for {lacking}. Run: scripts/test --session release -- --frames"


def keeps(now, before, path):
    """Only new fields may differ."""
    if isinstance(before, dict) and isinstance(now, dict):
        for name, value in before.items():
            assert name in now, f"{path}.{name} is lost"
            keeps(now[name], value, f"{path}.{name}")
    elif isinstance(before, list) and isinstance(now, list) and len(before) == len(now):
        for pair in zip(now, before, strict=True):
            keeps(*pair, path)
    else:
        assert now == before, f"{path} was {before!r}, and is now {now!r}"
