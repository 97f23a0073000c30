import base64
import os

import msgspec
import pytest
from bluez import BlueZ

from shelldon_contracts import Finding, NeedsSetup, PresenceChanged
from shelldon_plugins_pi import ble

TAG, UUID = "C4:7C:8D:6A:12:34", "e2c56db5-dffb-48d2-b060-d0f5a71096e0"
# The sample in the Bluetooth specification.
IRK, PHONE = "ec0234a357c8ad05341010a60a397d9b", "70:81:94:0D:FB:AA"
KEYS = {"people": {"keys": {"address": TAG.lower()}}, "away_minutes": 3}


@pytest.fixture
def bluez(monkeypatch):
    monkeypatch.setattr(ble, "PATIENCE_SECONDS", 1e6)  # The tests' clock runs far ahead of the bus.
    with BlueZ() as bluez:
        for name, value in bluez.environment.items():
            monkeypatch.setenv(name, value)
        yield bluez


def wait_out(pet, condition):
    """With the clock running."""
    pet.wait_until(lambda: pet.advance(10) or condition())


def scans(pet, bluez, count):
    goal = bluez.scans + count
    wait_out(pet, lambda: bluez.scans >= goal)


def beacon(major, minor):
    return bytes.fromhex(f"0215{UUID.replace('-', '')}{major:04x}{minor:04x}c5")


def test_only_listed_devices_are_noticed(bluez, fake_pet):
    people = {
        "keys": {"address": TAG},
        "bag": {"ibeacon": f"{UUID}/1/7"},
        "phone": {"irk": "PHONE_IRK"},
        "other bag": {"ibeacon": f"{UUID}/2"},
        "far": {"address": "C4-00-00-00-00-01"},
    }
    bluez.start().add(TAG)
    bluez.add("D0:00:00:00:00:01", apple_data=beacon(1, 8))
    bluez.add("70:81:94:0D:FB:AB")
    bluez.add("C4:00:00:00:00:01", rssi=-105)
    pet = fake_pet(ble, settings={"people": people, "away_minutes": 1000}, secrets={"PHONE_IRK": IRK})
    scans(pet, bluez, 2)
    assert pet.emitted == [PresenceChanged("keys", True)]
    bluez.add("D0:00:00:00:00:02", apple_data=beacon(1, 7))
    bluez.add(PHONE)
    scans(pet, bluez, 3)
    assert pet.emitted[1:] == [PresenceChanged("bag", True), PresenceChanged("phone", True)]
    assert pet.context == "Near you now: keys, bag, phone."
    assert pet.state(list[str]) == ["bag", "keys", "phone"]


def test_an_arrival_is_greeted_but_not_a_restart_or_a_flicker(bluez, fake_pet, monkeypatch):
    def come_and_go():
        bluez.nearby, began = {}, bluez.scans
        wait_out(pet, lambda: not pet.emitted[-1].present)
        assert bluez.scans - began >= 3
        assert pet.context == ""
        bluez.add(TAG)
        wait_out(pet, lambda: pet.emitted[-1].present)

    monkeypatch.setattr(ble, "_SECONDS_BETWEEN_GREETINGS", 86_400)  # However slow the bus is.
    bluez.start().add(TAG)
    pet = fake_pet(ble, settings=KEYS)
    wait_out(pet, lambda: pet.told)
    assert "keys" in pet.told[0]
    assert [nudge.face for nudge in pet.nudges] == ["excited"]
    pet.restart()
    wait_out(pet, lambda: len(pet.emitted) == 2)
    assert len(pet.told) == 1
    come_and_go()
    come_and_go()
    assert len(pet.told) == 2
    pet.advance(days=1)
    come_and_go()
    assert len(pet.told) == 3


def test_each_failure_is_named_means_unknown_and_heals(bluez, fake_pet, monkeypatch):
    def fails_with(words):
        wait_out(pet, lambda: words in pet.trouble)
        assert pet.context == ""

    def heals():
        bluez.start()
        wait_out(pet, lambda: not pet.trouble)
        assert pet.context == "Near you now: keys."

    bluez.add(TAG)
    pet = fake_pet(ble, settings=KEYS)
    fails_with("D-Bus cannot be reached")
    descriptors = len(os.listdir("/proc/self/fd"))  # noqa: PTH208
    pet.advance(hours=1)
    assert len(os.listdir("/proc/self/fd")) <= descriptors  # noqa: PTH208
    bluez.start_bus()
    fails_with("service is not running")
    bluez.start(adapter=False)
    fails_with("no Bluetooth LE adapter")
    bluez.start(powered=False)
    fails_with("switched off")
    heals()
    bluez.refusal = "InProgress"
    fails_with("scan failed (org.bluez.Error.InProgress)")
    until = pet.now() + 600
    wait_out(pet, lambda: pet.now() > until)
    bluez.refusal = ""
    heals()
    bluez.stop_bus()
    fails_with("D-Bus cannot be reached")
    heals()
    monkeypatch.setattr(ble, "PATIENCE_SECONDS", 30)
    scans(pet, bluez, 2)
    bluez.hung = True
    fails_with("stopped answering")
    bluez.hung = False
    heals()
    assert pet.emitted == [PresenceChanged("keys", True)]
    assert len(pet.told) == 1


def test_doctor_scans_takes_a_key_in_any_usual_form_and_never_shows_it(bluez):
    settings = msgspec.convert({"people": {"phone": {"irk": "KEY"}}, "scan_seconds": 0.1}, ble.Settings)
    assert "apt install" in ble.shelldon_diagnose(settings, {"KEY": IRK})[0].fix
    bluez.start().add(PHONE)
    raw = bytes.fromhex(IRK)
    for form in (f"0x{IRK.upper()}", raw.hex(":"), base64.b64encode(raw[::-1]).decode()):
        assert ble.shelldon_diagnose(settings, {"KEY": form}) == [
            Finding("Bluetooth", "a short scan found phone")
        ]
    [finding] = ble.shelldon_diagnose(settings, {"KEY": IRK[:-2]})
    assert "KEY must be 32 hex digits" in finding.fix
    assert IRK[:8] not in repr(finding)
    settings.adapter = "hci1"
    assert "no Bluetooth LE adapter" in ble.shelldon_diagnose(settings, {"KEY": IRK})[0].found


@pytest.mark.parametrize(
    ("person", "words"),
    [
        ({}, "give an address"),
        ({"address": "C4:7C"}, "write the address"),
        ({"ibeacon": f"{UUID}/70000"}, "write the ibeacon"),
        ({"ibeacon": "e2c5"}, "write the ibeacon"),
        ({"irk": IRK}, "Move the key itself"),
    ],
)
def test_a_bad_entry_is_refused(person, words):
    with pytest.raises(NeedsSetup, match=f"people.bag: .*{words}") as refusal:
        msgspec.convert({"people": {"bag": person}}, ble.Settings)
    assert IRK not in str(refusal.value)
