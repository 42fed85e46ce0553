"""libyaml's event stream, and its complaints in plain words."""

from __future__ import annotations

import re
from collections.abc import Callable
from contextlib import suppress

import yaml

from k8slint.hints import Any
from k8slint.parsing.errors import MAX_DEPTH, BrokenError

_Parser: Any = yaml._yaml.CParser if yaml.__with_libyaml__ else yaml.BaseLoader

_CURES = {
    "mapping values are not allowed": "Check the indentation, and quote any value that holds `: `.",
    "cannot start any token": "Indent with spaces, not tabs, and quote a value that starts with @, % or `.",
    "tab character": "Indent with spaces, not tabs.",
    "expected key": "Check the indentation and the quotes of this line and the one above.",
    "expected '-' indicator": "Check the indentation of this line.",
    "expected ':'": "A key needs a colon and a space after it.",
    "unknown escape": "Use single quotes, or double the backslash.",
    "alphabetic or numeric": "Quote a value that starts with * or &.",
    "end of stream": "A quote is not closed.",
}
_STRAYS = {
    r"^(<{7}|={7}|>{7})\s": "this line is left from a merge conflict. Resolve it.",
    r"^(```)": "this line is a Markdown fence. Remove it.",
    r"^ *(?:- +)?(?:[\w./-]+:|-)?(\xa0)": "this is a no-break space, which only looks like a space. Replace it.",
}
# With these, libyaml notices the fault lines later, and the place to edit is where the token began.
_NOTICED_LATE = ("expected ':'", "end of stream", "document indicator", "expected ',' or")


def event_reader(text: str) -> Callable[[], Any]:
    """A function that returns the next event each time it is called."""
    reader: Callable[[], Any] = _Parser(text).get_event
    return reader


def count_nodes(text: str, most: int) -> int:
    """A collection counts twice. It stops past `most`, and where the text is broken or nested too deeply."""
    next_event = event_reader(text)
    count = depth = 0
    with suppress(yaml.YAMLError):
        while count <= most and depth <= MAX_DEPTH and (event := next_event()):
            count += 1
            depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
    return count


def broken(error: yaml.YAMLError, text: str) -> BrokenError:
    """Restates a parser error. No text of the document is quoted, since it may be a Secret."""
    if not isinstance(error, yaml.MarkedYAMLError):
        found = yaml.reader.Reader.NON_PRINTABLE.search(text)
        character = f"U+{ord(found[0]):04X}" if found else "that it holds"
        cure = "Save the file as UTF-8." if "\0" in text else "Remove it."
        return BrokenError(found.start() if found else 0, f"the control character {character} is not allowed. {cure}")
    problem = error.problem or "it cannot be read"
    late = error.context_mark and any(words in problem for words in _NOTICED_LATE)
    mark = error.context_mark if late else error.problem_mark
    offset = min(mark.index, max(len(text.rstrip()) - 1, 0)) if mark else 0
    if stray := _stray_text(text, offset):
        return stray
    cure = next((f" {cure}" for words, cure in _CURES.items() if words in problem), "")
    return BrokenError(offset, f"{problem}.{cure}")


def _stray_text(text: str, broken_at: int) -> BrokenError | None:
    """What pasting and merging leave behind. libyaml's own words for these mislead, and it may be a line late."""
    this_line = text.rfind("\n", 0, broken_at) + 1
    start = text.rfind("\n", 0, max(this_line - 1, 0)) + 1
    end = text.find("\n", broken_at) + 1 or len(text)
    for pattern, message in _STRAYS.items():
        if found := re.compile(pattern, re.MULTILINE).search(text, start, end):
            return BrokenError(found.start(1), message)
    return None
