"""Turns a problem, which has a path, into a finding, which has a file and a line."""

from __future__ import annotations

from binascii import crc32
from collections.abc import Sequence
from functools import lru_cache

from k8slint.catalogue import Rule
from k8slint.engine.inventory import Entry
from k8slint.hints import NamedTuple
from k8slint.kube.objects import KubeObject
from k8slint.kube.paths import FieldPath, dig, format_path
from k8slint.kube.problems import Fix, Problem
from k8slint.kube.wording import quoted
from k8slint.parsing.errors import ParseError
from k8slint.results import Finding, FixOffer, ObjectRef, Related, Severity
from k8slint.sources.origins import Location
from k8slint.workspace.base import Workspace


class Subject(NamedTuple):
    """What a finding takes from its object. A worker can find it out, and the cache keep it."""

    object: ObjectRef | None
    container: str | None
    path: str | None
    fix: FixOffer | None
    stable_names: tuple[str, str]
    """Of the object and the field, as in Identity."""


class Located(NamedTuple):
    problem: Problem
    entry: Entry
    location: Location
    related: tuple[Related, ...] = ()
    """The other fields that the problem names."""
    environment: str | None = None
    subject: Subject | None = None
    """If it is known already."""


class Identity(NamedTuple):
    """What stays the same about a finding when lines move. Baselines store it, so its form is fixed."""

    file: str
    """Relative to the config's folder."""
    object: str
    rule: str
    field: str


def parse_problem(error: ParseError, entry: Entry) -> Problem:
    match error.kind:
        case "duplicate":
            message = f"{quoted(error.message)} is given twice. kubectl silently keeps only this one."
            if error.path == ("apiVersion",):
                message += " The object above is lost: put `---` between the two."
            return Problem("duplicate-key", error.path[len(entry.prefix) :], message, on_key=True)
        case "dropped":
            message = "kubectl silently drops everything from here to the next `---`. Put `---` above this line."
            return Problem("dropped-object", (), message)
        case "template":
            message = "This is a template, so it was not checked. Render it, and pipe the result into `k8slint -`."
            return Problem("unrendered-template", (), message)
    return Problem("invalid-yaml", (), f"kubectl cannot read this: {error.message}")


def container_at(obj: KubeObject, path: FieldPath) -> str | None:
    for pod in obj.pods:
        spec_path = pod.spec_path
        inner = path[len(spec_path) : len(spec_path) + 2]
        if inner[:1] in (("containers",), ("initContainers",)) and path[: len(spec_path)] == spec_path:
            name: str | None = dig(pod.spec, *inner, "name")
            return name
    return None


def subject_of(problem: Problem, entry: Entry) -> Subject:
    obj, path, fix = entry.obj, problem.path, problem.fix
    return Subject(
        ObjectRef(obj.kind, obj.name, obj.namespace) if obj else None,
        container_at(obj, path) if obj else None,
        format_path(path) or None,
        _offer(fix.safe, fix.description) if fix and _can_be_made(fix, entry) else None,
        _stable_names(obj, path),
    )


def make_finding(sharing: Sequence[Located], rule: Rule, severity: Severity, fingerprint: str) -> Finding:
    """Of the first problem. The others are the same, in other objects. Its secrets are not masked yet."""
    problem, entry, location, related, _, subject = sharing[0]
    subject, excerpt = subject or subject_of(problem, entry), location.excerpt
    renders: dict[str, None] = {}
    environments: dict[str, None] = {}
    for each in sharing:
        if each.entry.render:
            renders[each.entry.render.name] = None
        if each.environment:
            environments[each.environment] = None
    return Finding(
        rule=rule.id,
        severity=severity,
        stage=rule.stage,
        message=(f"{problem.message} {location.hint}" if location.hint else problem.message).rstrip(),
        file=location.file,
        line=location.line,
        column=excerpt.column if excerpt and location.line else None,
        object=subject.object,
        container=subject.container,
        path=subject.path,
        related=related + location.related,
        fix=subject.fix,
        fingerprint=fingerprint,
        renders=tuple(renders),
        environments=tuple(environments),
        _excerpt=excerpt,
    )


def _can_be_made(fix: Fix, entry: Entry) -> bool:
    return all((target := entry.edit_target(edit.path)) and target.allows(edit) for edit in fix.edits)


_offer = lru_cache(maxsize=256)(FixOffer)


def identity(located: Located, workspace: Workspace, root: str) -> Identity:
    problem, entry, location, _, _, subject = located
    name, field = subject.stable_names if subject else _stable_names(entry.obj, problem.path)
    return Identity(workspace.relative(location.file, root), name, problem.rule, field)


def _stable_names(obj: KubeObject | None, path: FieldPath) -> tuple[str, str]:
    if obj is None:
        return "", ""
    namespace = obj.metadata.get("namespace")
    return f"{namespace}/{obj.kind}/{obj.name}" if namespace else repr(obj), field_name(obj, path)


def field_name(obj: KubeObject, path: FieldPath) -> str:
    """List items go by name where they have one, and never by position."""
    steps = [dig(obj.data, *path[:end], "name") if type(step) is int else step for end, step in enumerate(path, 1)]
    return ".".join(map(str, filter(None, steps)))


def fingerprint_of(parts: tuple[str, ...], occurrence: int) -> str:
    """Two CRCs give 64 bits without the start-up cost of hashlib. Nothing here needs to resist an attacker."""
    data = "\0".join((*parts, str(occurrence))).encode(errors="surrogatepass")
    return (crc32(data) << 32 | crc32(data[::-1])).to_bytes(8, "big").hex()
