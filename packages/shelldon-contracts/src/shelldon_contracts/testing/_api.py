"""The test kit's public names."""

from .fake_pet import FakePet
from .model_request import ModelRequest
from .model_script import Call, Reply
from .model_server import ModelServer
from .panel import SimulatedPanel, check_panel
from .transport_suite import ServiceDriver, TransportSuite

__all__ = [
    "Call",
    "FakePet",
    "ModelRequest",
    "ModelServer",
    "Reply",
    "ServiceDriver",
    "SimulatedPanel",
    "TransportSuite",
    "check_panel",
]
