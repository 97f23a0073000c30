"""Eyes, brows and mouths. Each is drawn around the pen's origin; for an eye, x grows away from the nose."""

import math

from .pen import BLANK, INK, Pen, Point, arc, curve


def heart(size: float) -> list[Point]:
    angles = (step * math.tau / 28 for step in range(28))
    return [
        (
            size * math.sin(t) ** 3,
            -size
            * (13 * math.cos(t) - 5 * math.cos(2 * t) - 2 * math.cos(3 * t) - math.cos(4 * t) + 2)
            / 15.5,
        )
        for t in angles
    ]


def star(size: float, waist: float, points: int) -> list[Point]:
    reaches = enumerate([size, size * waist] * points)
    return [(r * math.sin(n * math.pi / points), -r * math.cos(n * math.pi / points)) for n, r in reaches]


def draw_eye(pen: Pen, kind: str, side: int) -> None:
    """`side` is -1 for the left. A highlight undoes the mirroring, so that the light comes from one place."""
    match kind:
        case "open" | "big":
            size = 1 if kind == "open" else 1.22
            pen.dot(0, 0, 6.3 * size, 7.3 * size)
            pen.dot(-1.6 * side * size, -2.9 * size, 2.3 * size, colour=BLANK)
            pen.dot(2.2 * side * size, 3 * size, 1.1 * size, colour=BLANK)
        case "wide" | "up" | "aside":
            radius, (x, y, pupil) = 9.5 if kind == "wide" else 8.3, _PUPILS[kind]
            pen.dot(0, 0, radius - 0.5, radius + 0.5)
            pen.dot(0, 0, radius - 2.4, radius - 1.4, BLANK)
            pen.dot(x * side, y, pupil)
            if pupil > 4:
                pen.dot((x - 1.4) * side, y - 1.6, 1.3, colour=BLANK)
        case "glad":
            pen.line(arc(6.5, 7, 185, 355, (0, 3)), 3.2)
        case "shut":
            pen.line(arc(6.5, 4.5, 10, 170, (0, 0)), 3)
        case "blink":
            pen.line(arc(6.5, 1.5, 0, 180, (0, 1)), 3)
        case "wink":
            pen.line([(6, -5), (-5, 0.5), (6, 4.5)], 3.2)
        case "lidded":
            pen.shape(arc(5.2, 6.5, 0, 180, (-2 * side, -1)))
            pen.line([(-7.5, -1), (7.5, -1)], 2.6)
        case "heavy":
            pen.shape(arc(5, 4.2, 0, 180, (0, 0)))
            pen.line([(-7, -1.5), (7.5, 1)], 2.8)
            pen.line(arc(6, 3, 30, 150, (0, 5)), 1.2)
        case "cross":
            pen.dot(0, 1, 5.6, 6.4)
            pen.dot(-1.5 * side, 2, 1.6, colour=BLANK)
            pen.shape([(-8, 1), (8, -6), (8, -9), (-8, -9)], BLANK)
            pen.line([(-7.5, -0.5), (7.5, -7)], 3.2)
        case "star":
            pen.shape(star(8.6, 0.52, 5), INK, 1.2)
        case "heart":
            pen.shape(heart(9))
            pen.dot(-4 * side, -3.5, 1.6, colour=BLANK)
        case "shades":
            pen.shape([(-10, -5), (11, -5), *arc(10.5, 11, 0, 180, (0.5, -3))], INK)
            pen.line([(-15, -3.5), (13, -4.5)], 2.4)
            pen.line([(-4 * side, 2), (-0.5 * side, -2)], 1.6, BLANK)


_PUPILS = {"wide": (0, 0, 3), "up": (2.2, -3.2, 4.4), "aside": (-2.6, -2.4, 4.4)}


def draw_brow(pen: Pen, kind: str) -> None:
    match kind:
        case "sorry":
            pen.line(curve((-5, -15), (0, -12.5), (7, -11)), 2.2)
        case "high":
            pen.line(arc(6, 3, 205, 335, (0, -12)), 2.2)


def draw_mouth(pen: Pen, kind: str) -> None:
    match kind:
        case "smile":
            pen.line(arc(5.5, 5, 20, 160, (0, -2)))
        case "laugh" | "cheer":
            across, down = (7.0, 10.0) if kind == "laugh" else (8, 11.5)
            pen.shape(arc(across, down, 0, 180, (0, -1)), INK, 1.8)
            pen.dot(0, down - 4.4, across * 0.52, 2.4, BLANK)
        case "oh" | "gasp" | "yawn" | "snore":
            across, down = {"oh": (3, 3.4), "gasp": (4.5, 6), "yawn": (6.5, 8), "snore": (2.4, 2.4)}[kind]
            pen.dot(0, down / 2, across, down)
            if kind == "yawn":
                pen.dot(0, 7.6, 3.4, 2.2, BLANK)
        case "flat":
            pen.line([(-5, 2), (5, 2)])
        case "hmm":
            pen.line([(-3.5, 3.5), (4.5, 1.5)])
        case "pout":
            pen.line(arc(3.8, 3, 200, 340, (0, 4)))
        case "frown":
            pen.line(arc(7, 6, 205, 335, (0, 6.5)), 2.6)
        case "wobble":
            pen.line(curve((-9, 4), (-5.4, 1.2), (-1.8, 4), (1.8, 1.2), (5.4, 4), (9, 1.2)), 2.1)
        case "cat":
            for x in (-3.6, 3.6):
                pen.line(arc(3.6, 3.6, 0, 180, (x, 0)), 2.1)
        case "tongue":
            pen.shape([(-1, 2), *arc(3.6, 4.5, 180, 0, (2.6, 4.5)), (6, 1)], BLANK, 1.8)
            pen.line(arc(8, 4, 15, 165, (0, -1.5)))
        case "pant":
            pen.shape([(-3.4, 1), *arc(3.4, 4, 180, 0, (0, 4)), (3.4, 1)], BLANK, 1.8)
            pen.line(arc(7, 2.5, 200, 340, (0, 3)))
        case "smirk":
            pen.line(curve((-6, 2.5), (0, 4.5), (5, 3), (8, -0.5)))
        case "cross":
            pen.line([(-4, -1), (4, 6)], 2.6)
            pen.line([(4, -1), (-4, 6)], 2.6)
