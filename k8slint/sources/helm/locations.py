"""Where a problem of a release stands if it is in no rendered object."""

from __future__ import annotations

from k8slint.kube.paths import FieldPath
from k8slint.results import Related
from k8slint.sources.helm.charts import Chart
from k8slint.sources.helm.values import Values, is_from_flag
from k8slint.sources.layout import CHART_FILE
from k8slint.sources.origins import LineOrigin, Location, Written


def at_line(chart: Chart, location: Location) -> Written:
    return Written(LineOrigin(f"{chart.archive or chart.folder}/", lambda _: outside_archives(chart, location)), None)


def at_value(chart: Chart, values: Values, key: FieldPath, *, is_unset: bool, cause: Location | None = None) -> Written:
    """Where the key is written. One that has yet to be set goes into the release's own values, if there are any.

    `cause` is the template's line that demands the value.
    """

    def find(on_key: bool) -> Location:
        value = values.root
        for step in key:
            value = values.field(value, step) if isinstance(step, str) else value.child(step) or value
        fallback = cause or Location(chart.path(CHART_FILE))
        if is_from_flag(value):
            return outside_archives(chart, fallback)._replace(hint="The value comes from --set.")
        at = value.at if value.at and (value.at.exists or not cause) else None
        if is_unset and not (at and at.exists and values.is_in_layers(at)):
            at = values.nearest_given(key) or at
        location = at.locate(on_key=on_key or is_unset) if at else fallback
        return outside_archives(chart, location.with_related(cause, "the template") if at and cause else location)

    return Written(LineOrigin(f"{chart.archive or chart.folder}/", find), None)


def outside_archives(chart: Chart, location: Location) -> Location:
    """No editor opens a line inside an archive, so the archive is the location, and the line is related."""
    if archive := chart.archive_of(location.file):
        inside = Related(location.file, location.line, "in the packed chart")
        return Location(archive, related=(inside, *location.related))
    return location
