"""Reads the YAML files that steer a render. Their faults are for Helm or Kustomize to report."""

from typing import Any

from k8slint.errors import K8slintError
from k8slint.parsing.documents import read_documents
from k8slint.parsing.source import Source, read_source
from k8slint.sources.origins import FileOrigin


def documents_in(source: Source) -> list[FileOrigin]:
    try:
        return [FileOrigin(source, document) for document in read_documents(source.text)]
    except K8slintError:
        return []


def documents_at(path: str) -> list[FileOrigin]:
    try:
        return documents_in(read_source(path))
    except K8slintError:
        return []


def mapping(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def sequence(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []
