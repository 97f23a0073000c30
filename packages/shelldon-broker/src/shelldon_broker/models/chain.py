"""Trying providers in order until one answers, and saying why if none does."""

import asyncio
import logging
from collections.abc import Callable, Mapping, Sequence
from time import monotonic

from msgspec.structs import replace

from shelldon_contracts.bodies.brain import (
    BrainHealth,
    Cause,
    Completion,
    Failure,
    Job,
    Provider,
    ProviderState,
)
from shelldon_contracts.home import Home

from .attempt import Attempt, Caller
from .brain import Brain
from .faults import BAD_LUCK, CURED_BY_SHRINKING, FRUITLESS, PROMPT_AT_FAULT, Fault, Kind
from .fitting import fit, for_tiny_model, shrinking
from .keys import Keys
from .pictures import blindfolded, pictures_in
from .router import ModelRouter
from .spend import SpendRefused
from .wire.sdk import load_sdk, sdk_name
from .wire.structured import may_refuse_format

log = logging.getLogger("shelldon")

RETRY_PAUSES = (0.2, 0.8)
_SOON_SECONDS = 60.0
_UNTIL_MENDED_SECONDS = 900.0
_BLIND = "\n(I could not see the picture. That takes a provider with `vision = true` in config.toml.)"
_NOBODY_FITS = "No provider in the chain can do this. Add one that can use tools with `shelldon init`."


class Chain:
    def __init__(self, home: Home, on_change: Callable[[], None]) -> None:
        self._home = home
        self._on_change = on_change
        self._keys = Keys(home)
        self._brains: list[Brain] = []
        self._router = ModelRouter([], {})

    async def configure(self, own: Sequence[Provider], profiles: Mapping[str, Sequence[Provider]]) -> None:
        """Take up new settings and keys. A provider that is unchanged keeps its connection and its child."""
        chains = {"": own, **profiles}
        providers = list({each.name: each for chain in chains.values() for each in chain}.values())
        if providers:
            asyncio.get_running_loop().run_in_executor(None, load_sdk, sdk_name(providers[0]))
        await self._keys.fetch(providers)
        old, self._brains = self._brains, []
        for provider in providers:
            access = self._keys.access(provider)
            same = (brain for brain in old if (brain.provider, brain.access) == (provider, access))
            brain = next(same, None) or Brain(self._home, provider, access)
            brain.forget()
            self._brains.append(brain)
        names = {profile: [each.name for each in chain] for profile, chain in chains.items()}
        self._router = ModelRouter(self._brains, names)
        for brain in old:
            if brain not in self._brains:
                await brain.retire()

    async def close(self) -> None:
        for brain in self._brains:
            await brain.retire()

    def health(self) -> BrainHealth:
        return BrainHealth(
            tuple(
                ProviderState(brain.provider.name, brain.provider.model, brain.trouble or self._keys.problem)
                for brain in self._brains
            )
        )

    async def complete(self, job: Job, caller: Caller) -> Completion:
        setbacks: dict[Brain, Fault | SpendRefused] = {}
        all_resting = not self._untried(job, setbacks, all_resting=False)
        # Chosen afresh each time, since a reload may change the chain meanwhile.
        while untried := self._untried(job, setbacks, all_resting=all_resting):
            brain, began = untried[0], monotonic()
            try:
                completion = await _ask(brain, job, caller, is_last=len(untried) == 1)
            except SpendRefused as refusal:
                setbacks[brain] = refusal
            except Fault as fault:
                setbacks[brain] = fault
                self._failed(brain, fault, monotonic() - began)
            else:
                self._worked(brain)
                return completion
        return Completion(failure=_explain(self._suited(job), setbacks))

    def _suited(self, job: Job) -> list[Brain]:
        chain = self._router.for_profile(job.profile)
        if pictures_in(job):
            chain = sorted(chain, key=lambda brain: not brain.provider.vision)
        return [brain for brain in chain if not (job.needs_tools and brain.provider.tiny)]

    def _untried(
        self, job: Job, tried: dict[Brain, Fault | SpendRefused], *, all_resting: bool
    ) -> list[Brain]:
        now = monotonic()
        return [
            brain
            for brain in self._suited(job)
            if brain not in tried
            and not brain.access.problem
            and now >= (brain.rest.ordered_until if all_resting else brain.rest.until)
        ]

    def _failed(self, brain: Brain, fault: Fault, wasted: float) -> None:
        if (words := brain.describe(fault)) != brain.trouble:
            log.warning("%s", words if fault.detail in words else f"{words} ({fault.detail})")
        if fault.kind in PROMPT_AT_FAULT:
            self._worked(brain)
            return
        # Its traceback and context would keep the whole prompt and reply alive.
        fault.__traceback__ = fault.__context__ = None
        brain.fault = fault
        brain.rest.begin(fault, monotonic(), wasted)
        self._on_change()

    def _worked(self, brain: Brain) -> None:
        if brain.fault:
            log.info("%s answers again", brain.provider.name)
            brain.recover()
            self._on_change()


