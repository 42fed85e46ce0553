"""`k8slint server`."""

from __future__ import annotations

import click


@click.command()
@click.option("--untrusted", is_flag=True, help="Let the repository's files reach nothing outside it.")
@click.option("--stdio", is_flag=True, hidden=True, expose_value=False)  # Some editors pass it to every server.
def server(untrusted: bool) -> None:
    """Run the language server, for an editor.

    It speaks the Language Server Protocol on standard input and output.
    """
    from k8slint.lsp.server import serve

    click.get_current_context().exit(serve(is_untrusted=untrusted))
