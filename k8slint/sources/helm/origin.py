"""From a field of a rendered object to the line to edit: in a values file if it came from one, else in the template."""

import re
from typing import NamedTuple

from k8slint.kube.paths import FieldPath, dig, format_path
from k8slint.kube.wording import quoted
from k8slint.parsing.documents import Document
from k8slint.parsing.faults import Fault
from k8slint.parsing.source import Source
from k8slint.results import Related
from k8slint.sources.helm.matching import Match, as_text, contributors, existing_depth, lookalike, matches
from k8slint.sources.helm.printing import Spot
from k8slint.sources.helm.tracing import Address, Tracer, Trail
from k8slint.sources.helm.values import SET_FLAG
from k8slint.sources.origins import FileOrigin, Place, Site, place_at
from k8slint.sources.traced import Traced, Written, is_layered
from k8slint.sources.written import documents_at, documents_in

_HOLDS_STRINGS = ("labels", "annotations", "matchLabels", "nodeSelector", "data", "stringData", "args", "command")


class _Found(NamedTuple):
    trail: Trail
    match: Match | None
    parts: list[Traced]
    """The values that a scalar was put together from, if no one of them is all of it."""


class ChartOrigin:
    def __init__(self, tracer: Tracer, address: Address, document: Document) -> None:
        self.name = f"{tracer.chart.folder}/"
        self._tracer = tracer
        self._address = address
        self._rendered = document.value
        self._sources: dict[str, Source] = {}

    def locate(self, path: FieldPath, *, on_key: bool = False) -> Place:
        if written := self._as_written():
            return self._reachable(written.source, written.locate(path, on_key=on_key))
        trail, match, parts = self._find(path)
        in_template = self._template_place(trail, match, on_key=on_key or trail.depth < len(path))
        if match and not _is_templates_doing(match, trail, path, dig(self._rendered, *path), on_key=on_key):
            return self._values_place(match, in_template, on_key=on_key)
        if not on_key and (decisive := _decisive_part(parts, path, dig(self._rendered, *path))):
            return self._values_place(Match(decisive, None), in_template, on_key=False)
        places = (self._place(part.at) for part in parts if part.at and part.at.source.name != SET_FLAG)
        related = tuple(Related(place.file, place.line, "a part of the value") for place in places)
        return self._reachable(self._template_source(trail, match), in_template._replace(related=related))

    def locate_fault(self, fault: Fault) -> Place:
        """Of a key that is given twice, the last counts, and it is the last that a path leads to."""
        return self.locate(fault.path, on_key=True)

    def site(self, path: FieldPath) -> Site | None:
        if written := self._as_written():
            return None if self._archive_of(written.source) else written.site(path)
        match = self._find(path).match
        if not (match and match.is_exact and match.output) or (not match.rest and is_layered(match.value)):
            return None
        at: Written | None = match.value.at
        owns_key = match.is_inside and match.value.over is None
        if at is None or self._archive_of(at.source):
            at, owns_key = self._override(match.value), False
        site = at and at.site(match.rest, owns_key=owns_key)
        if not (at and site):
            return None
        self._sources[at.source.name] = at.source
        return site._replace(keeps_quotes=match.output.style != "bare")

    def sources(self) -> list[Source]:
        return list(self._sources.values())

    def _as_written(self) -> FileOrigin | None:
        """The files in crds/ are not templates."""
        chart, path, _ = self._tracer.file_of(self._address.template)
        if not path.startswith("crds/"):
            return None
        return self._tracer.crd(chart, path, self._rendered)

    def _find(self, path: FieldPath) -> _Found:
        values = self._tracer.values
        trail = self._tracer.follow(self._address, self._rendered, path)
        rendered, rest = dig(self._rendered, *path[: trail.depth]), path[trail.depth :]
        each = [
            [match for match in matches(slot, rendered, rest) if match.value in values.key_of] for slot in trail.slots
        ]
        found = [match for candidates in each for match in candidates]
        if len({match.value for match in found}) == 1:
            # Where another use of the same template line gives the value from elsewhere, an edit here may miss.
            is_sure = trail.depth == 0 or all(each)
            return _Found(trail, found[0]._replace(is_exact=is_sure and any(match.is_exact for match in found)), [])
        if existing_depth(rendered, rest):
            return _Found(trail, None if found else lookalike(values, self._rendered, path), [])
        is_scalar = not rest and not isinstance(rendered, (dict, list))
        parts = contributors(trail.slots, rendered) if is_scalar else []
        return _Found(trail, None, [part for part in parts if part in values.key_of])

    def _template_source(self, trail: Trail, match: Match | None) -> Source:
        if spot := _spot(trail, match):
            return spot.template.source
        chart, path, _ = self._tracer.file_of(self._address.template)
        return chart.source(path)

    def _template_place(self, trail: Trail, match: Match | None, *, on_key: bool) -> Place:
        source, spot = self._template_source(trail, match), _spot(trail, match)
        self._sources[source.name] = source
        if spot is None:
            return Place(source.name)
        mark = spot.template.marks.get(spot.offset)
        if mark and mark.key is not None:
            value = re.compile(r" *: +([^\s#|>])").match(source.text, spot.offset + mark.width)
            if on_key or not value:
                return place_at(source, spot.offset, mark.width)
            return place_at(source, value.start(1), len(source.text))
        return place_at(source, spot.offset, len(source.text))

    def _values_place(self, match: Match, in_template: Place, *, on_key: bool) -> Place:
        value = match.value
        key = quoted(format_path(self._tracer.values.key_of[value]))
        is_unset = bool(match.rest) or value.value in (None, "", {}, [])
        hint = f"In the chart's values, this is {key}." if is_unset else ""
        related: tuple[Related, ...] = (Related(in_template.file, in_template.line, "the template"),)
        if value.at and value.at.source.name == SET_FLAG:
            return self._unpacked(in_template)._replace(hint=f"The value comes from --set {key}.")
        if value.at and value.at.exists():
            place = self._place(value.at, on_key=on_key or is_unset or value.key_at is not None)
            if not self._archive_of(value.at.source):
                return place._replace(related=related, hint=hint)
            related = (Related(place.file, place.line, "the packed chart's default"), *related)
            hint = f"In the chart's values, this is {key}."
        elif not self._archive_named(in_template.file):
            return in_template._replace(hint=hint)
        override = self._override(value)
        if override and override.origin.document.value.get(override.path[0]):
            return self._place(override, on_key=True)._replace(related=related, hint=hint)
        return Place(self._archive_named(related[0].file) or related[0].file, related=related, hint=hint)

    def _override(self, value: Traced) -> Written | None:
        """Where the user's own values can set what a packed chart sets. A list can only be replaced whole."""
        key, tracer = self._tracer.values.key_of[value], self._tracer
        documents = [origin for path in tracer.release.values[-1:] for origin in documents_at(path)]
        documents = documents or documents_in(tracer.chart.source("values.yaml"))
        if not (key and documents and isinstance(documents[-1].document.value, dict)):
            return None
        return Written(documents[-1], key, is_editable=all(isinstance(step, str) for step in key))

    def _place(self, at: Written, *, on_key: bool = False) -> Place:
        self._sources[at.source.name] = at.source
        return at.place(on_key=on_key)

    def _reachable(self, source: Source, place: Place) -> Place:
        self._sources[source.name] = source
        return self._unpacked(place)

    def _unpacked(self, place: Place) -> Place:
        """No editor opens a line inside an archive, so the archive is the place, and the line is related."""
        if archive := self._archive_named(place.file):
            return Place(archive, related=(Related(place.file, place.line, "in the packed chart"), *place.related))
        return place

    def _archive_of(self, source: Source) -> str | None:
        return self._archive_named(source.name)

    def _archive_named(self, file: str) -> str | None:
        archives = (chart.archive for chart in self._tracer.chart.family() if chart.archive)
        return next((archive for archive in archives if file.startswith(f"{archive}/")), None)


