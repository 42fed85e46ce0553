"""`k8slint environments` as text and as JSON."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from k8slint.kube.wording import counted
from k8slint.report.escaping import log_text, printable, style
from k8slint.report.json_output import render_document
from k8slint.summaries import EnvironmentsResult, EnvironmentSummary, RenderSummary

_MOST_GAPS = 15


def render_json(result: EnvironmentsResult) -> str:
    return render_document(
        result, {"environments": result.environments}, {"undeployed_objects": result.undeployed_objects}
    )


def render_text(result: EnvironmentsResult, *, tree: bool, verbose: bool) -> str:
    if not result.environments:
        return "No environment was found. They come from Flux, from Argo CD, or from `environments` in the config.\n"
    lines = [line for each in result.environments for line in _environment(each, tree, verbose)]
    rest = (
        f" No environment deploys {counted(result.undeployed_objects, 'other object')}."
        if result.undeployed_objects
        else ""
    )
    return log_text([*lines, f"{counted(len(result.environments), 'environment')}.{rest}"])


def _environment(environment: EnvironmentSummary, tree: bool, verbose: bool) -> Iterator[str]:
    counts = f"{counted(environment.objects, 'object')}, {counted(environment.workloads, 'workload')}"
    yield f"{style(printable(environment.name), bold=True)}: {counts}"
    yield from (
        _tree(environment.renders, "  ") if tree else (printable(f"  From `{root}`") for root in environment.roots)
    )
    gaps = environment.not_checked
    shown = gaps if verbose or len(gaps) <= _MOST_GAPS + 1 else gaps[:_MOST_GAPS]
    yield from ["  Not seen:"] if gaps else []
    yield from (printable(f"    {gap.file}: {gap.reason.removesuffix('.')}.") for gap in shown)
    yield from [f"    And {len(gaps) - len(shown)} more (--verbose lists them)."] if len(shown) < len(gaps) else []
    yield ""


def _tree(renders: Sequence[RenderSummary], margin: str) -> Iterator[str]:
    for render in renders:
        is_last = render is renders[-1]
        outcome = "not rendered" if render.objects is None else counted(render.objects, "object")
        folder = "" if render.folder in render.name else f"{render.folder}, "
        yield printable(f"{margin}{'`-' if is_last else '|-'} {render.name} ({folder}{outcome})")
        yield from _tree(render.renders, margin + ("   " if is_last else "|  "))
