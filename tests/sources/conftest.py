import os
from pathlib import Path

import pytest

from tests.conftest import ROOT


@pytest.fixture
def helm(program):
    return program("helm")


@pytest.fixture(params=["helm on PATH", "helm 3"])
def each_helm(request, program, monkeypatch):
    if request.param == "helm 3":
        folder = Path(program("helm", path=ROOT / ".tools/helm3/bin")).parent
        monkeypatch.setenv("PATH", f"{folder}{os.pathsep}{os.environ['PATH']}")
    return program("helm")


@pytest.fixture
def kustomize(program):
    return program("kustomize")
