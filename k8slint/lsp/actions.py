"""Code actions: a finding's fix, all safe fixes, a suppression, and what the file renders to."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from itertools import accumulate

from lsprotocol import types

from k8slint.engine.suppression import UNUSED
from k8slint.fixes.drafts import FileChange
from k8slint.fixes.planning import plan_fixes
from k8slint.fixes.rounds import repair
from k8slint.hints import NamedTuple
from k8slint.lsp.analysis import Analysis
from k8slint.lsp.diagnostics import findings_in
from k8slint.lsp.previews import environments_of
from k8slint.parsing.encoding import decode
from k8slint.parsing.source import Source
from k8slint.results import Finding

RENDER, LIST_ENVIRONMENTS = "k8slint.render", "k8slint.environments"
_QUICK_FIX, _FIX_ALL, _PREVIEW = "quickfix", "source.fixAll.k8slint", "source.k8slint.render"
KINDS = (_QUICK_FIX, _FIX_ALL, _PREVIEW)
_REASON = "TODO: say why"


class Abilities(NamedTuple):
    resolves_edits: bool
    """The editor asks for an action's edit when it is chosen. That matters, since a fix is tried in a render first."""
    has_snippets: bool


def code_actions(
    analysis: Analysis, file: str, params: types.CodeActionParams, editor: Abilities
) -> list[types.CodeAction]:
    only = params.context.only
    offers = [
        action
        for action in _offers(analysis, file, params, editor)
        if not only or any(f"{action.kind}.".startswith(f"{getattr(kind, 'value', kind)}.") for kind in only)
    ]
    if editor.resolves_edits:
        return offers
    complete = (resolved(analysis, file, action) if action.data else action for action in offers)
    return [action for action in complete if not action.disabled]


def _offers(
    analysis: Analysis, file: str, params: types.CodeActionParams, editor: Abilities
) -> Iterator[types.CodeAction]:
    uri, findings = params.text_document.uri, list(findings_in(analysis, file))
    lines = range(params.range.start.line, params.range.end.line + 1)
    here = [(finding, diagnostic) for _, finding, diagnostic in findings if diagnostic.range.start.line in lines]
    for finding, diagnostic in here:
        if fix := finding.fix:
            title = fix.description if fix.safe else f"{fix.description} (changes how it runs)"
            data = {"uri": uri, "fingerprint": finding.fingerprint}
            yield types.CodeAction(title, _QUICK_FIX, [diagnostic], is_preferred=fix.safe, data=data)
    for finding, diagnostic in {(finding.rule, finding.line): (finding, each) for finding, each in here}.values():
        if finding.line and finding.rule != UNUSED and not file.lower().endswith(".json"):
            edit = _suppression(analysis, file, finding, editor)
            yield types.CodeAction(f"Suppress {finding.rule} here, with a reason", _QUICK_FIX, [diagnostic], edit=edit)
    if any(finding.fix and finding.fix.safe for _, finding, _ in findings):
        yield types.CodeAction("Fix all: make k8slint's safe fixes in this file", _FIX_ALL, data={"uri": uri})
    if any(entry.render for _, entry in analysis.entries(file)):
        for names in [[name] for name in environments_of(analysis, file)] or [[]]:
            title = " in ".join(["Show what this file renders to", *names])
            yield types.CodeAction(title, _PREVIEW, command=types.Command(title, RENDER, arguments=[uri, *names]))


def resolved(analysis: Analysis, file: str, action: types.CodeAction) -> types.CodeAction:
    """With its edit, or disabled with the reason why the fix cannot be made."""
    if fingerprint := (action.data or {}).get("fingerprint"):
        changes, reasons = _one_fix(analysis, file, fingerprint)
    else:
        paths = analysis.view(file).paths
        repaired = repair(analysis.session, paths, analysis.settings, unsafe=False, write=False, only_in=file)
        changes, reasons = repaired.changes, [reason for _, reason in repaired.summary.refused]
    if unparsed := [change.file for change in changes if change.file in analysis.unparsed]:
        changes, reasons = [], [f"{unparsed[0]} is not valid YAML"]
    if changes:
        edits = {analysis.positions.uri(change.file): _text_edits(analysis, change) for change in changes}
        action.edit = types.WorkspaceEdit(changes=edits)
    else:
        action.disabled = types.CodeActionDisabled(f"Not fixed: {next(iter(reasons), 'the finding is gone')}.")
    return action


def _one_fix(analysis: Analysis, file: str, fingerprint: str) -> tuple[list[FileChange], list[str]]:
    """Each object that has the finding must ask for the fix, or the change to it would count as a side effect."""
    lint = analysis.lint(file)
    chosen = [lint.located[index] for index, each, _ in findings_in(analysis, file) if each.fingerprint == fingerprint]
    keys = {(each.problem.rule, each.location[:3], each.problem.path[-2:]) for each in chosen}
    requests = [
        (each.entry, each.problem.fix)
        for each in lint.with_repeats
        if each.problem.fix and (each.problem.rule, each.location[:3], each.problem.path[-2:]) in keys
    ]
    plan = plan_fixes(requests, analysis.view(file), analysis.session, analysis.settings)
    return plan.changes, [declined.reason for declined in plan.refused]


def _text_edits(analysis: Analysis, change: FileChange) -> Sequence[types.TextEdit]:
    """Only the lines that differ, so that the cursor and the marks stay where they are."""
    source = Source(change.file, decode(change.before))
    before, after = source.text.splitlines(keepends=True), decode(change.after).splitlines(keepends=True)
    starts = [0, *accumulate(map(len, before))]
    return [
        types.TextEdit(analysis.positions.span(source, starts[first], starts[last]), "".join(after[start:end]))
        for tag, first, last, start, end in SequenceMatcher(None, before, after).get_opcodes()
        if tag != "equal"
    ]


def _suppression(analysis: Analysis, file: str, finding: Finding, editor: Abilities) -> types.WorkspaceEdit:
    source, number = analysis.workspace.source(file), finding.line or 1
    while number > 1 and source.line(number).lstrip().startswith("{{"):  # A comment covers the key below it.
        number -= 1
    line, start = source.line(number), source.offset(number)
    comment = f"{line[: len(line) - len(line.lstrip())]}# k8slint: ignore[{finding.rule}] "
    ending = "\r\n" if "\r\n" in source.text else "\n"
    uri, span = analysis.positions.uri(file), analysis.positions.span(source, start, start)
    if not editor.has_snippets:
        return types.WorkspaceEdit(changes={uri: [types.TextEdit(span, f"{comment}{_REASON}{ending}")]})
    snippet = types.SnippetTextEdit(span, types.StringValue(value=f"{comment}${{1:{_REASON}}}{ending}"))
    document = types.OptionalVersionedTextDocumentIdentifier(uri, analysis.positions.open_files[file].version)
    return types.WorkspaceEdit(document_changes=[types.TextDocumentEdit(document, [snippet])])
