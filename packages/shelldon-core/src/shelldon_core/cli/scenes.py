"""`shelldon scene`."""

import io
from collections.abc import Iterator
from typing import Any

import click

from shelldon_contracts.errors import OwnerError
from shelldon_contracts.home import Home
from shelldon_contracts.text import encodable

from .data import as_json_option, ask_core, report

_TICKS = click.IntRange(1, 100_000)
_words_argument = click.argument("words", nargs=-1, callback=lambda _, __, words: encodable(" ".join(words)))
_fresh_option = click.option("--fresh", is_flag=True, help="Begin anew, with the settings of its file.")


@click.group()
def scene() -> None:
    """Play scenes: a cast of small agents inside the pet."""


@scene.command("list")
@as_json_option
def list_command(as_json: bool) -> None:
    """List the scenarios, and what is wrong with any."""
    from ..scenes.wording import scenario_lines

    report(found := ask_core("scene-list"), scenario_lines(found), as_json)


@scene.command()
@click.argument("name")
@_words_argument
@click.option("--ticks", type=_TICKS, help="How many. The default is the scenario's opening_ticks.")
@_fresh_option
@click.option("--json", "as_json", is_flag=True, help="Print one event a line.")
def run(name: str, words: str, ticks: int | None, fresh: bool, as_json: bool) -> None:
    """Watch some ticks of NAME. WORDS are the visitor's.

    The exit status is 1 if a cap paused it, or no model answered.
    """
    import json

    from shelldon_contracts.runtime.environment import exec_clean

    arguments = {"name": encodable(name), "words": words, "ticks": ticks, "fresh": fresh}
    exec_clean("shelldon_core.scenes", [json.dumps([as_json, arguments])])


def _show(view: dict[str, Any], as_json: bool = False) -> None:
    import msgspec

    from shelldon_contracts.bodies.scenes import SceneEvent

    from ..scenes.live_view import ledger_line, panel

    view, lines = (
        msgspec.to_builtins(view),
        ["No scene has played. `shelldon scene list` shows the scenarios."],
    )
    if view["name"]:
        events = msgspec.convert(view["ledger"], list[SceneEvent])
        lines = [*map(ledger_line, events), *panel(view), *filter(None, [view["reason"], view["asks"]])]
    report(view, lines, as_json)


def _ask_running(name: str, /, **arguments: object) -> Any:
    from ..control import query

    return query(Home.locate(), name, **arguments)


@scene.command()
@click.argument("name")
@_words_argument
@_fresh_option
def start(name: str, words: str, fresh: bool) -> None:
    """Start NAME in the running pet, to play on by itself."""
    _show(_ask_running("scene-start", name=encodable(name), words=words, fresh=fresh))


@scene.command()
@click.argument("ticks", type=_TICKS, default=1)
def step(ticks: int) -> None:
    """Have the running pet play more ticks."""
    _show(_ask_running("scene-step", ticks=ticks))


@scene.command()
@_words_argument
def say(words: str) -> None:
    """Speak to the cast, as the visitor."""
    _show(_ask_running("scene-say", words=words))


@scene.command()
def pause() -> None:
    """Hold the scene where it is."""
    _show(ask_core("scene-pause"))


@scene.command()
def stop() -> None:
    """End the scene. Its ledger stays."""
    _show(ask_core("scene-stop"))


@scene.command()
@as_json_option
def show(as_json: bool) -> None:
    """Print the projection, the last events and the stats."""
    _show(ask_core("scene-view"), as_json)


@scene.command("set")
@_words_argument
@as_json_option
def set_command(words: str, as_json: bool) -> None:
    """Change the scene from its next tick, and print its config.

    WORDS are CAP NUMBER, tick_minutes NUMBER, AGENT on|off, AGENT profile NAME or AGENT every TICKS.
    """
    from ..scenes.setting_words import read_setting

    config = ask_core("scene-config", **read_setting(words) if words else {})
    lines = [
        f"{key} {value}" for key, value in (config["caps"] | {"tick_minutes": config["tick_minutes"]}).items()
    ]
    for name, agent in config["agents"].items():
        manifest = ", profile {model_profile}, every {tick_every}".format(**agent) if len(agent) > 1 else ""
        lines.append(f"{name} {'on' if agent['enabled'] else 'off'}{manifest}")
    report(config, lines, as_json)


@scene.command()
@click.argument("name")
@click.argument("file", type=click.Path(dir_okay=False, allow_dash=True), default="-")
def export(name: str, file: str) -> None:
    """Write NAME's ledger as JSON Lines, to FILE or to stdout."""
    import os

    import msgspec

    os.umask(0o077)
    page = msgspec.to_builtins(ask_core("scene-ledger", name=encodable(name)))
    with click.open_file(file, "wb", atomic=file != "-" and not file.startswith("/dev/")) as output:
        while page:
            output.write(msgspec.json.Encoder().encode_lines(page))
            page = msgspec.to_builtins(ask_core("scene-ledger", name=name, after=page[-1]["seq"]))


@scene.command()
@click.argument("name")
@click.confirmation_option(prompt="Erase every run of it, for good?")
def erase(name: str) -> None:
    """Erase NAME's ledger and settings. Its scenario stays."""
    ask_core("scene-erase", name=encodable(name))
    click.echo("Erased.")


@scene.command()
@click.argument("file", type=click.File("rb"))
@as_json_option
def replay(file: io.BufferedReader, as_json: bool) -> None:
    """Print the projection of an exported ledger's last run. No model is called."""
    import json

    import msgspec

    from shelldon_contracts.bodies.scenes import SceneEvent

    from ..scenes import live_view, observer

    def events() -> Iterator[SceneEvent]:
        lines = io.TextIOWrapper(file, json.detect_encoding(file.peek(4)[:4]), errors="replace")
        for number, line in enumerate(lines, 1):
            try:
                if line.strip():
                    yield msgspec.json.decode(line, type=SceneEvent)
            except msgspec.DecodeError as error:
                raise OwnerError(
                    f"{file.name}, line {number}: {error}. Give what `scene export` wrote."
                ) from None

    projection = observer.replay(events())
    report(msgspec.to_builtins(projection), live_view.projection_lines(projection), as_json)
