"""JUnit XML, as Jenkins and GitLab read it: a suite for each file, and a failed test for each finding."""

from __future__ import annotations

from collections import Counter
from itertools import groupby
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from k8slint.kube.wording import location
from k8slint.report.ci import details, failures, statement
from k8slint.report.escaping import printable
from k8slint.report.summary import findings_summary
from k8slint.report.text import subject
from k8slint.results import Finding, LintResult

_COUNTED = {"tests": "testcase", "failures": "failure", "errors": "error"}


def render_junit(result: LintResult) -> str:
    """The report is pure ASCII, so it survives a redirect in any shell's encoding."""
    root = Element("testsuites", name="k8slint")
    _add_run(SubElement(root, "testsuite", name="k8slint"), result)
    for file, findings in groupby(result.findings, key=lambda finding: finding.file):
        suite = SubElement(root, "testsuite", name=printable(file))
        for finding in findings:
            _add_finding(suite, finding)
    for suite in root:
        _number_namesakes(suite)
        suite.set("skipped", str(len(suite.findall("*/skipped"))))
    for element in (root, *root):
        element.attrib |= {name: str(len(element.findall(f".//{tag}"))) for name, tag in _COUNTED.items()}
    indent(root)
    # A CI runner takes `##[` for a command, even inside a line.
    document = tostring(root, encoding="us-ascii").decode().replace("##", "#&#35;")
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{document}\n'


def _add_run(suite: Element, result: LintResult) -> None:
    """There is always one test, since Jenkins fails a build whose report has none."""
    case = _add_case(suite, "everything could be checked")
    if reasons := list(failures(result)):
        SubElement(case, "error", message=reasons[0]).text = "\n".join(f"k8slint: {reason}" for reason in reasons)
    SubElement(case, "system-out").text = findings_summary(result)
    for item in result.not_checked:
        SubElement(_add_case(suite, f"not checked: {item.file}"), "skipped").text = printable(item.reason)


def _add_finding(suite: Element, finding: Finding) -> None:
    """The name has no line in it, so that a test's history outlives edits above it."""
    case = _add_case(suite, " ".join(filter(None, (finding.rule, subject(finding), finding.path))))
    failure = SubElement(case, "failure", type=finding.severity, message=printable(finding.message))
    where = printable(location(finding.file, finding.line, finding.column))
    failure.text = "\n".join([f"{where}: {statement(finding)}", *details(finding)])


def _add_case(suite: Element, name: str) -> Element:
    return SubElement(suite, "testcase", classname=suite.attrib["name"], name=printable(name))


def _number_namesakes(suite: Element) -> None:
    """GitLab keeps only one of the tests that share a name."""
    seen: Counter[str] = Counter()
    for case in suite:
        name = case.attrib["name"]
        seen[name] += 1
        if seen[name] > 1:
            case.set("name", f"{name} ({seen[name]})")
