"""Says offline what a Kubernetes cluster will do with your manifests.

The names in ``__all__`` are the Python API. Every other module is internal.
"""

from __future__ import annotations

from k8slint.api import lint, resources
from k8slint.errors import K8slintError
from k8slint.hints import TYPE_CHECKING
from k8slint.results import Fetched, Finding, FixOffer, LintResult, NotChecked, ObjectRef, Related, TaskResult
from k8slint.version import __version__ as __version__

if TYPE_CHECKING:
    from k8slint.summaries import ContainerResources, ResourcesResult, WorkloadResources
else:

    def __getattr__(name: str) -> type:
        """Each run imports this package, and few need these records."""
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        from k8slint import summaries

        return getattr(summaries, name)


__all__ = [
    "ContainerResources",
    "Fetched",
    "Finding",
    "FixOffer",
    "K8slintError",
    "LintResult",
    "NotChecked",
    "ObjectRef",
    "Related",
    "ResourcesResult",
    "TaskResult",
    "WorkloadResources",
    "lint",
    "resources",
]
