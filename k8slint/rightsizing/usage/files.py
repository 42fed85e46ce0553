"""Opens usage files, and gives each to the reader of its kind."""

import codecs
import io
import sys
from collections.abc import Callable, Iterable
from typing import BinaryIO, TextIO

from k8slint.errors import K8slintError
from k8slint.kube.wording import counted
from k8slint.rightsizing.usage.series import Usage, merge
from k8slint.rightsizing.usage.table import RowError, TableReader, find_layout
from k8slint.rightsizing.usage.top import is_top_output, read_top_output

MAX_USAGE_BYTES = 1 << 30
_NOT_TEXT = {
    b"PK\x03\x04": "it is a workbook or a zip archive. Save it as CSV.",
    b"\xd0\xcf\x11\xe0": "it is a workbook. Save it as CSV.",
    b"\x1f\x8b": "it is compressed. Unpack it, or pipe it into `--usage -`.",
}


def read_usage(paths: Iterable[str], warn: Callable[[str], None]) -> Usage:
    usage: Usage = {}
    for path in paths:
        name = "standard input" if path == "-" else path
        try:
            merge(usage, _parse(name, _read(path), warn))
        except OSError as error:
            raise K8slintError(f"cannot read {name}: {error.strerror}") from None
        except RowError as error:
            raise K8slintError(f"cannot read {name}, {error}") from None
        except K8slintError as error:
            raise K8slintError(f"cannot read {name}: {error}") from None
    return usage


def _read(path: str) -> bytes:
    if path != "-":
        with open(path, "rb") as stream:
            return _read_limited(stream)
    if sys.stdin is None:
        raise K8slintError("it is closed")
    return _read_limited(sys.stdin.buffer)


def _read_limited(stream: BinaryIO) -> bytes:
    data = io.BytesIO()
    while data.write(stream.read(1 << 20)):
        if data.tell() > MAX_USAGE_BYTES:
            raise K8slintError(f"it is larger than {MAX_USAGE_BYTES >> 30} GiB. Split it, and give --usage each part.")
    return data.getvalue()


def _parse(name: str, data: bytes, warn: Callable[[str], None]) -> Usage:
    def open_text() -> TextIO:
        return io.TextIOWrapper(io.BytesIO(data), _encoding(data), "replace")

    for signature, cause in _NOT_TEXT.items():
        if data.startswith(signature):
            raise K8slintError(cause)
    if layout := find_layout(open_text()):
        reader = TableReader(open_text, layout)
        usage = reader.read()
        if reader.gaps:
            rows = counted(len(reader.gaps), "row lacks", "rows lack")
            warn(f"{name}: {rows} a container's name, CPU or memory. The first is row {reader.gaps[0]}.")
    elif is_top_output(open_text()):
        usage = read_top_output(open_text)
    else:
        raise K8slintError(
            "it has no header such as `timestamp,namespace,pod,container,cpu,memory`, "
            "and is not the output of `kubectl top pod --containers`."
        )
    if not usage:
        raise K8slintError("it holds no samples")
    return usage


def _encoding(data: bytes) -> str:
    """Kubernetes names are ASCII, so any 8-bit encoding can be read as UTF-8."""
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf-16"
    return "utf-16-le" if data[1:2] == b"\0" else "utf-8-sig"
