"""A small run of each comparison in tests/oracle/compare_admission.py."""

import pytest

from tests.oracle.compare_admission import COMPARISONS


@pytest.fixture(scope="module")
def cluster(control_plane):
    with control_plane() as running:
        yield running


@pytest.mark.parametrize("subject", COMPARISONS)
def test_agrees_with_the_api_server(cluster, subject):
    verdicts = COMPARISONS[subject](cluster, seed=0, count=80)
    assert [verdict for verdict in verdicts if verdict.is_false_refusal] == []
    refused = [verdict for verdict in verdicts if verdict.server]
    assert 10 < len(refused) < len(verdicts) - 10
    assert sum(verdict.is_miss for verdict in refused) <= len(refused) // 10
