import pytest

import shelldon_cpu_temperature as plugin
from shelldon_contracts import NeedsSetup, SensorReading


def test_the_pet_knows_its_temperature_and_minds_the_heat_once(fake_pet, tmp_path):
    (sensor := tmp_path / "temp").write_text("48250\n")
    pet = fake_pet(plugin, settings={"file": str(sensor)})
    assert pet.emitted == [SensorReading("cpu", 48.25, "°C")]
    assert pet.context == "Your processor is at 48 °C."
    for reading in ("76000", "74000", "76000"):
        sensor.write_text(reading)
        pet.advance(minutes=1)
    assert len(pet.turns_asked) == 1
    assert pet.tool("cpu_temperature") == "76.0"


def test_a_machine_with_no_sensor_needs_set_up(fake_pet, tmp_path):
    with pytest.raises(NeedsSetup, match="Set `file`"):
        fake_pet(plugin, settings={"file": str(tmp_path / "none")})
