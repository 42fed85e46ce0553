"""From a field of a rendered object to its template."""

from typing import NamedTuple

from k8slint.kube.paths import FieldPath
from k8slint.parsing.documents import Document
from k8slint.parsing.faults import Fault
from k8slint.parsing.source import Source
from k8slint.sources.layout import joined
from k8slint.sources.origins import Origin, Place
from k8slint.sources.piped import template_named_in


class ChartMap(NamedTuple):
    folder: str

    def origin_of(self, source: Source, document: Document) -> Origin:
        template = (template_named_in(source, document) or "").partition("/")[2]
        return RenderOrigin(f"{self.folder}/", joined(self.folder, template))


class RenderOrigin(NamedTuple):
    name: str
    file: str

    def locate(self, path: FieldPath, *, on_key: bool = False) -> Place:
        return Place(self.file)

    def locate_fault(self, fault: Fault) -> Place:
        return Place(self.file)

    def site(self, path: FieldPath) -> None:
        return None

    def sources(self) -> list[Source]:
        return []
