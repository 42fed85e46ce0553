"""Reads what no environment deploys: the plain files, which meet each other, and each chart or overlay by itself."""

from __future__ import annotations

from collections.abc import Sequence, Set

from k8slint.config.settings import Settings
from k8slint.engine.batches import load_options, read_files
from k8slint.engine.inventory import Entry, Environment, Inventory, Render, Request, entries_of
from k8slint.errors import K8slintError
from k8slint.hints import TYPE_CHECKING
from k8slint.kube.gitops import APPLICATION, HELM_RELEASE
from k8slint.kube.objects import Home, KubeObject
from k8slint.kube.scope import Scope
from k8slint.parsing.encoding import decode
from k8slint.parsing.source import Source
from k8slint.results import NotChecked
from k8slint.sources.discovery import ContextFiles, Inputs, plan_standalone
from k8slint.sources.json_schemas import JsonSchemas
from k8slint.sources.manifests import Loaded, home_of, load
from k8slint.sources.origins import STDIN, PipedOrigin, template_named_in
from k8slint.workspace.disk import Disk

if TYPE_CHECKING:
    from k8slint.sources.units import Unit

_FEEDS_NOTHING = "it was not judged, since no chart gets these values. Name their chart under `helm` in .k8slint.yaml"
_UNJUDGED = "it was not judged, since no render that reads it succeeded"


def load_standalone(
    inventory: Inventory, inputs: Inputs, context: ContextFiles, deployed: Set[str], settings: Settings
) -> None:
    plan = plan_standalone(inputs, deployed, settings, inventory.tools)
    inventory.not_checked += plan.not_checked
    renders = _render(inventory, plan.units, settings) if plan.units else []
    first_task = len(inventory.tasks)
    plain = read_files(inventory, [*plan.files, *context.manifests], settings)
    if plan.strays or renders:
        from k8slint.sources.fragments import as_part, unless_patch

        plain = [unless_patch(loaded) if loaded.name in plan.strays else loaded for loaded in plain]
        if salvaged := _salvaged_files(renders, {*plan.files, *context.manifests, *deployed}, settings):
            plain += map(as_part, read_files(inventory, salvaged, settings))
    plain += (_read_stream(path, settings) for path in inputs.streams)
    is_whole = inputs.is_whole and not deployed and not any(task.exit_code for task in inventory.tasks[first_task:])
    unseen = [*(render.request.home for render in renders), *map(home_of, plan.strays)]
    outer = plain_environment(inventory, plain, context, settings, is_whole=is_whole, unseen=unseen)
    outer.scope.is_undeployed = bool(deployed) and inputs.is_whole
    inventory.environments.insert(0, outer._replace(entries=[*outer.entries, *_faults_in_values(outer.entries)]))
    for render in renders:
        objects = [entry.obj for entry in render.entries if entry.obj]
        scope = Scope(
            objects, settings.kube_version, outer=outer.scope, is_whole=is_whole and not render.loaded.has_blind_spot
        )
        entries = [*render.entries, *_faults_in_values(render.entries)]
        inventory.environments.append(Environment(None, scope, entries, outer.json_schemas, [render]))
        inventory.files |= render.rendered.files
    idle = (
        loaded.name for loaded in plain if loaded.name in inputs.given and not (loaded.manifests or loaded.troubles)
    )
    inventory.not_checked += (NotChecked(file, _FEEDS_NOTHING, "unjudged") for file in idle if "values" in file.lower())
    if renders:
        judged = {loaded.name for loaded in plain}.union(*(render.inputs for render in renders if not render.error))
        fed = {file for render in renders for file in render.inputs & inputs.given}
        inventory.not_checked += (NotChecked(file, _UNJUDGED, "unjudged") for file in sorted(fed - judged))


def _faults_in_values(entries: Sequence[Entry]) -> list[Entry]:
    """Their charts are not rendered, but some `resources` are wrong for any chart."""
    releases = [entry for entry in entries if entry.obj and entry.obj.key in (HELM_RELEASE, APPLICATION)]
    if not releases:
        return []
    from k8slint.sources.helm.resources import problems_in_inline_values

    return [
        Entry(None, at.origin, at.path, (problem,), (), entry.render)
        for entry in releases
        for at, problem in problems_in_inline_values(entry.written)
    ]


def _render(inventory: Inventory, units: Sequence[Unit], settings: Settings) -> list[Render]:
    from k8slint.engine.rendering import gaps_of, home_of_unit, record, run_with_parts

    def request_for(_: Request | None, unit: Unit) -> Request:
        may_fail = settings.allow_unchecked.match(unit.folder, is_folder=True)
        return Request(unit, unit.name, home_of_unit(unit), settings, may_fail=may_fail)

    renders = run_with_parts(
        [request_for(None, unit) for unit in units], inventory.tools, inventory.executor, request_for
    )
    for render in renders:
        record(render, inventory)
        inventory.not_checked += gaps_of(render)
    return renders


def _salvaged_files(renders: Sequence[Render], read: set[str], settings: Settings) -> list[str]:
    """The resource files of failed overlays that nothing else has read."""
    left = {
        file for render in renders if render.error for file in render.unit.salvage(render.error, render.tools).files
    }
    left = left.difference(read, *(render.rendered.files for render in renders))
    return sorted(file for file in left if not settings.exclude.match(file) and settings.workspace.type_of(file))


def _read_stream(path: str, settings: Settings) -> Loaded:
    try:
        source = Source(STDIN, decode(Disk(settings.workspace.root).drain(path)))
    except K8slintError as error:
        return Loaded(STDIN, troubles=(str(error),), has_blind_spot=True)
    return load(STDIN, [source], load_options(settings), home_of(STDIN))


def _entries(loaded: Loaded) -> list[Entry]:
    if loaded.name != STDIN:
        return entries_of(loaded)
    return entries_of(
        loaded, [PipedOrigin(name, each) if (name := template_named_in(each)) else each for each in loaded.documents]
    )


def plain_environment(
    inventory: Inventory,
    plain: Sequence[Loaded],
    context: ContextFiles,
    settings: Settings,
    *,
    is_whole: bool = False,
    unseen: Sequence[Home] = (),
) -> Environment:
    unreported = set(context.manifests)
    reported: list[Entry] = []
    objects: list[KubeObject] = []
    context_objects: list[KubeObject] = []
    for loaded in plain:
        entries = _entries(loaded)
        own = {entry.obj: entry for entry in entries if entry.obj}
        objects += own
        inventory.entry_of |= own
        inventory.troubles += loaded.troubles
        inventory.unreadable += [loaded.name] if loaded.troubles and not entries else []
        if loaded.name in unreported:
            context_objects += own
        else:
            reported += entries
            inventory.not_checked += loaded.not_checked
            inventory.files.update([loaded.name] if entries else [])
        if loaded.name in context.schemas:  # They get no findings, so a broken one would pass for a missing one.
            broken = ((entry, error) for entry in entries for error in entry.errors if error.kind == "syntax")
            inventory.troubles += (
                f"cannot read {loaded.name}:{entry.locate_error(error).line}: {error.message}"
                for entry, error in broken
            )
    blind_spots = [*unseen, *(home_of(loaded.name) for loaded in plain if loaded.has_blind_spot)]
    scope = Scope(
        objects,
        settings.kube_version,
        is_whole=is_whole,
        blind_spots=blind_spots,
        context=context_objects,
        custom_workloads=settings.custom_workloads,
    )
    return Environment(None, scope, reported, JsonSchemas(settings.workspace, context.json_schemas))
