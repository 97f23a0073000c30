"""Writing single-file plugins into a pet, and watching what becomes of them."""

import textwrap

from harness import until

HEAD = """
import asyncio, ctypes, os, re, sys, threading, time
from dataclasses import dataclass
from shelldon_contracts import *

@hookimpl
def shelldon_manifest():
    return Manifest(name={name!r}, {manifest})

@hookimpl
def shelldon_behavior():
    return globals().get("run")
"""
TALLY = """
async def run(pet):
    await pet.draw(Region.STATUS_BAR, f"{pet.load(int)} chats")
    async for _ in pet.events():
        await pet.save(pet.load(int) + 1)
        await pet.draw(Region.STATUS_BAR, f"{pet.load(int)} chats")
"""
QUICK = "[supervisor]\nplugin_stall_seconds = 1.5\nplugin_memory_mb = 30\n"
CHATS = "subscribes=[EventKind.MESSAGE_ANSWERED]"


def write(pet, name, code="", manifest="", file=None):
    pet.home.create()
    path = pet.home.plugins / f"{file or name}.py"
    path.write_text(HEAD.format(name=name, manifest=manifest) + textwrap.dedent(code))
    return path


def write_tally(pet):
    write(pet, "tally", TALLY, f"regions=[Region.STATUS_BAR], {CHATS}")


def listed(pet):
    return {plugin["name"]: plugin for plugin in pet.query("plugins")}


def in_state(pet, name, state):
    return until(
        lambda: (found := listed(pet).get(name)) and found["state"] == state and found, f"{name} {state}"
    )


def shows(pet, text, region="status-bar"):
    until(lambda: pet.query("regions").get(region) == text, text)
