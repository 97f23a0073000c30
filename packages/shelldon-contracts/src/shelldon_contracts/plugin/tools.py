"""A typed function as a tool."""

import asyncio
import inspect
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, get_type_hints

import msgspec

from ..bodies.brain import ToolSpec
from ..errors import OwnerError


@dataclass(frozen=True)
class Tool:
    """The docstring tells the model what it does. A parameter named `pet` is given the handle."""

    function: Callable[..., Any]
    free: bool = False
    """It may run without the owner's approval."""

    def spec(self) -> ToolSpec:
        schema = msgspec.json.schema(self._parameters())
        definitions = schema.pop("$defs")
        parameters = definitions.pop("Parameters")
        del parameters["title"]
        extra = {"$defs": definitions} if definitions else {}
        return ToolSpec(self.function.__name__, inspect.getdoc(self.function) or "", parameters | extra)

    async def call(self, pet: object, arguments: str) -> str:
        try:
            given = msgspec.structs.asdict(msgspec.json.decode(arguments, type=self._parameters()))
        except msgspec.DecodeError as error:
            raise OwnerError(f"Bad arguments: {error}. Mend them and call again.") from None
        if "pet" in inspect.signature(self.function).parameters:
            given["pet"] = pet
        if inspect.iscoroutinefunction(self.function):
            result = await self.function(**given)
        else:
            result = await asyncio.to_thread(self.function, **given)
        if isinstance(result, str):
            return result
        return "Done." if result is None else msgspec.json.encode(result, enc_hook=str).decode()

    def _parameters(self) -> type[msgspec.Struct]:
        hints, fields = get_type_hints(self.function, include_extras=True), list[Any]()
        for name, parameter in inspect.signature(self.function).parameters.items():
            if name != "pet":
                if name not in hints:
                    raise TypeError(f"its parameter '{name}' needs a type, as in `{name}: str`")
                default = () if parameter.default is parameter.empty else (parameter.default,)
                fields.append((name, hints[name], *default))
        return msgspec.defstruct("Parameters", fields, kw_only=True, forbid_unknown_fields=True)
