"""Decides whether a value or the template is to blame for a rendered field."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import takewhile

from k8slint.hints import Any, NamedTuple
from k8slint.kube.paths import FieldPath, dig, holds
from k8slint.sources.helm.trace.functions import Unknown, parts_of
from k8slint.sources.helm.trace.outline import NearestKey, OutlineNode, ValueSource
from k8slint.sources.helm.trace.output import PrintedValue
from k8slint.sources.helm.trace.templates import TemplateOffset
from k8slint.sources.helm.values import Values
from k8slint.sources.traced import Traced, is_same


class Match(NamedTuple):
    value: Traced
    output: PrintedValue | None
    rest: FieldPath = ()
    """What the value lacks of the path that was asked for."""
    is_exact: bool = False
    """To write a new value here is to write it in the rendered field."""
    is_inside: bool = False
    """The field's key comes from the values too, not from the template."""


def existing_depth(value: Any, path: FieldPath) -> int:
    for depth, step in enumerate(path):
        if not holds(value, step):
            return depth
        value = value[step]
    return len(path)


def matches(node: OutlineNode, rendered: Any, path: FieldPath) -> list[Match]:
    """`rendered` is what stands in the node, and `path` leads on from there."""
    live = [source.output for source in node.sources if source.unset_conditions == node.unset_conditions]
    if path and existing_depth(rendered, path):
        return [match for output in live for match in _inside(output, rendered, path)]
    if not path and not isinstance(rendered, (dict, list)) and rendered is not None:
        is_alone = not node.text.partition(" #")[0].strip(" \r\"'")
        return [
            Match(part, output, is_exact=is_alone and part is output.value and _is_literal(part))
            for output in live
            for part in parts_of(output.value)
            if part.value is not None and resembles(part.value, rendered)
        ]
    if not path and any(not child.unset_conditions for child in node.children):
        return []
    return _suppliers(node, rendered, path)


def _inside(output: PrintedValue, rendered: Any, path: FieldPath) -> Iterator[Match]:
    depth = existing_depth(rendered, path)
    for whole in parts_of(output.value):
        if isinstance(whole.value, str):  # YAML in a string, which `tpl` or a bare action prints.
            if any(f"{step}:" in whole.value for step in path[:depth] if isinstance(step, str)):
                yield Match(whole, output)
            continue
        first = _item(whole, rendered, path[0]) if isinstance(path[0], int) else whole.child(path[0])
        item = first and first.get(*path[1:depth])
        if item and resembles(item.plain(), dig(rendered, *path[:depth])):
            is_exact = whole is output.value and output.style == "dumped" and _is_literal(item)
            yield Match(item, output, path[depth:], is_exact, is_inside=True)


def _item(source: Traced, rendered: list[Any], index: int) -> Traced | None:
    """The template may have put items of its own before those of the values."""
    if len(source.items) == len(rendered) and resembles(source.items[index].plain(), rendered[index]):
        return source.items[index]
    alike = [item for item in source.items if resembles(item.plain(), rendered[index])]
    earlier = rendered[:index].count(rendered[index])
    return alike[min(earlier, len(alike) - 1)] if alike else None


def _suppliers(node: OutlineNode, rendered: Any, path: FieldPath) -> list[Match]:
    """The values that would give a missing field if they were set, or that give a whole collection."""
    children = [child for child in node.children if path and child.key == path[0]]
    if deeper := [match for child in children for match in _suppliers(child, None, path[1:])]:
        return deeper
    if any(not child.unset_conditions for child in children) or (node.key is None and node.children):
        return []
    is_shared = bool(node.children)
    return [
        Match(part, source.output, path, _would_supply(source, path) and not node.text.strip(" \r\"'"))
        for source in node.sources
        for part in parts_of(source.output.value)
        if all(condition is part or _encloses(condition, part) for condition in source.unset_conditions)
        and (resembles(part.plain() or None, rendered or None) or (is_shared and isinstance(part.value, dict)))
        and not (path and part.value is not None and not isinstance(part.value, (dict, list)))
    ]


