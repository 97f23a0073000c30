"""The creature: a round-headed snail, in a space of 128 by 104 units that scales to any panel."""

import math

from PIL.Image import Image

from .expressions import Pose
from .features import draw_brow, draw_eye, draw_mouth
from .pen import BLANK, Pen, curve
from .props import draw_prop

WIDTH, HEIGHT = 128, 104
_FACE_X, _FACE_Y, _EYE_GAP = 87, 63, 15
_OUTLINE = 2.8
# From the top of the head, with x growing outwards.
_FEELERS = {
    "up": ((0, 0), (1, -9), (5, -17)),
    "perky": ((0, 0), (0, -11), (3, -21)),
    "wide": ((0, 0), (5, -9), (14, -16)),
    "stiff": ((0, 0), (1.5, -11), (3, -22)),
    "flop": ((0, 0), (2, -11), (9, -15), (16, -10)),
    "low": ((0, 0), (5, -7), (12, -9), (19, -7)),
    "limp": ((0, 0), (5, -7), (13, -7), (19, 1)),
    "curl": ((0, 0), (4, -9), (4, -18), (-3, -21), (-7, -16)),
    "shaky": ((0, 0), (3.5, -5), (1, -9), (6, -13), (5, -19)),
    "together": ((0, 0), (3, -9), (0, -18), (-8, -19)),
}


def draw_creature(pose: Pose, width: int, height: int) -> Image:
    """As large as fits. Ink is 1."""
    scale = min(width / WIDTH, height / HEIGHT)
    pen = Pen(max(round(WIDTH * scale), 1), max(round(HEIGHT * scale), 1), scale)
    _shell(pen)
    for side, kind in _pairs(pose.feelers):
        if path := _FEELERS.get(kind):
            pen.at(_FACE_X + 13 * side, 35 + pose.sink, side).line(curve(*path), 2.6)
            pen.dot(path[-1][0], path[-1][1], 4.2)
    _body(pen, pose.sink)
    x, y = _FACE_X + pose.gaze[0], _FACE_Y + pose.gaze[1] + pose.sink * 0.8
    for (side, eye), (_, brow) in zip(_pairs(pose.eyes), _pairs(pose.brows or "none"), strict=True):
        draw_eye(pen.at(x + _EYE_GAP * side, y, side), eye, side)
        draw_brow(pen, brow)
    draw_mouth(pen.at(x, y + 12), pose.mouth)
    for prop in pose.extras.split():
        draw_prop(pen, prop, x, y)
    return pen.finish()


def _pairs(kinds: str) -> tuple[tuple[int, str], ...]:
    return (-1, kinds.split()[0]), (1, kinds.split()[-1])


def _shell(pen: Pen) -> None:
    pen.at(35, 62).dot(0, 0, 30.5)
    turns = [step * math.tau / 22 for step in range(44)]
    spiral = [((2 + 1.85 * t) * math.cos(t + 1.9) - 2, (2 + 1.85 * t) * math.sin(t + 1.9)) for t in turns]
    pen.line(spiral, 3, BLANK)


def _body(pen: Pen, sink: float) -> None:
    top, spread = 33 + sink, sink / 4
    head = curve(
        (46, 89), (52, 80), (52.5 - spread, top + 30), (62, top + 8), (_FACE_X, top), (112, top + 8),
        (122 + spread, top + 32), (119, 86), (107, 98), (85, 101), (50, 101), (20, 101),
        (4, 98), (6, 94), (22, 92), closed=True,
    )  # fmt: skip
    pen.at(0, 0).line(head[:20], _OUTLINE + 4, BLANK)
    pen.shape(head, BLANK, _OUTLINE)
