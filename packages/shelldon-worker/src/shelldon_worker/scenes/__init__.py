"""One agent's act in a scene. The fork-server imports this only when the first act comes."""

from .acting import perform

__all__ = ["perform"]
