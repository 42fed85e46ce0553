"""Tells a template that was never rendered from YAML that is simply broken."""

import re

from k8slint.parsing.faults import BrokenError
from k8slint.parsing.values import build

_ACTION = r"\{\{.*?\}\}|\{%.*?%\}|<%.*?%>|%\{.*?\}|\$\{.*?\}"
_CONTROL_LINE = rf"(?m)^[ \t]*(?:(?:{_ACTION})[ \t]*)+\r?$"


def is_template(text: str, broken_at: int) -> bool:
    """Whether template syntax explains the break. Alert rules hold `{{ }}` too, but inside strings."""
    line_start = text.rfind("\n", 0, broken_at) + 1
    if re.match(r"[ \t]*(?:\{\{|\{%|<%|%\{)", text[line_start : line_start + 500]):
        return True
    if any(len(line) > 10_000 for line in text.split("\n")):
        return False  # The patterns below are quadratic in a line's length.
    filled = re.sub(_ACTION, "x", re.sub(_CONTROL_LINE, "", text))
    if filled == text:
        return False
    try:
        build(filled)
    except BrokenError as error:
        # Branches of a template need not add up to YAML, so getting further than before is enough.
        return filled.count("\n", 0, error.offset) > text.count("\n", 0, broken_at)
    return True
