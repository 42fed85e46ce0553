"""Leaves the content of a large document in the cache until something reads it.

Such documents are CRDs and dashboards. They are most of the cache, and after an edit elsewhere no rule looks inside.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import cache, partial

from k8slint.hints import Any
from k8slint.kube.objects import KubeObject
from k8slint.parsing.documents import Document
from k8slint.sources.manifests import Textless

_LEAST_CHARACTERS = 30_000
_CONTENT = ("raw", "data", "value")


class _Deferred:
    """A copy without the content. For that it turns to the original, which `find_original` loads."""

    find_original: Callable[[], object]

    def __init__(self, original: KubeObject | Document, *properties: str) -> None:
        for name in (*original.__slots__, *properties):
            if name not in _CONTENT:
                setattr(self, name, getattr(original, name))

    def __getattr__(self, name: str) -> Any:
        if name not in _CONTENT:
            raise AttributeError(name)
        return getattr(self.find_original(), name)


class DeferredObject(_Deferred, KubeObject):
    __slots__ = ("defined_key", "metadata")


class DeferredDocument(_Deferred, Document):
    pass


def deferred(file: Textless) -> Textless | None:
    """None if the file has no large document."""
    large = {index for index, (_, each) in enumerate(file.documents) if each.end - each.start >= _LEAST_CHARACTERS}
    if not large:
        return None
    manifests = tuple(
        each._replace(obj=DeferredObject(each.obj, *DeferredObject.__slots__))
        if each.obj and each.document in large
        else each
        for each in file.loaded.manifests
    )
    documents = [
        (name, DeferredDocument(each) if index in large else each) for index, (name, each) in enumerate(file.documents)
    ]
    return Textless(file.loaded._replace(manifests=manifests), documents)


def link_to_original(file: Textless, find_original: Callable[[], Textless]) -> None:
    def original_part(index: int) -> object:
        return _parts(find_original())[index]

    for index, part in enumerate(_parts(file)):
        if isinstance(part, _Deferred):
            part.find_original = cache(partial(original_part, index))


def _parts(file: Textless) -> list[object]:
    return [*(manifest.obj for manifest in file.loaded.manifests), *(document for _, document in file.documents)]
