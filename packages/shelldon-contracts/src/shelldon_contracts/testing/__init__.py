"""The public test kit. Names load on first use, so that simulated pins bring no pytest into a real pet."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ._api import *  # noqa: F403
else:
    from .._lazy import lazy_names

    __getattr__, __dir__ = lazy_names(__name__)
