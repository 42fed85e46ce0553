"""Runs the renders side by side. A thread waits for each program, and the main thread reads what they print."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from typing import NamedTuple

from k8slint.config.settings import Settings
from k8slint.engine.fragments import mark_as_part
from k8slint.engine.loading import Loaded, LoadOptions, load_source
from k8slint.engine.processors import usable_processors
from k8slint.engine.tasks import Outcome, Tally
from k8slint.errors import K8slintError, describe_bug
from k8slint.kube.objects import Home
from k8slint.parsing.source import Source
from k8slint.results import NotChecked
from k8slint.sources.programs import Programs, cleanup_before_termination
from k8slint.sources.renders import Render, Rendered, RenderError, Salvage

_REPORT_SECONDS = 0.2


class Finished(NamedTuple):
    render: Render
    outcome: Outcome
    files: Collection[str] = ()
    salvage: Salvage = Salvage()
    may_fail: bool = False

    @property
    def home(self) -> Home:
        return home_of_render(self.render)


def home_of_render(render: Render) -> Home:
    return Home(() if render.folder == "." else tuple(render.folder.split("/")), render.name)


def run_renders(renders: Sequence[Render], options: LoadOptions, settings: Settings, tally: Tally) -> list[Finished]:
    """In the order given. After them come the parts of those that failed."""
    programs = Programs(settings.render_timeout)
    finished: list[Finished] = []
    started = {render.name for render in renders}
    wave = {render: settings.allow_unchecked.match(render.folder, is_folder=True) for render in renders}
    with cleanup_before_termination(), ThreadPoolExecutor(settings.jobs or usable_processors()) as pool:
        try:
            while wave:
                ended = dict(_run_wave(wave, pool, programs, options, tally))
                done = [ended[render]._replace(may_fail=may_fail) for render, may_fail in wave.items()]
                finished += done
                wave = dict(_parts(done, started, settings))
                tally.total += len(wave)
        finally:
            programs.stop()
            pool.shutdown(cancel_futures=True)
    for each in finished:
        if each.render not in renders:
            mark_as_part(each.outcome)
    return finished


def _run_wave(
    renders: Iterable[Render], pool: ThreadPoolExecutor, programs: Programs, options: LoadOptions, tally: Tally
) -> Iterator[tuple[Render, Finished]]:
    pending = {pool.submit(render.run, programs): render for render in renders}
    while pending:
        tally.report()
        for future in wait(pending, _REPORT_SECONDS, FIRST_COMPLETED).done:
            render = pending.pop(future)
            yield render, _finish(render, future, options)
            tally.advance()


def _parts(done: list[Finished], started: set[str], settings: Settings) -> Iterator[tuple[Render, bool]]:
    for whole in done:
        for part in whole.salvage.renders:
            if part.name not in started:
                started.add(part.name)
                yield part, whole.may_fail or settings.allow_unchecked.match(part.folder, is_folder=True)


def _finish(render: Render, future: Future[Rendered], options: LoadOptions) -> Finished:
    try:
        rendered = future.result()
    except RenderError as error:
        return Finished(render, Outcome(render.name, [], error.status, error.message), salvage=render.salvage(error))
    except (OSError, K8slintError) as error:
        return Finished(render, Outcome(render.name, [], 1, str(error)))
    except Exception as error:
        return Finished(render, Outcome(render.name, [], 1, describe_bug(render.name, error)))
    return Finished(render, Outcome(render.name, [_load(render, rendered, options)]), rendered.files)


def _load(render: Render, rendered: Rendered, options: LoadOptions) -> Loaded:
    source = Source(f"{render.folder}/", rendered.text)
    loaded = load_source(
        source, options._replace(namespace=render.namespace), home_of_render(render), rendered.origin_of
    )
    for entry in loaded.entries:
        if entry.obj and entry.obj.namespace == rendered.stand_in_namespace:
            entry.obj.namespace = None
    if not (loaded.entries or loaded.troubles or loaded.not_checked):
        loaded.not_checked.append(NotChecked(source.name, f"`{render.name}` gives no objects", "render"))
    return loaded
