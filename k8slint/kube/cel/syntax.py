"""The tree of an expression, and the protobuf message `cel.expr.ParsedExpr` as which the library gives and takes it.

The few messages are read by hand, since the protobuf package and CEL's descriptors would be two more dependencies.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator
from itertools import count

from k8slint.hints import Any, Literal, TypeAlias

Kind: TypeAlias = Literal["constant", "name", "select", "has", "call", "method", "list", "map", "loop"]

_MESSAGE_TYPE = "type.googleapis.com/cel.expr.ParsedExpr"
_CONSTANT_TYPES = ("null", "bool", "int", "uint", "double", "string", "bytes")
_VARINT, _FIXED64, _BYTES = 0, 1, 2
_DOUBLE = _CONSTANT_TYPES.index("double") + 1
_LOOP_FIELDS = (2, 4, 5, 6, 7)
_NO_VARIABLE = "#unused"


class Expr:
    __slots__ = ("children", "kind", "name", "value")

    def __init__(self, kind: Kind, name: str = "", children: tuple[Expr, ...] = (), value: Any = None) -> None:
        self.kind = kind
        self.name = name
        """Of the variable, field or function. A constant's type, and a loop's accumulator."""
        self.children = children
        """A method's target comes first. A map's keys and values alternate.

        Macros have become loops, which have a range, a first value, a condition, a step and a result.
        """
        self.value = value
        """A constant's value, a loop's variables, or the positions of a list's or map's optional entries."""

    def with_children(self, *children: Expr) -> Expr:
        return Expr(self.kind, self.name, children, self.value)

    def walk(self) -> Iterator[Expr]:
        yield self
        for child in self.children:
            yield from child.walk()

    def rewritten(self, rewrite: Callable[[Expr, Expr], Expr]) -> Expr:
        """From the leaves up. `rewrite` gets each node, and its copy that has the rewritten children."""
        return rewrite(self, self.with_children(*(child.rewritten(rewrite) for child in self.children)))


def constant(value: str | int | None) -> Expr:
    return Expr(
        "constant",
        {str: "string", int: "int", bool: "bool"}.get(type(value), "null"),
        value=0 if value is None else value,
    )


def name(text: str) -> Expr:
    return Expr("name", text)


def call(function: str, *arguments: Expr) -> Expr:
    return Expr("call", function, arguments)


def list_of(*items: Expr) -> Expr:
    return Expr("list", children=items, value=())


def let(variable: str, value: Expr, body: Expr) -> Expr:
    """The loop that `cel.bind` stands for. An error in the value counts only if the body reads it."""
    return Expr("loop", variable, (list_of(), value, constant(False), name(variable), body), (_NO_VARIABLE,))


def is_let(node: Expr) -> bool:
    return node.kind == "loop" and node.value[0] == _NO_VARIABLE


def decode(serialized: bytes) -> Expr:
    return _node(_fields(_fields(serialized)[2][0])[2][0])


def encode(tree: Expr) -> bytes:
    return _field(1, _MESSAGE_TYPE) + _field(2, _field(2, _encoded(tree, count(1))))


def _node(message: bytes) -> Expr:
    number, (body,) = max(_fields(message).items())
    fields = _fields(body)

    def text(field: int) -> str:
        return b"".join(fields[field]).decode()

    def nodes(*numbers: int) -> tuple[Expr, ...]:
        return tuple(_node(child) for field in numbers for child in fields[field])

    match number:
        case 3:
            [(field, (value,))] = fields.items()
            type_name = _CONSTANT_TYPES[field - 1]
            return Expr("constant", type_name, value=value.decode() if type_name == "string" else value)
        case 4:
            return name(text(1))
        case 5:
            return Expr("has" if fields[3] else "select", text(2), nodes(1))
        case 6:
            return Expr("method" if fields[1] else "call", text(2), nodes(1, 3))
        case 7:
            return Expr("list", children=nodes(1), value=tuple(_packed(b"".join(fields[2]))))
        case 8 if not fields[1]:
            entries = [_fields(entry) for entry in fields[2]]
            children = tuple(_node(entry[field][0]) for entry in entries for field in (3, 4))
            return Expr("map", children=children, value=tuple(n for n, entry in enumerate(entries) if entry[5]))
        case 9:
            return Expr("loop", text(3), nodes(*_LOOP_FIELDS), tuple(filter(None, (text(1), text(8)))))
    raise ValueError("builds a protobuf message")


def _encoded(node: Expr, ids: Iterator[int]) -> bytes:
    children = [_encoded(child, ids) for child in node.children]
    parts: list[tuple[int, Any]]
    match node.kind:
        case "constant":
            field = _CONSTANT_TYPES.index(node.name) + 1
            body = _varint(field << 3 | _FIXED64) + node.value if field == _DOUBLE else _field(field, node.value)
            return _field(2, next(ids)) + _field(3, body)
        case "name":
            number, parts = 4, [(1, node.name)]
        case "select" | "has":
            number, parts = 5, [(1, children[0]), (2, node.name), (3, node.kind == "has")]
        case "call" | "method":
            target = [(1, children.pop(0))] if node.kind == "method" else []
            number, parts = 6, [*target, (2, node.name), *((3, child) for child in children)]
        case "list":
            number, parts = 7, [*((1, child) for child in children), *((2, index) for index in node.value)]
        case "map":
            number, parts = 8, []
            for index, (key, value) in enumerate(zip(children[::2], children[1::2], strict=True)):
                parts.append(
                    (2, _field(1, next(ids)) + _field(3, key) + _field(4, value) + _field(5, index in node.value))
                )
        case "loop":
            # Under its usual name the library makes a let lazy, and may then read what an earlier loop left behind.
            number, variables = 9, ("@unused",) if is_let(node) else node.value
            parts = [(3, node.name), *zip((1, 8), variables, strict=False), *zip(_LOOP_FIELDS, children, strict=True)]
    return _field(2, next(ids)) + _field(number, b"".join(_field(*part) for part in parts))


def _fields(message: bytes) -> defaultdict[int, list[Any]]:
    fields: defaultdict[int, list[Any]] = defaultdict(list)
    position = 0
    while position < len(message):
        tag, position = _read_varint(message, position)
        number, position = (8, position) if tag & 7 == _FIXED64 else _read_varint(message, position)
        if tag & 7 == _VARINT:
            fields[tag >> 3].append(number)
        else:
            fields[tag >> 3].append(message[position : position + number])
            position += number
    return fields


def _packed(message: bytes) -> Iterator[int]:
    position = 0
    while position < len(message):
        number, position = _read_varint(message, position)
        yield number


def _read_varint(message: bytes, position: int) -> tuple[int, int]:
    number = shift = 0
    while message[position] > 0x7F:
        number |= (message[position] & 0x7F) << shift
        position, shift = position + 1, shift + 7
    return number | message[position] << shift, position + 1


def _field(number: int, value: int | str | bytes) -> bytes:
    if isinstance(value, int):
        return _varint(number << 3 | _VARINT) + _varint(value)
    body = value.encode() if isinstance(value, str) else value
    return _varint(number << 3 | _BYTES) + _varint(len(body)) + body


def _varint(number: int) -> bytes:
    return bytes([number]) if number <= 0x7F else bytes([number & 0x7F | 0x80]) + _varint(number >> 7)
