"""Jobs that start too late, or stay too long."""

from __future__ import annotations

from collections.abc import Iterator

from k8slint.checks.base import Context, object_check
from k8slint.kube.objects import KubeObject
from k8slint.kube.operators import is_hook
from k8slint.kube.problems import Problem


@object_check("missing-starting-deadline", kinds=("CronJob",))
def starting_deadline(cron_job: KubeObject, _: Context) -> Iterator[Problem]:
    if "startingDeadlineSeconds" not in cron_job.spec:
        yield Problem(
            "missing-starting-deadline",
            ("spec", "startingDeadlineSeconds"),
            "If a run is missed, in an outage or while the CronJob is suspended, it starts later, however late. "
            "Set `startingDeadlineSeconds`.",
        )


@object_check("missing-job-ttl", kinds=("Job",))
def job_ttl(job: KubeObject, _: Context) -> Iterator[Problem]:
    if "ttlSecondsAfterFinished" not in job.spec and not is_hook(job):
        yield Problem(
            "missing-job-ttl",
            ("spec", "ttlSecondsAfterFinished"),
            "The finished Job and its pods stay until someone deletes them. Set `ttlSecondsAfterFinished`.",
        )
