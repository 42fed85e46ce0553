"""What to say of the place under the pointer."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator

from lsprotocol import types

from k8slint.catalogue import Rule, page_of
from k8slint.engine.inventory import Environment
from k8slint.kube import cgroups
from k8slint.kube.paths import FieldPath, format_path
from k8slint.kube.quantity import GI, LARGEST, MI, UNIT, is_bytes, parse_quantity, whole_units
from k8slint.kube.wording import counted, listed, location, milliseconds
from k8slint.lsp.analysis import Analysis
from k8slint.lsp.diagnostics import findings_in
from k8slint.lsp.landings import Field, Landing, field_at, landings, patched, uses
from k8slint.report.escaping import markdown, markdown_code
from k8slint.sources.origins import FileOrigin, Location

_MOST_LINES = 12
_MEMORY_EFFECTS = {
    "requests": "The scheduler reserves that much on the node.",
    "limits": "It becomes `memory.max`, above which the kernel kills the process.",
}


def hover(analysis: Analysis, file: str, position: types.Position) -> types.Hover | None:
    sections = []
    source = analysis.workspace.source(file)
    field = field_at(source, analysis.positions.offset(source, position))
    if field and any(analysis.entries(file)):
        found = landings(analysis, file, field)
        paths = (field.at.path, *(each.path for each in found if field.is_at(each.location)))
        meanings = (_meaning(path, field.at.value) for path in paths)
        sections += [*filter(None, dict.fromkeys(meanings)), _by_environment(_fates(analysis, file, field, found))]
    findings = findings_in(analysis, file)
    rules = {finding.rule: None for _, finding, each in findings if each.range.start <= position <= each.range.end}
    sections += (_page(analysis.settings.catalogue.rules[rule]) for rule in rules)
    text = "\n\n---\n\n".join(filter(None, sections))
    return types.Hover(types.MarkupContent(types.MarkupKind.Markdown, text)) if text else None


def _page(rule: Rule) -> str:
    """With smaller headings, and without the links that lead nowhere from a hover."""
    page = re.sub(r"\[([^\]]+)\]\((?!https?:)[^)]+\)", r"\1", page_of(rule))
    return f"##{page}".replace("\n## ", "\n#### ")


def _meaning(path: FieldPath, value: object) -> str:
    """Of a quantity: its amount in plain units, and what the kubelet makes of a request or a limit."""
    side, resource = map(str, ("", *path)[-2:])
    try:
        amount = parse_quantity(str(value))
    except ValueError:
        return ""
    if not 0 < amount <= LARGEST or not (side in _MEMORY_EFFECTS or resource == "sizeLimit"):
        return ""
    written = markdown_code(str(value))
    if resource == "cpu":
        return f"{written} is {amount / UNIT:g} CPU. {_cpu_effect(side, amount)}"
    if not (is_bytes(resource) or resource in ("storage", "sizeLimit")):
        return ""
    size = counted(whole_units(amount), "byte")
    if amount >= MI and not str(value).endswith("i"):
        size += f", about {amount / GI:,.2f}Gi" if amount >= GI else f", about {amount / MI:.0f}Mi"
    return f"{written} is {size}. {_MEMORY_EFFECTS[side] if resource == 'memory' else ''}".rstrip()


def _cpu_effect(side: str, amount: int) -> str:
    if side == "requests":
        shares = cgroups.cpu_shares(amount)
        return f"It becomes {shares} CPU shares, or a `cpu.weight` of {cgroups.cpu_weight(shares)} under cgroup v2."
    quota = cgroups.cfs_quota_us(amount)
    period = milliseconds(cgroups.CFS_PERIOD_US)
    return f"It becomes a CFS quota of {milliseconds(quota)} in every {period}." if quota else ""


def _fates(analysis: Analysis, file: str, field: Field, found: list[Landing]) -> Iterator[tuple[Environment, str]]:
    # A HelmRelease only carries a value to the objects that matter.
    carriers = {obj for each in found if each.entry.render for obj in each.entry.render.request.carriers}
    by_field: dict[tuple[str | None, FieldPath], list[Landing]] = defaultdict(list)
    for landing in found:
        if landing.entry.obj not in carriers and not isinstance(landing.entry.origin, FileOrigin):
            by_field[landing.environment.name, landing.path].append(landing)
    for (_, path), alike in by_field.items():
        objects = listed(dict.fromkeys(markdown_code(str(each.entry.obj)) for each in alike), most=4)
        yield alike[0].environment, f"lands in {objects} at {markdown_code(format_path(path))}"
    for use in uses(analysis, file, field):
        if use.winner:
            yield use.environment, _overridden(analysis, use.winner)
    for environment, winner in patched(analysis, file, field):
        yield environment, _overridden(analysis, winner)


def _overridden(analysis: Analysis, winner: Location) -> str:
    name, link = markdown_code(location(winner.file, winner.line)), analysis.positions.link(winner)
    return f"is overridden by [{name}](<{link.uri}#L{winner.line or 1}>)" if link else f"is overridden by {name}"


def _by_environment(fates: Iterable[tuple[Environment, str]]) -> str:
    names: dict[str, dict[str, None]] = defaultdict(dict)
    for environment, fate in fates:
        names[fate] |= {f"**{markdown(environment.name)}**": None} if environment.name else {}
    lines = [f"- In {listed(own)} it {fate}" if own else f"- It {fate}" for fate, own in names.items()]
    more = len(lines) - _MOST_LINES
    return "\n".join(lines if more <= 1 else [*lines[:_MOST_LINES], f"- And {more} more"])
