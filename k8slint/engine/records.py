"""Keeps k8slint's own records in the cache, for as long as its code stays the same."""

from __future__ import annotations

import hashlib
import io
import pickle
import sys
from contextlib import suppress
from functools import cache
from importlib import import_module

from k8slint.hints import Any
from k8slint.sources.units import Tools
from k8slint.workspace.cache import Cache, code_identity


class Records:
    def __init__(self, cache: Cache) -> None:
        self.is_on = cache.is_on
        self._cache = cache
        self._code = digest_of(f"{sys.version} {code_identity()}".encode(errors="replace")) if self.is_on else ""

    def key(self, *parts: object) -> str:
        """The parts are plain data, and hold all that the record depends on."""
        return digest_of(ascii((self._code, parts)).encode()) if self.is_on else ""

    def get(self, key: str) -> Any:
        """None if there is no such record."""
        with suppress(pickle.UnpicklingError):
            return unpack(packed) if (packed := self._cache.get(key)) else None
        return None

    def put(self, key: str, packed: bytes) -> None:
        self._cache.put(key, packed, is_compressed=False)  # That would take longer than the cache can save.


def records_of(tools: Tools) -> Records:
    return tools.workspace.once(Records, tools.cache)


def digest_of(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def pack(record: object) -> bytes:
    return pickle.dumps(record, pickle.HIGHEST_PROTOCOL)


def unpack(packed: bytes) -> Any:
    return _Unpickler(io.BytesIO(packed)).load()


_PLAIN_DATA = {
    "k8slint.checks.base": ("Unchecked",),
    "k8slint.engine.deferred": ("DeferredDocument", "DeferredObject"),
    "k8slint.engine.findings": ("Subject",),
    "k8slint.engine.judging": ("_Verdict",),
    "k8slint.engine.locating": ("OnLine",),
    "k8slint.kube.objects": ("Home", "KubeObject", "PodTemplate"),
    "k8slint.kube.paths": ("FieldPaths",),
    "k8slint.kube.problems": ("Edit", "Fix", "Problem", "SeeAlso"),
    "k8slint.parsing.documents": ("Document",),
    "k8slint.parsing.errors": ("ParseError",),
    "k8slint.results": ("Excerpt", "FixOffer", "NotChecked", "ObjectRef", "Related"),
    "k8slint.sources.manifests": ("Loaded", "Manifest", "Textless"),
    "k8slint.sources.origins": ("Location",),
    "k8slint.sources.secrets": ("KnownSecrets", "Secret"),
}


class _Unpickler(pickle.Unpickler):
    """Makes only plain data, so that a cache which CI restores from elsewhere cannot run code."""

    @staticmethod
    @cache
    def find_class(module: str, name: str) -> Any:
        if name not in _PLAIN_DATA.get(module, ()):
            raise pickle.UnpicklingError(f"{module}.{name} is not plain data")
        return getattr(import_module(module), name)
