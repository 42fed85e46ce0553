"""`k8slint cache`."""

from __future__ import annotations

import click

from k8slint.cli.output import emit, log
from k8slint.report.escaping import printable
from k8slint.workspace.cache import cache_folder, clear_cache


@click.group()
def cache() -> None:
    """Show or clear the cache of renders and parsed files."""


@cache.command("dir")
def folder() -> None:
    """Print the cache's folder."""
    emit(f"{cache_folder()}\n")


@cache.command()
def clear() -> None:
    """Remove all that the cache holds."""
    clear_cache()
    log(printable(f"Cleared {cache_folder()}."))