def _spot(trail: Trail, match: Match | None) -> Spot | None:
    """The action that prints a collection or would print a missing field, else the nearest key."""
    if match and match.output and (match.is_inside or match.output.style == "dumped" or not match.value.value):
        return match.output.spot or trail.spot
    return trail.spot


def _is_templates_doing(match: Match, trail: Trail, path: FieldPath, rendered: object, *, on_key: bool) -> bool:
    """The value is from the values, but what is wrong is not: the template wrote the key, or lost the quotes."""
    if match.is_inside or trail.depth < len(path):
        return False
    if on_key:
        return not trail.slots or all(slot.key != "" for slot in trail.slots)
    wants_string = path[-1:] == ("value",) or any(step in _HOLDS_STRINGS for step in path[-2:-1])
    return wants_string and isinstance(match.value.value, str) and not isinstance(rendered, str)


def _decisive_part(parts: list[Traced], path: FieldPath, rendered: object) -> Traced | None:
    """Of an image its tag, and of a name the part that no name may hold."""
    if path[-1:] == ("image",):
        return next((part for part in parts if str(rendered).endswith(f":{as_text(part.value)}")), None)
    unfit = [part for part in parts if not re.fullmatch(r"[a-z0-9.-]*", as_text(part.value))]
    return unfit[0] if path[-1:] == ("name",) and len(unfit) == 1 else None
