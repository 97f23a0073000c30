"""Buttons, a battery and Bluetooth in one real pet."""

from datetime import UTC, datetime, timedelta

from bluez import BlueZ
from harness import until
from pisugar_server import PiSugarServer

from shelldon_contracts import OutboundMessage
from shelldon_contracts.testing.pins import SimulatedPins

IRK, PHONE = "ec0234a357c8ad05341010a60a397d9b", "70:81:94:0D:FB:AA"
CONFIG = """
[pet]
timezone = "UTC"
[life]
quiet_hours = "{quiet}"
[plugins.gpio]
led = 6
[plugins.pisugar]
address = "{sugar}"
poll_seconds = 0.2
[plugins.ble]
scan_seconds = 0.1
rest_seconds = 0.2
people.friend.irk = "PHONE_IRK"
people.owl.address = "C4:7C:8D:6A:12:34"
"""
WITNESS = """
from shelldon_contracts import *

@hookimpl
def shelldon_manifest():
    return Manifest(name="witness", subscribes=[EventKind.BUTTON_PRESSED])

@hookimpl
def shelldon_behavior():
    return run

async def run(pet):
    async for press in pet.on(ButtonPressed):
        print("pressed", press.button, press.gesture, press.action)
"""


def test_hardware_that_comes_late_is_taken_up_and_needs_no_model(pet, model):
    def troubled():
        return {subject for subject in pet.query("status")["problems"] if subject.startswith("plugin")}

    with SimulatedPins() as pins, PiSugarServer() as sugar, BlueZ() as bluez:
        sugar.stop()
        pet.env |= pins.environment | bluez.environment | {"PHONE_IRK": IRK}
        pet.configure(CONFIG.format(sugar=sugar.address, quiet="")).home.create()
        (pet.home.plugins / "witness.py").write_text(WITNESS)
        owner = pet.start().client(adopts=True)
        until(lambda: troubled() == {"plugin pisugar", "plugin ble"}, "two lines in status")
        assert pet.status()["plugins"]["ble"] == "troubled"
        hosts = pet.pids("plugin-host")

        until(lambda: pins.is_watched(5), "the button")
        pins.press(5)
        until(lambda: "pressed main hold approve" in pet.log(), "the hold")
        pins.release(5)
        until(lambda: pins.pulses(6), "the LED")

        sugar.start()
        bluez.start()
        until(lambda: not troubled(), "recovery")
        sugar.tap("single")
        until(lambda: "pressed pisugar tap pet" in pet.log(), "the tap")
        bluez.add(PHONE)
        owner.expect(OutboundMessage, lambda message: "friend!" in message.text)

        now = datetime.now(UTC)
        night = f"{now - timedelta(hours=1):%H:%M}-{now + timedelta(hours=1):%H:%M}"
        pet.configure(CONFIG.format(sugar=sugar.address, quiet=night)).command("reload")
        bluez.add("C4:7C:8D:6A:12:34")
        until(lambda: "owl is nearby" in pet.log(), "an arrival by night")
        sugar.percent = 9
        owner.expect(OutboundMessage, lambda message: "down to 9%" in message.text)
        assert "9%" in str(pet.query("regions")["battery"])
        assert not any("owl" in text for text in owner.texts())
        assert not model.requests

        owner.ask("who is here?")
        assert "Near you now: friend, owl." in str(model.requests[-1].body)
        assert pet.pids("plugin-host") == hosts
        assert pet.log().count("No pisugar-server answers") == pet.log().count("D-Bus cannot be reached") == 1
        assert not pet.files_holding(IRK)
        pet.stop()
