"""What a chart and an overlay have in common: a program turns them into manifests."""

from collections.abc import Callable, Collection
from typing import TYPE_CHECKING, NamedTuple, Protocol

from k8slint.parsing.documents import Document
from k8slint.parsing.source import Source
from k8slint.sources.origins import Origin

if TYPE_CHECKING:
    from k8slint.sources.programs import Programs

NOT_INSTALLED = 127
"""The status of a render whose program is missing, as a shell would give it."""


class RenderError(Exception):
    def __init__(self, message: str, status: int = 1) -> None:
        super().__init__(message)
        self.message = message
        self.status = status
        """As in subprocess: negative for a signal."""


class Rendered(NamedTuple):
    text: str
    origin_of: Callable[[Source, Document], Origin]
    files: Collection[str]
    """The templates or resource files that gave some of the text."""
    stand_in_namespace: str | None = None
    """What the text says where the real namespace is only given at deployment."""


class Render(Protocol):
    @property
    def name(self) -> str:
        """The command that a person would type. It names the task."""

    @property
    def folder(self) -> str: ...

    @property
    def namespace(self) -> str | None:
        """For the objects that name none."""

    def inputs(self) -> list[str]:
        """The files and folders that the program reads."""

    def run(self, programs: "Programs") -> Rendered:
        """Raises RenderError, whose message is fit to show."""

    def salvage(self, error: RenderError) -> "Salvage":
        """The parts that can be checked without the whole."""


class Salvage(NamedTuple):
    renders: tuple[Render, ...] = ()
    files: tuple[str, ...] = ()


def with_cures(cause: str, folder: str, *cures: str) -> str:
    general = ("pipe a render of your own into `k8slint -`", f"list {folder}/ under `allow-unchecked` in .k8slint.yaml")
    *others, last = (*cures, *general)
    return f"{cause}\nTo go on, {', '.join(others)}, or {last}."
