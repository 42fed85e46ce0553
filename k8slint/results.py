"""The records that a run returns. Their fields are those of the JSON output, and more may be added."""

from __future__ import annotations

from k8slint.hints import Literal, NamedTuple, TypeAlias
from k8slint.record import Record

Severity: TypeAlias = Literal["error", "warning", "note"]
Stage: TypeAlias = Literal["apply", "admission", "scheduling", "runtime"]

SEVERITIES: tuple[Severity, ...] = ("error", "warning", "note")


class Excerpt(NamedTuple):
    """A line to show, and the stretch of it to underline."""

    text: str
    column: int
    width: int


class ObjectRef(Record):
    """`namespace` is None where the manifest names none."""

    kind: str
    name: str
    namespace: str | None


class Related(Record):
    """Another line that bears on a finding."""

    file: str
    line: int | None
    message: str


class FixOffer(Record):
    """What `--fix` would do. One that is not safe changes how the workload runs."""

    safe: bool
    description: str


class Finding(Record):
    """`line` and `column` are None where only the file is known."""

    rule: str
    severity: Severity
    stage: Stage | None
    message: str
    file: str
    line: int | None
    column: int | None
    object: ObjectRef | None
    container: str | None
    path: str | None
    related: tuple[Related, ...]
    fix: FixOffer | None
    fingerprint: str
    """Names the same fault in later runs, wherever its line has moved."""
    renders: tuple[str, ...] = ()
    """The names of the tasks whose output has the fault. Empty for a plain file."""
    environments: tuple[str, ...] = ()
    """The names of the environments that have the fault."""
    _excerpt: Excerpt | None = None


class TaskResult(Record):
    """For a task that a signal ended, `exit_code` is the signal's number."""

    task_id: int
    name: str
    exit_code: int
    is_terminated_by_signal: bool
    error: str = ""


class NotChecked(Record):
    """Something in the input that cannot be judged offline."""

    file: str
    reason: str
    category: Literal[
        "template",
        "no-schema",
        "indirect-pods",
        "render",
        "values",
        "incomplete",
        "patch",
        "encrypted",
        "cel",
        "cel-extra",
        "policy",
        "remote",
        "deployer",
        "unjudged",
        "cycle",
    ]


class Fetched(Record):
    """A chart or a Git tree that was read from the store."""

    url: str
    requested: str
    """The version, range or ref as the input gives it. Empty for the newest, or the default branch."""
    version: str


class RunResult(Record, kw_only=True):
    """What every command says of the run itself."""

    tasks: tuple[TaskResult, ...]
    not_checked: tuple[NotChecked, ...]
    troubles: tuple[str, ...]
    """What went wrong outside the tasks, such as an unreadable file."""
    fetched: tuple[Fetched, ...] = ()

    @property
    def is_complete(self) -> bool:
        """False where the command line exits 2: a task failed, or something could not be read."""
        return not self.troubles and not any(task.exit_code for task in self.tasks)


class LintResult(RunResult, kw_only=True):
    """`suppressed` counts what comments, annotations and the baseline hide."""

    findings: tuple[Finding, ...]
    files: int
    objects: int
    suppressed: int

    def count(self, severity: Severity) -> int:
        return [finding.severity for finding in self.findings].count(severity)


class FixSummary(NamedTuple):
    fixed: int
    files: int
    held_back: int
    refused: list[tuple[Finding, str]]
    """The findings whose fix could not be made, each with the reason."""
