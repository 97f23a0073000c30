"""Every command, slash command, page and plugin call, on a new pet and on an old one. Medians, in ms."""

import json
import statistics
from contextlib import closing
from datetime import UTC, datetime, timedelta
from itertools import islice

from harness import calling, until
from plugin_files import CHATS, write
from rig import SMALL_TALK, made_up_sentences, memory, milliseconds, new_pet

from shelldon_contracts import SceneEvent
from shelldon_core.scenes.ledger import Ledger
from shelldon_core.scenes.observer import replay
from shelldon_core.store.database import Database

MESSAGES, FACTS, PLUGINS, EVENTS = 200_000, 5000, 20, 100_000
PLUGIN = """
async def run(pet):
    async for _ in pet.events(): pass
async def ping(pet, text): return "pong"
async def beep() -> str:
    "Beep."
if __name__.endswith("p0"):
    shelldon_commands = hookimpl(lambda: [ping])
    shelldon_tools = hookimpl(lambda: [Tool(beep, free=True)])
"""
COMMANDS = """--help; ask hello; status; logs; reload; doctor; tools; plugins list; memory list;
memory changes; memory recall tea; scene list; scene show; screenshot {file}.png; history export {file};
backup {file}; scene export tidepool {file}"""
SLASHES = "help status usage tools approvals changes reminders diary face scene ping"
PAGES = {
    "home": [("status", {}), ("dashboard-talk", {"channel": "web"})],
    "memory": [
        ("dashboard-search", {}),
        ("dashboard-changes", {}),
        ("dashboard-diary", {}),
        ("list-reminders", {}),
    ],
    "memory search": [("dashboard-search", {"words": "{sentence}"})],
    "scenes": [("scene-list", {}), ("scene-view", {}), ("scene-config", {})],
    "plugins": [("dashboard-plugins", {})],
    "health": [("status", {}), ("dashboard-spend", {})],
}


def age(pet, figures):
    sentences, first = made_up_sentences(1), datetime.now(UTC) - timedelta(minutes=10 * MESSAGES + 10)
    history = pet.home.root.parent / "history.jsonl"
    with history.open("w") as file:
        for number, text in enumerate(islice(sentences, MESSAGES)):
            time = (first + timedelta(minutes=10 * number)).isoformat()
            print(json.dumps({"role": ("owner", "pet")[number % 2], "text": text, "time": time}), file=file)
    figures["shelldon history import"] = milliseconds(lambda: pet.command("history", "import", history))
    (pet.home.memory / "facts.md").write_text("".join(f"- {text}\n" for text in islice(sentences, FACTS)))
    figures["first look at the facts"] = milliseconds(lambda: pet.command("memory", "changes"))
    with closing(Database(pet.home.database)) as db, db.transaction():
        ledger = Ledger(db, "tidepool")
        for seq in range(ledger.length() + 1, EVENTS + 1):
            ledger.append(SceneEvent(seq, seq // 3, "visitor", "visitor.spoke", next(sentences), 1, 0))
        ledger.put("snapshot", replay(ledger.everything()))


def measure(pet, old):
    figures, sentences = {}, made_up_sentences(2)

    def timed(name, action, inputs):
        figures[name] = statistics.median(milliseconds(lambda: action(each)) for each in inputs)  # noqa: B023

    def using(tool, **arguments):
        pet.model.script(calling(tool, **arguments))
        owner.ask("go")

    def load(page):
        for name, arguments in page:
            pet.query(name, **{key: text.format(sentence=next(sentences)) for key, text in arguments.items()})

    for number in range(PLUGINS if old else 1):
        write(pet, f"p{number}", PLUGIN, CHATS)
    pet.command("scene", "run", "tidepool", "--ticks", "1")
    if old:
        age(pet, figures)
    timed("start, ask and stop", lambda text: pet.command("ask", text), ["hello"] * 5)
    owner = pet.start().client()
    until(lambda: owner.ask("/ping") == "pong")
    timed("small talk", owner.ask, SMALL_TALK * 10)
    timed("question", owner.ask, [f"{text}?" for text in islice(sentences, 100)])
    timed("question of 10 KB", owner.ask, [" ".join(islice(sentences, 100)) + "?" for _ in range(9)])
    timed("turn that remembers", lambda text: using("remember", text=text), list(islice(sentences, 20)))
    timed("turn with a plugin's tool", using, ["beep"] * 20)
    for command in SLASHES.split():
        timed(f"/{command}", owner.ask, [f"/{command}"] * 9)
    facts = list(islice(sentences, 9))
    for command in ("/remember", "/recall", "/forget", "/vault", "/remind in 1 hour"):
        timed(command, owner.ask, [f"{command} {text}" for text in facts])
    timed("/remember and /undo", lambda text: [owner.ask(f"/remember {text}"), owner.ask("/undo")], facts)
    for name, page in PAGES.items():
        timed(f"the dashboard's {name}", load, [page] * 5)
    print(memory(pet))
    for command in COMMANDS.split(";"):
        words = command.format(file=pet.home.root.parent / "out").split()
        timed(
            f"shelldon {command.partition('{')[0].strip()}",
            lambda words: pet.command(*words, check=words != ["doctor"]),
            [words] * 3,
        )
    return figures


with new_pet() as pet:
    new = measure(pet, old=False)
with new_pet() as pet:
    for name, figure in measure(pet, old=True).items():
        print(f"{name:<34}{f'{new[name]:.1f}' if name in new else '':>8}{figure:>9.1f}")
