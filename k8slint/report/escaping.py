"""Keeps text from a manifest as text, wherever it is shown. The only escape codes in a report are those of `style`."""

from __future__ import annotations

import re
from collections.abc import Iterable

_COLOUR_CODES = {"red": 31, "green": 32, "yellow": 33, "cyan": 36}


def printable(text: str) -> str:
    """One line with no control, direction or surrogate characters, so that it cannot steer a terminal."""
    if text.isprintable():
        return text
    return "".join(character if character.isprintable() else ascii(character)[1:-1] for character in text)


def style(text: str, fg: str | None = None, *, bold: bool = False, dim: bool = False) -> str:
    """As click's, which a plain run does not import."""
    codes = (fg and _COLOUR_CODES[fg], bold and 1, dim and 2)
    return "".join(f"\x1b[{code}m" for code in codes if code) + f"{text}\x1b[0m"


def unstyle(text: str) -> str:
    return re.sub(r"\x1b\[[0-?]*[ -/]*[@-~]", "", text) if "\x1b" in text else text


def log_line(text: str) -> str:
    """Defuses what CI runners take for a command: `::` at the start of a line, and `##[` or `##vso[` anywhere."""
    if text.lstrip().startswith("::"):
        text = text.replace("::", ":\\:", 1)
    return re.sub(r"##(?=\w*\[)", r"#\\#", text) if "##" in text else text


def log_text(lines: Iterable[str]) -> str:
    return "".join(f"{log_line(line)}\n" for line in lines)


def markdown(text: str) -> str:
    """Safe in a paragraph or a table cell. What stands in backticks is code, and the rest is plain text."""
    parts = re.split(r"(?<!`)`([^`]+)`(?!`)", printable(text))
    return "".join(markdown_code(part) if index % 2 else _markdown_text(part) for index, part in enumerate(parts))


def markdown_code(text: str) -> str:
    """A backtick would end a code span, and a bar would end a table's cell, so those need the HTML form."""
    text = printable(text)
    return f"`{text}`" if re.fullmatch("[^`|]+", text) else f"<code>{_markdown_text(text)}</code>"


def _markdown_text(text: str) -> str:
    """No markup, link, mention or emoji is made of it."""
    escaped = re.sub(r"[\\`*_\[\]<>|~&#$!]", r"\\\g<0>", text)
    return re.sub(r"(?<=@)|(?<=#)(?=\d)|(?<=:)(?=//|\w+:)|(?<=www)(?=\.)", "<!-- -->", escaped)


def spreadsheet_cell(text: str) -> str:
    """A leading apostrophe stops a spreadsheet from running the text as a formula."""
    text = log_line(printable(text))
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text
