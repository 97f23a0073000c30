"""The care of a panel, over hours and days."""

import itertools
import random
from dataclasses import replace

from shelldon_contracts import Care
from shelldon_core.display.drawing.care import Caretaker, Step

DAY = 86_400


def live(care, changes, until, lively=True):
    """Each thing done to the panel, as (time, "full" or "partial" or "sleep", step)."""
    caretaker, changes, done = Caretaker(care), sorted(changes), []
    now, changed_at = 0, None
    while True:
        when, step = caretaker.next_step(changed_at, lively=lively)
        if changes and changes[0] <= when:
            now = changes.pop(0)
            changed_at = now if changed_at is None else changed_at
            continue
        if (now := max(now, when)) > until:
            return done
        if step is Step.SLEEP:
            caretaker.slept()
            done.append((now, "sleep", step))
            continue
        changed_at = None
        for _ in range(2 if step is Step.FIDGET else 1):
            done.append((now, "full" if caretaker.refresh(now, step) else "partial", step))


def test_a_burst_is_one_refresh_and_an_idle_panel_sleeps_but_for_a_daily_refresh():
    done = live(Care(), [n / 1000 for n in range(40)], 2.5 * DAY, lively=False)
    assert [what for _, what, _ in done] == ["full", "sleep"] * 3
    assert [round(when) for when, _, _ in done] == [0, 30, DAY, DAY + 30, 2 * DAY, 2 * DAY + 30]


def test_a_lively_pet_blinks_and_stirs_without_keeping_the_panel_awake():
    done = live(Care(), [0], 1000)
    assert [what for _, what, _ in done] == ["full", *["partial"] * 4, "sleep"] * 2


def test_whatever_comes_the_panels_rules_hold_and_the_last_change_is_shown():
    for seed in range(60):
        chance = random.Random(seed)
        care = Care(
            interval=chance.choice([1, 10, 180]),
            burst=chance.choice([1, 3, 12]),
            partials=chance.choice([0, 1, 5, 20]),
            sleep_after=chance.choice([0, 30]),
        )
        changes = list(
            itertools.accumulate(chance.expovariate(chance.choice([5, 0.1, 0.005])) for _ in range(200))
        )
        done = live(care, changes, changes[-1] + 400)
        times = [when for when, what, _ in done if what != "sleep"]
        for (first, began), (last, ended) in itertools.combinations(enumerate(times), 2):
            assert last - first + 1 <= care.burst + (ended - began) / care.interval + 1e-6
        story = "".join(what[0] for _, what, _ in done)
        assert story[0] == "f" and "sp" not in story and "p" * (care.partials + 1) not in story
        assert not any(what == "full" and step is Step.FIDGET for _, what, step in done)
        assert (
            changes[-1]
            <= next(when for when in times if when >= changes[-1])
            <= changes[-1] + care.interval + 1
        )


def test_an_oled_is_not_throttled_and_never_sleeps():
    done = live(Care.none(), [n / 5 for n in range(500)], DAY, lively=False)
    assert [what for _, what, _ in done] == ["full", *["partial"] * 499]


def test_a_failing_panel_is_tried_less_and_less_often():
    caretaker, now, pauses = Caretaker(replace(Care(), interval=0)), 0, []
    for _ in range(12):
        assert caretaker.refresh(now, Step.SHOW)
        caretaker.failed(now)
        when, step = caretaker.next_step(None, lively=True)
        assert step is Step.REDRAW
        pauses.append(when - now)
        now = when
    assert pauses[:3] == [2, 4, 8] and pauses[-1] == 300
