"""Turns the error of a failed render into problems on the lines to edit."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress

from k8slint.errors import K8slintError
from k8slint.kube.paths import format_path
from k8slint.kube.problems import Problem
from k8slint.kube.wording import quoted
from k8slint.parsing.source import Source
from k8slint.sources.helm.charts import Chart
from k8slint.sources.helm.locations import at_line, at_value
from k8slint.sources.helm.trace.evaluation import Evaluation, Refusal, TooLongError
from k8slint.sources.helm.trace.marks import ANCHOR
from k8slint.sources.helm.trace.origin import file_of
from k8slint.sources.helm.trace.syntax import ACTION, prints
from k8slint.sources.helm.trace.templates import Template, TemplateOffset, Templates
from k8slint.sources.helm.values import Values
from k8slint.sources.origins import INSIDE, FileOrigin, Location, Written, documents_in, location_at
from k8slint.workspace.views import Snapshot

_LONGEST_CAUSE = 300
_TEMPLATE_LINE = re.compile(r"([^\s\"(]+/templates/[^\n:\"]+):(\d+)")
_PRINTS_LINES = re.compile(r"\b(?:toYaml|n?indent|include|template|tpl)\b")

OutputOf = Callable[[str], str]
"""Gives what the template of this name prints, with marks."""


def unreadable_values(
    workspace: Snapshot, chart: Chart, texts: Sequence[Source | Written]
) -> Iterator[tuple[Written, Problem]]:
    """`texts` are values files, and strings that hold values."""
    for text in texts:
        source = text if isinstance(text, Source) else Source("", text.text())
        for number, origin in enumerate(documents_in(source)):
            if fault := _fault_of(origin):
                offset, cause = fault
                location = location_at(source, offset, 1)
                if isinstance(text, Written):
                    location = _in_string(workspace, text, number, source.line(source.position(offset)[0]))
                message = f"Helm cannot read these values, and refuses the release: {cause}"
                # With no value to look at, nothing can tell whether the line holds a secret.
                yield at_line(chart, location._replace(excerpt=None)), Problem("invalid-values", (), message)


def _fault_of(origin: FileOrigin) -> tuple[int, str] | None:
    document = origin.document
    if document.is_broken:
        return document.errors[0].offset, document.errors[0].message
    if not isinstance(document.value, dict):
        return origin.source.tree(document).root.start, "they must be a mapping of keys to values."
    return None


def _in_string(workspace: Snapshot, string: Written, number: int, line: str) -> Location:
    """`line` is that of the fault, in the string's document of this number. A file or a block scalar has it too."""
    with suppress(KeyError, K8slintError):  # An alias may lack its anchor.
        start = string.below(f"{INSIDE}{number}").locate()
        source = workspace.source(start.file)
        for each, text in enumerate(source.text.split("\n"), 1):
            if each >= (start.line or 1) and text.strip() == line.strip():
                return _whole_line(source, each)
    return string.locate()


def template_problem(
    error: str, chart: Chart, templates: Templates, values: Values, output_of: OutputOf
) -> tuple[Written, Problem] | None:
    """For `required` and `fail`, an action that goes wrong, and output that is not YAML."""
    if found := re.search(r"YAML parse error on (.+?): (?:error converting YAML to JSON: yaml: )?(.*)", error):
        if (template := _template_named(found[1], chart, templates)) is None:
            return None
        location = _line_of_broken_yaml(output_of(found[1]), templates) or Location(template.source.name, 1)
        cause = _sentence(re.sub(r"^line \d+: ", "", found[2]))
        message = f"This renders text that Helm cannot read as a manifest, so it refuses the release: {cause}"
        return at_line(chart, location), Problem("broken-chart", (), message)
    lines = [(each, _template_named(each[1], chart, templates)) for each in _TEMPLATE_LINE.finditer(error)]
    known = [(each, template) for each, template in lines if template]
    if not known:
        return None
    if refused := re.search(r"(?s)execution error at \(.*?:\d+:\d+\): (.*)", error):
        name, template = known[0]
        outermost = _whole_line(template.source, int(name[2]))
        return _refusal_problem(refused[1].strip(), name[1], outermost, chart, templates, values)
    name, template = known[-1]
    cause = _sentence(re.split(r">:\s+|\): ", error[name.end() :])[-1])
    message = f"Helm cannot {'parse' if 'parse error at' in error else 'run'} this, so it refuses the release: {cause}"
    if "nil pointer evaluating" in cause and (use := re.search(r"at <\S*\.Values\.(\S+)\.\w+>:\s+nil pointer", error)):
        message = f"This reads a key below {quoted(use[1])}, which is not set, so Helm refuses the release."
    return at_line(chart, _whole_line(template.source, int(name[2]))), Problem("broken-chart", (), message)


