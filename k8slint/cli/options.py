"""The options that commands share."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from functools import wraps

import click

from k8slint.catalogue import PROFILES
from k8slint.cli.reading import invoked
from k8slint.config.settings import CONFIG_NAMES, FAIL_LEVELS
from k8slint.hints import Any, TypeVar
from k8slint.kube.versions import NEWEST, OLDEST
from k8slint.workspace.disk import ConfinedDisk, Disk

Command = TypeVar("Command", bound=Callable[..., Any])

READ_OPTIONS = ("paths", "config", "values", "schemas", "node_files", "baseline", "write_baseline", "usage_files")
_WRITTEN_OPTIONS = ("output", "reports", "save_to")

config_option = click.option("--config", metavar="FILE", help="Use this config, not the nearest .k8slint.yaml.")


def together(*options: Callable[[Any], Any]) -> Callable[[Command], Command]:
    """One decorator for several options, which help lists in this order."""

    def decorate(command: Command) -> Command:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


def _in_a_session(command: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(command)
    def run(*, jobs: int | None, untrusted: bool, fail_on_unchecked: bool = False, **given: Any) -> Any:
        inputs, outputs = (*named_paths(given, READ_OPTIONS), *CONFIG_NAMES), named_paths(given, _WRITTEN_OPTIONS)
        disk = ConfinedDisk(None, given["paths"], inputs, outputs) if untrusted else Disk()
        with invoked(disk, jobs, fails_on_unchecked=fail_on_unchecked):
            return command(**given, workspace=disk)

    return run


def named_paths(given: Mapping[str, Any], options: Iterable[str]) -> list[str]:
    values = (given.get(option) or () for option in options)
    return [getattr(item, "file", item) for value in values for item in ([value] if isinstance(value, str) else value)]


_reading_options = together(
    click.argument("paths", nargs=-1, type=click.Path(allow_dash=True, readable=False), metavar="[PATH]..."),
    config_option,
    click.option(
        "--env", "only_environments", multiple=True, metavar="NAME", help="Only this environment. Repeatable."
    ),
    click.option("--kube-version", metavar="VERSION", help=f"1.{OLDEST} to 1.{NEWEST}, which is the default."),
    click.option("--namespace", "-n", metavar="NAME", help="The namespace of objects that name none."),
    click.option("--values", "-f", multiple=True, metavar="FILE", help="A values file for the charts. Repeatable."),
    click.option("--set", "set_values", multiple=True, metavar="KEY=VALUE", help="A value for the charts. Repeatable."),
    click.option("--release-name", metavar="NAME", help="The release name for the charts."),
    click.option(
        "--render-timeout",
        type=click.IntRange(min=1),
        metavar="SECONDS",
        help="The time that each run of Helm or Kustomize may take.  [default: 120]",
    ),
    click.option("--jobs", "-j", type=click.IntRange(min=1), metavar="N", help="Tasks to run side by side."),
    click.option("--verbose", "-v", is_flag=True, help="List what was not checked."),
    click.option("--untrusted", is_flag=True, help="Let the repository's files reach nothing outside it. For CI."),
    click.option("--no-cache", is_flag=True, help="Read and render everything afresh, and keep nothing."),
)
input_options = together(
    _reading_options,
    click.option("--fail-on-unchecked", is_flag=True, help="Exit 2 if a chart, values or a policy went unchecked."),
    _in_a_session,
)
"""Adds `paths`, `config` and `verbose`, and what `load_settings` takes. The command runs in a session."""
fetch_input_options = together(_reading_options, _in_a_session)


node_options = together(
    click.option(
        "--nodes",
        "node_files",
        multiple=True,
        metavar="FILE",
        help="Read nodes from saved `kubectl get nodes -o yaml` output. Repeatable.",
    ),
    click.option(
        "--node",
        "node_pools",
        multiple=True,
        metavar="POOL",
        help="Add identical nodes, such as count=3,cpu=4,memory=16Gi. Repeatable.",
    ),
)
"""Adds `node_files` and `node_pools`, which `load_settings` takes."""


rule_options = together(
    click.option("--profile", type=click.Choice(PROFILES), help="`strict` adds production practice, `all` the rest."),
    click.option("--select", multiple=True, metavar="RULES", help="Run only these rules or families, comma-separated."),
    click.option("--ignore", multiple=True, metavar="RULES", help="Do not run these rules or families."),
    click.option(
        "--fail-on", type=click.Choice(FAIL_LEVELS), help="The mildest finding that exits 1.  [default: warning]"
    ),
    click.option(
        "--schemas", multiple=True, metavar="PATH", help="CRDs to check custom resources against. Repeatable."
    ),
)
"""Adds what `load_settings` takes to choose the rules."""


def output_options(formats: Iterable[str]) -> Callable[[Command], Command]:
    """Adds `output_format`, whose default is the first, and `output`."""
    choices = list(formats)
    return together(
        click.option("--format", "output_format", type=click.Choice(choices), default=choices[0], show_default=True),
        click.option("--output", "-o", metavar="FILE", help="Write the result here, not to standard output."),
    )
