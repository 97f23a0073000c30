"""Run from the checkout's root, each example is importable without being installed."""

import sys
from pathlib import Path

sys.path += map(str, Path(__file__).parent.glob("*/src"))
