import pytest
from harness import Pet
from simulation import Simulation

from shelldon_contracts.testing import ModelServer


@pytest.fixture
def model():
    with ModelServer() as server:
        yield server


@pytest.fixture
def unhatched(tmp_path, model):
    pet = Pet(tmp_path, model)
    yield pet
    pet.close()


@pytest.fixture
def pet(unhatched):
    """Configured for the scripted model, and not yet started."""
    return unhatched.configure()


@pytest.fixture
def owner(pet):
    """The owner, connected to a running pet."""
    return pet.start().client()


@pytest.fixture
def simulate(pet):
    started = []

    def start(when="2027-03-01T12:00+00:00", config="", zone="UTC", provider=""):
        pet.configure(f'[pet]\ntimezone = "{zone}"\n{config}', provider)
        started.append(Simulation(pet, when))
        return started[-1]

    yield start
    for simulation in started:
        simulation.close()
