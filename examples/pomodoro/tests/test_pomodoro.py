from datetime import timedelta

import shelldon_pomodoro as plugin
from shelldon_contracts import Bar, Region


def test_it_counts_down_and_rings_once(fake_pet):
    pet = fake_pet(plugin)
    assert pet.command("/pomodoro 10") == "10 minutes. Go!"
    pet.advance(minutes=5, seconds=10)
    assert pet.drawn[Region.WIDGET_3] == Bar(0.5, "5 min")
    pet.advance(hours=1)
    assert len(pet.told) == 1
    assert not pet.drawn


def test_a_timer_that_ended_while_the_pet_was_off_still_rings(fake_pet):
    pet = fake_pet(plugin)
    pet.command("/pomodoro")
    pet.restart(off_for=timedelta(hours=1))
    assert pet.state(plugin.Timer).done == len(pet.told) == 1


def test_it_can_be_stopped_and_explains_itself(fake_pet):
    pet = fake_pet(plugin)
    pet.command("/pomodoro")
    assert "/pomodoro 50" in pet.command("/pomodoro soon")
    pet.command("/pomodoro stop")
    pet.advance(hours=1)
    assert not pet.told
