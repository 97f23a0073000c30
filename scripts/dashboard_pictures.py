"""Pictures of the dashboard, with a scripted model and made-up data.

PYTHONPATH=tests python scripts/dashboard_pictures.py FOLDER
"""

import json
import random
import re
import sys
import tempfile
import time
from datetime import UTC, datetime
from itertools import product
from pathlib import Path

from dashboard import chromium
from harness import Pet, calling, free_port

from shelldon_contracts.testing import ModelServer, Reply

TALK = {
    "Morning! The basil is drooping again.": "Poor basil. Three things to try:\n\n"
    "1. Water it **from below**\n2. Give it the sunny sill\n3. Pinch off the flowers",
    "Done, all three. You are a good snail.": "I have been called worse. The basil and I both thank you!",
}
LINES = {
    "crab.found": "A tiny blue shield with four spy holes! Clearly the armour of a very small king.",
    "anemone.mused": "I saw one of those on my travels. It was over there, by the other pebble.",
    "shrimp.asked": "If the king comes back for it, do we have to bow? How do I bow?",
    "gull.gossiped": "Royalty in the rock pool! You did not hear it from me.",
}
NOTES = ("I take my tea black", "My sister's birthday is on 12 May", "The basil lives on the kitchen sill")
SIZES = {"desktop": (1200, 600, 1), "phone": (390, 800, 2)}


def in_character(request):
    kinds = re.findall(r"\w+\.\w+", request.text.rpartition("OUTPUT FORMAT")[2])
    kind = next((kind for kind in kinds if kind in LINES), "agent.reflected")
    return json.dumps({"kind": kind, "text": LINES.get(kind, "Buttons are important.")})


def live_a_little(pet, model):
    chance = random.Random(4)
    for back in range(1, 30):
        cost = chance.betavariate(2, 4)
        pet.sql("INSERT INTO spend VALUES (date('now', ?), 'den', 9, 9, 9, ?, 0)", f"-{back} days", cost)
    for note in NOTES:
        pet.query("memory-remember", text=note)
    pet.query("add-reminder", text="every day at 8 water the basil")
    model.default = in_character
    pet.command("scene", "run", "tidepool", "--ticks", "5")
    owner = pet.client()
    for said, reply in TALK.items():
        model.script(Reply(reply))
        owner.ask(said)
    model.script(
        calling("set_face", expression="happy"), Reply("Any time. Shall I remind you to water it tomorrow?")
    )
    owner.ask("Thanks for the help.")


with tempfile.TemporaryDirectory() as home, ModelServer() as model, chromium() as browser:
    morning = f"Etc/GMT{(datetime.now(UTC).hour + 2) % 24 - 12:+d}"  # So that the pet is awake.
    tables = f'[pet]\ntimezone = "{morning}"\n[plugins.xp]\n[plugins.web]\nport = {free_port()}\n'
    pet = Pet(Path(home), model).configure(tables)
    try:
        link = pet.start().command("web").stdout.strip()
        live_a_little(pet, model)
        for size, (width, height, scale) in SIZES.items():
            page = browser.new_page(viewport={"width": width, "height": height}, device_scale_factor=scale)
            page.goto(link)
            page.wait_for_selector(".screen img[src]")
            for name, scheme in product(("home", "memory", "scenes", "plugins", "health"), ("light", "dark")):
                page.emulate_media(color_scheme=scheme)
                page.goto(f"{link.partition('?')[0]}#{name}")
                time.sleep(0.7)
                if name == "plugins" and scheme == "light":
                    page.get_by_role("region", name="web").get_by_text("Settings", exact=True).click()
                page.screenshot(path=Path(sys.argv[1], f"{name}-{size}-{scheme}.png"))
            page.close()
    finally:
        pet.close()