async def _ask(brain: Brain, job: Job, caller: Caller, *, is_last: bool) -> Completion:
    """One provider's answer, after whatever shrinking and quick retries may bring it."""
    if job.recording:
        from .transcription import transcribe

        return await transcribe(brain, job.recording, caller)
    caveat = blind = ""
    if pictures_in(job) and not brain.provider.vision:
        job, blind = blindfolded(job), _BLIND
    if brain.provider.tiny:
        job, caveat = for_tiny_model(job)
    if job.schema:
        job, caveat = job if brain.takes_schemas else replace(job, schema=None), ""
    dropped_schema = False
    room = brain.room
    if room is not None:
        job = fit(job, room)
    smaller, retries = shrinking(job), 0
    while True:
        try:
            completion = await Attempt(brain, job, caller).run()
        except Fault as fault:
            if fault.kind in (Kind.REQUEST, Kind.TOO_LONG) and pictures_in(job):
                job, blind = (
                    blindfolded(job),
                    f"\n(I could not see the picture: {brain.provider.name} refused it.)",
                )
                smaller = shrinking(job)
                continue
            if fault.kind in CURED_BY_SHRINKING and (step := next(smaller, None)):
                job, room = step
                continue
            if job.schema and may_refuse_format(fault):
                job, dropped_schema = replace(job, schema=None), True
                continue
            if fault.retry_after or retries >= fault.kind.value.retries:
                raise
            if fault.kind not in BAD_LUCK:
                if not is_last:
                    raise
                await asyncio.sleep(RETRY_PAUSES[retries])
            retries += 1
        else:
            brain.room = room
            brain.takes_schemas &= not dropped_schema
            return replace(completion, text=completion.text + caveat + blind * (not completion.tool_calls))


def _explain(brains: list[Brain], setbacks: dict[Brain, Fault | SpendRefused]) -> Failure:
    now = monotonic()
    lines, waits, causes = [], [], set()
    may_pass = False
    for brain in brains:
        setback = setbacks.get(brain)
        if isinstance(setback, SpendRefused):
            lines.append(setback.failure.message)
            waits.append(setback.failure.retry_seconds)
            causes.add(setback.failure.cause)
            may_pass = True
        elif setback and setback.kind in PROMPT_AT_FAULT:
            lines.append(brain.describe(setback))
            causes.add(Cause.REJECTED)
        else:
            lines.append(brain.trouble)
            if brain.fault:
                waits.append(max(brain.rest.until - now, 0.0))
                may_pass |= brain.fault.kind.value.retries > 0 and waits[-1] < _SOON_SECONDS
    cause = Cause.CAPPED if Cause.CAPPED in causes else Cause.UNAVAILABLE
    # A prompt that one provider will not take is still worth holding for another that will soon be back.
    if Cause.REJECTED in causes and not may_pass:
        cause = Cause.REJECTED
    message = "\n".join(dict.fromkeys(filter(None, lines))) or _NOBODY_FITS
    fruitless = any(isinstance(each, Fault) and each.kind in FRUITLESS for each in setbacks.values())
    return Failure(cause, message, min(waits, default=_UNTIL_MENDED_SECONDS), fruitless)
