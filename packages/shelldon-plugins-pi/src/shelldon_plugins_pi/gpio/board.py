"""Opening pins through gpiozero, and saying why that fails."""

import os
from typing import Any

from shelldon_contracts import gpio_number

from ..devices import Unavailable
from .settings import Button


def find_board() -> None:
    from gpiozero import Device, PinUnknownPi
    from gpiozero.pins.local import get_pi_revision

    try:
        if Device.pin_factory is None and "GPIOZERO_PIN_FACTORY" not in os.environ:
            # Left to choose, gpiozero hides why lgpio failed, and falls back to drivers that see no edges.
            get_pi_revision()
            from gpiozero.pins.lgpio import LGPIOFactory

            Device.pin_factory = LGPIOFactory()
        Device.ensure_pin_factory()
    except PinUnknownPi:
        raise Unavailable(
            "This is not a Raspberry Pi, so it has no GPIO pins.", "Run: shelldon plugins disable gpio"
        ) from None
    except ImportError as error:
        raise Unavailable(
            f"The pins' driver is missing ({error}).",
            "Run `sudo apt install python3-lgpio`, and use an environment made with --system-site-packages.",
        ) from None
    except Exception as error:  # noqa: BLE001 - each driver has errors of its own
        raise Unavailable(
            f"The GPIO pins cannot be reached ({error}).",
            "Run `sudo usermod -aG gpio $USER`, and then restart the Pi.",
        ) from None


def open_button(button: Button) -> Any:
    # Not gpiozero's Button, whose thread wakes ten times a second for ever.
    return _open("DigitalInputDevice", button.pin, pull_up=button.wired_to == "ground")


def open_led(pin: int | str) -> Any:
    return _open("LED", pin)


def _open(kind: str, pin: int | str, **options: Any) -> Any:
    import gpiozero

    number = gpio_number(pin)
    try:
        return getattr(gpiozero, kind)(number, **options)
    except Exception as error:  # noqa: BLE001 - each driver has errors of its own
        raise Unavailable(
            f"GPIO{number} cannot be used ({error}).",
            "Stop whatever holds it, or choose another pin under [plugins.gpio].",
        ) from None
