"""What a kustomization names and does not have: files, and the objects that its patches and settings are for."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator, Sequence

from k8slint.hints import NamedTuple
from k8slint.kube.problems import Problem
from k8slint.kube.wording import did_you_mean, listed, quoted
from k8slint.sources.kustomize.kustomizations import Kustomization, each
from k8slint.sources.kustomize.patching import SCALABLE, Tracked, image_name, images_in
from k8slint.sources.kustomize.replay import Replay
from k8slint.sources.origins import Written, mapping, syntax_errors
from k8slint.workspace.views import Snapshot

_IDLE, _BROKEN = "kustomize-entry-matches-nothing", "broken-kustomization"
_FAILS = "so Kustomize cannot build this"
_MOST_SINGLE_BUILDS = 8
_MOST_SUGGESTIONS = 200


class Suspect(NamedTuple):
    """An entry of `patches` or `images` that matches nothing in the replay."""

    layer: Kustomization
    entry: Written

    @property
    def is_image(self) -> bool:
        return str(self.entry.path[-2]).casefold() == "images"


def idle_entries(
    root: Kustomization, replay: Replay, is_same_without: Callable[[Sequence[Suspect]], bool], *, is_edited: bool
) -> list[tuple[Written, Problem]]:
    """The replay only comes close to Kustomize. So an entry counts only if a real build without it gives the same."""
    suspects = [suspect for suspect in _entries(root, is_edited=is_edited) if not _is_matched(suspect, replay)]
    # An empty file is there for a tool to fill, as `flux bootstrap` does.
    suspects = [suspect for suspect in suspects if not replay.has_empty_file(suspect.layer)]
    if suspects and not is_same_without(suspects):
        singles = suspects[:_MOST_SINGLE_BUILDS] if len(suspects) > 1 else []
        suspects = [suspect for suspect in singles if is_same_without([suspect])]
    return [(one.entry, (_idle_image if one.is_image else _idle_patch)(one.entry, replay)) for one in suspects]


def _entries(root: Kustomization, *, is_edited: bool) -> Iterator[Suspect]:
    """A Component is written for many overlays, and so is a deployer's patch that names no object."""
    for layer in root.reach():
        if layer.top and not layer.is_component:
            yield from (Suspect(layer, entry) for entry in each(layer.top, "images", "*") if entry.text("name"))
            for entry in (*each(layer.top, "patches", "*"), *each(layer.top, "patchesjson6902", "*")):
                is_blanket = is_edited and layer is root and not re.fullmatch(r"[\w.:-]+", entry.text("target", "name"))
                if mapping(entry.value).get("target") and not is_blanket:
                    yield Suspect(layer, entry)


def _is_matched(suspect: Suspect, replay: Replay) -> bool:
    """Replays no more kinds than it takes."""
    kind = "Deployment" if suspect.is_image else suspect.entry.text("target", "kind")
    if kind.isalnum():
        replay.objects_of(kind)
    is_settled = kind.isalnum() and not suspect.is_image
    key = (suspect.layer, suspect.entry.path)
    for other in () if is_settled or key in replay.matched else replay.kinds():
        if key not in replay.matched and not (suspect.is_image and other == "CustomResourceDefinition"):
            replay.objects_of(other)
    return key in replay.matched


def _idle_patch(entry: Written, replay: Replay) -> Problem:
    target = mapping(entry.value["target"])
    kind, name = entry.text("target", "kind"), entry.text("target", "name")
    objects = _objects(replay, replay.kinds())
    namesakes = [obj for obj in objects if name in obj.names]
    if namesakes and all(obj.kind != kind for obj in namesakes) and kind:
        hint = f" Did you mean the {listed(dict.fromkeys(obj.kind for obj in namesakes), 'or', most=4)} of that name?"
    else:
        hint = _suggestion(name, _names(replay, [kind])) if kind and not namesakes else ""
    shown = ", ".join(f"{key}: {value}" for key, value in target.items())
    message = f"No object here matches {quoted(shown)}, so Kustomize silently skips this patch."
    return Problem(_IDLE, ("target",), message + (hint or " Correct the target, or remove the patch."), on_key=True)


