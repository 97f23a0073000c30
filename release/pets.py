"""Real pets that run from an environment of built wheels."""

import json
import tempfile
from contextlib import closing, contextmanager
from pathlib import Path

from harness import Pet, until

from shelldon_contracts.testing import ModelServer

from .builds import BROKER, CONTRACTS, CORE, WORKER

PET = (CONTRACTS, CORE, BROKER, WORKER)
EXAMPLE = "pomodoro"


@contextmanager
def pet_in(bin):
    with (
        tempfile.TemporaryDirectory() as root,
        ModelServer() as model,
        closing(Pet(Path(root), model, bin).configure()) as pet,
    ):
        yield pet


def ask(pet, text):
    """By the command alone, since this process may speak another wire than the pet."""
    return pet.command("ask", text).stdout.strip()


def plugin(pet, name):
    """What becomes of it, once that is known."""

    def settled():
        listed = json.loads(pet.command("plugins", "list", "--json").stdout)
        return next((each for each in listed if each["name"] == name and each["state"] != "ready"), None)

    return until(settled, f"the plugin {name}")


def check_answers_and_runs_the_example(pet):
    assert ask(pet, "hi") == "Hello!"
    assert (found := plugin(pet, EXAMPLE))["state"] == "running", f"the example does not run: {found}"
    assert ask(pet, "/pomodoro 7") == "7 minutes. Go!"
