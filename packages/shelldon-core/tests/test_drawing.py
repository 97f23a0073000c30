"""Frames: the creature, the layout, the lettering and the compositor."""

import asyncio
import itertools
import random
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest
from harness import require
from PIL import Image, ImageChops
from wcwidth import iter_graphemes

from shelldon_contracts import Bar, Care, Home, Picture, Region, StateSnapshot
from shelldon_contracts.bodies.display import DisplayPlan, DisplaySettings
from shelldon_contracts.testing import SimulatedPanel
from shelldon_core.display.drawing import care, fonts
from shelldon_core.display.drawing.compositor import Compositor
from shelldon_core.display.drawing.driver import Driver
from shelldon_core.display.drawing.expressions import POSES
from shelldon_core.display.drawing.layout import lay_out
from shelldon_core.display.drawing.lettering import Lettering
from shelldon_core.display.drawing.painter import Painter
from shelldon_core.doctor.set_up import SetUp
from shelldon_core.life.face import TEXT_FACES

ROOT = Path(__file__).parents[3]
FAMILY = "👨\u200d👩\u200d👧\u200d👦"
FACE, CAPTION = Region.FACE, Region.CAPTION


@pytest.fixture
def home(tmp_path):
    return Home(tmp_path)


def painter_for(home, size=(250, 122), panel=None, **settings):
    return Painter(home, DisplaySettings(**settings), panel or SimulatedPanel(size))


def differing(one, other):
    return one.width * one.height - ImageChops.difference(one, other).histogram()[0]


def test_every_expression_is_drawn_and_unlike_every_other(home):
    painter = painter_for(home)
    assert set(TEXT_FACES) <= set(POSES)
    faces = {name: painter.paint({FACE: name})[0] for name in POSES}
    assert min(differing(*pair) for pair in itertools.combinations(faces.values(), 2)) > 200
    for fidget in ("blink", "left", "right"):
        assert differing(faces["content"], painter.paint({FACE: "content"}, fidget)[0]) > 200


def test_the_contact_sheet_in_the_docs_is_current(tmp_path):
    subprocess.run([sys.executable, ROOT / "scripts/contact_sheet.py", tmp_path], check=True)
    with Image.open(tmp_path / "faces.png") as new, Image.open(ROOT / "docs/images/faces.png") as kept:
        assert differing(new, kept) < 200  # Another FreeType may move a label's pixel.


def test_regions_never_overlap_on_any_panel_and_empty_ones_give_their_room_back(home):
    chance = random.Random(1)
    contents = ["text " * 30, "", Bar(0, "x"), Bar(1), Picture(512, 40, bytes(64 * 40)), Picture.sketch("#")]
    for size in [(250, 122), (122, 250), (128, 32), (16, 16), (16, 300), (300, 16), (200, 200), (800, 480)]:
        painter = painter_for(home, size)
        assert lay_out(size, []) == {FACE: (0, 0, *size)}
        for _ in range(12):
            filled = {region: chance.choice(contents) for region in Region if chance.random() < 0.6}
            filled |= {FACE: "happy"} | (
                {CAPTION: "a word\n" * chance.choice([1, 40])} if CAPTION in filled else {}
            )
            boxes = lay_out(size, filled).values()
            covered = Image.new("1", size)
            for x, y, width, height in boxes:
                covered.paste(1, (x, y, x + width, y + height))
            assert covered.getextrema()[0] and sum(b.width * b.height for b in boxes) == size[0] * size[1]
            assert painter.paint(filled)[0].size == size


