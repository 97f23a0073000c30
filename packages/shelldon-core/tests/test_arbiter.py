from hypothesis import given, settings
from hypothesis import strategies as st

from shelldon_core.turns.arbiter import Arbiter

PEOPLE, OWN = ["ann", "bo", "cy"], ["dream", "thought"]
steps = st.lists(
    st.tuples(st.just("request"), st.sampled_from(PEOPLE + OWN))
    | st.tuples(st.just("withdraw"), st.sampled_from(PEOPLE + OWN))
    | st.tuples(st.sampled_from(["start", "start", "finish", "retry", "hold", "release"]), st.none()),
    max_size=60,
)


@settings(derandomize=True, deadline=None, database=None, max_examples=300)
@given(steps)
def test_one_turn_at_a_time_people_first_oldest_first_and_none_lost(steps):
    arbiter, running, held = Arbiter(), None, set()
    unserved = {}  # Each source's oldest request that no finished turn has covered.
    for when, (step, source) in enumerate([*steps, ("retry", None), ("release", None), *drain()]):
        if step == "request":
            arbiter.request(source, by_person=source in PEOPLE)
            unserved.setdefault(source, when)
            held.discard(source)
        elif step == "withdraw":
            arbiter.withdraw(source)
            unserved.pop(source, None)
            held.discard(source)
        elif step == "start":
            ready = sorted(set(unserved) - held, key=lambda each: (each in OWN, unserved[each]))
            started = arbiter.start_next()
            assert started == (ready[0] if ready and not running else None)
            if started:
                running = started, unserved.pop(started)
        elif step == "release":
            arbiter.release()
            held.clear()
        else:
            getattr(arbiter, step)()
            if running and step == "hold" and running[0] not in unserved:
                held.add(running[0])
            if running and step != "finish":
                unserved[running[0]] = running[1]
            running = None
        assert arbiter.should_yield == bool(
            running and running[0] in OWN and set(unserved) & set(PEOPLE) - held
        )
    assert not unserved


def drain():
    return [("start", None), ("finish", None)] * len(PEOPLE + OWN)


def test_only_the_oldest_held_turn_probes():
    arbiter = Arbiter()
    for person in PEOPLE:
        arbiter.request(person, by_person=True)
        arbiter.start_next()
        arbiter.hold()
    arbiter.release(oldest_only=True)
    assert arbiter.start_next() == "ann"
    arbiter.finish()
    assert arbiter.start_next() is None
