"""A scene's own caps: a plain state machine. The pet's daily cap is the meter's, and holds as well."""

from msgspec import Struct

from shelldon_contracts.plugin.scenarios import Caps

_MOST_CALLS_PER_ACT = 4


class Spent(Struct):
    turn: int = 0
    calls_this_turn: int = 0
    calls: int = 0
    tokens: int = 0
    cost: float = 0.0
    most_tokens: int = 0
    most_cost: float = 0.0
    """Of one call, which is what the next is expected to take."""


class CapTripped(Exception):
    def __init__(self, cap: str, limit: float) -> None:
        super().__init__(
            f"It has reached its cap {cap} = {limit:.12g}. Raise that with `/scene set {cap} NUMBER` and "
            "start it again, or `/scene stop` it to begin anew."
        )
        self.cap = cap


class TurnFull(CapTripped):
    """This one ends a tick, where the others pause the scene."""


class Governor:
    def __init__(self, caps: Caps, spent: Spent) -> None:
        self._caps = caps
        self._spent = spent

    def begin_turn(self, turn: int) -> None:
        self._spent.turn, self._spent.calls_this_turn = turn, 0

    def check(self) -> None:
        caps, spent = self._caps, self._spent
        tripped = {
            "max_turns": spent.turn > caps.max_turns,
            "max_calls": spent.calls >= caps.max_calls,
        }
        for cap, is_tripped in (tripped | self._spend_caps()).items():
            if is_tripped:
                raise CapTripped(cap, getattr(caps, cap))
        if spent.calls_this_turn >= caps.max_calls_per_turn:
            raise TurnFull("max_calls_per_turn", caps.max_calls_per_turn)

    def can_afford_a_call(self) -> bool:
        return not any(self._spend_caps().values())

    def _spend_caps(self) -> dict[str, bool]:
        caps, spent = self._caps, self._spent
        return {
            "max_tokens": spent.tokens + spent.most_tokens > caps.max_tokens,
            "max_cost_usd": spent.cost + spent.most_cost > caps.max_cost_usd + 1e-9,
        }

    def calls_left(self) -> int:
        """For one act, whose tools may take several."""
        caps, spent = self._caps, self._spent
        in_turn, in_all = caps.max_calls_per_turn - spent.calls_this_turn, caps.max_calls - spent.calls
        return min(in_turn, in_all, _MOST_CALLS_PER_ACT)

    def record_call(self, tokens: int, cost: float, *, is_retry: bool = False) -> None:
        """A provider's second try at a call is paid for, but is not another call."""
        spent = self._spent
        spent.calls += not is_retry
        spent.calls_this_turn += not is_retry
        spent.tokens += tokens
        spent.cost += cost
        spent.most_tokens, spent.most_cost = max(spent.most_tokens, tokens), max(spent.most_cost, cost)
