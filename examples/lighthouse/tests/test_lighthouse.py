import shelldon_lighthouse as plugin
from shelldon_contracts import SceneEvent, Stage


def after(*kinds, turn):
    events = [SceneEvent(seq, turn - 1, "someone", kind, "…", 3, 0) for seq, kind in enumerate(kinds, 1)]
    return Stage(turn, events, {kind: kinds.count(kind) for kind in kinds})


def test_the_sea_has_every_third_turn(fake_pet):
    pet = fake_pet(plugin)
    assert [list(pet.tick("lighthouse", Stage(turn))) for turn in (1, 2, 4)] == [["sea"], ["ship"], ["sea"]]


def test_a_ship_is_saved_only_by_a_lamp_lit_for_it(fake_pet):
    pet = fake_pet(plugin)
    assert pet.tick("lighthouse", after(turn=2))["ship"].kind == "ship.sighted"
    assert pet.tick("lighthouse", after("lamp.lit", "ship.sighted", turn=3))["ship"] is None
    assert pet.tick("lighthouse", after("ship.sighted", "lamp.lit", turn=3))["ship"].kind == "ship.saved"
    dawn = pet.tick("lighthouse", after(*["ship.sighted", "ship.saved"] * 3, turn=9))["ship"]
    assert (dawn.kind, "Shelldon" in dawn.text) == ("night.ended", True)
