"""Redraw the pictures in docs/images/: python scripts/contact_sheet.py [FOLDER]"""

import sys
from pathlib import Path

from PIL import Image, ImageDraw, ImageFont

from shelldon_contracts import Bar, Home, Region
from shelldon_contracts.bodies.display import DisplaySettings
from shelldon_contracts.testing import SimulatedPanel
from shelldon_core.display.drawing.creature import HEIGHT, WIDTH, draw_creature
from shelldon_core.display.drawing.expressions import POSES, pose_for
from shelldon_core.display.drawing.painter import Painter

COLUMNS, GAP, LABEL, ZOOM = 6, 10, 14, 2
STRIPS = {Region.STATUS_BAR: Bar(0.6, "Lv 3 Puddle Scout"), Region.BATTERY: Bar(0.8, "80%")}
WIDGETS = {Region.WIDGET_1: "21.5 °C", Region.WIDGET_2: Bar(0.3, "Focus"), Region.WIDGET_3: "3 new"}
SCENES = [
    ("content", "", STRIPS),
    ("love", "You came back! I saved you the sunny spot.", STRIPS),
    ("thinking", "", {}),
    ("happy", "おかえり！今日はどうだった？", STRIPS | WIDGETS),
    ("curious", "#4 May I use run_shell?\ncommand:\n│ df -h", STRIPS),
    ("worried", "shelldon 192.168.1.23\nI can't think. glm: the key was refused. Run shelldon init.", STRIPS),
]


def faces():
    poses = {name: pose_for(name) for name in POSES} | {
        f"glance {side}": pose_for("content", side) for side in ("left", "right")
    }
    cells = []
    for name, pose in poses.items():
        cell = Image.new("1", (WIDTH, HEIGHT + LABEL), 1)
        cell.paste(draw_creature(pose, WIDTH, HEIGHT).point([255] + [0] * 255, "1"))
        ImageDraw.Draw(cell).text((WIDTH // 2, cell.height - 2), name, 0, ImageFont.load_default(10), "ms")
        cells.append(cell)
    return grid(cells, COLUMNS, "white")


def frames():
    painter = Painter(Home(Path("no-home")), DisplaySettings(), SimulatedPanel())
    contents = (more | {Region.FACE: face, Region.CAPTION: words} for face, words, more in SCENES)
    return grid([painter.upright(painter.paint(each)[0]) for each in contents], 3, "gray")


def grid(cells, columns, background):
    across, down = cells[0].width + GAP, cells[0].height + GAP
    sheet = Image.new("L", (across * columns + GAP, down * -(-len(cells) // columns) + GAP), background)
    for place, cell in enumerate(cells):
        sheet.paste(cell, (GAP + place % columns * across, GAP + place // columns * down))
    return sheet.resize((sheet.width * ZOOM, sheet.height * ZOOM), Image.Resampling.NEAREST)


if __name__ == "__main__":
    folder = Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).parent.parent / "docs" / "images"
    folder.mkdir(exist_ok=True)
    faces().save(folder / "faces.png", optimize=True)
    frames().save(folder / "frames.png", optimize=True)
