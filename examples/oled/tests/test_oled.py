"""The real luma.oled, down to the I2C messages."""

import errno

import pytest
import smbus2
from PIL import Image

import shelldon_oled as plugin
from shelldon_contracts import NeedsSetup
from shelldon_contracts.testing import check_panel

pytestmark = pytest.mark.filterwarnings("ignore:Image.Image.getdata")  # It is luma's call.
DATA, ON, OFF = 0x40, 0xAF, 0xAE


class Ssd1306:
    """It stands in for the bus. Each byte of data is a column of eight pixels."""

    def __init__(self):
        self.lit, self.wired, self.memory = False, True, b""

    def write_i2c_block_data(self, address, register, command):
        if not self.wired or address != 0x3C:
            raise OSError(errno.EREMOTEIO, "Remote I/O error")
        self.lit = {ON: True, OFF: False}.get(command[0], self.lit)

    def i2c_rdwr(self, message):
        assert bytes(message)[0] == DATA
        self.memory = bytes(message)[1:]

    def close(self):
        pass

    def picture(self):
        picture = Image.new("1", (128, len(self.memory) // 16))
        rows, columns = range(picture.height), range(128)
        picture.putdata([255 * (self.memory[y // 8 * 128 + x] >> y % 8 & 1) for y in rows for x in columns])
        return picture if self.lit else None


@pytest.fixture
def oled(monkeypatch):
    chip = Ssd1306()
    monkeypatch.setattr(smbus2, "SMBus", lambda port: chip)
    return chip


@pytest.mark.parametrize("height", [32, 64])
def test_it_keeps_the_contract_and_goes_dark_at_the_end(oled, height):
    check_panel(plugin, settings={"height": height}, read_back=oled.picture)
    assert not oled.lit


def test_a_loose_wire_is_a_passing_trouble(oled):
    panel, picture = plugin.Oled(plugin.Settings()), Image.new("1", (128, 64), 255)
    oled.wired = False
    with pytest.raises(OSError, match="No OLED answers at 0x3c"):
        panel.show(picture, full=True)
    oled.wired = True
    panel.show(picture, full=True)
    assert oled.picture() == picture


def test_with_i2c_off_it_needs_set_up(monkeypatch):
    def absent(port):
        raise FileNotFoundError(errno.ENOENT, "No such file", f"/dev/i2c-{port}")

    monkeypatch.setattr(smbus2, "SMBus", absent)
    with pytest.raises(NeedsSetup, match="/dev/i2c-1"):
        check_panel(plugin)
