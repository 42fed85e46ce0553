"""What a chart makes at random.

Every render pins the simple functions, such as `randAlphaNum` and `now`, to repeatable results. Certificates and
salted hashes cannot be pinned, so a chart that makes them is rendered once more, and what differs then is random.
"""

from __future__ import annotations

import copy
import gzip
import re
from collections.abc import Callable, Iterable, Iterator
from functools import partial

from k8slint.diff.pairing import Deployed, Pair
from k8slint.engine.executor import Executor
from k8slint.engine.inventory import Render
from k8slint.engine.rendering import load_rendered
from k8slint.hints import TYPE_CHECKING, Any, TypeVar
from k8slint.kube.objects import KubeObject
from k8slint.sources.units import Job, Rendered, RenderError, Task, Tools
from k8slint.workspace.views import Snapshot

if TYPE_CHECKING:
    from k8slint.sources.remotes import Remotes
    from k8slint.workspace.cache import Cache

T = TypeVar("T")

RANDOM = "(random)"
_UNPINNED_FUNCTION = re.compile(rb"\b(?:randBytes|htpasswd|bcrypt|encryptAES|gen(?:CA|PrivateKey|S\w*Cert))")
_PINNED_VALUE = re.compile(r"[a-zA-Z][zZ][qQ][a-zA-Z]|(?:a[0-9a-f]{7})?-aaaa-4aaa|2025-?01-?01|1735689600")
_FRESH_NAME = re.compile(r"(?i)name.*\b(?:Release\.Revision|rand[A-Z]\w+|now|uuidv4)\b")


def has_fresh_name(deployed: Deployed) -> bool:
    """Whether each release gives it a new name, as charts do for a Job, so that it is never updated."""
    render = deployed.entry.render
    if not (render and render.rendered.chart_files):
        return False
    if _PINNED_VALUE.search(deployed.obj.name):
        return True
    kind = deployed.entry.locate(("kind",), on_key=True)
    template = deployed.entry.source(kind.file)
    return template is not None and any(map(_FRESH_NAME.search, _lines_that_may_name(template.text, kind.line)))


def _lines_that_may_name(template: str, line: int | None) -> Iterator[str]:
    """Those of the document that holds `line`, and any that may set a variable for it."""
    first = 1
    for document in re.split(r"(?m)^(?=---)", template):
        following = first + document.count("\n")
        is_own = line is None or first <= line <= following
        yield from (text for text in document.split("\n") if is_own or text.lstrip().startswith("{{"))
        first = following


def rolls_with_each_release(deployed: Deployed) -> bool:
    """By a random annotation on its pods."""
    render, pods = deployed.entry.render, deployed.obj.pods
    marks = (text for pod in pods for text in pod.metadata.get("annotations", {}).values())
    return bool(render and render.rendered.chart_files) and any(map(_PINNED_VALUE.match, marks))


def without_randomness(pairs: list[Pair], executor: Executor) -> list[Pair]:
    """The same pairs, in which each value that differs from one render to the next reads `(random)`."""
    unequal = [(old, new) for old, new in pairs if old and new and old.obj.data != new.obj.data]
    steady = _steady_objects((new for _, new in unequal), executor)
    steady |= _steady_objects([old for old, new in unequal if new.obj in steady], executor)

    def settled(each: Deployed | None) -> Deployed | None:
        return each and each._replace(steady=steady.get(each.obj))

    return [Pair(settled(pair.old), settled(pair.new)) for pair in pairs]


def _steady_objects(objects: Iterable[Deployed], executor: Executor) -> dict[KubeObject, KubeObject]:
    renders = dict.fromkeys(each.entry.render for each in objects if each.entry.render)
    futures = {executor.submit(partial(_render_again, render)): render for render in renders}
    steady = {}
    for future in executor.as_ended("Rendering", futures):
        render, again = futures[future], future.result()
        if again is None or [each.text for each in again.sources] == [each.text for each in render.rendered.sources]:
            continue
        first, second = (
            [each.obj for each in loaded.manifests if each.obj]
            for loaded in (render.loaded, load_rendered(render.request, again))
        )
        by_name = {(obj.key, obj.namespace, obj.name): obj for obj in second}
        for obj in first:
            if (twin := by_name.get((obj.key, obj.namespace, obj.name))) and twin.data != obj.data:
                steady[obj] = copy.copy(obj)
                steady[obj].data = _steady(obj.data, twin.data)
    return steady


def _render_again(render: Render) -> Rendered | None:
    try:
        return render.unit.render(_Afresh(render.tools))
    except RenderError:
        return None


def _steady(value: Any, twin: Any) -> Any:
    if value == twin:
        return value
    if isinstance(value, dict) and isinstance(twin, dict):
        fields = {key: _steady(item, twin.get(key)) for key, item in value.items() if key in twin}
        return {key: item for key, item in fields.items() if item is not None}
    if isinstance(value, list):
        return list(map(_steady, value, twin)) if isinstance(twin, list) and len(twin) == len(value) else []
    if isinstance(value, str) and isinstance(twin, str) and value.count("\n") == twin.count("\n") > 0:
        return "\n".join(map(_steady, value.split("\n"), twin.split("\n")))
    return RANDOM if isinstance(value, str) else None


class _Afresh:
    """Tools under which a job that may give another output runs again, since one more file changes its key."""

    def __init__(self, tools: Tools) -> None:
        self._tools = tools

    @property
    def workspace(self) -> Snapshot:
        return self._tools.workspace

    @property
    def remotes(self) -> Remotes:
        return self._tools.remotes

    @property
    def cache(self) -> Cache:
        return self._tools.cache

    def task(self, name: str, work: Callable[[], T]) -> Task[T]:
        return self._tools.task(name, work)

    def run(self, job: Job) -> str:
        is_random = any(_UNPINNED_FUNCTION.search(_unpacked(data)) for data in job.files.values())
        return self._tools.run(job._replace(files={**job.files, "again": b""}) if is_random else job)


def _unpacked(data: bytes) -> bytes:
    try:
        return gzip.decompress(data) if data.startswith(b"\x1f\x8b") else data
    except (OSError, EOFError):
        return data
