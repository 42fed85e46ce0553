"""The file that `--save-usage` writes. It is plain CSV, so its version is a column."""

import csv
from functools import cache
from math import isnan
from typing import TextIO

from k8slint.rightsizing.usage.header import FORMAT_COLUMN
from k8slint.rightsizing.usage.series import Usage
from k8slint.rightsizing.usage.times import format_time
from k8slint.storing import replacing

FORMAT = "1"
_HEADER = ("timestamp", "namespace", "pod", "container", "cpu", "memory", "throttled", FORMAT_COLUMN)


def save_usage(usage: Usage, path: str) -> None:
    """The file is whole or as it was, since half of it would still read as usage."""
    with replacing(path) as stream:
        _write(usage, stream)


def _write(usage: Usage, stream: TextIO) -> None:
    """Cores, bytes and a share from 0 to 1, with every digit."""
    writer = csv.writer(stream, lineterminator="\n")
    writer.writerow(_HEADER)
    when = cache(format_time)
    for key in sorted(usage):
        names = [_name(name) for name in key]
        writer.writerows(
            ("" if isnan(time) else when(time), *names, *map(_number, amounts), FORMAT) for time, *amounts in usage[key]
        )


def _name(name: str) -> str:
    """No Kubernetes name starts otherwise, and a spreadsheet might run one that does as a formula."""
    return name if not name or name[0].isalnum() or name[0] == "'" else f"'{name}"


def _number(amount: float) -> str:
    return "" if isnan(amount) else repr(amount).removesuffix(".0")
