"""How long to wait before restarting what keeps dying."""

_FIRST_SECONDS, _LONGEST_SECONDS = 0.05, 30.0
_HEALTHY_AFTER_SECONDS = 10.0


class Backoff:
    def __init__(self) -> None:
        self._next = _FIRST_SECONDS

    def delay_after(self, lifetime: float) -> float:
        if lifetime >= _HEALTHY_AFTER_SECONDS:
            self._next = _FIRST_SECONDS
        delay, self._next = self._next, min(self._next * 2, _LONGEST_SECONDS)
        return delay
