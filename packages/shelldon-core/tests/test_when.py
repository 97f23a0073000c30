from contextlib import suppress
from datetime import datetime
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from shelldon_contracts import OwnerError
from shelldon_core.life.when import split_reminder

NOW = datetime(2027, 3, 3, 14, 0, tzinfo=ZoneInfo("Europe/Paris"))  # A Wednesday.


@pytest.mark.parametrize(
    ("typed", "due", "repeat"),
    [
        ("in 20 minutes feed cat", "03-03 14:20", None),
        ("10m feed cat", "03-03 14:10", None),
        ("me in 1h30m to feed cat", "03-03 15:30", None),
        ("me to feed cat in half an hour", "03-03 14:30", None),
        ("in 2 hours and 5 min: feed cat", "03-03 16:05", None),
        ("at 9:00 feed cat", "03-04 09:00", None),
        ("18:30 feed cat", "03-03 18:30", None),
        ("at 5 feed cat", "03-03 17:00", None),
        ("12am feed cat", "03-04 00:00", None),
        ("tonight at 8 feed cat", "03-03 20:00", None),
        ("tomorrow feed cat at 5pm", "03-04 17:00", None),
        ("tomorrow morning feed cat", "03-04 09:00", None),
        ("in 2 days at 7:15 feed cat", "03-05 07:15", None),
        ("on Wednesday at 9 feed cat", "03-10 09:00", None),
        ("feed cat on the 5th of April at noon", "04-05 12:00", None),
        ("2027-04-01 08:00 feed cat", "04-01 08:00", None),
        ("2027-04-01T06:00Z feed cat", "04-01 08:00", None),
        ("daily at 09:00 feed cat", "03-04 09:00", "03-05 09:00"),
        ("every evening feed cat", "03-03 19:00", "03-04 19:00"),
        ("every Monday and Friday at 8:30 feed cat", "03-05 08:30", "03-08 08:30"),
        ("weekdays 7am feed cat", "03-04 07:00", "03-05 07:00"),
        ("every 2 hours feed cat", "03-03 16:00", "03-03 18:00"),
        ("every month on the 31st feed cat", "03-31 09:00", "04-30 09:00"),
        ("cron 0 9 1 * * feed cat", "04-01 09:00", "05-01 09:00"),
    ],
)
def test_times_as_people_type_them(typed, due, repeat):
    def shown(timestamp):
        return (
            None
            if timestamp == float("inf")
            else f"{datetime.fromtimestamp(timestamp, NOW.tzinfo):%m-%d %H:%M}"
        )

    when, text = split_reminder(typed, NOW)
    assert (shown(when.due), shown(when.following(NOW)), text) == (due, repeat, "feed cat")


@pytest.mark.parametrize(
    ("typed", "cause"),
    [
        ("feed cat", "need a time"),
        ("in 20 minutes", "need a time"),
        ("tomorrow at 9", "need a time"),
        ("at 25:00 feed cat", "no such time"),
        ("on 30 February feed cat", "no such time"),
        ("today at 9:00 feed cat", "has passed"),
        ("on 01/02/2028 at 9:00 feed cat", "day/month"),
        ("every 5 seconds feed cat", "once a minute"),
    ],
)
def test_what_is_not_a_time_is_refused_with_the_cause(typed, cause):
    with pytest.raises(OwnerError, match=cause):
        split_reminder(typed, NOW)


WORDS = (
    "in at on every 0 7 31 999999 1.5 9:61 12pm m hours day monday feb noon cron * */0 2027-13-01 "
    "9999-12-31T23:59 x"
)


@settings(derandomize=True, deadline=None, database=None, max_examples=300)
@given(st.lists(st.sampled_from(WORDS.split()) | st.text(max_size=4), max_size=8))
def test_any_words_give_a_future_time_or_an_explanation(words):
    with suppress(OwnerError):
        when, _ = split_reminder(" ".join([*words, "tea"]), NOW)
        assert NOW.timestamp() < when.due < when.following(NOW)
