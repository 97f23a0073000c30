import pytest

from .builds import Environment, Tree

pytest.register_assert_rewrite("release.homes", "release.pairs", "release.pets")


@pytest.fixture(scope="session")
def today(tmp_path_factory):
    return Tree.today(tmp_path_factory.mktemp("today"))


@pytest.fixture(scope="session")
def environment(tmp_path_factory):
    """Shared, so that the libraries are compiled once. Each check puts its own wheels in."""
    return Environment(tmp_path_factory.mktemp("environment"))


@pytest.fixture(scope="session")
def broker_environment(tmp_path_factory):
    return Environment(tmp_path_factory.mktemp("broker-environment"))
