"""What the terminal and the Markdown both say of a diff. Text in backticks is code."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Iterator
from difflib import SequenceMatcher
from itertools import takewhile
from operator import eq

from k8slint.diff.records import Change, DiffResult, EnvironmentDiff, FieldChange, Totals
from k8slint.hints import Any, NamedTuple
from k8slint.kube.quantity import UNIT, format_roughly, parse_amounts
from k8slint.kube.wording import counted, in_namespace, listed, location, named
from k8slint.report.plan.phrases import money
from k8slint.results import SEVERITIES

_LONGEST_VALUE = 100
_CONTEXT = 50
_MOST_LINES = 6


class Row(NamedTuple):
    """One changed field, or one changed line of a field that holds a text. None is an absent value."""

    label: str
    before: str | None
    after: str | None
    where: str


class Alike(NamedTuple):
    """Objects to which the same happens."""

    changes: list[Change]
    rows: tuple[Row, ...]


def title(environment: EnvironmentDiff, result: DiffResult) -> str:
    return environment.name or ("manifests" if len(result.environments) == 1 else "other manifests")


def headline(environment: EnvironmentDiff) -> str:
    """`+6 CPUs, +12Gi, 2 workloads restart, 1 update is refused`."""
    before, after, changes = environment.before, environment.after, environment.changes
    if not (before and after):
        return "no change"
    parts = list(_growth(before, after))
    if before.cost is not None and after.cost is not None and (extra := round(after.cost - before.cost, 4)):
        parts.append(f"{_sign(extra)}{money(abs(extra))} in cost")
    for count, one, many in (
        (sum(change.restarts for change in changes), "workload restarts", "workloads restart"),
        (sum(change.refused for change in changes), "update is refused", "updates are refused"),
        (sum(bool(change.risks) for change in changes), "change is risky", "changes are risky"),
    ):
        parts += [counted(count, one, many)] if count else []
    if after.fits is False and changes:
        parts.append("it still does not fit" if before.fits is False else "it no longer fits")
    if changes and not parts:
        parts.append(tally(environment))
    if environment.not_compared:
        parts.append("some objects were not compared")
    return ", ".join(parts) or "no change"


def _growth(before: Totals, after: Totals) -> Iterator[str]:
    old, new = parse_amounts(before.requests), parse_amounts(after.requests)
    for resource in ("cpu", "memory", *sorted(name for name in old | new if "/" in name)):
        if extra := new.get(resource, 0) - old.get(resource, 0):
            unit = {"cpu": " CPUs" if abs(extra) > UNIT else " CPU", "memory": ""}.get(resource, f" {resource}")
            yield f"{_sign(extra)}{_amount(resource, abs(extra))}{unit}"


def _sign(number: float) -> str:
    return "+" if number > 0 else "-"


def _amount(resource: str, amount: int) -> str:
    is_cores = resource == "cpu" and amount > UNIT
    return (
        f"{amount // UNIT}.{amount % UNIT:03}".rstrip("0").rstrip(".") if is_cores else format_roughly(resource, amount)
    )


def tally(environment: EnvironmentDiff) -> str:
    """`2 objects changed, 1 removed`."""
    counts = Counter[str](change.change for change in environment.changes)
    first, *rest = ((counts[verb], verb) for verb in ("changed", "added", "removed") if counts[verb])
    return ", ".join([f"{counted(first[0], 'object')} {first[1]}", *(f"{count:,} {verb}" for count, verb in rest)])


def totals(environment: EnvironmentDiff) -> list[tuple[str, str, str]]:
    """What differs in the totals: its name, and its value before and after."""
    before, after = environment.before, environment.after
    if not (before and after):
        return []
    rows = [("pods", f"{before.pods:,}", f"{after.pods:,}")]
    for side in ("requests", "limits"):
        old, new = (parse_amounts(getattr(each, side)) for each in (before, after))
        for resource in sorted(name for name in old | new if old.get(name, 0) != new.get(name, 0)):
            was, now = (_amount(resource, amounts.get(resource, 0)) for amounts in (old, new))
            rows.append((f"{named(resource)} {side}", was, now))
    if before.cost is not None and after.cost is not None:
        rows.append(("cost", money(before.cost), money(after.cost)))
    return [row for row in rows if row[1] != row[2] or row[0].endswith(("requests", "limits"))]


def fit(environment: EnvironmentDiff) -> str:
    """Empty where neither quotas nor nodes are known, or nothing that they bear on changes."""
    before, after = environment.before, environment.after
    if not (before and after and environment.changes) or after.fits is None:
        return ""
    if not after.fits:
        return f"It does not fit: {'; '.join(environment.misfits)}."
    return "It fits again." if before.fits is False else "It still fits." if totals(environment) else ""


def subjects(changes: list[Change], most: int) -> str:
    """`Deployment/a and Deployment/b in shop`, or `Deployment/a in dev and prod`."""
    objects = dict.fromkeys((f"`{change.kind}/{change.name}`", change.namespace) for change in changes)
    names, namespaces = (list(dict.fromkeys(column)) for column in zip(*objects, strict=True))
    if len(namespaces) == 1:
        return listed(names, most=most) + in_namespace(namespaces[0])
    if all(namespaces) and len(objects) == len(names) * len(namespaces):
        return f"{listed(names, most=most)} in {listed(namespaces, most=most)}"
    return listed((name + in_namespace(namespace) for name, namespace in objects), most=most)


def outcome(change: Change) -> str:
    """What happens to one object, beyond the change in its fields."""
    before, after = change.before, change.after
    words: list[str] = [] if change.change == "changed" else [change.change]
    words += [f"but kept in the cluster by {change.kept_by}"] if change.kept_by else []
    words += ["refused"] if change.refused else []
    words += ["restarts" if change.fields else "restarted by Reloader"] if change.restarts else []
    if before and after and before.qos_class != after.qos_class:
        words.append(f"QoS class {before.qos_class} becomes {after.qos_class}")
    if change.change != "changed" and (pods := before or after) and pods.replicas != 0:
        words.append("a pod on each node" if pods.replicas is None else counted(pods.replicas, "pod"))
    return ", ".join(words)


def grouped(environment: EnvironmentDiff) -> list[Alike]:
    """The gravest first. A line that changes forty objects in the same way is told once."""
    groups: dict[object, Alike] = {}
    for change in sorted(environment.changes, key=_gravity):
        rows = tuple(row for field in change.fields for row in _rows(field))
        groups.setdefault((outcome(change), change.risks, rows), Alike([], rows)).changes.append(change)
    return list(groups.values())


def _gravity(change: Change) -> tuple[bool, ...]:
    return (
        not change.refused,
        not change.risks,
        change.change != "removed",
        not change.restarts,
        change.change != "added",
    )


def _rows(field: FieldChange) -> Iterator[Row]:
    where = location(field.file, field.line) + (" (base)" if field.in_base else "")
    before, after = (_without_name(value, field.label) for value in (field.before, field.after))
    if field.is_reordering:
        yield Row(f"{field.label}, in another order", None, None, where)
        return
    if not (isinstance(before, str) and isinstance(after, str) and "\n" in before + after and before != after):
        yield Row(field.label, *_shortened(_text(before), _text(after)), where)
        return
    old, new = before.splitlines(), after.splitlines()
    pairs: list[tuple[str | None, str | None]] = []
    for action, old_start, old_stop, start, stop in SequenceMatcher(None, old, new).get_opcodes():
        if action != "equal":
            gone, come = old[old_start:old_stop], new[start:stop]
            pairs += [(_line(gone, index), _line(come, index)) for index in range(max(len(gone), len(come)))]
    for pair in pairs[:_MOST_LINES] or [("(its line endings)", "(others)")]:
        yield Row(f"{field.label}, a line", *_shortened(*pair), where)
    if len(pairs) > _MOST_LINES:
        yield Row(f"{field.label}, {counted(len(pairs) - _MOST_LINES, 'more line')}", None, None, where)


def _without_name(value: Any, label: str) -> Any:
    """The label of a list's item has its name already, so an environment variable shows only its value."""
    if not (isinstance(value, dict) and len(value) > 1 and label.endswith(f"[{value.get('name')}]")):
        return value
    rest = {key: item for key, item in value.items() if key != "name"}
    return rest["value"] if rest.keys() == {"value"} else rest


