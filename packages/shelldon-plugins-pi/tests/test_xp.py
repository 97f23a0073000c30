from datetime import timedelta

from shelldon_contracts import Bar, MessageAnswered, Region, ToolUsed
from shelldon_plugins_pi import xp


def test_chats_tools_and_days_give_points_that_outlive_a_restart(fake_pet):
    pet = fake_pet(xp)
    pet.send(MessageAnswered(), MessageAnswered(by_owner=False), ToolUsed("read_file"))
    pet.advance(days=1)
    pet.restart()
    assert pet.command("/xp").startswith("Level 1, Hatchling: 15 points, and 10 to")
    assert pet.drawn[Region.STATUS_BAR] == Bar(0.6, "Lv 1 Hatchling")


def test_a_new_level_is_celebrated_once(fake_pet):
    pet = fake_pet(xp)
    pet.send(*[MessageAnswered()] * 20)
    assert pet.told == ["Level 2! You may call me Pebble Pusher."]
    assert [nudge.face for nudge in pet.nudges] == ["proud"]
    assert [signal.data["level"] for signal in pet.emitted] == [2]


def test_a_wrong_clock_neither_mints_days_nor_stops_them(fake_pet):
    pet = fake_pet(xp)
    pet.restart(off_for=timedelta(days=-3))
    pet.restart(off_for=timedelta(days=3))
    assert pet.state(xp.Progress).days == 0
    pet.restart(off_for=timedelta(days=9000))
    pet.restart(off_for=timedelta(days=-9000))
    pet.advance(days=1)
    assert pet.state(xp.Progress).days == 8
    assert not pet.told
