"""Runs units side by side, and reads what they give. A thread waits for each, and the main thread parses."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import suppress
from functools import partial

from k8slint.engine.executor import Executor
from k8slint.engine.inventory import Inventory, Render, Request
from k8slint.engine.records import Records, digest_of, pack, records_of
from k8slint.errors import K8slintError, describe_bug
from k8slint.kube.objects import Home
from k8slint.parsing.source import Source
from k8slint.results import NotChecked
from k8slint.sources.fragments import as_part, unless_merged
from k8slint.sources.manifests import Loaded, LoadOptions, Textless, load
from k8slint.sources.units import Rendered, RenderError, Tools, Unit


def run_renders(requests: Sequence[Request], tools: Tools, executor: Executor) -> list[Render]:
    """In the order given. The largest start first, or one might run alone at the end."""
    sizes = [_size_of(request.unit, tools) if len(requests) > executor.jobs else 0 for request in requests]
    order = sorted(range(len(requests)), key=sizes.__getitem__, reverse=True)
    futures = {executor.submit(partial(requests[index].unit.render, tools)): index for index in order}
    ended = executor.as_ended("Rendering", futures)
    renders = {futures[future]: _finish(requests[futures[future]], future, tools) for future in ended}
    return [renders[index] for index in range(len(requests))]


def _size_of(unit: Unit, tools: Tools) -> int:
    """Of its files, as a guess at the time that it takes."""
    with suppress(K8slintError, RenderError):
        return sum(len(tools.workspace.read(file)) for file in tools.workspace.once(unit.inputs, tools))
    return 0


def run_with_parts(
    requests: Sequence[Request], tools: Tools, executor: Executor, request_for: Callable[[Request, Unit], Request]
) -> list[Render]:
    """After them come the parts of those that failed, each once."""
    renders: list[Render] = []
    started = {request.name for request in requests}
    while requests:
        done = run_renders(requests, tools, executor)
        renders += done
        parts = {part.name: part for render in done for part in _parts(render, request_for)}
        requests = [part for name, part in parts.items() if name not in started]
        started |= parts.keys()
    return renders


def _parts(whole: Render, request_for: Callable[[Request, Unit], Request]) -> Iterator[Request]:
    for unit in whole.unit.salvage(whole.error, whole.tools).units if whole.error else ():
        part = request_for(whole.request, unit)
        yield part._replace(is_part=True, may_fail=part.may_fail or whole.request.may_fail)


def _finish(request: Request, future: Future[Rendered], tools: Tools) -> Render:
    try:
        rendered = future.result()
        loaded = load_rendered(request, rendered, tools)
        return Render(request, tools, rendered, loaded, *request.unit.trace(rendered, loaded.documents, tools))
    except RenderError as error:
        failure = error
    except (OSError, K8slintError) as error:
        failure = RenderError(str(error))
    except Exception as error:
        failure = RenderError(describe_bug(request.name, error))
    if not failure.is_out_of_reach:
        from k8slint.engine.masking import masked_error

        failure = masked_error(failure, request, tools)
    nothing = Rendered((), frozenset(), problems=() if request.may_fail else failure.problems)
    return Render(request, tools, nothing, Loaded(request.name, has_blind_spot=True), error=failure)


def load_rendered(request: Request, rendered: Rendered, tools: Tools | None = None) -> Loaded:
    """With `tools`, what the session's memory or the cache knows is not parsed again."""
    settings, name = request.settings, f"{request.unit.folder}/"
    options = LoadOptions(
        settings.kube_version, request.unit.namespace, settings.variables, rendered.stand_in_namespace
    )
    if tools is None or tools.workspace.memory or not tools.cache.is_on:
        loaded = load(name, rendered.sources, options, request.home, tools.workspace.memory if tools else None)
    else:
        loaded = _load_cached(name, rendered.sources, options, request.home, records_of(tools))
    if rendered.gaps:
        loaded = loaded._replace(not_checked=(*loaded.not_checked, *rendered.gaps), has_blind_spot=True)
    if not (loaded.manifests or loaded.troubles or loaded.not_checked or request.environment):
        loaded = loaded._replace(not_checked=(NotChecked(name, f"`{request.name}` gives no objects", "render"),))
    if request.deployer and request.deployer.obj:
        loaded = unless_merged(loaded, request.deployer.obj)
    return as_part(loaded) if request.is_part else loaded


def _load_cached(name: str, sources: Sequence[Source], options: LoadOptions, home: Home, records: Records) -> Loaded:
    texts = [(source.name, digest_of(source.text.encode(errors="surrogatepass"))) for source in sources]
    kept: Textless | None = records.get(key := records.key("render", name, texts, options, home))
    if kept:
        return kept.with_texts({source.name: source for source in sources})
    loaded = load(name, sources, options, home)
    if not loaded.troubles:  # They may be for want of memory.
        records.put(key, pack(Textless.of(loaded)))
    return loaded


def home_of_unit(unit: Unit) -> Home:
    return Home(() if unit.folder == "." else tuple(unit.folder.split("/")), unit.name)


def record(render: Render, inventory: Inventory, *, may_fail: bool = False) -> None:
    """A failure is no task if it is for want of something that is out of reach, or `allow-unchecked` allows it."""
    error = render.error
    inventory.entry_of |= {entry.obj: entry for entry in render.entries if entry.obj}
    inventory.troubles += render.loaded.troubles
    if error is None:
        inventory.add_task(render.name)
    elif not (may_fail or render.request.may_fail or error.is_out_of_reach):
        inventory.add_task(render.name, error.status, error.message)
        inventory.unrendered.add(render.unit.folder)


def gaps_of(render: Render) -> tuple[NotChecked, ...]:
    if (error := render.error) is None:
        return render.loaded.not_checked
    cause = error.message.partition("\n")[0] or "it could not be rendered"
    return (NotChecked(f"{render.unit.folder}/", cause, "remote" if error.is_out_of_reach else "render"),)
