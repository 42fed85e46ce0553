"""Works out what the author of an unknown field meant: another spelling, another level, another release."""

from __future__ import annotations

from collections.abc import Sequence

from k8slint.kube.paths import FieldPath, Json, format_path
from k8slint.kube.problems import Edit, Fix, Problem
from k8slint.kube.schemas.mix_ups import known_mix_up
from k8slint.kube.schemas.table import fields, fields_ever, is_struct, split_releases
from k8slint.kube.wording import REFUSED, nearest, quoted


def explain_unknown_field(
    struct: Json, key: str, enclosing: Sequence[tuple[str, FieldPath]], version: int
) -> tuple[Problem, FieldPath | None]:
    """The problem, and the path that was probably meant. `enclosing` has each struct's type, outermost first."""
    type_name, parent = enclosing[-1]
    path = (*parent, key)
    start = f"{type_name.rpartition('.')[2]} has no field {quoted(key)}"
    if struct[key] is None:
        return empty_unknown_field(path, start), None
    if entry := fields_ever(type_name).get(key):
        releases = split_releases(entry)[1]
        when = f"needs Kubernetes 1.{releases[0]}" if version < releases[0] else f"was removed in 1.{releases.stop}"
        message = f"{quoted(key)} {when}, so a 1.{version} API server refuses this. Remove it, or set --kube-version."
        return Problem("unavailable-field", path, message, on_key=True), None
    if mix_up := known_mix_up(type_name, struct, key, version):
        problem = Problem("unknown-field", path, f"{start}, {REFUSED}. {mix_up.cure}", on_key=True)
        if mix_up.is_renaming:
            problem = problem._replace(fix=_renaming(path, mix_up.meant, safe=False))
        return problem, (*parent, mix_up.meant) if mix_up.meant else None
    spelling = nearest(key, (name for name in fields(type_name, version) if name not in struct))
    same_letters = spelling is not None and _letters(spelling) == _letters(key)
    home = None if same_letters else _home(key, struct, enclosing, version)
    if home is not None:
        where = f"under `{format_path(home)}`" if home else "at the top level"
        message = f"{start}, {REFUSED}. It belongs {where}: check the indentation."
        return Problem("unknown-field", path, message, on_key=True), (*home, key)
    if spelling:
        fix = _renaming(path, spelling, safe=same_letters)
        message = f"{start}, {REFUSED}. Did you mean `{spelling}`?"
        return Problem("unknown-field", path, message, fix=fix, on_key=True), (*parent, spelling)
    if taken := nearest(key, fields(type_name, version)):  # In a chart, it may be the defaults that set it.
        message = f"{start}, {REFUSED}. Did you mean `{taken}`? It is set too, so merge the two."
        return Problem("unknown-field", path, message, on_key=True), None
    return Problem("unknown-field", path, f"{start}, {REFUSED}. Remove it.", on_key=True), None


def _renaming(path: FieldPath, name: str, *, safe: bool) -> Fix:
    return Fix(f"Rename {path[-1]} to {name}", (Edit("rename", path, name),), safe=safe)


def empty_unknown_field(path: FieldPath, fault: str) -> Problem:
    message = f"{fault}. `kubectl apply` drops it as empty, but `create` and server-side apply refuse it."
    return Problem("empty-unknown-field", path, message, on_key=True)


def _letters(name: str) -> str:
    return name.lower().replace("_", "").replace("-", "")


def _home(key: str, struct: Json, enclosing: Sequence[tuple[str, FieldPath]], version: int) -> FieldPath | None:
    """The nearest level that has such a field: a child that is written, an ancestor, or any other child."""
    type_name, path = enclosing[-1]
    written, unwritten = [], []
    for name, child_type in fields(type_name, version).items():
        inner = child_type.removeprefix("[]")
        if name != "status" and is_struct(inner) and key in fields(inner, version):
            value = struct.get(name)
            last = (len(value) - 1,) if isinstance(value, list) and value else ()
            if name in struct:
                written.append((*path, name, *last))
            else:
                unwritten.append((*path, name))
    ancestors = [outer for outer_type, outer in reversed(enclosing[-3:-1]) if key in fields(outer_type, version)]
    return next(iter([*written[-1:], *ancestors, *(unwritten if len(unwritten) == 1 else ())]), None)
