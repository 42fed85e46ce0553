"""The findings that a team has accepted for now. docs/adopting.md describes the file."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Iterable, Iterator

from k8slint.config.settings import Settings
from k8slint.engine.findings import Identity, Located, identity
from k8slint.errors import K8slintError
from k8slint.hints import Any
from k8slint.workspace.base import Workspace, folder_of
from k8slint.workspace.write import write_file

VERSION = 1
_FORMAT = "k8slint-baseline"


def split_by_baseline(problems: list[Located], path: str, settings: Settings) -> tuple[list[Located], list[Located]]:
    """What is new, and what the baseline accepts."""
    workspace = settings.workspace
    counts = _read(workspace, path)
    numbered = list(_numbered(problems, settings))
    unclaimed: dict[tuple[str, str], list[Identity]] = {}
    for key in counts.keys() - {key for _, key, _ in numbered}:
        unclaimed.setdefault((key.rule, key.field), []).append(key)
    new: list[Located] = []
    accepted: list[Located] = []
    for located, key, number in numbered:
        # Without a config the root is the working directory, so from a subfolder only the baseline's place tells.
        count = counts[key] or counts[identity(located, workspace, folder_of(workspace.name(path)))]
        moved = (old for old in unclaimed.get((key.rule, key.field), ()) if _has_moved(old, key, located, settings))
        (accepted if number <= (count or max(map(counts.__getitem__, moved), default=0)) else new).append(located)
    return new, accepted


def _has_moved(old: Identity, new: Identity, located: Located, settings: Settings) -> bool:
    """Whether it is the same finding, which another release of k8slint put in another of the render's files."""
    entry = located.entry
    if not (entry.obj and entry.render):
        return False
    names = {new.object}
    if entry.render.request.environment:  # Outside its environment, the object had no namespace, and a stand-in name.
        release = getattr(entry.render.unit, "release", None) or "release-name"
        for name in (
            entry.obj.name,
            entry.obj.name.replace(release, "release-name", 1),
            f"release-name-{entry.obj.name}",
        ):
            names |= {
                f"{namespace}{entry.obj.kind}/{name}" for namespace in ("", "default/", f"{entry.obj.namespace}/")
            }
    file = settings.workspace.join(settings.root, old.file)
    return old.object in names and any(file in render.inputs for render in entry.render.lineage())


def write_baseline(problems: list[Located], path: str, settings: Settings) -> None:
    """One finding to a line, sorted, and with no line numbers, so that a diff shows just what changed."""
    workspace = settings.workspace
    # `--write-baseline app.yaml` is an easy slip. A baseline with a merge conflict may be replaced.
    if workspace.type_of(path) and (old := workspace.source(path).text).strip() and f'"{_FORMAT}"' not in old:
        raise K8slintError(f"{path} exists and is not a baseline, so it was not replaced. Name another file.")
    counts: Counter[Identity] = Counter()
    for _, key, number in _numbered(problems, settings):
        counts[key] = max(counts[key], number)
    entries = ({**key._asdict(), **({"count": count} if count > 1 else {})} for key, count in sorted(counts.items()))
    lines = ",".join(f"\n    {json.dumps(entry)}" for entry in entries)
    text = f'{{\n  "format": "{_FORMAT}",\n  "version": {VERSION},\n  "findings": [{lines}\n  ]\n}}\n'
    write_file(workspace, path, text.encode())


def _numbered(problems: Iterable[Located], settings: Settings) -> Iterator[tuple[Located, Identity, int]]:
    """Numbers the findings that share an identity. Each render starts afresh, since a run may hold only some."""
    seen: Counter[tuple[Identity, object]] = Counter()
    for located in problems:
        key = identity(located, settings.workspace, settings.root)
        seen[counted := (key, located.entry.obj or located.entry.render)] += 1
        yield located, key, seen[counted]


def _read(workspace: Workspace, path: str) -> Counter[Identity]:
    if not (workspace.type_of(path) or workspace.refusal(path)):
        raise K8slintError(f"the baseline {path} does not exist. `k8slint --write-baseline {path}` makes it.")
    try:
        data = json.loads(workspace.source(path).text)
    except json.JSONDecodeError as error:
        raise K8slintError(f"{path}:{error.lineno}:{error.colno}: the baseline is not JSON: {error.msg}.") from None
    except (RecursionError, ValueError):
        data = None
    if not isinstance(data, dict) or data.get("format") != _FORMAT or not isinstance(data.get("findings"), list):
        raise K8slintError(f"{path} is not a baseline. `--write-baseline FILE` makes one.")
    if not isinstance(version := data.get("version"), (int, float)):
        raise K8slintError(f"the baseline {path} needs a number for `version`. `--write-baseline {path}` renews it.")
    if version != VERSION:
        raise K8slintError(f"{path} is a baseline of version {version}, which needs a newer k8slint.")
    counts: Counter[Identity] = Counter()
    for number, entry in enumerate(data["findings"], 1):
        if not _is_entry(entry):
            raise K8slintError(f"finding {number} of {path} needs {', '.join(Identity._fields)}, all as text.")
        counts[Identity(*(entry[field] for field in Identity._fields))] += entry.get("count", 1)
    return counts


def _is_entry(entry: Any) -> bool:
    return (
        isinstance(entry, dict)
        and all(isinstance(entry.get(field), str) for field in Identity._fields)
        and isinstance(entry.get("count", 1), int)
    )
