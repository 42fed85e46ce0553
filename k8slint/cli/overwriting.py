"""Keeps a result from replacing a file that k8slint reads. `--output app.yaml` is an easy slip."""

import os
import re

import click

from k8slint.engine.manifests import is_manifest
from k8slint.errors import K8slintError
from k8slint.parsing.documents import read_documents
from k8slint.parsing.source import read_source

_READ_OPTIONS = ("paths", "config", "values", "schemas", "node_files", "baseline", "write_baseline")


def refuse_input(file: str) -> None:
    """An earlier report may be replaced, whatever its name."""
    if os.path.isfile(file) and (_is_named_as_input(file) or _holds_input(file)):
        raise K8slintError(f"{file} is a file that k8slint reads, so it was not replaced. Name another for the result.")


def _is_named_as_input(file: str) -> bool:
    context = click.get_current_context(silent=True)
    given = (context.params.get(option) or () for option in _READ_OPTIONS) if context else ()
    paths = (path for value in given for path in ([value] if isinstance(value, str) else value))
    return any(os.path.isfile(path) and os.path.samefile(path, file) for path in paths)


def _holds_input(file: str) -> bool:
    """No report is YAML, so a key at the start of a line marks a manifest, a template, values or a config."""
    try:
        if file.lower().endswith((".yaml", ".yml")):
            return bool(re.search(r"(?m)^[\w-]+:\s", read_source(file).text))
        if file.lower().endswith(".json"):
            text = read_source(file).text
            documents = [document for document in read_documents(text) if not document.is_broken]
            return '"k8slint-baseline"' in text or is_manifest(text, documents)
    except K8slintError:
        pass
    return False
