"""Reads our own YAML files strictly, with the line in every complaint.

Scalars are taken as written, so `1.30` stays 1.30 and `off` stays off.
"""

from __future__ import annotations

import math
from collections.abc import Collection

from k8slint.errors import K8slintError
from k8slint.hints import Any, NoReturn, TypeVar
from k8slint.kube.paths import dig
from k8slint.kube.wording import did_you_mean, listed, quoted
from k8slint.parsing.documents import read_documents
from k8slint.parsing.errors import LimitError
from k8slint.parsing.nodes import Node
from k8slint.parsing.scalars import resolve
from k8slint.parsing.source import Source

Choice = TypeVar("Choice", bound=str)


class Cursor:
    """One value of a file. Each method raises K8slintError if the value is not of the form it reads."""

    def __init__(self, source: Source, node: Node, value: Any, name: str, key: Node | None = None) -> None:
        self.value = value
        """As plain data."""
        self._source = source
        self._node = node
        self._name = name
        self._key = key or node

    def fail(self, message: str, *, on_key: bool = False) -> NoReturn:
        line, column = self._source.position((self._key if on_key else self._node).start)
        raise K8slintError(f"{self._source.name}:{line}:{column}: {message}")

    @property
    def is_mapping(self) -> bool:
        return self._node.kind == "mapping"

    @property
    def is_list(self) -> bool:
        return self._node.kind == "sequence"

    def mapping(self, allowed: Collection[str] | None = None, required: Collection[str] = ()) -> dict[str, Cursor]:
        """The entries that are not empty."""
        if not self.is_mapping and self.value is not None:
            self.fail(f"{self._name} must be a mapping.")
        entries = {}
        for step, node in self._node.children.items():
            key = self._node.keys[step]
            entry = Cursor(self._source, node, dig(self.value, step), quoted(key.text), key)
            if allowed is not None and key.text not in allowed:
                hint = did_you_mean(key.text, allowed) or f" The keys are {listed(allowed, most=30)}."
                entry.fail(f"unknown key {quoted(key.text)}.{hint}", on_key=True)
            if entry.value is not None:
                entries[key.text] = entry
        for name in required:
            if name not in entries:
                self.fail(f"{self._name} needs `{name}`.")
        return entries

    def items(self) -> list[Cursor]:
        """A single value counts as a list of one."""
        if not self.is_list:
            return [self]
        name = f"each item of {self._name}"
        return [Cursor(self._source, node, self.value[step], name) for step, node in self._node.children.items()]

    def text(self) -> str:
        if self._node.kind != "scalar" or self.value is None:
            self.fail(f"{self._name} must be text.")
        if "\0" in self._node.text:
            self.fail(f"{self._name} must not hold a NUL character.")
        return self._node.text

    def texts(self) -> tuple[str, ...]:
        return tuple(item.text() for item in self.items())

    def choice(self, choices: Collection[Choice]) -> Choice:
        if self.text() not in choices:
            self.fail(f"{self._name} must be {listed(choices, 'or')}.{did_you_mean(self.text(), choices)}")
        return next(choice for choice in choices if choice == self.text())

    def number(self) -> int | float:
        number = resolve(self.text())
        if isinstance(number, bool) or not isinstance(number, (int, float)) or not 0 <= number < math.inf:
            self.fail(f"{self._name} must be a number, 0 or more.")
        return number

    def flag(self) -> bool:
        flag = resolve(self.text())
        if not isinstance(flag, bool):
            self.fail(f"{self._name} must be true or false.")
        return flag


def open_cursors(source: Source) -> list[Cursor]:
    """One cursor for each document."""
    try:
        documents = read_documents(source.text)
    except LimitError as error:
        raise K8slintError(f"cannot read {source.name}: {error}") from None
    for document in documents:
        for fault in document.errors:
            line, column = source.position(fault.offset)
            special = {"duplicate": f"{quoted(fault.message)} is given twice.", "dropped": "text after the end."}
            raise K8slintError(f"{source.name}:{line}:{column}: {special.get(fault.kind, fault.message)}")
    return [Cursor(source, source.tree(document).root, document.value, "the file") for document in documents]
