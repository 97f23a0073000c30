"""The vendor's real drivers, on simulated pins and SPI."""

import subprocess
import sys
from pathlib import Path

import pytest
from gpiozero import Device
from PIL import Image

from shelldon_contracts import NeedsSetup
from shelldon_contracts.plugin.panel import for_panel
from shelldon_contracts.testing import check_panel
from shelldon_plugins_pi import waveshare
from shelldon_plugins_pi.waveshare.models import MODELS, find_model
from shelldon_plugins_pi.waveshare.simulated import SimulatedWaveshare


@pytest.fixture(autouse=True)
def put_things_back(monkeypatch):
    monkeypatch.setattr(Device, "pin_factory", None)
    for name in ("spidev", "RPi", "RPi.GPIO"):
        monkeypatch.setitem(sys.modules, name, None)


def panel_on(glass, **more):
    return waveshare.shelldon_panel(waveshare.Settings(**glass.settings, **more))


@pytest.mark.parametrize("version", ["V2", "V3", "V4"])
def test_the_spi_bytes_decode_to_the_picture_and_no_descriptor_leaks(tmp_path, version):
    glass = SimulatedWaveshare(tmp_path, f"epd2in13_{version}")
    check_panel(waveshare, settings=glass.settings, read_back=lambda: glass.picture)
    assert [refresh.full for refresh in glass.refreshes[:6]] == [True, False, False, True, False, True]
    assert glass.asleep


@pytest.mark.parametrize("name", [name for name, model in MODELS.items() if not model.partial])
def test_each_other_panel_has_its_drivers_size_and_is_sent_the_picture(tmp_path, name):
    panel = panel_on(SimulatedWaveshare(tmp_path, name))
    picture = for_panel(Image.new("L", panel.size), panel.palette)
    picture.paste(0, (0, 0, 40, 40))
    panel.show(picture, full=True)
    driver = panel._driver
    assert sorted(panel.size) == sorted((driver.width, driver.height))
    assert len(set(driver.getbuffer(picture))) > 1  # A wrong size gives a blank one.
    assert (tmp_path / "spi").stat().st_size > panel.size[0] * panel.size[1] / 8
    panel.sleep()
    assert panel.care.partials == 0 and not Device.pin_factory.pin(18).state


def test_busy_for_ever_is_a_timeout_with_the_power_off_and_the_panel_can_come_back(tmp_path):
    glass, picture = SimulatedWaveshare(tmp_path), Image.new("1", (250, 122))
    panel = panel_on(glass, busy_seconds=0.05)
    glass.hold_busy()
    with pytest.raises(TimeoutError, match=r"still busy after 0\.05 s"):
        panel.show(picture, full=True)
    assert not Device.pin_factory.pin(18).state
    glass.hold_busy(False)
    panel._busy_seconds = 20
    panel.show(picture, full=False)
    assert glass.refreshes == [(True, picture)]


def test_missing_hardware_says_what_to_do(tmp_path):
    glass = SimulatedWaveshare(tmp_path)
    glass.switch_spi_off()
    with pytest.raises(NeedsSetup, match="raspi-config"):
        panel_on(glass).show(Image.new("1", (250, 122)), full=True)


@pytest.mark.skipif("Raspberry" in Path("/proc/cpuinfo").read_text(), reason="this is a Pi")
def test_another_machine_is_told_that_it_is_no_pi():
    code = "from shelldon_plugins_pi.waveshare.vendor import open_board; open_board()"
    ended = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert "NeedsSetup: This is not a Raspberry Pi" in ended.stderr


def test_a_name_may_be_written_loosely_and_a_wrong_one_gets_the_valid_ones():
    assert {find_model(name).name for name in ("v3", "2in13_v3", " EPD2in13_V3")} == {"epd2in13_V3"}
    with pytest.raises(NeedsSetup, match=r"Did you mean 'epd2in13_V4'.*epd2in13_V2.*epd7in5_V2"):
        find_model("epd2in13V4")
    with pytest.raises(NeedsSetup, match="not a black-and-white panel"):
        find_model("epd2in13b_V4")