def _encloses(condition: Traced, value: Traced) -> bool:
    """Whether setting the value would set the condition too, as with `resources` and `resources.limits`."""
    outer, inner = condition.at, value.at
    return bool(outer and inner and inner.origin == outer.origin and inner.path[: len(outer.path)] == outer.path)


def _would_supply(source: ValueSource, path: FieldPath) -> bool:
    value = source.output.value
    is_whole = source.output.style == "dumped" or not (path or isinstance(value.value, (dict, list)))
    return is_whole and not isinstance(value, Unknown) and _is_literal(value)


def _is_literal(item: Traced) -> bool:
    return "{{" not in str(item.plain())


def resembles(value: Any, rendered: Any) -> bool:
    """Equal but for quotes, nulls, and strings that are templates themselves."""
    if isinstance(value, dict):
        if not isinstance(rendered, dict):
            return False
        keys = {key for side in (value, rendered) for key, item in side.items() if item is not None}
        return all(resembles(value.get(key), rendered.get(key)) for key in keys)
    if isinstance(value, list):
        return isinstance(rendered, list) and len(value) == len(rendered) and all(map(resembles, value, rendered))
    if isinstance(value, str) and "{{" in value:
        return rendered is not None
    return is_same(value, rendered) or (None not in (value, rendered) and as_text(value) == as_text(rendered))


def as_text(scalar: Any) -> str:
    if isinstance(scalar, bool):
        return str(scalar).lower()
    return str(int(scalar) if isinstance(scalar, float) and scalar.is_integer() else scalar).strip()


def contributors(nodes: Sequence[OutlineNode], rendered: Any) -> list[Traced]:
    """The values whose text is a part of a rendered scalar, as a tag is of an image."""
    printed = (source.output.value for node in nodes for source in node.sources if not source.unset_conditions)
    parts = dict.fromkeys(part for value in printed for part in parts_of(value))
    texts = {part: as_text(part.value) for part in parts if type(part.value) in (str, int, float)}
    return [part for part, text in texts.items() if text and text in as_text(rendered)]


def only_equal_value(values: Values, rendered: Any, path: FieldPath) -> Match | None:
    """For a field whose way through the templates is lost: the one value that is equal and has the likeliest key.

    A chart's default must end in the field's last two keys. The release's own values are fewer, so one key will do for
    them, or none for a number that only one of their lines has.
    """
    depth = existing_depth(rendered, path)
    known, wanted = path[:depth], dig(rendered, *path[:depth])
    names = {str(dig(rendered, *known[:end], "name")) for end in range(depth)}.union(map(str, known))
    is_rare = type(wanted) in (int, float) and wanted not in (0, 1)
    by_likeness = defaultdict(list)
    for item, key in values.key_of.items() if wanted is not None else ():
        if (is_rare or key[-1:] == known[-1:]) and type(item.value) is type(wanted) and is_same(item.plain(), wanted):
            shared = _shared_ending(key, known) if key[-1:] == known[-1:] else 0
            if shared > 1 or (item.at and values.is_in_layers(item.at)):
                by_likeness[shared, sum(_is_like_one_of(step, names) for step in key)].append(item)
    best = by_likeness[max(by_likeness)] if by_likeness else []
    lines = {item.at.locate()[:3] if item.at else item for item in best} if len(best) > 1 else best
    if len(lines) != 1:  # The uses of an anchor are one line.
        return None
    return Match(best[0], None, path[depth:], is_inside=max(by_likeness)[0] > 0)


def _is_like_one_of(step: str | int, names: set[str]) -> bool:
    """`liveness` is like `livenessProbe`."""
    return isinstance(step, str) and any(name.startswith(step) for name in names)


def _shared_ending(*paths: FieldPath) -> int:
    """How many of their last keys are the same, whatever the indexes between them."""
    keys = ([step for step in reversed(path) if isinstance(step, str)] for path in paths)
    return len(list(takewhile(lambda steps: len(set(steps)) == 1, zip(*keys, strict=False))))


_LONGEST_SAFE_NAME = 52  # That of a CronJob.
_HOLD_STRINGS = ("labels", "annotations", "matchLabels", "nodeSelector", "data", "stringData", "args", "command")