def _template_named(name: str, chart: Chart, templates: Templates) -> Template | None:
    member, path, _ = file_of(chart, name)
    return templates.by_file.get((member, path)) or (Template(member, path, -1) if path in member.files else None)


def _whole_line(source: Source, line: int) -> Location:
    line = max(1, min(line, source.position(len(source.text.rstrip()))[0]))
    text = source.line(line)
    return location_at(source, source.offset(line, len(text) - len(text.lstrip()) + 1), len(text))


def _sentence(text: str) -> str:
    words = " ".join(text.split())
    return f"{words[:_LONGEST_CAUSE]}..." if len(words) > _LONGEST_CAUSE else words.rstrip(".!") + "."


def _refusal_problem(
    text: str, name: str, outermost: Location, chart: Chart, templates: Templates, values: Values
) -> tuple[Written, Problem]:
    """Helm names the line that includes a helper. Our own walk finds the `required` or `fail` itself, and its value."""
    message = f"The chart refuses the release: {_sentence(text)}"
    template, scope = _template_named(name, chart, templates), values.root.get(*file_of(chart, name)[2])
    evaluation = Evaluation(templates, values)
    if template and scope:
        with suppress(TooLongError, RecursionError):
            evaluation.run(template, scope)
    alike = [each for each in evaluation.refusals if _may_say(each, text)]
    refusal = next((each for each in alike if each.is_certain), alike[0] if alike else None)
    if refusal is None:
        return at_line(chart, outermost), Problem("invalid-values", (), message)
    source = refusal.position.template.source
    cause = location_at(source, refusal.position.offset, len(source.text))
    if not refusal.values:
        return at_line(chart, cause), Problem("invalid-values", (), message)
    named = [value for value in refusal.values if str(values.key_of[value][-1]) in text]
    value = (named or refusal.values)[-1]
    key, is_unset = values.key_of[value], value.value in (None, "", {}, [])
    message += f" {'Set' if is_unset else 'Check'} {quoted(format_path(key))}."
    return at_value(chart, values, key, is_unset=is_unset, cause=cause), Problem("invalid-values", key, message)


def _may_say(refusal: Refusal, text: str) -> bool:
    """By the words of its message, as far as they are known."""
    words = max(re.split(r"%[-+#\d.]*[a-zA-Z]", refusal.message), key=len).strip()
    return words in text


def _line_of_broken_yaml(output: str, templates: Templates) -> Location | None:
    """The marks in the output lead back from the line at which the parser gives up."""
    source = Source("", output)
    faults = (_fault_of(origin) for origin in documents_in(source))
    if (fault := next(filter(None, faults), None)) is None:
        return None
    line = source.position(min(fault[0], len(source.text.rstrip())))[0]
    start, text = source.offset(line), source.line(line)
    marks = [each for each in ANCHOR.finditer(source.text, 0, start + len(text)) if _position(each, templates)]
    if not marks:
        return None
    if marks[-1].start() >= start and len(marks) > 1:
        # The parser often gives up on a sound line, because an action has printed lines above it at another depth.
        between = source.text[marks[-2].end() : start].splitlines()[1:]
        above, own = (_position(mark, templates) for mark in marks[-2:])
        # Or on the first line of a helper, which is included at the wrong depth.
        is_included = above and own and own.template is not above.template and _is_sound(text)
        is_misplaced = is_included or any(map(str.strip, between))
        if is_misplaced and above and (action := _action_after(above, prints_lines=True)):
            return action
    if not (position := _position(marks[-1], templates)):
        return None
    template = position.template
    first = template.source.position(position.offset)[0]
    if marks[-1].start() < start:
        rest = template.source.text[position.offset : _next_mark(position)].split("\n")
        written = (number for number, each in enumerate(rest) if each.strip() == text.strip())
        if (number := next(written, None)) is not None:
            return _whole_line(template.source, first + number)
        return (
            _action_after(position, prints_lines=True) or _action_after(position) or _whole_line(template.source, first)
        )
    return _whole_line(template.source, first)


def _is_sound(line: str) -> bool:
    return not any(origin.document.is_broken for origin in documents_in(Source("", line)))


def _position(anchor: re.Match[str], templates: Templates) -> TemplateOffset | None:
    return templates.position_of((int(anchor[1]), int(anchor[2])))


def _next_mark(position: TemplateOffset) -> int:
    end = len(position.template.source.text)
    return next((mark.offset for mark in position.template.marks_between(position.offset + 1, end)), end)


def _action_after(position: TemplateOffset, *, prints_lines: bool = False) -> Location | None:
    """The first that prints, up to the next mark."""
    source = position.template.source
    for action in ACTION.finditer(source.text, position.offset, _next_mark(position)):
        if prints(action) and (not prints_lines or _PRINTS_LINES.search(action[2])):
            return location_at(source, action.start(), len(action[0]))
    return None