def _line(lines: list[str], index: int) -> str | None:
    return (lines[index].strip() or '""') if index < len(lines) else None


def _text(value: Any) -> str | None:
    if value is None or (isinstance(value, str) and value and value == value.strip()):
        return value
    return json.dumps(value, ensure_ascii=False)


def _shortened(before: str | None, after: str | None) -> tuple[str | None, str | None]:
    """Long values are cut to the stretch where they begin to differ."""
    shared = sum(takewhile(bool, map(eq, before or "", after or "")))
    start = 0
    if before and shared > _CONTEXT:
        slash = before.rfind("/", shared - _CONTEXT, shared)  # An image keeps its name, and loses its registry.
        start = slash if slash > 0 else shared - _CONTEXT // 2

    def cut(text: str | None) -> str | None:
        stop = start + _LONGEST_VALUE
        return text and f"{'...' if start else ''}{text[start:stop]}{'...' if len(text) > stop else ''}"

    return cut(before), cut(after)


def conclusion(result: DiffResult) -> str:
    new = "new " if result.is_all_compared else ""
    counts = [counted(count, f"{new}{severity}") for severity in SEVERITIES if (count := result.count(severity))]
    fixed = f", {result.fixed:,} fixed" if result.fixed else ""
    doubt = " Where objects were not compared, their findings may be old." if counts and not new else ""
    incomplete = "" if result.is_complete else " The run is incomplete."
    return (
        f"Compared {result.head} with {result.base}: "
        f"{', '.join(counts) or 'no new findings'}{fixed}.{doubt}{incomplete}"
    )
