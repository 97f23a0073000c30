import pytest
from harness import Pet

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
