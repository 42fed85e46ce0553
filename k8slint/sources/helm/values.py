"""A release's values, merged as Helm merges them, with the file and the key of each."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from k8slint.hints import Any, Literal, NamedTuple, TypeAlias
from k8slint.kube.paths import FieldPath
from k8slint.parsing.documents import Document
from k8slint.parsing.source import Source
from k8slint.sources.helm.charts import Chart
from k8slint.sources.origins import FileOrigin, Written, documents_at, documents_in
from k8slint.sources.traced import Traced, trace
from k8slint.workspace.views import Snapshot

_COMMAND_LINE = Written(FileOrigin(Source("--set", ""), Document(0, 0)), None, is_editable=False)


Layer: TypeAlias = str | Written
"""A values file, or values that stand in an object: as a mapping, or as YAML in a string."""


class Assignment(NamedTuple):
    text: str
    """`key=value`, as Helm's flag takes it. For `set-file`, the value is a path in the workspace."""
    flag: Literal["set", "set-string", "set-file"] = "set"
    at: Written = _COMMAND_LINE


class Values:
    def __init__(
        self, workspace: Snapshot, chart: Chart, layers: Sequence[Layer], assignments: Sequence[Assignment]
    ) -> None:
        roots = [root for layer in layers for root in layer_documents(workspace, layer)]
        given = Traced({})
        for root in roots:
            if isinstance(root.value, dict):
                given = merged(given, trace(root.value, root))
        for text, flag, at in assignments:
            for path, value in parse_assignments(text, is_typed=flag == "set"):
                _assign(given, path, trace(value, at.causing(value)))
        defaults = _defaults(workspace, chart)
        self.root = _with_subcharts(workspace, chart, merged(defaults, given))
        self.key_of: dict[Traced, FieldPath] = {}
        """Where each value stands in the top chart's values. A value that is not here is a template's own."""
        self._layers = roots
        self.has_layers = bool(roots or assignments)
        own = roots[-1] if roots else defaults.at
        self._topmost = own if own and isinstance(own.value, dict) else None
        self._absent: dict[tuple[Traced, str], Traced] = {}
        self._index(self.root, ())

    def field(self, parent: Traced, key: str) -> Traced:
        """A key that is not set still has a place, where it could be added."""
        if child := parent.child(key):
            return child
        if parent not in self.key_of:
            return Traced(None)
        if (parent, key) not in self._absent:
            child = self._absent[parent, key] = Traced(None, parent.at and parent.at.below(key))
            self.key_of[child] = (*self.key_of[parent], key)
        return self._absent[parent, key]

    def key_as_value(self, step: str | int, item: Traced) -> Traced:
        """What `range $key, $item` binds to `$key`."""
        key = Traced(step)
        if isinstance(step, str) and item.at and item in self.key_of:
            key.at = key.key_at = item.at.causing(step)
            self.key_of[key] = self.key_of[item]
        return key

    def override(self, value: Traced) -> Written | None:
        """The value's key in the user's topmost file, which may not have it yet. A list is only replaced whole."""
        key = self.key_of[value]
        if not (key and self._topmost):
            return None
        at = self._topmost.below(*key)
        return at if all(isinstance(step, str) for step in key) else at.causing(at.value)

    def is_in_layers(self, at: Written) -> bool:
        return any(at.origin == root.origin for root in self._layers)

    def nearest_given(self, key: FieldPath) -> Written | None:
        """In the release's own values: the place that has the most of the key, the topmost of equals."""
        places = (root.below(*key[:depth]) for depth in range(len(key), -1, -1) for root in reversed(self._layers))
        return next((at for at in places if at.exists), None)

    def is_given(self, key: str | int) -> bool:
        """Whether the user's topmost values have this key at their top."""
        return self._topmost is not None and self._topmost.below(key).value is not None

    def _index(self, node: Traced, path: FieldPath) -> None:
        self.key_of.setdefault(node, path)
        for step, child in node.children:
            self._index(child, (*path, step))


def layer_documents(workspace: Snapshot, layer: Layer) -> list[Written]:
    if isinstance(layer, str):
        return documents_at(workspace, layer)
    return layer.inside() if isinstance(layer.value, str) else [layer]


def is_from_flag(value: Traced) -> bool:
    return value.at is not None and value.at.origin is _COMMAND_LINE.origin


def merged(low: Traced, high: Traced) -> Traced:
    """Mappings are merged, and anything else is replaced. Neither argument's value changes."""
    if not (isinstance(low.value, dict) and isinstance(high.value, dict)):
        high.over = high.over or low
        return high
    entries = {
        key: merged(low.entries[key], node) if key in low.entries else node for key, node in high.entries.items()
    }
    # An empty mapping says nothing, so the place to add a key stays where the other keys are.
    result = Traced(low.entries | entries, low.at if low.entries and not high.entries else high.at or low.at)
    result.over = low if low.at else None
    return result


def _defaults(workspace: Snapshot, chart: Chart) -> Traced:
    for origin in workspace.once(documents_in, chart.source("values.yaml")):
        return trace(origin.document.value or {}, Written.root_of(origin))
    return Traced({})


def _with_subcharts(workspace: Snapshot, chart: Chart, values: Traced) -> Traced:
    for key, subchart in chart.dependencies().items():
        section = values.child(key)
        section = section if section and isinstance(section.value, dict) else Traced({})
        if shared := values.child("global"):
            section = merged(section, Traced({"global": shared}))
        values.entries[key] = _with_subcharts(workspace, subchart, merged(_defaults(workspace, subchart), section))
    return values


def parse_assignments(text: str, *, is_typed: bool) -> Iterator[tuple[FieldPath, Any]]:
    """What `--set a.b[0]=x,c={y,z}` sets."""
    convert = _typed if is_typed else _unescaped
    for key, value in re.findall(r"((?:\\.|[^=,\\])+)=(\{[^}]*\}|(?:\\.|[^,\\])*)", text):
        steps = re.findall(r"\[(\d{1,4})\]|((?:\\.|[^.\[\\])+)", key)
        path = tuple(int(index) if index else _unescaped(name) for index, name in steps)
        yield path, [convert(item) for item in value[1:-1].split(",")] if value.startswith("{") else convert(value)


def _unescaped(text: str) -> str:
    return re.sub(r"\\(.)", r"\1", text)


def _typed(text: str) -> Any:
    if re.fullmatch(r"0|-?[1-9][0-9]{0,17}", text):
        return int(text)
    return {"true": True, "false": False, "null": None}.get(text.lower(), _unescaped(text))


def _assign(node: Traced, path: FieldPath, value: Traced) -> None:
    for depth, step in enumerate(path, 1):
        child = value if depth == len(path) else _holder_for(path[depth], node.child(step), value.at)
        if isinstance(step, int):
            node.items.extend(Traced(None) for _ in range(len(node.items), step + 1))
            node.items[step : step + 1] = [child]
        else:
            node.entries[step] = child
        node = child


def _holder_for(step: str | int, existing: Traced | None, at: Written | None) -> Traced:
    """The list or the mapping that `step` leads into. A value of another shape is replaced."""
    if existing and isinstance(existing.value, list if isinstance(step, int) else dict):
        return existing
    return Traced([], at) if isinstance(step, int) else Traced({})
