"""A container's environment, as far as the input tells it."""

from __future__ import annotations

from collections.abc import Callable, Iterator

from k8slint.hints import NamedTuple
from k8slint.kube.objects import KubeObject
from k8slint.kube.paths import FieldPath, Json
from k8slint.kube.problems import SeeAlso
from k8slint.kube.workloads import Container

ConfigMaps = Callable[[str], KubeObject | None]
"""Finds the ConfigMap of a name, if it is certain."""


class Text(NamedTuple):
    """A variable's value, or a word of the command."""

    value: str
    path: FieldPath
    related: tuple[SeeAlso, ...] = ()
    """Where it is written, if `path` only refers to it."""


def environment(container: Container, config_maps: ConfigMaps) -> dict[str, Text]:
    """`env` wins over `envFrom`, and in each the last of a name. Secrets are not read, so nothing quotes them."""
    variables: dict[str, Text | None] = dict(_imported(container, config_maps))
    for index, entry in enumerate(container.spec.get("env", ())):
        variables[entry.get("name", "")] = _value(entry, (*container.path, "env", index), config_maps)
    return {name: text for name, text in variables.items() if text}


def _imported(container: Container, config_maps: ConfigMaps) -> Iterator[tuple[str, Text]]:
    for index, item in enumerate(container.spec.get("envFrom", ())):
        if source := config_maps(item.get("configMapRef", {}).get("name", "")):
            path = (*container.path, "envFrom", index, "configMapRef", "name")
            for key in source.data.get("data", ()):
                yield item.get("prefix", "") + key, _text_in(source, key, path)


def _value(entry: Json, path: FieldPath, config_maps: ConfigMaps) -> Text | None:
    if "value" in entry:
        return Text(entry["value"], (*path, "value"))
    ref = entry.get("valueFrom", {}).get("configMapKeyRef")
    if ref and (source := config_maps(ref.get("name", ""))) and ref.get("key") in source.data.get("data", ()):
        return _text_in(source, ref["key"], (*path, "valueFrom", "configMapKeyRef", "key"))
    return None


def _text_in(config_map: KubeObject, key: str, path: FieldPath) -> Text:
    return Text(config_map.data["data"][key], path, (SeeAlso(("data", key), "the value", config_map),))
