"""Who is here, from the scans that worked: a plain state machine. A failed scan never reaches it."""

from collections.abc import Collection


class Presence:
    def __init__(self, people: Collection[str], misses_until_away: int, last_known_here: set[str]) -> None:
        self.last_known_here = last_known_here.intersection(people)
        """It outlives a restart, which is no arrival."""
        self._misses_until_away = misses_until_away
        self._misses = dict.fromkeys(people, 0)
        self._present: dict[str, bool] = {}
        """Whoever is not in it is unknown."""

    def scanned(self, seen: Collection[str]) -> tuple[dict[str, bool], list[str]]:
        """What has changed, and who has arrived."""
        changes = {}
        for who in self._misses:
            self._misses[who] = misses = 0 if who in seen else self._misses[who] + 1
            if (not misses or misses >= self._misses_until_away) and self._present.get(who) != (not misses):
                changes[who] = self._present[who] = not misses
        arrivals = [who for who, present in changes.items() if present and who not in self.last_known_here]
        self.last_known_here = self.last_known_here.difference(changes).union(self.nearby())
        return changes, arrivals

    def nearby(self) -> list[str]:
        return [who for who, present in self._present.items() if present]
