"""How long a failing provider is left alone. Time is passed in."""

from .faults import Fault

MAX_ORDERED_SECONDS = 3600.0


class Rest:
    def __init__(self) -> None:
        self.until = 0.0
        self.ordered_until = 0.0
        """The part that the provider asked for by Retry-After, which no job may cut short."""
        self._length = 0.0

    def begin(self, fault: Fault, now: float, wasted: float) -> None:
        """Rest twice as long as the last time, and for no less than the failure kept its job waiting."""
        handling = fault.kind.value
        self._length = min(max(self._length * 2, handling.first_rest, wasted), handling.longest_rest)
        self.ordered_until = now + min(fault.retry_after or 0.0, MAX_ORDERED_SECONDS)
        self.until = max(now + self._length, self.ordered_until)
