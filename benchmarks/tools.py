"""What a tool call adds to a turn."""

import statistics

from rig import memory, milliseconds, new_pet

from shelldon_contracts.testing import Call, Reply

CALLS = 20

with new_pet() as pet:
    owner = pet.start().client()
    (pet.home.workspace / "note.txt").write_text("tea " * 12_000)

    def turn(calls):
        pet.model.script(Reply(calls=calls))
        return milliseconds(lambda: owner.ask("go on"))

    for name, arguments in (
        ("read_file", lambda n: {"path": "note.txt", "offset": 47_000 + n}),
        ("run_python", lambda n: {"code": f"{n} + 1"}),
    ):
        one, many = (
            statistics.median(turn([Call(name, arguments(n)) for n in range(count)]) for _ in range(9))
            for count in (1, CALLS + 1)
        )
        print(f"{name:<12}{(many - one) / CALLS:.1f} ms a call")
    print(f"idle memory {memory(pet)}")
