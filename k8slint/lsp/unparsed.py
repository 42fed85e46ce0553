"""Half-typed YAML. The engine gets the file's last text that parsed, so one slip does not upset every other file."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress

from k8slint.errors import K8slintError
from k8slint.hints import NamedTuple
from k8slint.parsing.encoding import decode
from k8slint.parsing.errors import ParseError
from k8slint.parsing.source import Source
from k8slint.sources.layout import Layout, is_worth_reading
from k8slint.sources.manifests import is_manifest
from k8slint.sources.origins import documents_in
from k8slint.workspace.base import Workspace


class Unparsed(NamedTuple):
    source: Source
    error: ParseError
    is_manifest: bool
    has_stand_in: bool = False


class StandIns:
    def __init__(self, saved: Workspace) -> None:
        self._saved = saved
        self._texts: dict[str, bytes] = {}
        self._unparsed: dict[str, Unparsed] = {}
        self._parsed: dict[str, bytes] = {}

    def choose(self, texts: Mapping[str, bytes]) -> tuple[dict[str, bytes], dict[str, Unparsed]]:
        """The texts to check, and the files whose own text does not parse."""
        self._parsed = {file: text for file, text in self._parsed.items() if file in texts}
        self._unparsed = {file: each for file, each in self._unparsed.items() if texts.get(file) == self._texts[file]}
        for file, text in texts.items():
            if text == self._texts.get(file):
                continue
            if unparsed := self._why_unparsed(file, text):
                if file not in self._parsed:
                    self._start_from_saved(file)
                self._unparsed[file] = unparsed._replace(has_stand_in=file in self._parsed)
            else:
                self._parsed[file] = text
        self._texts = dict(texts)
        return self._texts | self._parsed, dict(self._unparsed)

    def _start_from_saved(self, file: str) -> None:
        with suppress(K8slintError):
            if not self._why_unparsed(file, saved := self._saved.read(file)):
                self._parsed[file] = saved

    def _why_unparsed(self, file: str, text: bytes) -> Unparsed | None:
        if not is_worth_reading(file) or ("/templates/" in f"/{file}" and Layout(self._saved).charts_of(file)):
            return None
        source = Source(file, decode(text))
        documents = [origin.document for origin in documents_in(source)]
        errors = (document.errors[-1] for document in documents if document.is_broken)
        error = next((error for error in errors if error.kind == "syntax"), None)
        return error and Unparsed(source, error, is_manifest(source.text, documents))
