"""The table [plugins.gpio]."""

from dataclasses import dataclass, field
from typing import Annotated, Literal

from shelldon_contracts import Meta, NeedsSetup, gpio_number

from ..devices import Actions, Mapped

_LONGEST_NAME = 40


@dataclass(kw_only=True)
class Button(Actions):
    pin: int | str = 5
    wired_to: Literal["ground", "3v3"] = "ground"
    hold: Mapped = "approve"
    hold_seconds: Annotated[float, Meta(ge=0.3, le=30)] = 1.0
    double_tap_seconds: Annotated[float, Meta(ge=0, le=5)] = 0.35


@dataclass
class Settings:
    buttons: dict[str, Button] = field(default_factory=lambda: {"main": Button()})
    led: Annotated[int | str | None, Meta(description="The LED's pin")] = None

    def __post_init__(self) -> None:
        if any(len(name) > _LONGEST_NAME for name in self.buttons):
            raise NeedsSetup(f"plugins.gpio.buttons: keep each name within {_LONGEST_NAME} characters.")
        if not self.pins():
            raise NeedsSetup("plugins.gpio has neither a button nor an LED. Add one, as in led = 6.")

    def pins(self) -> dict[int, str]:
        """What is on each, by its GPIO number."""
        wired = {f"buttons.{name}": button.pin for name, button in self.buttons.items()}
        uses: dict[int, str] = {}
        for use, pin in (wired | ({} if self.led is None else {"led": self.led})).items():
            try:
                number = gpio_number(pin)
            except ValueError as error:
                raise NeedsSetup(f"plugins.gpio.{use}: {error}") from None
            if uses.setdefault(number, use) != use:
                raise NeedsSetup(
                    f"plugins.gpio: {uses[number]} and {use} are both on GPIO{number}. Give one another pin."
                )
        return uses
