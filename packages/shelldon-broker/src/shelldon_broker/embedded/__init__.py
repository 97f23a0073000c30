"""A model with no key and no server: llama.cpp in a child of the broker.

`fetch`, `convert` and `server` run in children, and they alone import the libraries of the extra.
"""

from .brain import EmbeddedBrain, Endpoint

__all__ = ["EmbeddedBrain", "Endpoint"]