class Blame(NamedTuple):
    path: FieldPath
    rendered: Any
    """The field's value."""
    nearest: NearestKey
    match: Match | None
    """The one value that is all of the field, or that would supply it."""
    values: list[Traced]
    """Those that go into it."""

    @property
    def position(self) -> TemplateOffset | None:
        """The action that prints a collection or would print a missing field, else the nearest key."""
        output = self.match and self.match.output
        if self.match and output and (output.style == "dumped" or self.nearest.depth < len(self.path)):
            return output.position or self.nearest.position
        return self.nearest.position

    def value_to_edit(self, *, on_key: bool) -> Traced | None:
        """None where it is the template that has to change."""
        if self.match is None:
            return None if on_key else self._part_at_fault()
        if self.match.output and self.match.output.is_misindented:
            return None
        if self.match.is_inside or self.nearest.depth < len(self.path):
            return self.match.value
        if on_key:
            is_printed = any(node.key == "" for node in self.nearest.nodes)
            is_unset = self.rendered is None and self.match.value.at and self.match.value.at.path[-1:] == self.path[-1:]
            return self.match.value if is_printed or is_unset else None
        return None if self._has_lost_its_quotes(self.match.value) else self.match.value

    def _has_lost_its_quotes(self, value: Traced) -> bool:
        wants_string = self.path[-1:] == ("value",) or any(step in _HOLD_STRINGS for step in self.path[-2:-1])
        return wants_string and isinstance(value.value, str) and not isinstance(self.rendered, str)

    def _part_at_fault(self) -> Traced | None:
        """Of an image its tag. Of a name the part that no name may hold, or that is most of a long one."""
        if self.path[-1:] == ("image",):
            image, parts = str(self.rendered), sorted(self.values, key=lambda part: -len(as_text(part.value)))
            tag = image.rpartition("/")[2].partition(":")[2]
            return next(
                (
                    part
                    for part in parts
                    if tag and (as_text(part.value) in tag or as_text(part.value).endswith(f":{tag}"))
                ),
                None,
            )
        unfit = [part for part in self.values if not re.fullmatch(r"[a-z0-9.-]*", as_text(part.value))]
        if not unfit and len(str(self.rendered)) > _LONGEST_SAFE_NAME:
            unfit = [part for part in self.values if 2 * len(as_text(part.value)) > len(str(self.rendered))]
        return unfit[0] if self.path[-1:] == ("name",) and len(unfit) == 1 else None


def blame(nearest: NearestKey, values: Values, document: Any, path: FieldPath, *, last_wins: bool = False) -> Blame:
    """`last_wins` is for values in a string, where templates print several mappings and let Helm take the last key."""
    in_node, rest = dig(document, *path[: nearest.depth]), path[nearest.depth :]
    nobody = Blame(path, dig(document, *path), nearest, None, [])
    by_node = [
        [match for match in matches(node, in_node, rest) if match.value in values.key_of] for node in nearest.nodes
    ]
    if last_wins and rest and isinstance(rest[0], str):
        by_node = [candidates[-1:] for candidates in by_node]
    found = [match for candidates in by_node for match in candidates]
    if len({match.value for match in found}) == 1:
        # If another use of the same template line gets its value elsewhere, this may be that use.
        is_exact = (nearest.depth == 0 or all(by_node)) and any(match.is_exact for match in found)
        return nobody._replace(match=found[0]._replace(is_exact=is_exact), values=[found[0].value])
    if existing_depth(in_node, rest):
        return nobody if found else nobody._replace(match=only_equal_value(values, document, path))
    if rest or isinstance(in_node, (dict, list)):
        return nobody
    parts = [part for part in contributors(nearest.nodes, in_node) if part in values.key_of]
    is_lost = not parts and any(
        isinstance(source.output.value, Unknown) for node in nearest.nodes for source in node.sources
    )
    match = only_equal_value(values, document, path) if is_lost else None
    return nobody._replace(match=match and match._replace(is_inside=False), values=parts)
