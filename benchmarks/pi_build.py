"""What the whole Pi build holds at rest: panel, Telegram, buttons, PiSugar, BLE and XP."""

import time

from bluez import BlueZ
from fake_telegram import FakeTelegram
from harness import until
from pisugar_server import PiSugarServer
from rig import SMALL_TALK, new_pet

from shelldon_contracts.testing.pins import SimulatedPins
from shelldon_plugins_pi.waveshare.simulated import SimulatedWaveshare

TARGET_MB, REST_SECONDS = 125, 5
PLUGINS = {"waveshare", "telegram", "gpio", "pisugar", "ble", "xp"}
CONFIG = """
[display.care]
sleep_after = 2
[plugins.gpio]
led = 6
[plugins.pisugar]
address = "{sugar}"
[plugins.ble]
scan_seconds = 1
people.Me.irk = "PHONE_IRK"
[plugins.xp]
"""


def measure(api):
    with (
        SimulatedPins() as pins,
        PiSugarServer() as sugar,
        BlueZ() as bluez,
        FakeTelegram() as telegram,
        new_pet(api) as pet,
    ):
        bluez.start()
        glass = SimulatedWaveshare(pet.home.root / "glass")
        pet.env |= pins.environment | bluez.environment | {"PHONE_IRK": "ec0234a357c8ad05341010a60a397d9b"}
        telegram.attach_to(pet)
        pet.configure(CONFIG.format(sugar=sugar.address) + glass.config + telegram.table(), api=api).start()
        until(lambda: pet.query("status")["plugins"] == dict.fromkeys(PLUGINS, "running"), "every plugin")
        until(lambda: glass.picture and pins.is_watched(5))
        for text in SMALL_TALK:
            telegram.ask(text)
        pins.tap(5)
        time.sleep(REST_SECONDS)
        until(lambda: glass.asleep)
        status = pet.query("status")
        assert not status["problems"], status["problems"]
        return {actor["role"]: actor["pss_kb"] / 1024 for actor in status["actors"]}


for api in ("openai", "anthropic"):
    sizes = measure(api)
    print(f"{api} format, MB PSS")
    for role, size in sizes.items():
        print(f"  {role:<26}{size:>6.1f}")
    total = sum(sizes.values())
    print(f"  {'in all':<26}{total:>6.1f}  (target {TARGET_MB}){'  MISSED' * (total > TARGET_MB)}")
