"""The time to compose a frame, descriptors over 10,000 refreshes, and what the display's process costs."""

import itertools
import os
import tempfile
import time
from pathlib import Path

from harness import until
from rig import counter, made_up_sentences, median_ms, memory, new_pet

from shelldon_contracts import Bar, Home, Region
from shelldon_contracts.bodies.display import DisplaySettings
from shelldon_core.display.drawing.expressions import POSES
from shelldon_core.display.drawing.painter import Painter, as_png
from shelldon_plugins_pi import waveshare
from shelldon_plugins_pi.waveshare.simulated import SimulatedWaveshare

FRAMES, REFRESHES, IDLE_SECONDS = 220, 10_000, 10
STRIPS = {Region.STATUS_BAR: Bar(0.6, "Lv 3 Puddle Scout"), Region.BATTERY: Bar(0.8, "80%")}


def descriptors():
    return len(list(Path("/proc/self/fd").iterdir()))


with tempfile.TemporaryDirectory() as folder:
    painter = Painter(Home(Path(folder)), DisplaySettings())

    def compose(face_and_caption):
        contents = STRIPS | dict(zip((Region.FACE, Region.CAPTION), face_and_caption, strict=True))
        canvas, _ = painter.paint(contents)
        as_png(painter.upright(canvas))
        return painter.for_panel(canvas)

    # More faces than the cache holds, and captions that are never the same.
    for name, faces, captions in (
        ("nothing new", itertools.repeat("happy"), itertools.repeat("Hello there!")),
        ("a new face", itertools.cycle(POSES), itertools.repeat("Hello there!")),
        ("a new caption", itertools.repeat("happy"), made_up_sentences(1)),
        ("both new", itertools.cycle(POSES), made_up_sentences(2)),
    ):
        print(f"frame, {name:<15}{median_ms(compose, itertools.islice(zip(faces, captions), FRAMES))}")  # noqa: B905

    image = compose(("happy", "Hello there!"))
    for version in ("V4", "V3", "V2"):
        glass = SimulatedWaveshare(Path(folder, version), f"epd2in13_{version}")
        Path(folder, version, "spi").unlink()
        Path(folder, version, "spi").symlink_to(os.devnull)
        panel = waveshare.shelldon_panel(waveshare.Settings(**glass.settings))
        panel.show(image, full=True)
        before = descriptors()
        for count in range(REFRESHES):
            if count % 600 == 0:
                panel.sleep()
            panel.show(image, full=count % 6 == 0)
        print(f"{version}: {descriptors() - before} descriptors leaked in {REFRESHES:,} refreshes")
        panel.sleep()

with new_pet() as pet:
    glass = SimulatedWaveshare(pet.home.root / "glass")
    pet.configure(f"[display.care]\nsleep_after = 1\n{glass.config}").start().client().ask("hi")
    until(lambda: glass.picture and glass.asleep)
    before = counter(pet, "status", "voluntary_ctxt_switches")
    time.sleep(IDLE_SECONDS)
    print(f"idle: {counter(pet, 'status', 'voluntary_ctxt_switches') - before} wake-ups in {IDLE_SECONDS} s")
    print(f"idle memory {memory(pet)}")
