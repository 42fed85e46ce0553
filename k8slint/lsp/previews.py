"""What a file renders to."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from k8slint.engine.inventory import Entry, Environment, Render
from k8slint.engine.masking import Masking
from k8slint.lsp.analysis import Analysis
from k8slint.report.escaping import printable
from k8slint.sources.origins import FileOrigin
from k8slint.sources.secrets import MASK


def environments_of(analysis: Analysis, file: str) -> list[str]:
    return list(dict.fromkeys(each.name for each, _ in analysis.entries(file) if each.name))


def preview(analysis: Analysis, file: str, names: Sequence[str]) -> str:
    """The objects in which the file has a say, in the environments that are named, or else in all."""
    view = analysis.view(file)
    chosen = (each for each in view.environments if not names or each.name in names)
    text = "---\n".join(part for environment in chosen for part in _parts(environment, file))
    where = f" in {', '.join(names)}" if names else ""
    # Unquoted, the mask would be a broken alias.
    masked = re.sub(
        rf"(?m)(?<=[:-] ){re.escape(MASK)}(?=\r?$)", f'"{MASK}"', Masking([view], view.entries()).file(text)
    )
    return masked or _comment(f"{file} renders to nothing{where}.")


def _parts(environment: Environment, file: str) -> Iterator[str]:
    documents = {
        entry: render.loaded.documents[manifest.document]
        for render in environment.renders
        for entry, manifest in zip(render.entries, render.loaded.manifests, strict=False)
    }
    shown = {documents.get(entry, entry.origin): entry for entry in environment.entries if entry.obj}
    for origin, entry in shown.items():
        assert isinstance(origin, FileOrigin)
        text = origin.source.text[origin.document.start : origin.document.end].strip()
        yield f"{_comment(entry.render.name if entry.render else file)}{text}\n"
    for render in environment.renders:
        if render.error and _is_fed(render, file, environment.entries):
            yield _comment(f"{render.name} could not be rendered.")


def _is_fed(render: Render, file: str, fed: Sequence[Entry]) -> bool:
    return file in render.inputs or render.request.deployer in fed


def _comment(text: str) -> str:
    return f"# {printable(text)}\n"
