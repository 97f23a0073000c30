"""The public test kit."""

from .model_request import ModelRequest
from .model_script import Call, Reply
from .model_server import ModelServer

__all__ = ["Call", "ModelRequest", "ModelServer", "Reply"]
