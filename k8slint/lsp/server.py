"""The protocol: which folder a file belongs to, and which function answers a request."""

from __future__ import annotations

import asyncio
import gc
import os
import shutil
import signal
import tempfile
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from lsprotocol import types
from pygls.lsp.server import LanguageServer
from pygls.uris import to_fs_path
from pygls.workspace import PositionCodec

from k8slint.config.loading import find_config
from k8slint.hints import Any, TypeVar
from k8slint.kube.paths import dig
from k8slint.lsp import actions
from k8slint.lsp.analysis import Analysis
from k8slint.lsp.definitions import definitions
from k8slint.lsp.folders import Folder
from k8slint.lsp.hints import hints
from k8slint.lsp.hover import hover
from k8slint.lsp.positions import OpenFile, changed_text
from k8slint.lsp.previews import environments_of, preview
from k8slint.version import __version__
from k8slint.workspace.base import folder_of
from k8slint.workspace.disk import Disk
from k8slint.workspace.write import write_file

T = TypeVar("T")

_POLL_SECONDS = 1.0


class Server(LanguageServer):
    def __init__(self) -> None:
        # pygls applies partial changes by Python's line breaks, of which there are more than the protocol has.
        super().__init__("k8slint", __version__, types.TextDocumentSyncKind.Full)
        self.is_untrusted = False
        self.is_shut_down = False
        self.exit_code = 0
        self.open_files: dict[str, OpenFile] = {}
        self.folders: dict[tuple[str, bool], Folder] = {}
        self.fallback_root: str | None = None
        """For an editor that knows no workspace folders."""
        self.previews = ""
        """A private temporary folder."""
        self.polling: asyncio.Task[None] | None = None
        self._shown: dict[str, types.PublishDiagnosticsParams] = {}

    @property
    def codec(self) -> PositionCodec:
        return self.workspace.position_codec

    def supports(self, *path: str) -> Any:
        capability: Any = self.client_capabilities
        for name in path:
            capability = getattr(capability, name, None)
        return capability

    def log(self, message: str) -> None:
        self.window_log_message(types.LogMessageParams(types.MessageType.Warning, message))

    def warn(self, message: str) -> None:
        self.window_show_message(types.ShowMessageParams(types.MessageType.Warning, message))

    def show(self, folder: Folder, edited: list[str], *, is_complete: bool) -> None:
        for file in edited:
            self._publish(folder.disk.absolute(file), folder.positions.uri(file), folder.diagnostics.get(file, []))
        if is_complete:
            self._publish_changes()
            if self.supports("workspace", "inlay_hint", "refresh_support"):
                self.workspace_inlay_hint_refresh(None)

    def _publish_changes(self) -> None:
        """Folders may nest, or share a chart. The innermost that holds a file has the last word on it."""
        folders = sorted(self.folders.values(), key=lambda folder: -len(folder.disk.root))
        due = {path: types.PublishDiagnosticsParams(shown.uri, []) for path, shown in self._shown.items()}
        for folder in folders:
            for file, found in folder.diagnostics.items():
                path = folder.disk.absolute(file)
                if next((each for each in folders if each.holds(path)), folder) is folder:
                    due[path] = types.PublishDiagnosticsParams(folder.positions.uri(file), found)
        for path, params in due.items():
            if params.diagnostics != (self._shown[path].diagnostics if path in self._shown else []):
                self._publish(path, params.uri, params.diagnostics)

    def _publish(self, path: str, uri: str, diagnostics: Sequence[types.Diagnostic]) -> None:
        version = self.open_files[path].version if path in self.open_files else None
        self._shown[path] = types.PublishDiagnosticsParams(uri, diagnostics, version)
        self.text_document_publish_diagnostics(self._shown[path] if diagnostics else self._shown.pop(path))

    def update(self, uri: str, open_file: OpenFile | None) -> None:
        if (path := self._path_of(uri)) is None:
            return
        if open_file:
            self.open_files[path] = open_file
        elif self.open_files.pop(path, None) is None:
            return
        owner = self._folder_for(path)
        for folder in self.folders.values():
            if folder is owner:
                folder.check(folder.disk.name(path))
            elif folder.disk.has_seen(folder.disk.name(path)):
                folder.check()

    def rearrange(self) -> None:
        """After a workspace folder or a config has come or gone."""
        # A workspace folder stays with no file open in it.
        tops = [os.path.join(each.disk.root, "any") for (_, is_whole), each in self.folders.items() if is_whole]
        homes = {self._home_of(path) for path in (*self.open_files, *tops)}
        for home, folder in list(self.folders.items()):
            if home not in homes:
                del self.folders[home]
                folder.close()
                self._publish_changes()
        for path in self.open_files:
            if self._home_of(path) not in self.folders:
                self.update(self.open_files[path].uri, self.open_files[path])

    def close_folders(self) -> None:
        while self.folders:
            self.folders.popitem()[1].close()

    async def follow_disk(self, folders: Iterable[Folder]) -> None:
        changed = [each for each in list(folders) if await asyncio.to_thread(each.disk.refresh)]
        if changed:
            self.rearrange()
        for folder in self.folders.values():
            if folder in changed:
                folder.check()

    async def answer(self, uri: str, function: Callable[..., T], *arguments: object) -> T | None:
        """`function` is given the analysis and the file before the arguments."""
        path = self._path_of(uri)
        if path is None or (folder := self.folders.get(self._home_of(path))) is None:
            return None
        file = folder.disk.name(path)

        def question(analysis: Analysis) -> T:
            return function(analysis, file, *arguments)

        return await folder.answer(file, question)

    def _path_of(self, uri: str) -> str | None:
        path = to_fs_path(uri) if uri.startswith("file:") else None
        real = path and os.path.realpath(path)
        return real if real and os.path.dirname(real) != self.previews else None

    def _folder_for(self, path: str) -> Folder:
        root, is_whole = home = self._home_of(path)
        if home not in self.folders:
            self.folders[home] = Folder(self, root, is_whole=is_whole, is_untrusted=self.is_untrusted)
        return self.folders[home]

    def _home_of(self, path: str) -> tuple[str, bool]:
        """Where `check` would be run: in the workspace folder, or further in if a config is there."""
        uris = [each.uri for each in self.workspace.folders.values()] or filter(None, [self.fallback_root])
        disk = Disk(os.path.dirname(path))
        roots = (root for root in map(to_fs_path, uris) if root and disk.below(".", os.path.realpath(root)))
        if (root := max(roots, key=len, default=None)) is None:
            return disk.root, False
        config = find_config(disk)
        inner = config and disk.below(folder_of(config), os.path.realpath(root))
        return os.path.normpath(os.path.join(root, inner or ".")), True


