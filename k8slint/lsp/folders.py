"""Checks one folder as its texts change: first the edited files, and after a pause everything else."""

from __future__ import annotations

import asyncio
import os
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor

from lsprotocol import types
from pygls.workspace import PositionCodec

from k8slint.config.loading import find_config, load_settings
from k8slint.config.settings import Settings
from k8slint.engine.executor import CancelledError, Executor
from k8slint.engine.session import Session
from k8slint.errors import K8slintError, describe_bug
from k8slint.hints import Protocol, TypeVar
from k8slint.lsp.analysis import Analysis
from k8slint.lsp.diagnostics import Diagnostics, all_diagnostics, config_error, is_half_typed_template
from k8slint.lsp.early import Checked, check_in_full, early_diagnostics
from k8slint.lsp.positions import OpenFile, Positions
from k8slint.lsp.unparsed import StandIns
from k8slint.workspace.disk import ConfinedDisk, Disk
from k8slint.workspace.memory import Memory
from k8slint.workspace.views import Buffers
from k8slint.workspace.watched import Watched

T = TypeVar("T")

_PAUSE_SECONDS = 0.15


class Editor(Protocol):
    @property
    def codec(self) -> PositionCodec: ...

    @property
    def open_files(self) -> Mapping[str, OpenFile]:
        """By real path."""

    def show(self, folder: Folder, edited: list[str], *, is_complete: bool) -> None:
        """The diagnostics of the edited files are new. With `is_complete`, those of any other file may be too."""

    def log(self, message: str) -> None: ...


