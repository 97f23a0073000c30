"""The SDK of the shelldon pet.

Names load on first use, so that a short-lived helper pays only for what it needs.
"""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ._api import *  # noqa: F403
else:
    from ._lazy import lazy_names

    __getattr__, __dir__ = lazy_names(__name__)