server = Server()


def serve(*, is_untrusted: bool) -> int:
    """Returns the exit code."""
    # The command line turns the collector off. A check makes many objects that live on, so let it run seldom.
    gc.set_threshold(50_000)
    gc.enable()
    server.is_untrusted = is_untrusted
    with tempfile.TemporaryDirectory(prefix="k8slint-") as previews:
        server.previews = os.path.realpath(previews)
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, _end)
        server.start_io()
    return server.exit_code


def _end(number: int, _frame: object) -> None:
    """Unwinding would wait for the thread that reads standard input."""
    for folder in server.folders.values():
        folder.wait_until_stopped()
    shutil.rmtree(server.previews, ignore_errors=True)
    os._exit(128 + number)


@server.feature(types.INITIALIZE)
def _initialize(params: types.InitializeParams) -> None:
    server.is_untrusted |= dig(params.initialization_options, "untrusted") is True
    server.fallback_root = None if params.workspace_folders else server.workspace.root_uri


@server.feature(types.INITIALIZED)
def _initialized(_: types.InitializedParams) -> None:
    async def poll() -> None:
        try:
            while True:
                await asyncio.sleep(_POLL_SECONDS)
                # A folder in which files come and go all the time would else never get to the end of a check.
                await server.follow_disk(folder for folder in server.folders.values() if not folder.is_busy)
        finally:  # The loop is ending, and no render may outlive it.
            server.close_folders()

    server.polling = asyncio.create_task(poll())


@server.feature(types.SHUTDOWN)
def _shut_down(_: None) -> None:
    server.is_shut_down = True