class Folder:
    """The engine works on a thread of the folder's own. Everything else here runs in the event loop."""

    def __init__(self, editor: Editor, root: str, *, is_whole: bool, is_untrusted: bool) -> None:
        """Without `is_whole`, only the open files are checked: the folder may be anything, such as a home folder."""
        self.disk = Watched(ConfinedDisk(root) if is_untrusted else Disk(root))
        self.diagnostics: Diagnostics = {}
        self.positions = Positions(self.disk, root, {}, editor.codec)
        self._editor = editor
        self._root = root
        self._is_whole = is_whole
        self._thread = ThreadPoolExecutor(1)
        self._memory = Memory()
        self._stand_ins = StandIns(self.disk)
        self._session = Session()
        self._background = Executor()
        """Of the check of everything, which gives way to any request and then starts again."""
        self._settings: Settings | None = None
        self._config_errors: Diagnostics = {}
        self._edited: dict[str, None] = {}
        self._checked: dict[str, Checked] = {}
        self._logged: list[str] = []
        self._has_finished = False
        self._analysis: asyncio.Future[Analysis | None] | None = None
        self._task: asyncio.Task[None] | None = None

    def check(self, edited: str | None = None) -> None:
        """Cancels the work in hand."""
        self._stop()
        self._edited |= {edited: None} if edited else {}
        self._session = session = Session(memory=self._memory)
        open_files = {self.disk.name(path): each for path, each in self._editor.open_files.items()}
        self._analysis = asyncio.ensure_future(self._work(session, self._analyse, session, open_files))
        self._task = asyncio.create_task(self._report(self._analysis))

    @property
    def is_busy(self) -> bool:
        return bool(self._task and not self._task.done())

    def holds(self, path: str) -> bool:
        below = self.disk.below(path, ".")
        return below is not None and (self._is_whole or "/" not in below)

    async def answer(self, file: str, question: Callable[[Analysis], T]) -> T | None:
        """None if the file does not parse, or is edited in the meantime."""
        asked_about = self._editor.open_files.get(path := self.disk.absolute(file))
        while (pending := self._analysis) and self._editor.open_files.get(path) is asked_about:
            analysis, result = await asyncio.shield(pending), None
            if analysis and file not in analysis.unparsed:
                self._background.is_cancelled = True
                result = await self._work(analysis.session, question, analysis)
            if pending is self._analysis:
                return result
        return None

    def close(self) -> None:
        self._stop()
        self._analysis = None
        self._thread.shutdown(wait=False)

    def wait_until_stopped(self) -> None:
        self._session.cancel()
        self._session.executor.stop_threads(drops_pending=True)

    def _stop(self) -> None:
        if self._task:
            self._task.cancel()
        self._background.is_cancelled = True
        self._session.cancel()
        self._thread.submit(self._session.close)

    async def _work(self, session: Session, function: Callable[..., T], *arguments: object) -> T | None:
        def run() -> T:
            session.executor.check_cancelled()
            return function(*arguments)

        try:
            session.executor.check_cancelled()  # The folder may be closed, and its thread with it.
            return await asyncio.get_running_loop().run_in_executor(self._thread, run)
        except CancelledError:
            pass
        except K8slintError as error:
            self._editor.log(str(error))
        except Exception as error:
            self._editor.log(describe_bug(f"the check of {self._root}", error))
        return None

    def _analyse(self, session: Session, open_files: Mapping[str, OpenFile]) -> Analysis | None:
        allowed = {file: each for file, each in open_files.items() if not self.disk.refusal(file)}
        texts, unparsed = self._stand_ins.choose({f: each.text.encode(errors="replace") for f, each in allowed.items()})
        workspace = Buffers(self.disk, texts)
        self.positions = Positions(workspace, self._root, allowed, self._editor.codec)
        try:
            self._settings, self._config_errors = load_settings(None, workspace), {}
        except K8slintError as error:  # The last settings that could be read still serve.
            self._config_errors = config_error(str(error), find_config(workspace) or "", self.positions)
        paths = ["."] if self._is_whole else [file for file in allowed if os.path.dirname(file) == ""]
        if self._settings is None or not paths:
            return None
        return Analysis(session, self._settings._replace(workspace=workspace), paths, self.positions, unparsed)

    async def _report(self, pending: asyncio.Future[Analysis | None]) -> None:
        session = self._session
        if (analysis := await asyncio.shield(pending)) is None:
            self._finish({}, [])
            return
        self._memory.forget_unused()
        for file in reversed(list(self._edited)):
            found = await self._report_on(file, analysis)
            if self._has_finished and any(map(is_half_typed_template, found)):
                self._log([each.message for each in filter(is_half_typed_template, found)])
                return  # Every release of the chart fails now, and will be back in a moment.
        await asyncio.sleep(_PAUSE_SECONDS)
        while True:
            self._background = Executor()
            outcome = await self._work(session, all_diagnostics, analysis, self._background)
            if outcome or not self._background.is_cancelled:
                break
        self._finish(*(outcome or (self.diagnostics, [])))

    async def _report_on(self, file: str, analysis: Analysis) -> list[types.Diagnostic]:
        before = self._checked.get(file)
        early = await self._work(analysis.session, early_diagnostics, analysis, file, before) if before else None
        if early is not None:
            self._show(file, early)
        checked = await self._work(analysis.session, check_in_full, analysis, file)
        if file not in analysis.positions.open_files:
            self._checked.pop(file, None)
        elif checked and file not in analysis.unparsed:
            self._checked[file] = checked
        self._show(file, (checked and checked.diagnostics) or self._config_errors.get(file, []))
        del self._edited[file]
        return self.diagnostics[file]

    def _show(self, file: str, diagnostics: list[types.Diagnostic]) -> None:
        self.diagnostics[file] = diagnostics
        self._editor.show(self, [file], is_complete=False)

    def _finish(self, found: Diagnostics, troubles: list[str]) -> None:
        self.diagnostics = self._config_errors | {file: own for file, own in found.items() if own}
        self._log([*troubles, *(f"{file}: {own[0].message}" for file, own in self._config_errors.items())])
        self._editor.show(self, list(self._edited), is_complete=True)
        self._edited.clear()
        self._has_finished = True

    def _log(self, troubles: list[str]) -> None:
        for trouble in dict.fromkeys(troubles):
            if trouble not in self._logged:
                self._editor.log(trouble)
        self._logged = troubles
