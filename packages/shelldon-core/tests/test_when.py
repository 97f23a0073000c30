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
        ("tonight at 12 feed cat", "03-04 00:00", None),
        ("tonight at midnight feed cat", "03-04 00:00", None),
        ("tonight at 1am feed cat", "03-04 01:00", None),
        ("at 2 at night feed cat", "03-04 02:00", None),
        ("at 11 at night feed cat", "03-03 23:00", None),
        ("friday night at 1 feed cat", "03-06 01:00", None),
        ("friday at midnight feed cat", "03-06 00:00", None),
        ("every night at 1 feed cat", "03-04 01:00", "03-05 01:00"),
        ("every friday night at 12:30 feed cat", "03-06 00:30", "03-13 00:30"),
        ("at 5:30 feed cat", "03-03 17:30", None),
        ("at 7:30 feed cat", "03-03 19:30", None),
        ("at 5 o'clock feed cat", "03-03 17:00", None),
        ("tomorrow at 05:30 feed cat", "03-04 05:30", None),
        ("tomorrow at 2:30 feed cat", "03-04 14:30", None),
        ("tomorrow at 12 feed cat", "03-04 12:00", None),
        ("on the 15th at 9am feed cat", "03-15 09:00", None),
        ("on the 2nd at 9am feed cat", "04-02 09:00", None),
        ("on the 15th of next month feed cat", "04-15 09:00", None),
        ("on friday 5 march at 6pm feed cat", "03-05 18:00", None),
        ("every 2 days at 9am feed cat", "03-04 09:00", "03-06 09:00"),
        ("every 30 days at 9am feed cat", "03-04 09:00", "04-03 09:00"),
        ("every other monday at 9am feed cat", "03-08 09:00", "03-22 09:00"),
        ("every 3 months on the 10th feed cat", "03-10 09:00", "06-10 09:00"),
        ("on the 15th of every month feed cat", "03-15 09:00", "04-15 09:00"),
        ("in 2 months feed cat", "05-03 14:00", None),
        ("in 2 months at 9am feed cat", "05-03 09:00", None),
        ("in an hour and a half feed cat", "03-03 15:30", None),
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
        ("tomorrow at 5:30 feed cat", "5:30am or 5:30pm"),
        ("this morning at 8 feed cat", "has passed"),
        ("on monday 5 march feed cat", "is a Friday"),
        ("on the 32nd feed cat", "no such time"),
        ("every 5 months feed cat", "1, 2, 3, 4, 6 or 12"),
        ("at 9 and 5 feed cat", "cannot fit 'and 5'"),
        ("at 5 30 feed cat", "cannot fit '30'"),
        ("at 5pm EST feed cat", "cannot fit 'est'"),
        ("on monday and friday at 9 feed cat", "cannot fit"),
        ("feed cat on the first monday at 9am", "cannot fit 'first'"),
        ("feed cat at half past 5pm", "cannot fit 'past'"),
        ("call Ann tomorrow about the car at 5pm", "cannot fit 'tomorrow'"),
        ("tomorrow call Ann at 5pm about the car", "cannot fit 'at 5|cannot fit '5pm"),
        ("every day at 9am feed cat for 5 days", "cannot fit 'for 5 days'"),
        ("every day at 9am until friday feed cat", "cannot fit 'until friday'"),
        ("every 2 hours from 9am feed cat", "cannot fit"),
        ("every 5 seconds feed cat", "once a minute"),
    ],
)
def test_what_is_not_a_time_is_refused_with_the_cause(typed, cause):
    with pytest.raises(OwnerError, match=cause):
        split_reminder(typed, NOW)


def local(timestamp):
    return f"{datetime.fromtimestamp(timestamp, NOW.tzinfo):%m-%d %H:%M}"


@pytest.mark.parametrize(
    ("typed", "due", "thing"),
    [
        ("at 6pm stretch for 30 minutes", "03-03 18:00", "stretch for 30 minutes"),
        ("me to stretch for 30 minutes at 6pm", "03-03 18:00", "stretch for 30 minutes"),
        ("every day at 6pm run for 30 minutes", "03-03 18:00", "run for 30 minutes"),
        ("in 20 minutes boil eggs 10 minutes", "03-03 14:20", "boil eggs 10 minutes"),
        ("at 6pm pack for tomorrow", "03-03 18:00", "pack for tomorrow"),
        ("tomorrow plan movie night", "03-04 09:00", "plan movie night"),
        ("at 9am sun cream", "03-04 09:00", "sun cream"),
        ("turn the heating on at 6pm", "03-03 18:00", "turn the heating on"),
        ("tomorrow at 9am confirm the table on friday", "03-04 09:00", "confirm the table on friday"),
        ('at 6pm "ask if friday at 5 suits"', "03-03 18:00", "ask if friday at 5 suits"),
    ],
)
def test_times_within_the_thing_stay_in_it(typed, due, thing):
    when, text = split_reminder(typed, NOW)
    assert (local(when.due), text) == (due, thing)


@pytest.mark.parametrize(
    ("typed", "dues"),
    [
        ("9am and 9pm pills", ["03-03 21:00", "03-04 09:00"]),
        ("pills every day at 8:15am, noon and 9pm", ["03-03 21:00", "03-04 08:15", "03-04 12:00"]),
        ("every morning and evening pills", ["03-03 19:00", "03-04 09:00"]),
    ],
)
def test_each_of_several_times_is_kept(typed, dues):
    when, text = split_reminder(typed, NOW)
    assert ([local(each.due) for each in (when, *when.others)], text) == (dues, "pills")


def test_the_ends_of_months_and_of_days():
    january = NOW.replace(month=1, day=31)
    when, _ = split_reminder("monthly on the 30th rent", january)
    assert (local(when.due), local(when.following(january))) == ("02-28 09:00", "03-30 09:00")
    assert local(split_reminder("in 1 month rent", january)[0].due) == "02-28 14:00"
    assert local(split_reminder("tonight at 1 bed", NOW.replace(hour=0, minute=20))[0].due) == "03-03 01:00"
    with pytest.raises(OwnerError, match="has passed"):
        split_reminder("tonight at 8 bins", NOW.replace(hour=21))


WORDS = (
    "in at on every 0 7 31 999999 1.5 9:61 12pm m hours day monday feb noon cron * */0 2027-13-01 "
    "9999-12-31T23:59 x and other months night the 31st a half midnight"
)


@settings(derandomize=True, deadline=None, database=None, max_examples=300)
@given(st.lists(st.sampled_from(WORDS.split()) | st.text(max_size=4), max_size=8))
def test_any_words_give_a_future_time_or_an_explanation(words):
    with suppress(OwnerError):
        when, _ = split_reminder(" ".join([*words, "tea"]), NOW)
        assert NOW.timestamp() < when.due < when.following(NOW)
