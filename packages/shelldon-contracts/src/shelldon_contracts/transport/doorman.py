"""Who may speak to the pet, and pairing its owner."""

import asyncio
import logging

from ..bodies.chat import Person
from ..bodies.plugins import PAIRING_SECONDS
from ..errors import OwnerError
from .api import Incoming, TransportSettings

_STRANGERS_LOGGED = 100


class Doorman:
    def __init__(self, settings: TransportSettings, log: logging.Logger) -> None:
        self._users = [str(user).strip() for user in settings.allowed_users]
        self._groups = {str(group).strip() for group in settings.groups}
        self.paired_by: Incoming | None = None
        self._log = log
        self._logged: set[str] = set()
        self._pairing: tuple[str, asyncio.Future[Incoming]] | None = None

    @property
    def has_owner(self) -> bool:
        return bool(self._users)

    def admit(self, message: Incoming) -> Person | None:
        sender = str(message.sender)
        if (
            self._pairing
            and not message.group
            and not self._pairing[1].done()
            and self._pairing[0] in message.text.upper()
        ):
            self._pairing[1].set_result(message)
            self.paired_by = message
        elif message.group and not message.addressed:
            pass
        elif message.group and self._groups.isdisjoint([message.room, message.room.rpartition("/")[0]]):
            self._mention(f"the group {message.room[:64]!r}, which is not in `groups`")
        elif sender not in self._users:
            self._mention(f"the user {sender[:64]!r}, who is not in `allowed_users`")
        else:
            return Person(owner=sender == self._users[0], name=message.sender_name)
        return None

    async def await_code(self, code: str) -> Incoming:
        """The first private message that holds it. A newer code replaces it."""
        claimed = asyncio.Future[Incoming]()
        self._pairing = code.upper(), claimed
        try:
            return await asyncio.wait_for(claimed, PAIRING_SECONDS)
        except TimeoutError:
            raise OwnerError("The code has expired. Run the command again for a new one.") from None

    def _mention(self, who: str) -> None:
        if who not in self._logged and len(self._logged) < _STRANGERS_LOGGED:
            self._logged.add(who)
            self._log.info("ignoring %s", who)
