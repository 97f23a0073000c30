"""What is wrong now, for `status`. A fault is logged once, and its recovery once."""

import logging
from collections.abc import Callable

log = logging.getLogger("shelldon")


class Problems:
    def __init__(self) -> None:
        self.current: dict[str, str] = {}
        self.on_change: list[Callable[[], None]] = []

    def set(self, subject: str, problem: str) -> None:
        """An empty problem means that the subject is well."""
        if problem == self.current.get(subject, ""):
            return
        if problem:
            self.current[subject] = problem
            log.warning("%s: %s", subject, problem)
        else:
            del self.current[subject]
            log.info("%s: well again", subject)
        for listener in self.on_change:
            listener()
