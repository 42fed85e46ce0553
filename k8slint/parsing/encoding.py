"""Bytes to text and back. Offsets everywhere else count characters of this text."""

from __future__ import annotations

import codecs
import re

_BOMS = {codecs.BOM_UTF8: "utf-8", codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}


def _layout(data: bytes) -> tuple[bytes, str, str]:
    """The byte order mark, the codec, and the error handler that loses no byte."""
    for bom, codec in _BOMS.items() if data[:1] > b"\x7f" else ():
        if data.startswith(bom) and (codec == "utf-8" or len(data) % 2 == 0):
            return bom, codec, "surrogateescape" if codec == "utf-8" else "surrogatepass"
    return b"", "utf-8", "surrogateescape"


def decode_exactly(data: bytes) -> str:
    """The text with each invalid byte kept as a lone surrogate, so that `encode_like` restores it."""
    bom, codec, errors = _layout(data)
    return data[len(bom) :].decode(codec, errors)


def decode(data: bytes) -> str:
    """The text as kubectl sees it: each invalid byte is U+FFFD. Offsets match `decode_exactly`."""
    bom, codec, _ = _layout(data)
    try:
        return data[len(bom) :].decode(codec)
    except UnicodeDecodeError:
        return without_surrogates(decode_exactly(data))


def as_utf8(data: bytes) -> bytes:
    """For a search that need not decode most files."""
    return data if _layout(data)[1] == "utf-8" else decode(data).encode()


def without_surrogates(text: str) -> str:
    """They stand for the bytes that are not UTF-8, and libyaml refuses them."""
    return re.sub("[\ud800-\udfff]", "\ufffd", text)


def encode_like(text: str, original: bytes) -> bytes:
    """`text` in the encoding of `original`, with its byte order mark."""
    bom, codec, errors = _layout(original)
    return bom + text.encode(codec, errors)
