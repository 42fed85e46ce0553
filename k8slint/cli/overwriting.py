"""Writes a result to a file, unless k8slint reads that file. `--output app.yaml` is an easy slip."""

from __future__ import annotations

import re

import click

from k8slint.cli.options import READ_OPTIONS, named_paths
from k8slint.cli.reading import current_invocation
from k8slint.errors import K8slintError
from k8slint.parsing.documents import read_documents
from k8slint.sources.layout import KUSTOMIZATION_FILES, Layout
from k8slint.sources.manifests import is_manifest
from k8slint.workspace.base import file_name
from k8slint.workspace.disk import Disk
from k8slint.workspace.write import write_file


def write_result(file: str, data: bytes) -> None:
    """An earlier result may be replaced, whatever its name."""
    invocation = current_invocation()
    disk = invocation.disk if invocation else Disk()
    context = click.get_current_context(silent=True)
    inputs = set(named_paths(context.params, READ_OPTIONS) if context else ())
    for inventory in invocation.inventories if invocation else ():
        inputs = inputs.union(inventory.files, *(render.inputs for render in inventory.renders()))
    if disk.is_file(file) and (any(disk.is_same_file(path, file) for path in inputs) or _looks_like_input(disk, file)):
        raise K8slintError(f"{file} is a file that k8slint reads, so it was not replaced. Name another for the result.")
    write_file(disk, file, data)


def _looks_like_input(disk: Disk, file: str) -> bool:
    """No report is YAML, so a key at the start of a line marks a manifest, a template, values or a config."""
    path = disk.resolve(file)
    if Layout(disk).charts_of(path) or file_name(path) in KUSTOMIZATION_FILES:
        return True
    try:
        text = disk.source(path).text
        if path.lower().endswith(".json"):
            documents = [document for document in read_documents(text) if not document.is_broken]
            return '"k8slint-baseline"' in text or is_manifest(text, documents)
    except K8slintError:
        return False
    return path.lower().endswith((".yaml", ".yml")) and bool(re.search(r"(?m)^[\w-]+:\s", text))