@server.feature(types.EXIT)
def _exit(_: None) -> None:
    server.exit_code = 0 if server.is_shut_down else 1  # As the protocol asks. pygls drops its own exit code.


@server.feature(types.TEXT_DOCUMENT_DID_OPEN)
def _opened(params: types.DidOpenTextDocumentParams) -> None:
    document = params.text_document
    server.update(document.uri, OpenFile(document.uri, document.version, document.text))


def _changed(params: types.DidChangeTextDocumentParams) -> None:
    document = params.text_document
    text = next((each.text for each in server.open_files.values() if each.uri == document.uri), "")
    for change in params.content_changes:
        text = changed_text(text, change, server.codec)
    server.update(document.uri, OpenFile(document.uri, document.version, text))


# In place of pygls's own handler, which keeps a few kilobytes of every edit for good.
server.protocol.fm.add_builtin_feature(types.TEXT_DOCUMENT_DID_CHANGE, _changed)


@server.feature(types.TEXT_DOCUMENT_DID_CLOSE)
def _closed(params: types.DidCloseTextDocumentParams) -> None:
    server.update(params.text_document.uri, None)


@server.feature(types.WORKSPACE_DID_CHANGE_WATCHED_FILES)
async def _changed_on_disk(_: types.DidChangeWatchedFilesParams) -> None:
    await server.follow_disk(server.folders.values())


@server.feature(types.WORKSPACE_DID_CHANGE_WORKSPACE_FOLDERS)
def _folders_changed(_: types.DidChangeWorkspaceFoldersParams) -> None:
    server.rearrange()


@server.feature(types.TEXT_DOCUMENT_HOVER)
async def _hover(params: types.HoverParams) -> types.Hover | None:
    return await server.answer(params.text_document.uri, hover, params.position)


@server.feature(types.TEXT_DOCUMENT_INLAY_HINT)
async def _inlay_hints(params: types.InlayHintParams) -> list[types.InlayHint] | None:
    return await server.answer(params.text_document.uri, hints, params.range)


@server.feature(types.TEXT_DOCUMENT_DEFINITION)
async def _definition(params: types.DefinitionParams) -> list[types.Location] | None:
    return await server.answer(params.text_document.uri, definitions, params.position)


@server.feature(types.TEXT_DOCUMENT_CODE_ACTION, types.CodeActionOptions(actions.KINDS, resolve_provider=True))
async def _code_actions(params: types.CodeActionParams) -> list[types.CodeAction] | None:
    resolvable = server.supports("text_document", "code_action", "resolve_support", "properties") or ()
    has_snippets = bool(server.supports("workspace", "workspace_edit", "snippet_edit_support"))
    abilities = actions.Abilities("edit" in resolvable, has_snippets)
    return await server.answer(params.text_document.uri, actions.code_actions, params, abilities)


@server.feature(types.CODE_ACTION_RESOLVE)
async def _resolve(action: types.CodeAction) -> types.CodeAction:
    uri = dig(action.data, "uri")
    resolved = await server.answer(uri, actions.resolved, action) if uri and not action.edit else action
    if resolved is None or resolved.disabled:
        server.warn(resolved.disabled.reason if resolved and resolved.disabled else "The file has changed. Try again.")
    return resolved or action


@server.command(actions.LIST_ENVIRONMENTS)
async def _environments(uri: str) -> list[str]:
    return await server.answer(uri, environments_of) or []


@server.command(actions.RENDER)
async def _render(uri: str, *environments: str) -> str | None:
    """Returns the text, and has the editor open it, or else say where it is."""
    text = await server.answer(uri, preview, environments)
    if text is None:
        server.warn("There is nothing to show until this file and the config can be read.")
        return None
    name = "-".join([Path(to_fs_path(uri) or "").stem, *environments]).replace("/", "-") + ".rendered.yaml"
    write_file(Disk(server.previews), name, text.encode(errors="replace"))
    path = Path(server.previews, name)
    if server.supports("window", "show_document", "support"):
        server.window_show_document(types.ShowDocumentParams(path.as_uri(), take_focus=True))
    else:
        server.window_show_message(types.ShowMessageParams(types.MessageType.Info, f"The render is in {path}"))
    return text
