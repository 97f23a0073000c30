"""Who may have what. Both parties to a conflict are refused, so that the order of loading decides nothing."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from itertools import combinations

from shelldon_contracts.plugin.validation import BUS_PINS

from .facts import Facts


def conflicts(plugins: Sequence[Facts], pets_own: Collection[str]) -> dict[str, str]:
    """By each refused plugin's source, why."""
    found: dict[str, list[str]] = defaultdict(list)
    ordered = sorted(plugins, key=lambda facts: (facts.name, facts.source))
    for facts in ordered:
        for claim in facts.claims():
            if claim in pets_own:
                found[facts.source].append(f"{facts.name} claims {claim}, which is the pet's own. Rename it.")
    for one, other in combinations(ordered, 2):
        for words in _disputes(one, other):
            found[one.source].append(words)
            found[other.source].append(words)
    return {source: "\n".join(lines) for source, lines in found.items()}


def _disputes(one: Facts, other: Facts) -> Iterator[str]:
    if one.name == other.name:
        yield f"{one.source} and {other.source} are both called {one.name}. Remove one."
        return
    disputed = set(one.claims()) & set(other.claims())
    for first, second in ((one, other), (other, one)):
        disputed |= {f"the bus {bus}" for bus in first.buses if bus in second.shared_buses}
        for bus in (*first.buses, *first.shared_buses):
            disputed |= {
                f"the pin GPIO{pin}, which {bus} uses" for pin in BUS_PINS[bus] if pin in second.pins
            }
    for claim in sorted(disputed):
        if claim.startswith("the region"):
            fix = f'Move one, as with slot = "widget-4" under [plugins.{other.name}]'
        elif claim.startswith("the pin"):
            fix = "Give one another pin"
        else:
            fix = "Change one"
        yield (
            f"{one.name} and {other.name} both claim {claim}. "
            f"{fix}, or `shelldon plugins disable {other.name}`."
        )
