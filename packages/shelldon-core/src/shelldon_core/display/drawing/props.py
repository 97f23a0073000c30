"""What floats around the creature, or is worn by it."""

import math

from .features import heart, star
from .pen import BLANK, INK, Pen, arc, curve

_DROP = curve((0, -7), (3, -1), (4, 2.5), (0, 6), (-4, 2.5), (-3, -1), closed=True)


def draw_prop(pen: Pen, kind: str, x: float, y: float) -> None:
    """The face's middle is at x, y. Most props are in the sky above the shell."""
    match kind:
        case "blush":
            for side in (-1, 1):
                for step in (-3, 0.5, 4):
                    pen.at(x + 25 * side + step - 0.5, y + 12).line([(0.4, -1.5), (-1.2, 1.8)], 1.3)
        case "tears":
            for side in (-1, 1):
                pen.at(x + 22 * side, y + 14, zoom=0.95).shape(_DROP, BLANK, 1.6)
        case "sweat":
            pen.at(42, 17, zoom=1.4).shape(_DROP, BLANK, 2)
            pen.at(27, 20, zoom=0.8).shape(_DROP)
        case "note":
            pen.at(32, 16).line([(-4, 7), (-4, -7), (7, -10), (7, 4)], 2)
            pen.line([(-4, -6), (7, -9)], 3.6)
            pen.dot(-7, 7, 3.8, 3)
            pen.dot(4, 4, 3.8, 3)
        case "sparkles" | "twinkle":
            for left, top, size in ((37, 14, 11), (17, 22, 6.5), (121, 34, 5))[
                : 3 if kind == "sparkles" else 1
            ]:
                pen.at(left, top).shape(star(size, 0.32, 4), INK, 0.8)
        case "hearts":
            pen.at(39, 14).shape(heart(9))
            pen.at(19, 20).shape(heart(5.5))
        case "question":
            pen.at(36, 13).line(curve((-6, -4), (-3, -8.5), (3, -8.5), (6, -4), (3, 0), (0, 2), (0, 5)), 3.4)
            pen.dot(0, 11, 2.2)
        case "bang":
            for left in (28, 39):
                pen.at(left, 14).shape([(-2.4, -10), (2.4, -10), (0.8, 4), (-0.8, 4)], INK, 1.4)
                pen.dot(0, 9.5, 2.3)
        case "z" | "zzz":
            for left, top, size in ((43, 25, 3.4), (30, 17, 4.6), (14, 10, 6))[: 3 if kind == "zzz" else 2]:
                pen.at(left, top).line([(-size, -size), (size, -size), (-size, size), (size, size)], 2.2)
        case "thought" | "cloud":
            _cloud(pen.at(28, 13 if kind == "thought" else 11), INK if kind == "cloud" else BLANK)
            for step in (-9, 0, 9):
                if kind == "cloud":
                    pen.line([(step, 12), (step - 1.5, 17)], 1.8)
                else:
                    pen.dot(step, 0.5, 2.3)
            for left, top, size in ((51, 24, 3.4), (57, 31, 2)) if kind == "thought" else ():
                pen.at(left, top).dot(0, 0, size)
                pen.dot(0, 0, size - 1.7, colour=BLANK if size > 3 else INK)
        case "sun":
            pen.at(28, 15).line(arc(6, 6, 0, 360), 2)
            for ray in (complex(math.cos(n * math.pi / 4), math.sin(n * math.pi / 4)) for n in range(8)):
                pen.line([(ray.real * reach, ray.imag * reach) for reach in (10, 13)], 1.9)
        case "moon":
            pen.at(31, 14).dot(0, 0, 10.5)
            pen.dot(6, -3.5, 9, colour=BLANK)
            pen.at(46, 10).shape(star(5, 0.35, 4), INK, 0.8)
        case "battery":
            pen.at(30, 17).shape([(-11, -6), (10, -6), (10, 6), (-11, 6)], BLANK, 2)
            pen.line([(13, -2), (13, 2)], 2.4)
            pen.line([(-7, -2), (-7, 2)], 2.6)
        case "leaf":
            pen.at(26, 17).shape(curve((-9, 5), (-4, -4), (9, -7), (4, 3), closed=True), BLANK, 1.8)
            pen.line([(-12, 8), (3, -2.5)], 1.5)
            pen.line(curve((13, -8), (18, -11), (22, -7), (28, -10)), 1.3)
        case "vein":
            for across in (-1, 1):
                for down in (-1, 1):
                    pen.at(36, 17, across).line(
                        curve((2.6, 9 * down), (3.8, 3.8 * down), (9, 2.6 * down)), 2.6
                    )
        case "crown":
            points = [(-9, 0), (-12, -14), (-5, -8), (0, -17), (5, -8), (12, -14), (9, 0)]
            pen.at(x, y - 30).shape(points, INK, 1.6)
            pen.dot(0, -4.5, 1.8, colour=BLANK)
        case "nightcap":
            cap = curve((-27, -2), (-17, -19), (4, -27), (25, -22), (34, -10), (25, -12), (25, -2))
            pen.at(x - 1, y - 19).shape(cap, INK, 1.5)
            for left, top in ((-9, -14), (3, -20), (12, -13), (22, -17)):
                pen.dot(left, top, 1.7, colour=BLANK)
            for width, colour in ((9, INK), (5, BLANK)):
                pen.line(curve((-27, 0), (0, -5), (26, 0)), width, colour)
                pen.dot(35, -8, width / 2 + 0.5, colour=colour)


def _cloud(pen: Pen, fill: int) -> None:
    puffs = ((-12, 1, 7), (-4, -3, 8), (6, -3, 7.5), (13, 1.5, 6.5), (-4, 3, 6.5), (5, 3, 6.5))
    for rim, colour in ((0.6, INK), (-1.3, fill)):
        for x, y, radius in puffs:
            pen.dot(x, y, radius + rim, colour=colour)
