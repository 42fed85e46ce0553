"""From a field of a rendered object to the line to edit: in a values file if it came from one, else in the template."""

import re

from k8slint.kube.paths import FieldPath, dig, format_path
from k8slint.kube.wording import quoted
from k8slint.parsing.documents import Document
from k8slint.parsing.faults import Fault
from k8slint.parsing.source import Source
from k8slint.results import Related
from k8slint.sources.helm.blame import Blame, blame
from k8slint.sources.helm.printing import Spot
from k8slint.sources.helm.tracing import Address, Tracer
from k8slint.sources.helm.values import is_from_flag
from k8slint.sources.origins import FileOrigin, Place, Site, place_at
from k8slint.sources.traced import Traced, Written, is_layered


class ChartOrigin:
    def __init__(self, tracer: Tracer, address: Address, document: Document) -> None:
        self.name = f"{tracer.chart.folder}/"
        self._tracer = tracer
        self._address = address
        self._rendered = document.value
        self._sources: dict[str, Source] = {}

    def locate(self, path: FieldPath, *, on_key: bool = False) -> Place:
        if crd := self._crd():
            return self._outside_archives(self._place(Written(crd, path), on_key=on_key))
        found = self._blame(path)
        in_template = self._template_place(found.spot, on_key=on_key or found.trail.depth < len(path))
        if culprit := found.culprit(on_key=on_key):
            is_unset = bool(found.match and found.match.rest) or culprit.value in (None, "", {}, [])
            return self._values_place(culprit, in_template, on_key=on_key, is_unset=is_unset)
        written = (self._place(value.at) for value in found.values if value.at and value.at.exists())
        related = tuple(Related(place.file, place.line, "a value that goes into this") for place in written)
        return self._outside_archives(in_template._replace(related=related))

    def locate_fault(self, fault: Fault) -> Place:
        place = self.locate(fault.path, on_key=True)
        if spot := self._tracer.first_use(self._address, fault.path):
            first = self._template_place(spot, on_key=True)
            return place._replace(related=(Related(first.file, first.line, "first given"), *place.related))
        return place

    def site(self, path: FieldPath) -> Site | None:
        if crd := self._crd():
            return None if self._tracer.archive_of(crd.name) else self._site(Written(crd, path))
        match = self._blame(path).match
        if not (match and match.is_exact and match.output) or (not match.rest and is_layered(match.value)):
            return None
        at, owns_key = match.value.at, match.is_inside and match.value.over is None
        if at is None or self._tracer.archive_of(at.source.name):
            at, owns_key = self._tracer.values.override(match.value), False
        site = self._site(at, match.rest) if at else None
        return site and site._replace(owns_key=owns_key, keeps_quotes=match.output.style != "bare")

    def sources(self) -> list[Source]:
        return list(self._sources.values())

    def _crd(self) -> FileOrigin | None:
        return self._tracer.crd(self._address, self._rendered)

    def _blame(self, path: FieldPath) -> Blame:
        trail = self._tracer.follow(self._address, self._rendered, path)
        return blame(trail, self._tracer.values, self._rendered, path)

    def _template_place(self, spot: Spot | None, *, on_key: bool) -> Place:
        chart, path, _ = self._tracer.file_of(self._address.template)
        source = spot.template.source if spot else chart.source(path)
        self._sources[source.name] = source
        if spot is None:
            return Place(source.name)
        start, width = spot.offset, len(source.text)
        if (mark := spot.template.marks.get(start)) and mark.key is not None:
            value = re.compile(r" *: +([^\s#|>])").match(source.text, start + mark.width)
            start, width = (value.start(1), width) if value and not on_key else (start, mark.width)
        return place_at(source, start, width)

    def _values_place(self, value: Traced, in_template: Place, *, on_key: bool, is_unset: bool) -> Place:
        """Where the value is written, or if that is in no file of the user's, where the user can override it."""
        key = quoted(format_path(self._tracer.values.key_of[value]))
        hint = f"In the chart's values, this is {key}."
        if is_from_flag(value):
            return self._outside_archives(in_template)._replace(hint=f"The value comes from --set {key}.")
        place = in_template
        if value.at and value.at.exists():
            place = self._place(value.at, on_key=on_key or is_unset or value.key_at is not None)
            place = place._replace(related=(Related(in_template.file, in_template.line, "the template"),))
            if not self._tracer.archive_of(place.file):
                return place._replace(hint=hint if is_unset else "")
        place = self._outside_archives(place)._replace(hint=hint)
        override = self._tracer.values.override(value)
        if place.line is None and override and dig(override.origin.document.value, override.path[0]) is not None:
            return self._place(override, on_key=True)._replace(related=place.related, hint=hint)
        return place

    def _outside_archives(self, place: Place) -> Place:
        """No editor opens a line inside an archive, so the archive is the place, and the line is related."""
        if archive := self._tracer.archive_of(place.file):
            return Place(archive, related=(Related(place.file, place.line, "in the packed chart"), *place.related))
        return place

    def _place(self, at: Written, *, on_key: bool = False) -> Place:
        self._sources[at.source.name] = at.source
        return at.place(on_key=on_key)

    def _site(self, at: Written, rest: FieldPath = ()) -> Site | None:
        self._sources[at.source.name] = at.source
        return at.site(rest)
