"""`python -m shelldon_contracts.bus.schema` prints the JSON Schema of a frame's content."""

import msgspec

from .envelope import Envelope


def wire_schema() -> str:
    """One definition to a line, so that a change reads well."""
    schema = msgspec.json.schema(Envelope)
    lines = (
        f'"{name}": {msgspec.json.encode(each).decode()}' for name, each in sorted(schema["$defs"].items())
    )
    head = f'"$schema": "https://json-schema.org/draft/2020-12/schema", "$ref": "{schema["$ref"]}"'
    return "{" + head + ', "$defs": {\n' + ",\n".join(lines) + "\n}}"


if __name__ == "__main__":
    print(wire_schema())
