"""Scenes. Only `feature` is imported at start; the rest is loaded when a scene is first wanted."""

AWAKE = "scene-awake"
"""Whether a scene is to go on after a restart."""