def test_rotation_inversion_and_palette(home):
    contents = {FACE: "happy", CAPTION: "Hello"}

    def shown(size=(250, 122), **options):
        painter = painter_for(home, size, **options)
        return painter.for_panel(painter.paint(contents)[0])

    assert shown(rotation=180) == shown().rotate(180) != shown()
    assert shown(rotation=90) == shown((122, 250)).rotate(-90, expand=True)
    assert shown(invert=True).tobytes() == ImageChops.invert(shown()).tobytes()
    colours = [(250, 250, 240), (0, 0, 60), (255, 0, 0)]
    (home.root / "faces").mkdir()
    Image.new("RGB", (20, 20), (230, 20, 20)).save(home.root / "faces/happy.png")
    in_colour = shown(panel=SimulatedPanel(palette=colours))
    assert in_colour.mode == "P" and {rgb for _, rgb in in_colour.convert("RGB").getcolors()} == set(colours)


def test_the_owners_faces_replace_the_creature_and_a_bad_file_does_not(home, caplog):
    (folder := home.root / "faces").mkdir()
    clear = Image.new("RGBA", (10, 10))
    clear.paste("black", (0, 0, 5, 10))
    clear.save(folder / "Happy.PNG")
    Image.new("I;16", (10, 10), 500).save(folder / "bored.png")
    (folder / "sad.png").write_bytes(b"\x89PNG\r\n\x1a\n cut short")
    own, usual = painter_for(home, faces={"love": "(^3^)"}), painter_for(Home(home.root / "other"))
    assert own.paint({FACE: "happy"})[0].histogram()[1] == 60 * 120
    assert own.paint({FACE: "bored"})[0].histogram()[1] > 110 * 120
    assert 100 < own.paint({FACE: "love"})[0].histogram()[1] < usual.paint({FACE: "love"})[0].histogram()[1]
    assert (
        own.paint({FACE: "sad"}) == usual.paint({FACE: "sad"}) and "sad.png cannot be a face" in caplog.text
    )
    assert usual.can_fidget("happy") and not own.can_fidget("happy")


