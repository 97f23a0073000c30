"""The controller chip of the 2.13-inch panels, as far as it decides the picture."""

from collections.abc import Callable

from PIL import Image

_ROW_BYTES, _ROWS, _COLUMNS = 16, 250, 122
_SLEEP, _ENTRY_MODE, _SOFT_RESET, _RUN, _SEQUENCE = 0x10, 0x11, 0x12, 0x20, 0x22
_NEW_PLANE, _OLD_PLANE, _X_WINDOW, _Y_WINDOW, _X_CURSOR, _Y_CURSOR = 0x24, 0x26, 0x44, 0x45, 0x4E, 0x4F
_REDRAWS, _PARTIAL = 0x04, 0x08


class Controller:
    def __init__(self, on_refresh: Callable[[bool, Image.Image], None]) -> None:
        self.asleep = False
        self._on_refresh = on_refresh
        self._plane = bytearray(_ROW_BYTES * _ROWS)
        self._has_base = False
        self._command, self._arguments, self._sequence = 0, bytearray(), 0
        self._restore_defaults()

    def reset(self) -> None:
        self.asleep = False

    def command(self, code: int) -> None:
        if self.asleep:
            return
        self._command, self._arguments = code, bytearray()
        if code == _SOFT_RESET:
            self._restore_defaults()
        elif code == _RUN and self._sequence & _REDRAWS:
            full = not self._sequence & _PARTIAL
            if not full and not self._has_base:
                raise AssertionError("a partial refresh came with no base image since the panel last slept")
            portrait = Image.frombytes("1", (_ROW_BYTES * 8, _ROWS), bytes(self._plane))
            self._on_refresh(full, portrait.crop((0, 0, _COLUMNS, _ROWS)).rotate(-90, expand=True))

    def data(self, byte: int) -> None:
        if self.asleep:
            return
        if self._command in (_NEW_PLANE, _OLD_PLANE):
            self._write(byte)
            return
        self._arguments.append(byte)
        given, number = self._arguments, int.from_bytes(self._arguments[:2], "little")
        if self._command == _SLEEP and byte:
            self.asleep, self._has_base = True, False
        elif self._command == _ENTRY_MODE:
            self._steps = 1 if byte & 1 else -1, 1 if byte & 2 else -1
        elif self._command == _SEQUENCE:
            self._sequence = byte
        elif self._command == _X_WINDOW and len(given) == 2:
            self._x_window = given[0], given[1]
        elif self._command == _Y_WINDOW and len(given) == 4:
            self._y_window = number, int.from_bytes(given[2:], "little")
        elif self._command == _X_CURSOR:
            self._x = number
        elif self._command == _Y_CURSOR:
            self._y = number

    def _restore_defaults(self) -> None:
        self._steps = 1, 1
        self._x_window, self._y_window = (0, _ROW_BYTES - 1), (0, _ROWS - 1)
        self._x = self._y = 0

    def _write(self, byte: int) -> None:
        """X moves first, and both wrap within their windows."""
        if self._command == _NEW_PLANE:
            self._plane[self._y * _ROW_BYTES + self._x] = byte
        else:
            self._has_base = True
        if self._x != self._x_window[1]:
            self._x += self._steps[0]
        else:
            self._x = self._x_window[0]
            self._y = self._y_window[0] if self._y == self._y_window[1] else self._y + self._steps[1]
