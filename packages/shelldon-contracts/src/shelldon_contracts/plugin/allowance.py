"""A token bucket, with the time passed in."""


class Allowance:
    def __init__(self, burst: float, per_second: float) -> None:
        self._burst = self._left = burst
        self._per_second = per_second
        self._at = 0.0

    def earn(self, amount: float) -> None:
        self._left = min(self._left + amount, self._burst)

    def take(self, now: float) -> bool:
        self._left = min(self._left + max(now - self._at, 0) * self._per_second, self._burst)
        self._at = now
        if allowed := self._left >= 1:
            self._left -= 1
        return allowed
