"""A CronJob's schedule and time zone."""

from __future__ import annotations

import re
from functools import cache

from k8slint.hints import NamedTuple
from k8slint.kube.problems import set_value
from k8slint.kube.validation.blocks import Block
from k8slint.kube.wording import counted, did_you_mean, quoted

_RULE = "invalid-schedule"
_SHORTHANDS = ("@yearly", "@annually", "@monthly", "@weekly", "@daily", "@midnight", "@hourly")
_DURATION = r"[-+]?(?:0|(?:(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:ns|us|\u00b5s|\u03bcs|ms|s|m|h))+)"


class _CronField(NamedTuple):
    name: str
    least: int
    most: int
    words: tuple[str, ...] = ()

    def number(self, text: str) -> int | None:
        if text.lower() in self.words:
            return self.least + self.words.index(text.lower())
        return _whole_number(text)


_FIELDS = (
    _CronField("minute", 0, 59),
    _CronField("hour", 0, 23),
    _CronField("day of the month", 1, 31),
    _CronField("month", 1, 12, ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")),
    _CronField("day of the week", 0, 6, ("sun", "mon", "tue", "wed", "thu", "fri", "sat")),
)


def check_schedule(spec: Block) -> None:
    if spec.require("schedule") and (refusal := _schedule_fault(spec.get("schedule"))):
        spec.refuse(_RULE, "schedule", *refusal)
    zone = spec.get("timeZone")
    # Whether the server finds a zone in these folders depends on its own host.
    if zone is None or zone.removeprefix("posix/").removeprefix("right/") in _zones():
        return
    fault = f"{quoted(zone) if zone else 'Empty text'} is not a time zone"
    if same_letters := [known for known in _zones() if known.lower() == zone.lower()]:
        fix = set_value(spec.path_of("timeZone"), same_letters[0], safe=True)
        spec.refuse(_RULE, "timeZone", fault, f"Letter case matters: write `{same_letters[0]}`.", fix=fix)
    else:
        cure = did_you_mean(zone, _zones()).strip() or "Write a name like `Europe/Paris` or `Etc/UTC`."
        spec.refuse(_RULE, "timeZone", fault, cure)


@cache
def _zones() -> tuple[str, ...]:
    """From the tzdata package, so that the verdict does not depend on this host's own database."""
    from pkgutil import get_data

    return tuple((get_data("tzdata", "zones") or b"").decode().split())


def _schedule_fault(schedule: str) -> tuple[str, str] | None:
    if "TZ" in schedule:
        return "A schedule cannot name a time zone", "Move the zone to `timeZone`."
    if schedule.startswith("@every "):
        is_duration = re.fullmatch(_DURATION, schedule.removeprefix("@every "))
        return None if is_duration else (f"{quoted(schedule)} has no valid duration", "Write one like `1h30m`.")
    if schedule.startswith("@"):
        cure = did_you_mean(schedule, _SHORTHANDS).strip() or "Write five fields, or a shorthand like `@daily`."
        return None if schedule in _SHORTHANDS else (f"{quoted(schedule)} is not a schedule", cure)
    parts = schedule.split()
    if len(parts) != len(_FIELDS):
        fault = f"The schedule has {counted(len(parts), 'field')}, not 5"
        return fault, "Write minute, hour, day of the month, month and day of the week."
    for field, part in zip(_FIELDS, parts, strict=True):
        for item in filter(None, part.split(",")):
            if not _is_valid_item(item, field):
                sunday = " Sunday is 0." if field is _FIELDS[-1] and "7" in item else ""
                cure = f"Use {field.least} to {field.most}, `*`, rising ranges and steps like `*/2`.{sunday}"
                return f"{quoted(item)} is not a valid {field.name}", cure
    return None


def _is_valid_item(item: str, field: _CronField) -> bool:
    span, slash, step = item.partition("/")
    if slash and not _whole_number(step):
        return False
    ends = span.split("-")
    if ends[0] in ("*", "?"):
        return True
    first, last = field.number(ends[0]), field.number(ends[-1])
    return len(ends) <= 2 and first is not None and last is not None and field.least <= first <= last <= field.most


def _whole_number(text: str) -> int | None:
    return int(text) if re.fullmatch(r"\+?[0-9]{1,18}", text) else None
