"""The changes of one environment, each with its fields, its pods and what follows from it."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from functools import cached_property

from k8slint.diff import effects
from k8slint.diff.blame import ChangedLines
from k8slint.diff.fields import changed_fields, label_of
from k8slint.diff.pairing import Deployed, Pair
from k8slint.diff.randomness import rolls_with_each_release
from k8slint.diff.records import Change, FieldChange, Pods
from k8slint.engine.inventory import Entry, start_tracing
from k8slint.engine.masking import Masking
from k8slint.hints import Literal
from k8slint.kube.objects import KubeObject
from k8slint.kube.paths import dig, format_path
from k8slint.kube.quantity import format_amounts
from k8slint.kube.scaling import replica_range
from k8slint.kube.updates import refused_update
from k8slint.kube.updates.differences import Difference
from k8slint.kube.workloads import Workload

_DATA_FIELDS = ("data", "binaryData", "stringData")


class Changes:
    """Without `is_update` the sides are two environments, so nothing restarts and nothing is lost."""

    def __init__(self, pairs: Sequence[Pair], blame: ChangedLines, *, is_update: bool) -> None:
        self._pairs = pairs
        self._blame = blame
        self._is_update = is_update
        self._differences = {
            new.obj: found
            for old, new in pairs
            if old and new and (found := changed_fields(old.comparable, new.comparable, new.scope.version))
        }
        self._added = [new.obj for old, new in pairs if new and not old]
        self._removed = {old.obj: old for old, new in pairs if old and not new}
        start_tracing(new.entry for _, new in pairs if new and new.obj in self._differences)

    def entries(self) -> list[Entry]:
        """Of both versions of the objects whose fields differ."""
        return [
            each.entry
            for old, new in self._pairs
            if old and new and new.obj in self._differences
            for each in (old, new)
        ]

    def records(self, refused: Collection[KubeObject], masking: Masking) -> Iterator[Change]:
        restarting = {
            new.obj for old, new in self._pairs if old and new and new.obj not in refused and self._restarts(old, new)
        }
        readers = {
            new.obj: list(self._readers(new))
            for _, new in self._pairs
            if new and new.obj not in refused and self._changed_keys(new.obj)
        }
        restarting |= {
            each.obj for config in readers for _, each in self._staying if effects.is_reloaded(config, each)
        } - set(refused)
        for old, new in self._pairs:
            if old and new and (new.obj in self._differences or new.obj in restarting or self._is_lost(old, new)):
                risks = [] if new.obj in refused or not self._is_update else list(self._risks_of_update(old, new))
                if unaware := [reader for reader in readers.get(new.obj, ()) if reader not in restarting]:
                    risks.append(effects.unseen_by(unaware))
                fields = [self._field(each, old, new, masking) for each in self._differences.get(new.obj, ())]
                yield self._record(
                    "changed", old, new, risks, fields, restarts=new.obj in restarting, refused=new.obj in refused
                )
            elif new and not old:
                yield self._record("added", None, new)
            elif old and not new:
                kept_by = self._kept_by(old) if self._is_update else None
                risks = [] if kept_by else list(effects.losses_by_removal(old.obj, old.scope))
                risks += effects.losses_by_renaming(old.obj, self._added)
                yield self._record("removed", old, None, risks if self._is_update else (), kept_by=kept_by)

    def _record(
        self,
        change: Literal["added", "removed", "changed"],
        old: Deployed | None,
        new: Deployed | None,
        risks: Sequence[str] = (),
        fields: Sequence[FieldChange] = (),
        *,
        restarts: bool = False,
        refused: bool = False,
        kept_by: str | None = None,
    ) -> Change:
        shown = new or old
        assert shown
        obj = shown.obj
        return Change(
            obj.kind,
            obj.name,
            obj.namespace,
            change,
            restarts,
            refused,
            _pods(old),
            _pods(new),
            tuple(fields),
            tuple(risks),
            kept_by,
        )

    def _field(self, difference: Difference, old: Deployed, new: Deployed, masking: Masking) -> FieldChange:
        path, old_path, before, after, _ = difference
        in_base = after is None or dig(new.obj.data, *path) is None
        side, at = (old, old_path) if in_base else (new, path)
        file, line, in_base = self._blame.cause(side.entry.locate(at), in_base, new.entry, before, after)
        return FieldChange(
            path=format_path(at),
            before=masking.field(old.obj, old_path, before),
            after=masking.field(new.obj, path, after),
            file=file,
            line=line,
            in_base=in_base,
            label=label_of(side.obj, at),
            is_reordering=difference.is_reordering,
        )

    def _restarts(self, old: Deployed, new: Deployed) -> bool:
        if not self._is_update or new.handling.is_hook:
            return False
        paths = [each.path for each in self._differences.get(new.obj, ())]
        return effects.restarts(_running(old), _running(new), paths) if paths or not new.obj.pods else False

    @cached_property
    def _staying(self) -> list[tuple[Deployed, Workload]]:
        """Those that run in both versions."""
        return [(new, each) for old, new in self._pairs if old and new and _running(old) for each in _running(new)]

    def _changed_keys(self, obj: KubeObject) -> set[str | int | None]:
        """Of a ConfigMap or a Secret. None stands for any."""
        found = self._differences.get(obj, ()) if self._is_update and obj.key in effects.CONFIG_KINDS else ()
        return {each.path[1] if each.path[1:] else None for each in found if each.path[0] in _DATA_FIELDS}

    def _readers(self, config: Deployed) -> Iterator[KubeObject]:
        """The objects whose pods read a changed key when they start, and never again."""
        keys = self._changed_keys(config.obj)
        for reader, workload in self._staying:
            uses = (use for use in effects.uses_of(config.obj, workload) if not use.is_live)
            if any(use.key is None or use.key in keys or None in keys for use in uses):
                is_meant = config.obj in reader.scope.find(config.obj.key, config.obj.name, reader.obj)
                if is_meant and not rolls_with_each_release(reader):
                    yield reader.obj

    def _is_lost(self, old: Deployed, new: Deployed) -> bool:
        """Although both versions have it."""
        if not (self._is_update and Pair(old, new).is_reinstalled) or self._kept_by(old):
            return False
        return any(effects.losses_by_removal(old.obj, old.scope))

    def _risks_of_update(self, old: Deployed, new: Deployed) -> Iterator[str]:
        if new.handling.is_installed_once:
            yield "Helm does not upgrade `crds/`, so the cluster keeps the old definition until you apply it."
            return
        if self._is_lost(old, new):
            for loss in effects.losses_by_removal(old.obj, old.scope):
                yield f"It moves to another Helm release, and the old one deletes it. {loss}"
        yield from effects.losses_by_update(old.obj, new.obj)
        if _running(old):
            yield from effects.held_back(new.obj, [each.path for each in self._differences.get(new.obj, ())])
        if not new.handling.is_updated and refused_update(old.obj, new.obj, new.scope):
            yield from effects.losses_by_replacement(old.obj)

    def _kept_by(self, removed: Deployed) -> str | None:
        """Its deployer's settings are those of the head, since they take effect together with the removal."""
        handling = removed.handling
        if handling.deployer in self._removed and (reason := self._kept_by(self._removed[handling.deployer])):
            return reason
        successor = next((new.obj for old, new in self._pairs if old and new and old.obj is handling.deployer), None)
        handling = handling._replace(deployer=successor or handling.deployer)
        return handling.kept_by(goes_with_deployer=handling.deployer in self._removed)


def _running(deployed: Deployed) -> list[Workload]:
    return [each for each in deployed.scope.workloads(deployed.obj) if effects.is_running(each, deployed.scope)]


def _pods(deployed: Deployed | None) -> Pods | None:
    """Of the first of its pod templates."""
    for workload in deployed.scope.workloads(deployed.obj) if deployed else ():
        assert deployed
        counts = replica_range(workload, deployed.scope)
        return Pods(counts and counts[0], workload.qos, *map(format_amounts, workload.charged))
    return None
