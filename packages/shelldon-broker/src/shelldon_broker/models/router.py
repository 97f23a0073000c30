"""Which chain serves a job. Chains share their brains, and so each one's connection, rest and child."""

from collections.abc import Mapping, Sequence

from .brain import Brain


class ModelRouter:
    def __init__(self, brains: Sequence[Brain], chains: Mapping[str, Sequence[str]]) -> None:
        """The chain with no name is the pet's own."""
        named = {brain.provider.name: brain for brain in brains}
        self._chains = {profile: [named[name] for name in names] for profile, names in chains.items()}

    def for_profile(self, profile: str) -> list[Brain]:
        return self._chains.get(profile) or self._chains.get("", [])
