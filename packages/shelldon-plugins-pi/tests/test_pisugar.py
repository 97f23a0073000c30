import pytest
from pisugar_server import VERSIONS, PiSugarServer

from shelldon_contracts import Bar, BatteryChanged, ButtonPressed, Finding, NeedsSetup, Region
from shelldon_plugins_pi import pisugar


@pytest.fixture
def server():
    with PiSugarServer() as server:
        yield server


def start(fake_pet, server, **settings):
    pet = fake_pet(pisugar, settings={"address": server.address, **settings})
    pet.wait_until(lambda: pet.emitted)
    return pet


def poll(pet, server, percent, plugged_in=False):
    server.percent, server.plugged_in, polls = percent, plugged_in, server.polls
    pet.advance(30)
    pet.wait_until(lambda: server.polls > polls)
    pet.advance()


def wait_out(pet, condition):
    """With the clock running."""
    pet.wait_until(lambda: pet.advance(0.2) or condition())


@pytest.fixture(autouse=True)
def patient(monkeypatch):
    """The tests' clock runs far ahead of the server."""
    monkeypatch.setattr(pisugar.client, "PATIENCE_SECONDS", 1e6)


@pytest.mark.parametrize("old_board", [False, True])
@pytest.mark.parametrize("version", VERSIONS)
def test_each_version_gives_the_battery_the_button_and_its_failures(fake_pet, version, old_board):
    with PiSugarServer(version, tcp=old_board, old_board=old_board) as server:
        server.percent = 87.4
        pet = start(fake_pet, server, hold="deny")
        server.tap("single")
        pet.wait_until(lambda: len(pet.emitted) == 2)
        server.taps_before_reply = ["double", "long"]
        server.percent, server.plugged_in = 100, True
        wait_out(pet, lambda: len(pet.emitted) == 5)
        assert pet.emitted == [
            BatteryChanged(87, False),
            ButtonPressed("pisugar", "tap", "pet"),
            ButtonPressed("pisugar", "double-tap", "hush"),
            ButtonPressed("pisugar", "hold", "deny"),
            BatteryChanged(100, True),
        ]
        assert pet.drawn[Region.BATTERY] == Bar(1, "100%+")
        assert pet.context == "Your battery: 100%, plugged in."
        server.percent = None
        wait_out(pet, lambda: pet.trouble)
        assert "cannot read the battery" in pet.trouble
        assert (len(pet.emitted), pet.drawn, pet.context, pet.told) == (5, {}, "", [])
        server.percent = 60
        wait_out(pet, lambda: not pet.trouble)
        assert pet.emitted[5:] == [BatteryChanged(60, True)]
        assert all(request.startswith("get battery") for request in server.requests)


@pytest.mark.parametrize("value", ["", "NaN", "inf", "-1", "Require initialization"])
def test_nonsense_is_never_an_empty_battery(fake_pet, server, value):
    server.percent = value
    pet = fake_pet(pisugar, settings={"address": server.address})
    pet.wait_until(lambda: pet.trouble)
    assert repr(value) in pet.trouble
    assert not pet.emitted


def test_a_wavering_level_is_steadied_and_warns_once_for_each_discharge(fake_pet, server):
    server.percent = 17
    pet = start(fake_pet, server)
    for percent in (18, 16, 17, 15, 16, 14):
        poll(pet, server, percent)
    assert [battery.percent for battery in pet.emitted] == [17, 16, 15, 14]
    pet.restart()
    pet.wait_until(lambda: pet.drawn)
    for percent, plugged_in in ((15, True), (13, False)):  # A loose cable.
        poll(pet, server, percent, plugged_in)
    assert pet.told == ["My battery is down to 15%. Please plug me in."]
    poll(pet, server, 90, plugged_in=True)
    poll(pet, server, 9)
    assert len(pet.told) == 2


def test_a_server_that_is_absent_babbles_or_hangs_is_reported_until_it_is_well(fake_pet, server, monkeypatch):
    server.stop()
    pet = fake_pet(pisugar, settings={"address": server.address})
    pet.advance(hours=1)
    assert pet.trouble.startswith(f"No pisugar-server answers at {server.address}.")
    server.start()
    wait_out(pet, lambda: not pet.trouble)
    server.send(b"\xff" * 70_000)
    wait_out(pet, lambda: "broke" in pet.trouble)
    wait_out(pet, lambda: not pet.trouble)
    server.silent = True
    monkeypatch.setattr(pisugar.client, "PATIENCE_SECONDS", 10)
    wait_out(pet, lambda: "stopped answering" in pet.trouble)
    server.silent = False
    wait_out(pet, lambda: not pet.trouble)
    assert pet.drawn[Region.BATTERY] == Bar(0.8, "80%")


def test_doctor_tries_each_usual_address(tmp_path, monkeypatch):
    with PiSugarServer(tcp=True) as server:
        monkeypatch.setattr(pisugar.client, "USUAL_ADDRESSES", (str(tmp_path / "none"), server.address))
        assert pisugar.shelldon_diagnose(pisugar.Settings()) == [Finding("PiSugar", "80%, unplugged")]
        server.percent = None
        assert "I2C is on" in pisugar.shelldon_diagnose(pisugar.Settings())[0].fix
    with pytest.raises(NeedsSetup, match="write it as in"):
        pisugar.Settings(address="localhost")
