import random
import sys
import threading

import gpiozero
import msgspec
import pytest

from shelldon_contracts import ButtonPressed, Finding, MessageAnswered, NeedsSetup, ReminderFired
from shelldon_contracts.testing.pins import SimulatedPins
from shelldon_plugins_pi import gpio
from shelldon_plugins_pi.gpio.gestures import Gestures


@pytest.fixture
def pins():
    with SimulatedPins() as pins:
        yield pins


def gestures_of(pet):
    return [press.gesture for press in pet.emitted]


def test_the_default_button_pets_hushes_and_approves(pins, fake_pet):
    threads = set(threading.enumerate())
    pet = fake_pet(gpio)
    pins.tap(5, wait=pet.advance)
    pet.advance(1)
    pins.tap(5, 2, wait=pet.advance)
    pins.hold(5, 20, wait=pet.advance)
    pet.advance(1)
    assert pet.emitted == [
        ButtonPressed("main", "tap", "pet"),
        ButtonPressed("main", "double-tap", "hush"),
        ButtonPressed("main", "hold", "approve"),
    ]
    pet.wait_until(lambda: set(threading.enumerate()) <= threads)


def test_buttons_have_their_own_wiring_and_actions(pins, fake_pet):
    buttons = {
        "no": {"pin": "board 31", "tap": "deny", "wired_to": "3v3"},
        "spare": {"pin": 13, "tap": "none"},
    }
    pet = fake_pet(gpio, settings={"buttons": buttons})
    assert (pins.level(6), pins.level(13)) == (0, 1)
    pins.press(6)
    pins.tap(13, wait=pet.advance)
    pins.release(6)
    pet.advance(1)
    assert pet.emitted == [ButtonPressed("spare", "tap"), ButtonPressed("no", "tap", "deny")]


def test_a_storm_of_noise_is_no_gesture_and_leaves_no_button_down(pins, fake_pet):
    pet = fake_pet(gpio)
    for _ in range(1001):
        pins.press(5)
        pins.release(5)
    pet.advance(60)
    assert not pet.emitted


@pytest.mark.parametrize("seed", range(10))
def test_bounces_and_a_late_host_change_no_gesture(seed):
    dice, machine, now = random.Random(seed), Gestures(1.0, 0.35), 0.0
    shapes = {"tap": [(0.05, 0.9)], "double-tap": [(0.05, 0.3)] * 2, "hold": [(1.1, 9)]}
    meant, found = dice.choices(list(shapes), k=50), []
    machine.edge(False, now)  # It was down from the start.
    for gesture in meant:
        now += dice.uniform(0.4, 3)
        for lengths in shapes[gesture]:
            for down, length in ((True, dice.uniform(*lengths)), (False, dice.uniform(0.05, 0.25))):
                for level in [down, not down] * dice.randrange(4) + [down]:
                    machine.edge(level, now := now + dice.uniform(0, 0.003))
                now += length
                if dice.random() < 0.3:
                    found += machine.take(now)
    assert found + machine.take(now + 1) == meant
    assert machine.deadline is None


def test_the_led_flashes_for_the_owner_and_ends_dark(pins, fake_pet):
    pet, counts = fake_pet(gpio, settings={"led": 6, "buttons": {}}), []
    for event in (ButtonPressed("x"), MessageAnswered(), MessageAnswered(by_owner=False), ReminderFired()):
        pet.send(event)
        pet.advance(5)
        counts.append(pins.pulses(6))
    assert counts == [1, 3, 3, 8]
    pet.send(*[ReminderFired()] * 50)
    pet.advance(2)
    assert (pins.pulses(6), pins.level(6)) == (13, 0)
    pet.send(ReminderFired())
    pet.restart()
    pet.advance(5)
    assert (pins.level(6), pet.trouble) == (0, "")


def test_a_busy_pin_is_named_and_taken_up_once_it_is_free(pins, fake_pet):
    with gpiozero.LED(6):
        pet = fake_pet(gpio, settings={"led": 6})
        pet.advance(minutes=5)
        assert pet.trouble.startswith("GPIO6 cannot be used")
        assert not pins.is_watched(5)
    pet.advance(60)
    pins.hold(5, wait=pet.advance)
    assert (pet.trouble, gestures_of(pet)) == ("", ["hold"])


def test_a_machine_without_pins_or_their_driver_says_which(fake_pet, monkeypatch):
    def no_pi():
        raise gpiozero.PinUnknownPi

    monkeypatch.delenv("GPIOZERO_PIN_FACTORY", raising=False)
    monkeypatch.setitem(sys.modules, "lgpio", None)
    monkeypatch.setattr(gpiozero.Device, "pin_factory", None)
    monkeypatch.setattr("gpiozero.pins.local.get_pi_revision", no_pi)
    pet = fake_pet(gpio)
    assert pet.trouble.startswith("This is not a Raspberry Pi")
    monkeypatch.setattr("gpiozero.pins.local.get_pi_revision", lambda: 0x902120)
    pet.advance(60)
    assert "apt install python3-lgpio" in pet.trouble
    assert "python3-lgpio" in gpio.shelldon_diagnose(gpio.Settings())[0].fix
    with SimulatedPins():
        pet.advance(60)
        assert pet.trouble == ""
        assert gpio.shelldon_diagnose(gpio.Settings()) == [Finding("GPIO", "buttons.main on GPIO5")]


@pytest.mark.parametrize(
    ("table", "words"),
    [
        ({"led": "BOARD29"}, "buttons.main and led are both on GPIO5"),
        ({"buttons": {"a": {"pin": "BOARD6"}}}, "buttons.a: 'BOARD6' is not a GPIO pin"),
        ({"buttons": {}}, "neither a button nor an LED"),
    ],
)
def test_bad_wiring_is_refused(table, words):
    with pytest.raises(NeedsSetup, match=words):
        msgspec.convert(table, gpio.Settings)
