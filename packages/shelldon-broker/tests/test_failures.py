"""Falling back, resting and explaining."""

import socket
import time
from email.utils import formatdate
from threading import Event

import pytest

from shelldon_broker.models.faults import Kind, classify
from shelldon_contracts import Completion
from shelldon_contracts.bodies.brain import Cause, Delta, Failure, Price, Reserve, Settle
from shelldon_contracts.testing import Reply

CAP = Failure(Cause.CAPPED, "The cap is reached.", 3000)


def test_the_next_provider_answers_each_time_and_the_first_is_rested(core, serve, api, skip_ahead):
    (first, one), (_, two) = serve(api, "one", silence_seconds=0.4), serve(name="two")
    core.use(one, two)
    faults = [Reply(status=status) for status in (402, 403, 429, 503, 529)] + [Reply("x", gate=Event())]
    for count, fault in enumerate(faults, 1):
        first.script(fault)
        assert [core.ask().provider for _ in range(3)] == ["two"] * 3
        assert len(first.requests) == count
        assert core.troubles()[0].startswith("one ")
        skip_ahead(3600)
    assert core.ask().provider == "one"
    assert core.troubles() == ["", ""]
    assert len(core.all(Reserve)) == len(core.all(Settle))


def test_thinking_for_longer_than_the_silence_limit_is_answered(core, serve, api):
    server, den = serve(api, silence_seconds=0.5)
    core.use(den)
    server.script(Reply("!", thinking="hmm " * 20, pieces=30, delay=0.025))
    assert core.ask().text == "!"
    assert len(server.requests) == 1


def test_keep_alives_are_silence(core, serve, api):
    (first, one), (_, two) = serve(api, "one", silence_seconds=0.2), serve(name="two")
    core.use(one, two)
    first.script(Reply("never ends", pause=Event(), keep_alive=True))
    assert core.ask().provider == "two"
    assert "silence_seconds" in core.troubles()[0]


def test_a_trickle_ends_at_the_deadline(core, serve):
    server, den = serve(deadline_seconds=0.2)
    core.use(den)
    server.script(Reply("x" * 5000, pieces=5000, delay=0.01))
    assert "deadline_seconds" in core.ask().failure.message


@pytest.mark.parametrize("cut", ["drop", "close", "error"])
def test_a_stream_that_breaks_is_replaced_not_doubled(core, serve, api, cut):
    server, den = serve(api)
    core.use(den)
    shown = Event()
    server.script(Reply("Half an answer", cut=cut, pause=shown), Reply("Whole.", pieces=1))
    turn = core.begin()
    core.expect(Delta)
    shown.set()
    assert core.expect(Completion, turn).text == "Whole."
    assert [delta.text for delta in core.all(Delta)] == ["Half", "", "Whole."]
    assert len({delta.attempt for delta in core.all(Delta)}) == 3
    assert [settle.output_tokens > 0 for settle in core.all(Settle)] == [True, True]


def test_an_outage_has_bounded_retries_growing_rests_and_steady_words(core, serve):
    server, den = serve()
    core.use(den)
    server.default = lambda _: Reply(status=503, error=f"request {len(server.requests)} failed")
    failures = [core.ask().failure for _ in range(11)]
    assert [failure.retry_seconds for failure in failures] == [2, 4, 8, 16, 32, 64, 128, 256, 512, 900, 900]
    assert len({(failure.cause, failure.message) for failure in failures}) == 1
    assert len(server.requests) == 33
    assert {(settle.input_tokens, settle.cost) for settle in core.all(Settle)} == {(0, 0)}
    server.default = "Back."
    assert core.ask().text == "Back."


@pytest.mark.parametrize(
    ("header", "seconds"),
    [("600", 600), ("9999999", 3600), (formatdate(time.time() + 9e6), 3600)],
    ids=range(3),
)
def test_retry_after_is_honoured_up_to_a_bound(core, serve, api, skip_ahead, header, seconds):
    server, den = serve(api)
    core.use(den)
    server.script(Reply(status=429, headers={"Retry-After": header}))
    failure = core.ask().failure
    assert failure.retry_seconds == seconds
    assert core.ask().failure == failure
    skip_ahead(seconds)
    assert core.ask().text == "Hello!"
    assert len(server.requests) == 2


def test_new_settings_end_a_rest(core, serve):
    server, den = serve()
    core.use(den)
    server.script(Reply(status=429, headers={"Retry-After": "600"}))
    assert core.ask().failure
    assert core.use(den).providers[0].trouble == ""
    assert core.ask().text == "Hello!"


