"""Tables for the terminal, Markdown and CSV. Every cell is plain text, and is escaped here."""

from __future__ import annotations

import csv
import io
from collections.abc import Collection, Iterable, Sequence

from rich.cells import cell_len, chop_cells

from k8slint.report.escaping import markdown, printable, spreadsheet_cell, style

WIDTH = 100

Cell = str | int | tuple[str, ...] | None
"""None is an empty cell. The phrases of a tuple each get a line of their own on a terminal."""

_GAP = "  "
_NARROWEST = 12


def text_table(
    headers: Sequence[str], rows: Iterable[Sequence[Cell]], *, right: Collection[str] = (), indent: int = 0
) -> list[str]:
    """Lines of at most WIDTH columns: the widest columns wrap. `right` names the headers to align right.

    rich's own tables take milliseconds for each row, which is too slow for a table for each workload.
    """
    cells = [[[printable(phrase) for phrase in _phrases(cell)] for cell in row] for row in (headers, *rows)]
    widths = [max(cell_len(phrase) for cell in column for phrase in cell) for column in zip(*cells, strict=True)]
    while sum(widths) > WIDTH - indent - len(_GAP) * (len(widths) - 1) and max(widths) > _NARROWEST:
        widths[widths.index(max(widths))] = min(max(widths) - 1, WIDTH)
    lines = []
    for row in cells:
        folded = [
            [line for phrase in cell for line in _fold(phrase, width)] for cell, width in zip(row, widths, strict=True)
        ]
        for depth in range(max(map(len, folded))):
            parts = (
                _pad(column[depth] if depth < len(column) else "", width, header in right)
                for column, width, header in zip(folded, widths, headers, strict=True)
            )
            lines.append((" " * indent + _GAP.join(parts)).rstrip())
    return lines


def markdown_table(headers: Sequence[str], rows: Iterable[Sequence[Cell]], *, right: Collection[str] = ()) -> list[str]:
    rule = ["---:" if header in right else "---" for header in headers]
    body = ([markdown(", ".join(_phrases(cell))) for cell in row] for row in rows)
    return [f"| {' | '.join(row)} |" for row in (headers, rule, *body)]


def csv_table(headers: Sequence[str], rows: Iterable[Sequence[Cell]]) -> str:
    """Numbers stay numbers, negative ones too."""
    buffer = io.StringIO()
    writer = csv.writer(buffer, lineterminator="\n")
    writer.writerow(headers)
    writer.writerows([spreadsheet_cell(cell) if isinstance(cell, str) else cell for cell in row] for row in rows)
    return buffer.getvalue()


def paragraph(text: str, indent: int = 0) -> list[str]:
    """Plain text, escaped and folded to WIDTH."""
    return [" " * indent + line for line in _fold(printable(text), WIDTH - indent)]


def heading(text: str) -> list[str]:
    return [style(line, bold=True) for line in paragraph(text)]


def _phrases(cell: Cell) -> tuple[str, ...]:
    if isinstance(cell, tuple):
        return cell or ("",)
    return ("" if cell is None else str(cell),)


def _pad(text: str, width: int, to_right: bool) -> str:
    space = " " * (width - cell_len(text))
    return space + text if to_right else text + space


def _fold(text: str, width: int) -> list[str]:
    """Breaks at spaces, and inside a word only if it is too long for a line."""
    if cell_len(text) <= width:
        return [text]
    lines: list[str] = []
    for word in text.split():
        if lines and cell_len(lines[-1]) + 1 + cell_len(word) <= width:
            lines[-1] += f" {word}"
        else:
            lines += chop_cells(word, width)
    return lines
