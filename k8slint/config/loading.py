"""Finds the config file, and lays the flags over it."""

import os
from typing import Any

from k8slint.catalogue import PROFILES, Catalogue
from k8slint.config.settings import Settings, display_path
from k8slint.errors import K8slintError
from k8slint.kube.versions import parse_version

CONFIG_NAME = ".k8slint.yaml"


def load_settings(config: str | None, **flags: Any) -> Settings:
    """`flags` are named as the fields of Settings. One that is None or empty was not given."""
    if path := config or find_config():
        from k8slint.config.file import read_config

        settings = read_config(display_path(path))
    else:
        settings = Settings(Catalogue())
    given = {name: value for name, value in flags.items() if value}
    if "kube_version" in given:
        try:
            given["kube_version"] = parse_version(str(given["kube_version"]))
        except ValueError as error:
            raise K8slintError(str(error)) from None
    if given.get("profile", "default") not in PROFILES:
        raise K8slintError(f"the profile must be one of {', '.join(PROFILES)}")
    for name in given.keys() & {"select", "ignore"}:
        words = (word for text in given[name] for word in text.replace(",", " ").split())
        given[name] = tuple(rule for word in words for rule in settings.catalogue.expand(word))
    if "schemas" in given:
        given["schemas"] = (*settings.schemas, *map(display_path, given["schemas"]))
    return settings._replace(**given)


def find_config() -> str | None:
    folder = os.getcwd()
    while True:
        for name in (CONFIG_NAME, ".k8slint.yml"):
            if os.path.lexists(path := os.path.join(folder, name)):
                return path
        if folder == (folder := os.path.dirname(folder)):
            return None