def test_an_empty_answer_is_tried_again_before_any_fallback(core, serve, api):
    (first, one), (_, two) = serve(api, "one"), serve(name="two")
    core.use(one, two)
    first.script(" \n", Reply(thinking="only this"))
    assert core.ask().provider == "one"
    first.default = ""
    assert core.ask().provider == "two"
    assert len(first.requests) == 6


@pytest.mark.parametrize(
    ("reply", "words"),
    [
        (Reply(status=400), "`shelldon logs`"),
        (Reply(status=401), "If it needs a key"),
        (Reply(status=404), "'den-1'"),
        (Reply(status=429, error={"code": "1113", "message": "Recharge"}), "out of credit"),
        (Reply(status=502, body="<html>" + "x" * 500_000), "down or overloaded"),
        (Reply(body="<html>Log in to the hotel's Wi-Fi</html>"), "base_url"),
        (Reply(body='{"code": 500, "msg": "404 NOT_FOUND"}'), "base_url"),
        (Reply(body='{"error": {"code": "insufficient_quota"}}'), "out of credit"),
        (Reply(body="data: {nonsense\n\n"), "base_url"),
        (Reply(body="data: " + "x" * 3_000_000), "base_url"),
        (Reply(thinking="on and on", finish="length"), "max_tokens"),
    ],
    ids=range(11),
)
def test_each_fault_names_its_next_step(core, serve, api, reply, words):
    server, den = serve(api)
    core.use(den)
    server.default = reply
    failure = core.ask().failure
    assert failure.cause is Cause.UNAVAILABLE
    assert failure.message.startswith("den ") and words in failure.message


def test_a_server_that_is_not_running_costs_nothing(core, serve, api):
    with socket.socket() as unlistening:
        unlistening.bind(("127.0.0.1", 0))
        core.use(serve(api, base_url=f"http://127.0.0.1:{unlistening.getsockname()[1]}")[1])
        assert "cannot be reached" in core.ask().failure.message
    assert {settle.input_tokens for settle in core.all(Settle)} == {0}


def test_a_refusal_is_final_unless_another_provider_is_soon_back(core, serve, api):
    (first, one), (second, two) = serve(api, "one"), serve(name="two")
    first.default, second.default = Reply("I", finish="content_filter"), Reply(status=503)
    core.use(one)
    assert core.ask().failure.cause is Cause.REJECTED
    core.use(one, two)
    assert core.ask().failure.cause is Cause.UNAVAILABLE


def test_past_the_cap_only_a_free_provider_is_called(core, serve):
    (paid_server, paid), (free_server, free) = serve(name="paid", price=Price(1, 1)), serve(name="free")
    core.refusal = lambda reserve: CAP if reserve.cost else None
    core.use(paid)
    assert core.ask().failure == CAP
    assert core.all(Settle) == []
    core.use(paid, free)
    assert core.ask().provider == "free"
    free_server.default = Reply(status=503)
    failure = core.ask().failure
    assert (failure.cause, failure.retry_seconds) == (Cause.CAPPED, 2)
    assert paid_server.requests == []


@pytest.mark.parametrize(
    ("status", "body", "kind"),
    [
        (429, '{"code": "insufficient_quota"}', Kind.CREDIT),
        (400, "Your credit balance is too low", Kind.CREDIT),
        (429, '{"error_code": "enforced_spend_limit_reached"}', Kind.CREDIT),
        (429, '{"type":"rate_limit_error","code":"1310"}', Kind.CREDIT),
        (429, '{"code":"1302"}', Kind.RATE_LIMITED),
        (429, "Quota exceeded for input token count", Kind.RATE_LIMITED),
        (413, '{"message": "reduce the length", "code": "rate_limit_exceeded"}', Kind.ALLOWANCE),
        (400, '{"code":"1261"}', Kind.TOO_LONG),
        (400, '[{"error": {"message": "The input token count exceeds"}}]', Kind.TOO_LONG),
        (400, "This endpoint's maximum context length is 8192", Kind.TOO_LONG),
        (400, '{"type": "exceed_context_size_error"}', Kind.TOO_LONG),
        (400, '[{"error": {"message": "API key not valid."}}]', Kind.KEY),
        (400, '{"code": "1210"}', Kind.REQUEST),
        (None, '{"type": "overloaded_error"}', Kind.BUSY),
    ],
)
def test_providers_errors_are_told_apart(status, body, kind):
    assert classify(status, body) is kind
