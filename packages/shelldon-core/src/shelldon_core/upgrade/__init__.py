"""`shelldon upgrade`."""

UPGRADE_LOCK = "upgrade"
"""Held while the code is being replaced. No pet starts meanwhile."""
