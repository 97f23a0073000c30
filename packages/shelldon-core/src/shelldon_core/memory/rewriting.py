"""Merging a rewrite, made without sight of a file's comments, into the file as it now is."""

import re
from collections.abc import Sequence

COMMENT = re.compile(r"<!--.*?(?:-->|\Z)", re.DOTALL)
_LINE = re.compile(rf"((?:{COMMENT.pattern}|[^\n])*)\n", re.DOTALL)
"""As a model sees lines: a comment over several is part of one."""


def _shown(line: str) -> str:
    return COMMENT.sub("", line).strip()


def merge_rewrite(text: str, old: Sequence[str], new: Sequence[str]) -> str:
    """Comments and the owner's new lines keep their places. A line that they deleted is not brought back."""
    from difflib import SequenceMatcher

    lines = _LINE.findall(text.removesuffix("\n") + "\n") if text else []
    shown = [_shown(line) for line in lines]
    seen, named = set(map(_shown, old)), set(map(_shown, (*old, *new))) - {""}
    wanted = [
        (line.rstrip(), place > 0 and not new[place - 1].strip())
        for place, line in enumerate(new)
        if _shown(line) and (_shown(line) in shown or _shown(line) not in seen)
    ]
    # Only named lines are compared, so that the owner's own cannot split a run of them.
    slots = [place for place, line in enumerate(shown) if line in named]
    matcher = SequenceMatcher(None, [shown[p] for p in slots], [_shown(line) for line, _ in wanted], False)
    instead: dict[int, list[str]] = {}
    for kind, start, end, first, last in matcher.get_opcodes():
        if kind == "equal":
            continue
        coming = wanted[first:last]
        for place in slots[start:end]:
            parts = [line for line, _ in coming[:1]] + COMMENT.findall(lines[place])
            instead[place], coming = [" ".join(parts)] * bool(parts), coming[1:]
        more = [each for line, spaced in coming for each in [""] * spaced + [line]]
        if more and end:
            instead.setdefault(slots[end - 1], [lines[slots[end - 1]]]).extend(more)
        elif more and slots:
            gap = [""] * (last < len(wanted) and wanted[last][1])
            instead[slots[0]] = [*more, *gap, lines[slots[0]]]
        elif more:
            lines += more
    result: list[str] = []
    for place, line in enumerate(lines):
        is_spare_gap = not line.strip() and instead.get(place - 1) == [] and not "".join(result[-1:]).strip()
        result += [] if is_spare_gap else instead.get(place, [line])
    return "".join(f"{line}\n" for line in result)
