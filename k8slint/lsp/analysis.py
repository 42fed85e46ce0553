"""One state of the editor's texts, as the engine sees it."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property

from k8slint.config.settings import Settings
from k8slint.engine.batches import load_options
from k8slint.engine.incremental import fed_by
from k8slint.engine.inventory import Entry, Environment, Inventory
from k8slint.engine.linting import Lint, run_lint
from k8slint.engine.session import Session
from k8slint.lsp.positions import Positions
from k8slint.lsp.unparsed import Unparsed
from k8slint.sources.layout import Layout, is_worth_reading
from k8slint.sources.manifests import load_file


class Analysis:
    """Only its folder's thread may use it. The work is done when it is first asked for."""

    def __init__(
        self,
        session: Session,
        settings: Settings,
        paths: list[str],
        positions: Positions,
        unparsed: dict[str, Unparsed],
    ) -> None:
        self.session = session
        self.settings = settings
        self.positions = positions
        self.unparsed = unparsed
        self.inventory = session.load(paths, settings)
        self.workspace = self.inventory.tools.workspace
        self._views: dict[str, Inventory] = {}
        self._lints: dict[str, Lint] = {}

    def view(self, file: str) -> Inventory:
        """What the file has a say in."""
        if file not in self._views:
            inventory = self.session.load([file], self.settings) if self.is_passed_over(file) else self.inventory
            self._views[file] = fed_by(inventory, file)
        return self._views[file]

    def entries(self, file: str) -> Iterator[tuple[Environment, Entry]]:
        return ((each, entry) for each in self.view(file).environments for entry in each.entries if entry.obj)

    def lint(self, file: str) -> Lint:
        """Complete for the findings that stand in the file."""
        if file not in self._lints:
            self._lints[file] = run_lint(self.view(file), self.settings)
        return self._lints[file]

    def is_passed_over(self, file: str) -> bool:
        """Whether `check` judges it only if it is named: further values beside a chart, or a file that Git ignores."""
        if file in self.inventory.files or not is_worth_reading(file) or file in self.render_inputs:
            return False
        if Layout(self.workspace).charts_of(file):
            return any(gap.file == file and gap.category == "values" for gap in self.inventory.not_checked)
        is_context = any(entry.origin.name == file for entry in self.inventory.entry_of.values())
        return not is_context and bool(load_file(self.workspace, file, load_options(self.settings)).manifests)

    @cached_property
    def render_inputs(self) -> frozenset[str]:
        return frozenset[str]().union(*(render.inputs for render in self.inventory.renders()))
