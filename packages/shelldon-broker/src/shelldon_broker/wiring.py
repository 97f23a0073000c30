"""Which features the broker has."""

from shelldon_contracts.home import Home

from .broker import Broker
from .models import service

FEATURES = (service,)


def assemble(home: Home) -> Broker:
    broker = Broker(home)
    for feature in FEATURES:
        feature.install(broker)
    return broker
