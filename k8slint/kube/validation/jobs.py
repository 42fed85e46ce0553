"""Jobs and CronJobs."""

from __future__ import annotations

from k8slint.kube.labels import selects
from k8slint.kube.validation import gates
from k8slint.kube.validation.blocks import Block
from k8slint.kube.validation.formats import DNS_LABEL, DOMAIN_AND_PATH, generated_name
from k8slint.kube.validation.pods import check_template
from k8slint.kube.validation.selectors import check_own_selector
from k8slint.kube.wording import quoted

_LONGEST_NAME = 63
_LONGEST_CRON_NAME = 52
_MOST_INDEXES = 100_000
_MOST_INDEXES_OF_LARGE_JOB = 10_000
_NAME_LABELS = ("job-name", "batch.kubernetes.io/job-name")
_UID_LABELS = ("controller-uid", "batch.kubernetes.io/controller-uid")
_MANAGER = DOMAIN_AND_PATH._replace(accepts=lambda text: len(text) <= 63 and DOMAIN_AND_PATH.accepts(text), longest=63)


def check_job(root: Block) -> None:
    spec, metadata = root["spec"], root["metadata"]
    _check_job_spec(spec)
    name = metadata.get("name", "")
    if spec.get("manualSelector"):
        check_own_selector(spec, may_be_empty=True)
    else:
        _check_name_length(metadata, _LONGEST_NAME, "it becomes a label of the pods")
        _check_generated_selector(spec, name)
    if name and spec.get("completionMode") == "Indexed" and (completions := spec.get("completions", 1)) > 0:
        host_name = f"{name}-{completions - 1}"
        if not DNS_LABEL.accepts(host_name):
            fault = f"The last pod of this Indexed Job would have the invalid host name {quoted(host_name)}"
            metadata.refuse("invalid-name", "name", fault, "Use no `.`, and at most 63 characters with the index.")


def check_cron_job(root: Block) -> None:
    from k8slint.kube.validation.schedules import check_schedule

    spec = root["spec"]
    _check_name_length(root["metadata"], _LONGEST_CRON_NAME, "11 more are added to name each Job")
    check_schedule(spec)
    spec.one_of("concurrencyPolicy", ("Allow", "Forbid", "Replace"))
    spec.not_negative("startingDeadlineSeconds", "successfulJobsHistoryLimit", "failedJobsHistoryLimit")
    job_spec = spec["jobTemplate"]["spec"]
    _check_job_spec(job_spec)
    when = "in a CronJob, whose Jobs each get a selector of their own"
    job_spec.forbid("selector", when=when, rule="invalid-selector")
    job_spec.forbid_filled("manualSelector", when=when)


def _check_name_length(metadata: Block, longest: int, reason: str) -> None:
    key = "name" if metadata.get("name") else "generateName"
    length = len(metadata.get("name") or generated_name(metadata.get("generateName", "")))
    if length > longest:
        fault = f"The name has {length} characters, and {reason}"
        metadata.refuse("invalid-name", key, fault, f"Shorten it to {longest}.")


def _check_generated_selector(spec: Block, name: str) -> None:
    """The server adds a selector and labels that name this very Job. A copy of another Job's is refused."""
    labels = spec["template"]["metadata"]["labels"]
    own = dict.fromkeys(_NAME_LABELS, name) | dict.fromkeys(_UID_LABELS, "?")
    if not selects(spec["selector"].data, own):
        cure = "Remove it, or set `manualSelector: true`."
        spec.refuse("invalid-selector", "selector", "A Job's selector is made by the server", cure, on_key=True)
    for key, value in own.items():
        if labels.get(key, value) != value:
            labels.refuse("invalid-label", key, f"The label `{key}` is set by the server", "Remove it.", on_key=True)


def _check_job_spec(spec: Block) -> None:
    spec.not_negative("parallelism", "completions", "activeDeadlineSeconds", "ttlSecondsAfterFinished")
    spec.not_negative("backoffLimit", "backoffLimitPerIndex", "maxFailedIndexes")
    spec.one_of("completionMode", ("NonIndexed", "Indexed"), strict=True)
    replacements = ("Failed",) if "podFailurePolicy" in spec else ("Failed", "TerminatingOrFailed")
    spec.one_of("podReplacementPolicy", replacements, strict=True)
    if spec.version >= gates.JOB_MANAGED_BY:
        spec.matches("managedBy", _MANAGER, strict=True)
    if spec.get("completionMode") == "Indexed":
        _check_indexed(spec)
    elif spec.get("completionMode", "NonIndexed") == "NonIndexed":
        spec.forbid("backoffLimitPerIndex", "maxFailedIndexes", when="unless `completionMode` is `Indexed`")
    _check_restart_policy(spec)
    check_template(spec["template"])
    if "podFailurePolicy" in spec or "successPolicy" in spec:
        from k8slint.kube.validation.job_policies import check_job_policies

        check_job_policies(spec)


def _check_restart_policy(spec: Block) -> None:
    pod_spec = spec["template"]["spec"]
    if not pod_spec.get("restartPolicy") and pod_spec.data:
        fault = "`restartPolicy` is `Always` when it is left out, which a Job cannot use"
        pod_spec.refuse("invalid-restart-policy", "restartPolicy", fault, "Set it to `Never` or `OnFailure`.")
    pod_spec.one_of("restartPolicy", ("Never", "OnFailure"), rule="invalid-restart-policy")
    if "podFailurePolicy" in spec and pod_spec.get("restartPolicy") == "OnFailure":
        fault, also = "`podFailurePolicy` needs pods that fail for good", spec.see("podFailurePolicy", "the policy")
        pod_spec.refuse("invalid-restart-policy", "restartPolicy", fault, "Write `Never`.", also)


def _check_indexed(spec: Block) -> None:
    # A Job, but not a CronJob's template, gets one completion if it gives neither number.
    if "parallelism" in spec or spec.kind == "CronJob":
        spec.require("completions", when="with `completionMode: Indexed`")
    completions = spec.get("completions", 1)
    is_large = completions > _MOST_INDEXES and "backoffLimitPerIndex" in spec
    most = _MOST_INDEXES_OF_LARGE_JOB if is_large else _MOST_INDEXES
    spec.between("parallelism", 0, most)
    if "backoffLimitPerIndex" not in spec:
        spec.forbid("maxFailedIndexes", when="without `backoffLimitPerIndex`")
    elif is_large:
        spec.require("maxFailedIndexes", when=f"with more than {_MOST_INDEXES:,} completions")
    if completions >= 0:
        spec.between("maxFailedIndexes", 0, min(completions, most))
