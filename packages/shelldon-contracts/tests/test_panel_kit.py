"""The conformance check finds what is wrong with a driver."""

import os
from types import SimpleNamespace

import pytest
from PIL import Image, ImageOps

from shelldon_contracts import Care, Manifest, hookimpl
from shelldon_contracts.plugin.loading import BadPlugin
from shelldon_contracts.testing import SimulatedPanel, check_panel


def plugin_of(make):
    return SimpleNamespace(
        shelldon_manifest=hookimpl(lambda: Manifest(name="glass")), shelldon_panel=hookimpl(lambda: make())
    )


def test_the_simulated_panel_keeps_the_contract_in_colour_too(tmp_path):
    palette, path = [(255, 255, 255), (0, 0, 0), (255, 0, 0)], tmp_path / "panel.png"
    panel = SimulatedPanel((40, 20), palette=palette, path=path)
    check_panel(plugin_of(lambda: panel), read_back=lambda: Image.open(path))
    assert panel.asleep and panel.partial_refreshes and panel.picture.mode == "P"


def test_every_bad_declaration_is_named_at_once():
    with pytest.raises(BadPlugin, match=r"(?s)size must.*palette must.*care\.burst must"):
        check_panel(plugin_of(lambda: SimulatedPanel((0, 5), palette=["red"], care=Care(burst=0))))
    with pytest.raises(BadPlugin, match="subclass of Panel"):
        check_panel(plugin_of(object))


def test_an_eager_leaky_and_mirrored_driver_is_caught():
    opened, panel = [], SimulatedPanel((40, 20))

    def open_one():
        opened.append(os.open(os.devnull, os.O_RDONLY))
        return panel

    panel.sleep = open_one
    with pytest.raises(BadPlugin, match=r"(?s)first `show`.*did not show the picture.*leaks descriptors"):
        check_panel(plugin_of(open_one), read_back=lambda: ImageOps.mirror(panel.picture))
    for descriptor in opened:
        os.close(descriptor)
