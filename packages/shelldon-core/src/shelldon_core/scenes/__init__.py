"""Scenes. Only `feature` is imported at start; the rest is loaded when a scene is first wanted."""
