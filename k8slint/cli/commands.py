"""The commands, as click sees them. Each is imported only when it is used."""

from __future__ import annotations

from importlib import import_module

import click

from k8slint.cli.output import TROUBLE, log
from k8slint.cli.shortcut import COMMANDS
from k8slint.errors import K8slintError
from k8slint.version import __version__
from k8slint.workspace.disk import Disk

_ELSEWHERE = {"lint": "check", "score": "check", "audit": "check", "help": "--help", "version": "--version"}
"""Other linters' commands, and what does their job here."""

_ALSO_FOLDERS = ("cache", "diff", "environments", "fetch", "server")
"""A script written for version 0.1 means a folder by these words."""


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = getattr(import_module(f"k8slint.cli.{cmd_name}"), cmd_name)
        return command

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """Without a command, the command is `check`."""
        is_ours = args[0] in (*COMMANDS, "--help", "-h", "--version") if args else ctx.resilient_parsing
        if args and not is_ours and not ctx.resilient_parsing:
            _refuse_mistaken_command(args[0])
        elif args and args[0] in _ALSO_FOLDERS and Disk().is_folder(args[0]):
            log(f"`{args[0]}` is a command. To lint the folder of that name, run `k8slint check {args[0]}`.")
        return super().parse_args(ctx, args if is_ours else ["check", *args])


def _refuse_mistaken_command(word: str) -> None:
    """Else it would be taken for a path, and the answer would be only that there is no such file."""
    if not word.isalpha() or Disk().type_of(word):
        return
    from k8slint.kube.wording import nearest

    if meant := _ELSEWHERE.get(word) or nearest(word, COMMANDS):
        raise K8slintError(f"{word} is neither a command nor a path. Did you mean `k8slint {meant}`?")


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(__version__, message="k8slint %(version)s")
def commands() -> None:
    """Says offline what a Kubernetes cluster will do with your manifests.

    Without a command, `check` runs: `k8slint deploy/` lints that folder.
    """


def run_command() -> int:
    try:
        return commands.main(prog_name="k8slint", standalone_mode=False) or 0
    except click.ClickException as error:
        error.show()
        return TROUBLE
    except click.Abort:
        raise KeyboardInterrupt from None
