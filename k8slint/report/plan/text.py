"""A plan for the terminal and as Markdown: the same blocks, laid out in two ways."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from itertools import islice

from k8slint.capacity.records import ClusterPlan, NodePlan, PlanResult, QuotaLine
from k8slint.hints import NamedTuple
from k8slint.kube.wording import in_namespace, location
from k8slint.report.amounts import roughly
from k8slint.report.escaping import log_text, markdown, style
from k8slint.report.plan import phrases
from k8slint.report.summary import unchecked_summary
from k8slint.report.tables import Cell, heading, markdown_table, paragraph, text_table

_MOST_NODES = 20
_MOST_NODES_IN_DETAIL = 3
_MOST_PODS = 15
_MOST_TROUBLES = 10
_BLOCKS, _ASCII_BLOCKS = "█░", "#."


class _Heading(NamedTuple):
    text: str


class _Headline(NamedTuple):
    text: str
    is_good: bool


class _Item(NamedTuple):
    subject: str
    text: str


class _Table(NamedTuple):
    headers: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    right: Collection[str] = ()


_Block = _Headline | _Heading | _Item | _Table | str


def render_text(result: PlanResult, *, verbose: bool = False, has_blocks: bool = True) -> str:
    """Without `has_blocks` the bars are ASCII, for a terminal whose encoding has nothing better."""
    lines: list[str] = []
    is_first_below = follows_prose = False
    for block in _blocks(result, verbose, _BLOCKS if has_blocks else _ASCII_BLOCKS):
        match block:
            case _Headline(text, is_good):
                lines += [""] if lines else []
                lines += [style(line, bold=True, fg="green" if is_good else "red") for line in paragraph(text)]
            case _Heading(text):
                lines += ["", *heading(text)]
            case _Item(subject, text):
                lines += [""] if follows_prose else []
                lines += [*paragraph(subject, indent=2), *paragraph(text, indent=4)]
            case _Table(headers, rows, right):
                lines += text_table(headers, rows, right=right, indent=2)
            case str():
                if not is_first_below:
                    lines.append("")
                lines += paragraph(block, indent=2)
        is_first_below = isinstance(block, (_Heading, _Headline))
        follows_prose = isinstance(block, str)
    if unchecked := unchecked_summary(result.not_checked, verbose=verbose):
        lines += ["", *unchecked]
    return log_text(lines)


def render_markdown(result: PlanResult, *, verbose: bool = False) -> str:
    parts = []
    for block in _blocks(result, verbose, _BLOCKS):
        match block:
            case _Headline(text, _):
                parts.append(f"## {markdown(text)}")
            case _Heading(text):
                parts.append(f"### {markdown(text)}")
            case _Item(subject, text):
                parts.append(f"- **{markdown(subject)}**: {markdown(text)}")
            case _Table(headers, rows, right):
                parts.append("\n".join(markdown_table(headers, rows, right=right)))
            case str():
                parts.append(markdown(block))
    unchecked = (markdown(line.strip()) for line in unchecked_summary(result.not_checked, verbose=verbose))
    return "\n\n".join([*parts, *unchecked]) + "\n"


def _blocks(result: PlanResult, verbose: bool, glyphs: str) -> Iterator[_Block]:
    yield _Headline(phrases.headline(result), result.passes and result.is_complete)
    for plan in result.plans:
        if len(result.plans) > 1:
            yield _Headline(f"In {phrases.environment(plan)}: {phrases.verdict(plan)}", plan.passes)
        elif not result.is_complete:
            yield f"For the rest: {phrases.verdict(plan)}"
        yield from _Outline(plan, verbose, glyphs).blocks()


class _Outline(NamedTuple):
    plan: ClusterPlan
    verbose: bool
    glyphs: str

    def blocks(self) -> Iterator[_Block]:
        plan = self.plan
        at_rest, *what_ifs = scenarios = phrases.scenarios(plan)
        yield from phrases.qualifiers(plan, most=max(5, len(plan.uncounted) * self.verbose))
        yield from self._items(phrases.troubles(at_rest, plan, is_brief=not self.verbose))
        if plan.nodes or what_ifs:
            yield _Heading("What if")
            rows = [
                (phrases.title(each), f"{each.pods:,}", phrases.outcome(each, plan), phrases.nodes_needed(each))
                for each in scenarios
            ]
            yield _without_empty_columns(_Table(("Scenario", "Pods", "Result", "Nodes needed"), rows, ("Pods",)))
        if plan.candidates:
            yield _Heading(phrases.candidates_title(plan))
            shapes = _Table(phrases.CANDIDATE_HEADERS, list(phrases.candidate_rows(plan)), ("Nodes", "Cost"))
            yield _without_empty_columns(shapes)
            yield from self._items(phrases.candidate_troubles(plan, is_brief=not self.verbose))
        for scenario in what_ifs:
            if troubles := list(self._items(phrases.troubles(scenario, plan, is_brief=not self.verbose))):
                yield from (_Heading(phrases.title(scenario)), *troubles)
        yield from self._casualties()
        if plan.nodes:
            yield from self._nodes()
        if plan.namespaces:
            yield from self._namespaces()
        if plan.workloads and self.verbose:
            yield _Heading("Workloads, as applied / at the peak")
            rows_of = [(phrases.workload(each), *map(" / ".join, phrases.figures(each)[:3])) for each in plan.workloads]
            yield _Table(("Workload", *phrases.SUM_HEADERS[:3]), rows_of)
        if notes := phrases.notes(plan):
            yield _Heading("Notes")
            yield from notes

    def _items(self, troubles: Iterator[tuple[str, str]]) -> Iterator[_Block]:
        yield from (_Item(*trouble) for trouble in islice(troubles, None if self.verbose else _MOST_TROUBLES))
        if rest := sum(1 for _ in troubles):
            yield f"And {rest:,} more (--verbose lists them)."

    def _casualties(self) -> Iterator[_Block]:
        for title, rows in phrases.casualties(self.plan):
            shown = rows if self.verbose else rows[:_MOST_TROUBLES]
            yield from (_Heading(title), _Table(phrases.CASUALTY_HEADERS, shown))
            if rest := len(rows) - len(shown):
                yield f"And {rest:,} more (--verbose lists them)."

    def _nodes(self) -> Iterator[_Block]:
        nodes = self.plan.nodes
        fullest = sorted(nodes, key=lambda node: -max(load.share for load in phrases.loads(node)))
        shown = nodes if self.verbose or len(nodes) <= _MOST_NODES else fullest[:_MOST_NODES]
        yield _Heading("Nodes" if shown is nodes else f"The {len(shown)} fullest of {len(nodes):,} nodes")
        rows = [
            ("" if index else node.name, load.name, self._bar(load.share, 20), load.amounts, load.limits)
            for node in shown
            for index, load in enumerate(phrases.loads(node))
        ]
        yield _Table(("Node", "Resource", "Requested", "Of allocatable", "Limits"), rows)
        busy = [node for node in (nodes if self.verbose else fullest) if node.pods]
        detailed = busy if self.verbose else busy[:_MOST_NODES_IN_DETAIL]
        for node in detailed:
            yield _Heading(f"Under pressure: {node.name}")
            pods = list(islice(_pressure_rows(node), None if self.verbose else _MOST_PODS))
            if rest := len(node.pods) - len(pods):
                pods.append(("", f"and {rest:,} more", "", "", ""))
            yield _Table(("Evicted", "Pod", "QoS", "Memory", "CPU when all are busy"), pods)
        if detailed:
            is_cut = len(busy) > len(detailed) or any(len(node.pods) > _MOST_PODS for node in detailed)
            yield phrases.PRESSURE + (" --verbose shows every node and pod." if is_cut and not self.verbose else "")

    def _namespaces(self) -> Iterator[_Block]:
        yield _Heading("Namespaces, as applied / at the peak")
        sums = [
            *((phrases.namespace_name(each), each) for each in self.plan.namespaces),
            *phrases.total_rows(self.plan),
        ]
        rows = [(name, *map(" / ".join, phrases.figures(each))) for name, each in sums]
        yield from (_Table(("Namespace", *phrases.SUM_HEADERS), rows), phrases.PEAK)
        for namespace in self.plan.namespaces:
            for quota in namespace.quotas:
                where = in_namespace(namespace.name)
                yield _Heading(f"ResourceQuota/{quota.name}{where} ({location(quota.file, quota.line)})")
                lines = [self._quota_row(line) for line in quota.resources]
                yield _Table(("Resource", "Hard", "As applied", "Headroom", "At the peak", "Headroom"), lines)

    def _quota_row(self, line: QuotaLine) -> Sequence[Cell]:
        cells = [line.resource, roughly(line.resource, line.hard)]
        for used, left in ((line.used, line.headroom), (line.peak, line.peak_headroom)):
            cells += [self._bar(phrases.quota_share(line, used), 10), phrases.headroom(line.resource, left)]
        return cells

    def _bar(self, share: float, width: int) -> str:
        filled = min(width, round(share * width))
        return f"{self.glyphs[0] * filled}{self.glyphs[1] * (width - filled)} {share:4.0%}"


def _without_empty_columns(table: _Table) -> _Table:
    kept = [index for index in range(len(table.headers)) if any(row[index] for row in table.rows)]
    headers, *rows = ([row[index] for index in kept] for row in (table.headers, *table.rows))
    return _Table([str(header) for header in headers], rows, table.right)


def _pressure_rows(node: NodePlan) -> Iterator[Sequence[Cell]]:
    for pod, turn, reason in phrases.in_eviction_order(node):
        name = f"{pod.namespace}/{pod.name}" if pod.namespace else pod.name
        yield turn, name + (f" x{pod.count:,}" if pod.count > 1 else ""), pod.qos_class, reason, phrases.cpu_shares(pod)
