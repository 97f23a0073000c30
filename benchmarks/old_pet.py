"""A pet with 200,000 messages and 5,000 facts, beside a new one."""

import json
from datetime import UTC, datetime, timedelta
from itertools import islice

from harness import calling
from rig import SMALL_TALK, made_up_sentences, median_ms, memory, milliseconds, new_pet

MESSAGES, FACTS = 200_000, 5000


def age(pet):
    sentences, first = made_up_sentences(1), datetime.now(UTC) - timedelta(minutes=10 * MESSAGES + 10)
    history = pet.home.root.parent / "history.jsonl"
    with history.open("w") as file:
        for number, text in enumerate(islice(sentences, MESSAGES)):
            time = (first + timedelta(minutes=10 * number)).isoformat()
            print(json.dumps({"role": ("owner", "pet")[number % 2], "text": text, "time": time}), file=file)
    print(f"  import                {milliseconds(lambda: pet.command('history', 'import', history)):.0f} ms")
    (pet.home.memory / "facts.md").write_text("".join(f"- {text}\n" for text in islice(sentences, FACTS)))
    print(f"  first look at facts   {milliseconds(lambda: pet.command('memory', 'changes')):.0f} ms")
    print(f"  backup                {milliseconds(lambda: pet.command('backup', history)):.0f} ms")


def measure(pet):
    pet.command("ask", "hello")
    print(f"  start to first reply  {median_ms(lambda text: pet.command('ask', text), ['hello'] * 5)}")
    owner, sentences = pet.start().client(), made_up_sentences(2)
    owner.ask("hello")

    def remembering(text):
        pet.model.script(calling("remember", text=text))
        owner.ask(text)

    print(f"  small talk            {median_ms(owner.ask, SMALL_TALK * 10)}")
    print(f"  question              {median_ms(owner.ask, [f'{text}?' for text in islice(sentences, 100)])}")
    print(
        "  long question         "
        f"{median_ms(owner.ask, [' '.join(islice(sentences, 100)) + '?' for _ in range(9)])}"
    )
    print(f"  turn that remembers   {median_ms(remembering, list(islice(sentences, 20)))}")
    facts = list(islice(sentences, 9))
    for command in ("/remember", "/recall", "/forget"):
        print(f"  {command:<22}{median_ms(owner.ask, [f'{command} {text}' for text in facts])}")
    print(f"  memory                {memory(pet)}")


for old in (False, True):
    with new_pet() as pet:
        print("old pet" if old else "new pet")
        if old:
            age(pet)
        measure(pet)
