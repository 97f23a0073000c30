import subprocess
import sys

from shelldon_contracts import Home
from shelldon_contracts.runtime.logs import MAX_LOG_BYTES

PROGRAM = """
import logging, pathlib, sys
from shelldon_contracts import Home
from shelldon_contracts.runtime.logs import hide_in_logs, start_logging
start_logging(Home(pathlib.Path(sys.argv[1])), "broker")
hide_in_logs(["hunter2-" + "secret"])
for _ in range(2000):
    logging.getLogger("shelldon").info("filler %s", "x" * 1000)
raise ValueError("hunter2-" + "secret and sk-" + "a" * 30 + "\\x1b[2J")
"""


def test_the_log_is_bounded_and_redacted_down_to_tracebacks(tmp_path):
    home = Home(tmp_path)
    home.create()
    stderr = subprocess.run([sys.executable, "-c", PROGRAM, tmp_path], capture_output=True, text=True).stderr
    files = list(home.log.parent.iterdir())
    assert sum(file.stat().st_size for file in files) < 2.1 * MAX_LOG_BYTES
    for text in (stderr, home.log.read_text()):
        assert text.endswith("ValueError: [secret] and [secret][2J\n")
