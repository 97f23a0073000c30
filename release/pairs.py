"""Distributions of two releases together. What their metadata allows must work, and the rest be refused."""

import json

from fake_telegram import FakeTelegram
from harness import calling, until

from .builds import BROKER, CONTRACTS, CORE, WORKER
from .pets import EXAMPLE, PET, check_answers_and_runs_the_example, pet_in, plugin

_PLUGINS = "shelldon-plugins-pi"


def check_one_environment(environment, *, core, contracts, others):
    """`others` has the worker, the broker, the plugins and the transports. True if the pet runs."""
    trees = dict.fromkeys([*others.names, EXAMPLE], others) | {CORE: core, CONTRACTS: contracts}
    environment.hold(trees, {_PLUGINS: ["telegram"]})
    misfits = {name for name, tree in trees.items() if name != CONTRACTS and not tree.allows(name, contracts)}
    with pet_in(environment.bin) as pet, FakeTelegram() as telegram:
        if parts := misfits & set(PET):
            refused = pet.command("ask", "hi", check=False)
            assert refused.returncode == 1, f"{parts} should be refused, and the pet ran"
            assert any(f"Upgrade {name}." in refused.stderr for name in [*parts, CONTRACTS]), refused.stderr
            return False
        telegram.attach_to(pet, f"[plugins.{EXAMPLE}]\n[plugins.xp]").start()
        _check_a_turn_with_tools(pet)
        for name, distribution in ((EXAMPLE, EXAMPLE), ("xp", _PLUGINS), ("telegram", _PLUGINS)):
            found = plugin(pet, name)
            if distribution in misfits:
                assert found["state"] == "incompatible" and "Upgrade" in str(found), found
            else:
                assert found["state"] == "running", f"the plugin {name} does not run: {found}"
        if EXAMPLE not in misfits:
            check_answers_and_runs_the_example(pet)
        if _PLUGINS not in misfits:
            assert telegram.ask("hi") == "Hello!"
    return True


def check_two_daemons(core_environment, broker_environment, *, core, broker):
    """Each has its own contracts, so only the wire must match. True if it does."""
    core_environment.hold(dict.fromkeys((CONTRACTS, CORE, WORKER), core))
    broker_environment.hold(dict.fromkeys((CONTRACTS, BROKER), broker))
    ours, theirs = (
        json.loads(each.probe("wire.py", "read", input=""))["v"]
        for each in (core_environment, broker_environment)
    )
    with pet_in(core_environment.bin) as pet:
        pet.spawn("shelldon-core")
        pet.spawn(broker_environment.bin / "shelldon-broker")
        until(lambda: "is awake" in pet.log(), "core's start")
        if ours != theirs:
            advice = f"upgrade {BROKER if theirs < ours else CORE}"
            until(lambda: "cannot talk to core" in pet.log(), "the broker's refusal")
            assert advice in pet.log() and advice in str(pet.status()["problems"]), (
                "nothing names the upgrade"
            )
            return False
        until(lambda: (now := pet.status())["providers"] or "cut off" in str(now["problems"]), "the broker")
        assert "broker" not in (problems := pet.status()["problems"]), f"the daemons do not meet: {problems}"
        _check_a_turn_with_tools(pet)
    return True


def _check_a_turn_with_tools(pet):
    """One that core serves and one that the broker does, so that most kinds of message cross."""
    (pet.home.workspace / "basil.txt").touch()
    pet.model.script(calling("remember", text="The cat is Miso"), calling("read_file", path="."), "Noted.")
    said = pet.command("ask", "my cat is Miso", check=False)
    assert said.stdout == "Noted.\n", f"the pet does not answer: {said.stdout}{said.stderr}{pet.log()}"
    assert "The cat is Miso" in pet.command("memory", "list").stdout
    assert "basil.txt" in pet.model.requests[-1].tool_results[-1]
