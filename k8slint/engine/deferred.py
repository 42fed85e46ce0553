"""Keeps the content of large CRDs and ConfigMaps out of the cache. If something reads it, the file is parsed again.

It would be most of the cache, and after an edit elsewhere hardly a rule looks at it.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import cache, partial

from k8slint.hints import Any
from k8slint.kube.objects import KubeObject
from k8slint.parsing.documents import Document
from k8slint.sources.manifests import Textless

_LEAST_CHARACTERS = 30_000
_KINDS = ("ConfigMap", "CustomResourceDefinition")
_CONTENT = ("raw", "data", "value")
_KEPT_PROPERTIES = ("defined_key", "metadata")
"""Nearly every run reads these, so they are stored in place of being worked out from the content."""


class _Deferred:
    """A copy of all but the content. For that it turns to its twin from a new parse.

    Until `defer_to` has set `find_twin`, the content is simply absent, and so pickle leaves it out.
    """

    find_twin: Callable[[], object]

    def __init__(self, original: KubeObject | Document, *properties: str) -> None:
        for name in (*original.__slots__, *properties):
            if name not in _CONTENT:
                setattr(self, name, getattr(original, name))

    def __getattr__(self, name: str) -> Any:
        if name not in _CONTENT:
            raise AttributeError(name)
        return getattr(self.find_twin(), name)


class DeferredObject(_Deferred, KubeObject):
    __slots__ = _KEPT_PROPERTIES


class DeferredDocument(_Deferred, Document):
    pass


def without_large_content(file: Textless) -> Textless:
    large = {index for index, (*_, each) in enumerate(file.documents) if each.end - each.start >= _LEAST_CHARACTERS}
    large -= {each.document for each in file.loaded.manifests if not (each.obj and each.obj.key in _KINDS)}
    manifests = tuple(
        each._replace(obj=DeferredObject(each.obj, *_KEPT_PROPERTIES)) if each.obj and each.document in large else each
        for each in file.loaded.manifests
    )
    documents = [
        (name, may_suppress, DeferredDocument(each) if index in large else each)
        for index, (name, may_suppress, each) in enumerate(file.documents)
    ]
    return Textless(file.loaded._replace(manifests=manifests), documents)


def defer_to(file: Textless, parse: Callable[[], Textless]) -> None:
    """`parse` is called at most once."""
    twins = cache(lambda: _parts(parse()))

    def twin_at(index: int) -> object:
        return twins()[index]

    for index, part in enumerate(_parts(file)):
        if isinstance(part, _Deferred):
            part.find_twin = partial(twin_at, index)


def _parts(file: Textless) -> list[object]:
    return [*(manifest.obj for manifest in file.loaded.manifests), *(document for *_, document in file.documents)]
