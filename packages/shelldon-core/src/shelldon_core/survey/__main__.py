"""Reads a `SurveyRequest`, and prints lists of facts, one list to a line."""

import os
import sys
from pathlib import Path

import msgspec

from shelldon_contracts.home import Home
from shelldon_contracts.runtime.process import die_with, show_role

from ..plugins.facts import SurveyRequest
from .finding import find_plugins
from .survey import survey

if __name__ == "__main__":
    show_role("survey")
    die_with(os.getppid())
    request = msgspec.json.decode(sys.stdin.buffer.read(), type=SurveyRequest)
    home = Home(Path(sys.argv[1]))
    for facts in survey(home, find_plugins(home), request):
        sys.stdout.buffer.write(msgspec.json.encode(facts) + b"\n")
        sys.stdout.flush()
