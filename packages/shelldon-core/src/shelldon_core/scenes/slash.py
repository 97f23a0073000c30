"""`/scene`. A command's effect is stored with its message, and its reply waits for the ticks it asked for."""

from collections.abc import Callable

import msgspec

from shelldon_contracts.errors import OwnerError
from shelldon_contracts.text import shorten, suggestion

from ..daemon.commands import Deferred
from ..daemon.core import Core
from ..store.inbox import Conversation
from .director import Director
from .library import load_script
from .live_config import change_config
from .queries import describe_stats, list_scenarios
from .script import VISITS, Tuning
from .setting_words import read_setting
from .wording import event_line, scenario_lines, stats_line

_USAGE = "/scene start NAME [WORDS], say WORDS, step [TICKS], pause, stop, set SETTING VALUE"
_MOST_LINES, _LINE_CHARS = 30, 1000


class SceneCommand:
    def __init__(self, core: Core, director: Director) -> None:
        self.director = director
        self._core = core
        self._waiting: list[Callable[[str, bool], None]] = []
        director.on_change.append(self._answer_if_done)

    def run(self, conversation: Conversation, argument: str) -> str | Deferred:
        verb, rest = _first_word(argument)
        verbs: dict[str, Callable[[str], str | None]] = {
            "list": self._overview,
            "start": self._start,
            "say": self.director.say,
            "step": self._step,
            "pause": self._pause,
            "stop": self._stop,
            "set": self._set,
        }
        if (action := verbs.get(verb.lower() or "list")) is None:
            raise OwnerError(f"I don't know /scene {verb[:40]}. {suggestion(verb, verbs)}")
        if reply := action(rest):
            return reply
        self.director.troupe.audience = conversation
        return Deferred()

    def answer_later(self, reply: Callable[[str, bool], None]) -> None:
        self._waiting.append(reply)
        self._answer_if_done()

    def _answer_if_done(self) -> None:
        while self._waiting and not self.director.busy:
            self.director.troupe.audience = None
            self._waiting.pop(0)(*self._report())

    def _report(self) -> tuple[str, bool]:
        if (scene := self.director.scene) is None:
            return "That scene is gone: it was erased, or kept in memory until a restart.", True
        progress = scene.progress
        skipped = max(scene.projection.seq - progress.told - _MOST_LINES, 0)
        events = [each for each in scene.ledger.after(progress.told + skipped) if each.kind not in VISITS]
        progress.told = scene.projection.seq
        lines = [f"({skipped:,} earlier events left out.)"] * bool(skipped)
        lines += [shorten(event_line(event), _LINE_CHARS) for event in events]
        if self.director.trouble:
            lines.append(f"{scene.name} could not go on. {self.director.trouble}")
        elif progress.state == "paused" and progress.reason:
            lines.append(f"{scene.name} is paused. {progress.reason}")
        elif scene.awaits_answer:
            lines.append(f"{scene.script.asks} Answer with /scene say …")
        return "\n".join(lines) or "Nothing stirs.", bool(self.director.trouble)

    def _overview(self, _: str) -> str:
        lines = scenario_lines(list_scenarios(self._core, self.director))
        if scene := self.director.scene:
            progress = scene.progress
            lines += [
                "",
                f"{scene.name} is {progress.state}. {self.director.trouble or progress.reason}".strip(),
            ]
            lines.append(stats_line(describe_stats(scene)))
        return "\n".join([*lines, "", _USAGE])

    def _start(self, argument: str) -> None:
        name, words = _first_word(argument)
        if not name and not (scene := self.director.scene):
            raise OwnerError("Name a scenario, as in `/scene start tidepool`. `/scene` lists them.")
        script = load_script(self._core, name or (scene.name if scene else ""))
        self.director.start(script, words, fresh=False, background=True)

    def _step(self, argument: str) -> None:
        ticks = int(argument) if argument.isdecimal() and len(argument) < 10 else 0
        self.director.step(ticks if argument else 1)

    def _pause(self, _: str) -> str:
        self.director.halt(for_good=False)
        return "Paused. `/scene start` goes on from here."

    def _stop(self, _: str) -> str:
        self.director.halt(for_good=True)
        return "The curtain falls."

    def _set(self, argument: str) -> str:
        try:
            change_config(self._core, self.director, msgspec.convert(read_setting(argument), Tuning))
        except msgspec.ValidationError:
            raise OwnerError("A number of ticks must be whole.") from None
        return "That holds from the next tick."


def _first_word(text: str) -> tuple[str, str]:
    first, rest, *_ = *text.split(maxsplit=1), "", ""
    return first, rest.strip()
