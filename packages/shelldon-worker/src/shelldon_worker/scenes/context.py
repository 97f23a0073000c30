"""An act's prompt, and the schema of its reply."""

from collections.abc import Iterable
from typing import Any

from shelldon_contracts.bodies.brain import Job, ModelMessage, Reach
from shelldon_contracts.bodies.scenes import REFLECTED, Act, SceneEvent
from shelldon_contracts.text import shorten

_SYSTEM = "You play one character in a small scene. Stay in character, and answer with JSON alone."
_LEAST_CHARS = 12
_REMEMBERED_CHARS = 400


class ContextBuilder:
    def __init__(self, act: Act, language: str = "") -> None:
        self._act = act
        self._language = language

    def job(self) -> Job:
        act = self._act
        return Job(
            _SYSTEM,
            (ModelMessage("user", self.prompt()),),
            reach=Reach.FREE if act.tools else Reach.NONE,
            only_tools=act.tools,
            profile=act.profile,
            schema=self._schema(),
        )

    def prompt(self) -> str:
        act = self._act
        belief = [f"You have come to believe: {act.belief}"] if act.belief else []
        sections = {
            "IDENTITY": f"You are {act.agent}. {act.identity}",
            "SHARED GOAL": act.goal,
            "CURRENT SCENE": "\n".join([act.opening, f"It is turn {act.turn}.", *_lines(act.scene)]),
            "YOUR MEMORY": "\n".join([*belief, *_lines(act.memory, _REMEMBERED_CHARS)]) or "Nothing yet.",
            "VISITOR": "\n".join(_lines(act.visitor)) or "Nobody has come by.",
            "EXTRA": act.extra,
            "TOOLS": f"Before you answer, you may call: {', '.join(act.tools)}." if act.tools else "",
            "OUTPUT FORMAT": self._format(),
        }
        return "\n\n".join(f"# {title}\n{text.strip()}" for title, text in sections.items() if text)

    def _format(self) -> str:
        act = self._act
        language = f", in {self._language}" if self._language else ""
        cue = "now believe, after all of this" if act.may_emit == (REFLECTED,) else "say next"
        # A small model answers, or copies, whatever comes last. So that is a plain question.
        return (
            f"Bare JSON, with no code fence: kind ({' or '.join(act.may_emit)}), "
            f"text (under {act.max_chars} characters{language}) and importance (1 to 5).\n\n"
            f"What does {act.agent} {cue}?"
        )

    def _schema(self) -> dict[str, Any]:
        properties = {
            "kind": {"type": "string", "enum": list(self._act.may_emit)},
            "text": {"type": "string", "minLength": _LEAST_CHARS, "maxLength": self._act.max_chars},
            "importance": {"type": "integer", "enum": [1, 2, 3, 4, 5]},
        }
        return {
            "type": "object",
            "properties": properties,
            "required": list(properties),
            "additionalProperties": False,
        }


def _lines(events: Iterable[SceneEvent], limit: int = 2000) -> list[str]:
    """An event's text is one line, so it cannot pass for a heading."""
    return [f"- {event.agent}: {shorten(event.text, limit)}" for event in events]
