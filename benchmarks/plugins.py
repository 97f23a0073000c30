"""How soon an event reaches a handler, and what twenty plugins cost."""

import statistics
import time

from harness import until
from plugin_files import CHATS, write
from rig import milliseconds, new_pet

SENDER = """
async def run(pet):
    await asyncio.sleep(1)
    for _ in range(500):
        await pet.emit(Signal("bench.ping", {"at": time.perf_counter()}))
        await asyncio.sleep(0.02)
"""
HEARER = """
async def run(pet):
    delays = []
    async for signal in pet.on(Signal):
        delays.append(time.perf_counter() - signal.data["at"])
        if len(delays) == 500:
            await pet.draw(Region.WIDGET_1, f"{sorted(delays)[250] * 1000:.2f} ms")
"""
TRIVIAL = "async def run(pet):\n async for _ in pet.events(): pass"


def cost(count):
    with new_pet() as pet:
        for number in range(count):
            write(pet, f"p{number}", TRIVIAL, CHATS)
        pet.command("ask", "hello")
        starts = []
        for _ in range(9):
            starts.append(milliseconds(lambda: pet.start().client().ask("hello")))
            time.sleep(0.5)
            status = pet.query("status")
            assert list(status["plugins"].values()) == ["running"] * count
            pet.stop()
        return statistics.median(starts), sum(actor["pss_kb"] for actor in status["actors"]) / 1024


with new_pet() as pet:
    write(pet, "sender", SENDER, 'emits=["bench.ping"]')
    write(pet, "hearer", HEARER, 'subscribes=["bench.ping"], regions=[Region.WIDGET_1]')
    pet.start()
    time.sleep(12)
    print("from a plugin, through core, to a handler:", until(lambda: pet.query("regions").get("widget-1")))
for count in (0, 1, 20):
    print("{:>2} plugins: first reply {:.0f} ms after the start, {:.1f} MB PSS".format(count, *cost(count)))
