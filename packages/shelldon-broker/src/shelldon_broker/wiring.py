"""Which features the broker has."""

from shelldon_contracts.home import Home

from .broker import Broker
from .models import service as models
from .tools import service as tools

FEATURES = (models, tools)


def assemble(home: Home) -> Broker:
    broker = Broker(home)
    for feature in FEATURES:
        feature.install(broker)
    return broker
