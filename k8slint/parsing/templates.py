"""Tells a template that was never rendered from YAML that is simply broken."""

import re

from k8slint.parsing.faults import BrokenError
from k8slint.parsing.values import build

# An action that is never closed takes the rest of its line, which is thus searched once, not from each opening.
_ACTION = r"(\{\{.*?\}\}|\{%.*?%\}|<%.*?%>|[%$]\{.*?\})|(?:\{[{%]|<%|[%$]\{).*"
_STAND_IN = "\0"
_CONTROL_LINE = rf"(?m)^[ \t]*{_STAND_IN}[ \t{_STAND_IN}]*\r?$"


def is_template(text: str, broken_at: int) -> bool:
    """Whether template syntax explains the break. Alert rules hold `{{ }}` too, but inside strings."""
    line_start = text.rfind("\n", 0, broken_at) + 1
    if re.match(r"[ \t]*(?:\{\{|\{%|<%|%\{)", text[line_start : line_start + 500]):
        return True
    marked = re.sub(_ACTION, lambda action: _STAND_IN if action[1] else action[0], text)
    if marked == text or _STAND_IN in text:
        return False
    filled = re.sub(_CONTROL_LINE, "", marked).replace(_STAND_IN, "x")
    try:
        build(filled)
    except BrokenError as error:
        # Branches of a template need not add up to YAML, so getting further than before is enough.
        return filled.count("\n", 0, error.offset) > text.count("\n", 0, broken_at)
    return True