def test_a_drawing_is_the_same_face_however_it_was_saved(home):
    def drawing(mode, paper, ink, side=120):
        picture = Image.new(mode, (side, side), paper)
        picture.paste(ink, (0, 0, side // 2, side))
        return picture

    (folder := home.root / "faces").mkdir()
    drawing("RGB", "white", "black").save(folder / "plain.png")
    drawing("RGB", "#f5f2eb", "#222").save(folder / "scan.png")
    drawing("RGBA", (0, 0, 0, 0), "white").save(folder / "chalk.png")
    drawing("RGB", "white", "black").save(folder / "renamed.png", "JPEG")
    (sideways := Image.Exif())[0x0112] = 6
    drawing("RGB", "white", "black", 3000).rotate(90).save(folder / "photo.JPG", exif=sideways)
    painter = painter_for(home, (120, 120))
    plain = painter.paint({FACE: "plain"})[0]
    assert plain.histogram()[1] == 60 * 120
    for name in ("scan", "chalk", "renamed", "photo"):
        assert differing(plain, painter.paint({FACE: name})[0]) <= 120, name

    assert not list(SetUp(home).faces())
    Image.new("1", (3000, 3000)).save(folder / "huge.png")
    (folder / "page.png").write_text("<html>")
    assert [each.found.rpartition(": ")[2] for each in SetUp(home).faces()] == [
        "it is too large",
        "it is neither PNG nor JPEG",
    ]


def test_cjk_and_joined_emoji_are_cut_between_graphemes(home):
    installed = fonts.Fonts(home.root)
    require(installed.covering("語"), "a CJK font, such as fonts-noto-cjk")
    lettering, chance = Lettering(installed), random.Random(2)
    pieces = [
        "日本語",
        "。",
        FAMILY,
        "🇯🇵",
        "e\u0301",
        "한글",
        "\u1112\u1161\u11ab",
        "👍🏽",
        "word",
        "☺\ufe0f",
    ]
    cuts = 0
    for _ in range(150):
        text, width = "".join(chance.choices(pieces, k=chance.randint(1, 25))), chance.randint(60, 160)
        block = lettering.fit(text, width, 40, [16, 11])
        kept = [each for line in block.lines for each in iter_graphemes(line.removesuffix("…"))]
        whole = list(iter_graphemes(text))
        assert kept == whole[: len(kept)] and block.cut == (len(kept) < len(whole))
        assert block.height <= 40 and all(
            lettering.width_of(line, block.size) <= width + 2 for line in block.lines
        )
        cuts += block.cut
    assert 20 < cuts < 130


def test_a_caption_is_whole_only_if_each_character_can_be_read(home, monkeypatch):
    require(fonts.Fonts(home.root).covering("語"), "a CJK font, such as fonts-noto-cjk")
    painter = painter_for(home)
    pictures = [painter.paint({CAPTION: text}) for text in ("語", "本", "Ж", "ש", "?")]
    assert all(whole for _, whole in pictures) and len({each.tobytes() for each, _ in pictures}) == 5
    assert not painter.paint({CAPTION: "word " * 200})[1]
    assert not painter.paint({CAPTION: "rm \U000e0041\U0010fffd"})[1]
    for unseen in ("\u3164", "\u2800", "e" + "\u0301" * 30):
        assert not painter.paint({CAPTION: f"rm {unseen}"})[1]
    assert painter.paint({CAPTION: "rm vie\u0323\u0302t"})[1]
    lines = Lettering(fonts.Fonts(home.root)).fit("May I?\n│ " + "so long " * 9, 100, 200, [10]).lines
    assert len(lines) > 3 and all(line.startswith("│ ") for line in lines[1:])

    monkeypatch.setattr(fonts, "_font_files", lambda folder: [])
    bare = painter_for(home)
    assert bare.paint({CAPTION: "#1 May I?\n│ ls"})[1] and not bare.paint({CAPTION: "語"})[1]


def test_200_changes_get_full_refreshes_between_and_50_repeats_are_skipped(home, monkeypatch):
    monkeypatch.setattr(care, "_MERGE_SECONDS", 0)
    panel = SimulatedPanel(care=replace(Care(), interval=0, sleep_after=None))

    async def scenario():
        compositor, frames = Compositor(home), asyncio.Queue()
        compositor.attach(Driver(panel, 30, lambda _: None, pytest.fail))
        compositor.take(DisplayPlan(DisplaySettings(blinks=False), "Pip"))
        running = asyncio.create_task(compositor.run(frames.put_nowait))
        for seq in range(1, 251):
            compositor.take(StateSnapshot(Region.STATUS_BAR, seq, str(min(seq, 200))))
            assert (await frames.get()).drawn_to == seq
        assert (panel.full_refreshes, panel.partial_refreshes) == (34, 166)

        for seq, text in [*((n, f"line {n}") for n in range(300, 340)), (320, "stale")]:
            compositor.take(StateSnapshot(CAPTION, seq, text))
        assert (await frames.get()).caption == "line 339"
        assert panel.full_refreshes + panel.partial_refreshes == 201
        running.cancel()

    asyncio.run(scenario())
    assert not list(home.root.iterdir())


def test_restarting_again_and_again_earns_no_more_refreshes(home):
    home.create()
    panel = SimulatedPanel(care=Care(interval=180, burst=3, partials=0))

    async def run_once():
        compositor, frames = Compositor(home), asyncio.Queue()
        compositor.attach(Driver(panel, 30, lambda _: None, pytest.fail))
        compositor.take(DisplayPlan(DisplaySettings(), "Pip"))
        running = asyncio.create_task(compositor.run(frames.put_nowait))
        if compositor._caretaker.has_room(asyncio.get_running_loop().time()):
            await frames.get()
        compositor.detach(farewell=True)
        running.cancel()

    for _ in range(10):
        asyncio.run(run_once())
    assert panel.full_refreshes == 4  # The burst, and a goodbye.
    (wear := home.run / "panel-wear").write_text(f"another-boot {wear.read_text().split()[1]}")
    asyncio.run(run_once())
    assert panel.full_refreshes == 6
