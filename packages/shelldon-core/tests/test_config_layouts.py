"""A plugin's settings are saved into a config, however its owner has laid it out."""

import tomllib

import pytest

from shelldon_contracts.errors import OwnerError
from shelldon_contracts.home import Home
from shelldon_core.dashboard.configuring import _put
from shelldon_core.workshop.shelf import editing_table, switch

NEW = {"level": 5, "headers": {"a": "b"}, "rooms": [{"name": "hall"}]}
SCATTERED = '[plugins.xp]  # mine\n[pet]\nname = "x"\n[plugins.ble]\n'


def save(home):
    with editing_table(home, "lamp") as table:
        for key, value in NEW.items():
            _put(table, key, value)


@pytest.mark.parametrize(
    "text",
    [
        SCATTERED,
        "[plugins]\nlamp.level = 4  # mine\nxp.a = 1\n",
        "[plugins]\nlamp = { level = 4 }  # mine\n",
        '[plugins.lamp]\r\nlevel = 4  # mine\r\n[pet]\r\nname = "x"',
    ],
)
def test_settings_are_saved_and_nothing_else_changes(tmp_path, text):
    (home := Home(tmp_path)).config.write_bytes(text.encode())
    save(home)
    wanted = tomllib.loads(text)
    wanted["plugins"]["lamp"] = NEW
    assert tomllib.loads(saved := home.config.read_text()) == wanted and "# mine" in saved


def test_a_loose_plugin_is_switched_among_scattered_tables(tmp_path):
    (home := Home(tmp_path)).config.write_text(SCATTERED)
    switch(home, lamp := {"table": "lamp", "source": "lamp.py"}, on=False)
    assert tomllib.loads(home.config.read_text())["plugins"]["lamp"] == {"enabled": False}
    switch(home, lamp, on=True)
    assert tomllib.loads(home.config.read_text()) == tomllib.loads(SCATTERED)


def test_a_change_that_would_move_other_keys_is_refused(tmp_path):
    (home := Home(tmp_path)).config.write_text(text := 'plugins.xp.a = 1\npet.name = "x"\n')
    with pytest.raises(OwnerError, match="was not made"):
        save(home)
    assert home.config.read_text() == text
