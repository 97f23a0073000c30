"""The creature: a round-headed snail, in a space of 128 by 104 units that scales to any panel."""

import math

from PIL.Image import Image

from .expressions import Pose
from .features import draw_brow, draw_eye, draw_mouth
from .pen import BLANK, INK, Pen, curve
from .props import draw_prop

WIDTH, HEIGHT = 128, 104
_FACE_X, _FACE_Y, _EYE_GAP = 87, 65, 16
_OUTLINE = 2.8
# From the top of the head, with x growing outwards.
_FEELERS = {
    "up": ((0, 0), (1, -9), (5, -17)),
    "perky": ((0, 0), (0, -11), (3, -21)),
    "wide": ((0, 0), (5, -9), (14, -16)),
    "stiff": ((0, 0), (1.5, -11), (3, -22)),
    "flop": ((0, 0), (2, -11), (9, -15), (16, -10)),
    "low": ((0, 0), (5, -7), (12, -9), (19, -7)),
    "limp": ((0, 0), (3, -8), (10, -9), (16, -3)),
    "curl": ((0, 0), (4, -9), (4, -18), (-3, -21), (-7, -16)),
    "shaky": ((0, 0), (3.5, -5), (1, -9), (6, -13), (5, -19)),
    "together": ((0, 0), (5, -9), (3, -19), (-2, -22), (-7, -17)),
}


def draw_creature(pose: Pose, width: int, height: int) -> Image:
    """As large as fits. Ink is 1."""
    scale = min(width / WIDTH, height / HEIGHT)
    pen = Pen(max(round(WIDTH * scale), 1), max(round(HEIGHT * scale), 1), scale)
    _shell(pen)
    for side, kind in _pairs(pose.feelers):
        if path := _FEELERS.get(kind):
            pen.at(_FACE_X + 13 * side, 34 + pose.sink, side)
            for gap, colour in ((1.8, BLANK), (0, INK)):  # So that one that droops stands clear of the shell.
                pen.line(curve(*path), 2.6 + 2 * gap, colour)
                pen.dot(path[-1][0], path[-1][1], 4.3 + gap, colour=colour)
    _body(pen, pose.sink)
    x, y = _FACE_X + pose.gaze[0], _FACE_Y + pose.gaze[1] + pose.sink * 0.8
    for (side, eye), (_, brow) in zip(_pairs(pose.eyes), _pairs(pose.brows or "none"), strict=True):
        draw_eye(pen.at(x + _EYE_GAP * side, y, side, zoom=1.12), eye, side)
        draw_brow(pen, brow)
    draw_mouth(pen.at(x, y + 12, zoom=1.1), pose.mouth)
    for prop in pose.extras.split():
        draw_prop(pen, prop, x, y)
    return pen.finish()


def _pairs(kinds: str) -> tuple[tuple[int, str], ...]:
    return (-1, kinds.split()[0]), (1, kinds.split()[-1])


def _shell(pen: Pen) -> None:
    pen.at(34, 61).dot(0, 0, 30.5)
    turns = [step * math.tau / 20 for step in range(41)]
    pen.line(
        [((1.5 + 1.8 * t) * math.cos(t + 0.2) - 3, (1.5 + 1.8 * t) * math.sin(t + 0.2)) for t in turns],
        3,
        BLANK,
    )


def _body(pen: Pen, sink: float) -> None:
    top, spread = 32 + sink, sink / 5
    head = curve(
        (40, 91), (48, 87), (50 - spread, 68 + sink / 2), (60, top + 10), (_FACE_X, top), (113, top + 10),
        (123 + spread, 68 + sink / 2), (119, 90), (106, 99), (92, 101),
    )  # fmt: skip
    tail = curve((26, 101), (12, 99), (4, 93), (3, 87), (9, 90), (20, 92), (40, 91))
    pen.at(0, 0).line([*tail[18:], *head[:20]], _OUTLINE + 3.6, BLANK)
    pen.shape([*head, *tail], BLANK, _OUTLINE)