def _idle_image(entry: Written, replay: Replay) -> Problem:
    name = entry.text("name")
    kinds = (kind for kind in replay.kinds() if kind != "CustomResourceDefinition")
    names = {image_name(image) for obj in _objects(replay, kinds) for image in images_in(obj)} - {name}
    longer = sorted(other for other in names if other.rpartition("/")[2] == name.rpartition("/")[2])
    hint = f" Did you mean {quoted(longer[0])}?" if longer else _suggestion(name, names)
    message = f"No container here runs {quoted(name)}, so this entry changes no image."
    return Problem(_IDLE, ("name",), message + (hint or " Name the image as the base does, or remove the entry."))


def _objects(replay: Replay, kinds: Iterable[str]) -> list[Tracked]:
    return [obj for kind in kinds for namesakes in replay.objects_of(kind).values() for obj in namesakes]


def _names(replay: Replay, kinds: Iterable[str]) -> set[str]:
    return {name for obj in _objects(replay, kinds) for name in obj.names}


def _suggestion(word: str, choices: set[str]) -> str:
    return did_you_mean(word, sorted(choices)) if len(choices) <= _MOST_SUGGESTIONS else ""


def causes_of(error: str, root: Kustomization, replay: Replay, workspace: Snapshot) -> list[tuple[Written, Problem]]:
    """The lines behind a failed build. Kustomize stops at its first error, but each missing file would be one."""
    message = f"This file or folder does not exist, {_FAILS}. Correct the path, or add the file."
    causes = [(at, Problem(_BROKEN, (), message)) for layer in root.reach() for at in layer.missing]
    causes += unreadable_files(root, workspace)
    if scaled := re.search(r"resource with name (\S+) does not match a config", error):
        causes += _unmatched_replicas(scaled[1], root, replay)
    elif patched := re.search(r"no matches for Id (\w+)\.[^/\s]*/(\S+)\.[^.\s]+; failed to find unique target", error):
        causes += _unmatched_patches(patched[1], patched[2], root, replay)
    return causes


def unreadable_files(root: Kustomization, workspace: Snapshot) -> list[tuple[Written, Problem]]:
    files = dict.fromkeys(file for layer in root.reach() for file in (layer.file, *layer.resources, *layer.patches))
    return [
        (at, Problem("invalid-yaml", (), f"Kustomize cannot read this: {cause}"))
        for file in files
        for at, cause in syntax_errors(workspace, file)
    ]


def _unmatched_replicas(name: str, root: Kustomization, replay: Replay) -> Iterator[tuple[Written, Problem]]:
    names = _names(replay, SCALABLE)
    for layer in root.reach():
        for entry in each(layer.top, "replicas", "*") if layer.top else ():
            if entry.text("name") == name and (layer, entry.path) not in replay.matched:
                message = f"No {listed(SCALABLE, 'or')} here is named {quoted(name)}, {_FAILS}."
                yield (
                    entry,
                    Problem(_BROKEN, ("name",), message + (_suggestion(name, names - {name}) or " Correct the name.")),
                )


def _unmatched_patches(kind: str, name: str, root: Kustomization, replay: Replay) -> Iterator[tuple[Written, Problem]]:
    """Those with no `target`. Of several for one object, the error does not say which failed."""
    patches = [
        at
        for layer in root.reach()
        for at in _untargeted_patches(layer, replay)
        if (at.text("kind"), at.text("metadata", "name")) == (kind, name)
    ]
    names = _names(replay, [kind])
    if name not in names:
        hint = _suggestion(name, names) or " Correct the name, or remove the patch."
        problem = Problem(_BROKEN, ("metadata", "name"), f"There is no {kind} {quoted(name)} to patch, {_FAILS}.{hint}")
        yield from ((at, problem) for at in patches)
    elif len(patches) == 1:
        message = f"The {kind} {quoted(name)} has another namespace or apiVersion, {_FAILS}. Make them equal."
        yield patches[0], Problem(_BROKEN, ("metadata", "name"), message)


def _untargeted_patches(layer: Kustomization, replay: Replay) -> Iterator[Written]:
    if layer.top:
        entries = [entry for entry in each(layer.top, "patches", "*") if not each(entry, "target")]
        texts = [at for entry in entries for key in ("path", "patch") for at in each(entry, key)]
        for at in (*texts, *each(layer.top, "patchesstrategicmerge", "*")):
            yield from replay.text_or_file(layer, at)
