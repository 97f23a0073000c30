"""When and where the owner last spoke in private."""

from shelldon_contracts.bus.routing import TERMINAL_CHANNEL

from ..store.database import Database
from ..store.inbox import Conversation
from ..store.state import State

_ROOMS = "owner-rooms"


class Owner:
    def __init__(self, db: Database, state: State) -> None:
        self._state = state
        last = "SELECT time FROM messages WHERE scope = '' AND NOT by_pet ORDER BY id DESC LIMIT 1"
        self.last_heard: float = db.value(last) or 0.0

    def rooms(self) -> list[tuple[str, str]]:
        """Each channel's private room, latest first. A terminal's room is whichever chat is open."""
        return self._state.get(_ROOMS, list[tuple[str, str]], [(TERMINAL_CHANNEL, "")])

    def spoke(self, conversation: Conversation, now: float) -> None:
        self.last_heard = now
        room = conversation.channel, "" if conversation.channel == TERMINAL_CHANNEL else conversation.room
        if (rooms := self.rooms())[0] != room:
            self._state.put(_ROOMS, [room, *(other for other in rooms if other[0] != room[0])])

    def forget(self, channel: str) -> None:
        self._state.put(_ROOMS, [room for room in self.rooms() if room[0] != channel])
