"""Scenes in words, for the chat and the command line alike."""

from typing import Any

from shelldon_contracts.bodies.scenes import FALLBACK, REFLECTED, SceneEvent

from .script import OPENED


def event_line(event: SceneEvent) -> str:
    if event.kind == OPENED:
        return event.text
    if event.kind == FALLBACK:
        return f"({event.text} [{event.fault}])"
    return f"{event.agent}{' reflects' * (event.kind == REFLECTED)}: {event.text}"


def stats_line(stats: dict[str, Any]) -> str:
    return (
        (
            "Turn {turn:,}: {events:,} events, {calls:,} calls, {tokens:,} tokens, ${cost:.4f}, "
            "{fallbacks:,} fallbacks, {held_over:,} acts held over by max_calls_per_turn"
        )
        .format(**stats)
        .removesuffix(", 0 acts held over by max_calls_per_turn")
    )


def scenario_lines(listing: list[dict[str, Any]]) -> list[str]:
    lines = []
    for scenario in listing:
        lines.append("{name} ({state}): {description}".format(**scenario).removesuffix(": "))
        lines += [f"  {problem}" for problem in scenario["problems"]]
    return lines
