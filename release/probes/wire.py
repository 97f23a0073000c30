"""`write` prints frames that use every field and alternative of each kind; `read` says what frames mean."""

import base64
import enum
import json
import sys

import msgspec
from msgspec import inspect

from shelldon_contracts.bus.envelope import SCHEMA_VERSION, Actor, AnyBody, MsgKind
from shelldon_contracts.bus.framing import FrameDecoder, ProtocolError, encode_frame
from shelldon_contracts.bus.routing import may_send, seal

PLAIN = {
    inspect.AnyType: [{"any": [1, "é"]}],
    inspect.NoneType: [None],
    inspect.BoolType: [True, False],
    inspect.BytesType: [b"\xff"],
}


def samples(kind, within=()):
    """As few values of a type as show all that it can be."""
    match kind:
        case inspect.Metadata():
            return samples(kind.type, within)
        case inspect.StrType():
            return ["é" * (kind.min_length or 1)]
        case inspect.IntType() | inspect.FloatType():
            return [max(kind.ge or 1, (kind.gt or 0) + 1)]
        case inspect.EnumType():
            return [member.value for member in kind.cls]
        case inspect.LiteralType():
            return list(kind.values)
        case inspect.UnionType():
            return [value for each in kind.types for value in samples(each, within)]
        case inspect.CollectionType():
            return [samples(kind.item_type, within)[: kind.max_length]]
        case inspect.TupleType():
            return rows([samples(each, within) for each in kind.item_types])
        case inspect.DictType():
            return [dict([pair]) for pair in rows([samples(kind.key_type), samples(kind.value_type, within)])]
        case inspect.StructType() | inspect.DataclassType():
            return [] if kind.cls in within else records(kind, (*within, kind.cls))
    return PLAIN[type(kind)]


def records(kind, within):
    """The first has no optional field, and so holds the defaults to their meaning."""
    tag = {kind.tag_field: kind.tag} if getattr(kind, "tag_field", None) else {}
    names = [field.encode_name for field in kind.fields]
    columns = [samples(field.type, within) for field in kind.fields]
    full = [tag | dict(zip(names, row, strict=True)) for row in rows(columns)]
    optional = {field.encode_name for field in kind.fields if not field.required}
    least = {name: value for name, value in full[0].items() if name not in optional}
    return [least, *full] if optional else full


def rows(columns):
    return [[each[i % len(each)] for each in columns] for i in range(max(map(len, columns), default=1))]


def meaning(value):
    """As JSON, with the fields that a frame leaves out."""
    if isinstance(value, msgspec.Struct):
        value = msgspec.structs.asdict(value)
    if isinstance(value, dict):
        return {meaning(key): meaning(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return list(map(meaning, value))
    return value.value if isinstance(value, enum.Enum) else msgspec.to_builtins(value)


def write():
    for sample in samples(inspect.type_info(AnyBody)):
        sender = next(actor for actor in Actor if may_send(actor, MsgKind(sample["type"])))
        envelope = msgspec.structs.replace(seal(sender, msgspec.convert(sample, AnyBody), "turn"), id="id")
        yield {"frame": base64.b64encode(encode_frame(envelope)).decode(), "means": meaning(envelope)}


def read(frame):
    (decoder := FrameDecoder(Actor.CORE)).feed(base64.b64decode(frame))
    try:
        return meaning(decoder.next_envelope())
    except ProtocolError as error:
        return str(error)


if sys.argv[1] == "write":
    print("\n".join(msgspec.json.encode(line).decode() for line in write()))
else:
    json.dump({"v": SCHEMA_VERSION, "kinds": list(MsgKind), "read": list(map(read, sys.stdin))}, sys.stdout)
