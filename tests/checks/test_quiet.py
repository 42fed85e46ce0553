"""Well-kept applications get few findings from the default profile."""

import k8slint


def test_microservices_demo(corpus):
    findings = k8slint.lint(corpus / "plain/microservices-demo/release").findings
    assert [finding for finding in findings if finding.severity == "error"] == []
    warnings = [finding for finding in findings if finding.severity == "warning"]
    assert len(warnings) <= 10
    assert "frontend-check" in {finding.container for finding in warnings}


def test_an_operators_services_and_budgets_are_left_alone(corpus):
    assert k8slint.lint(corpus / "plain/kube-prometheus", select=["references"]).findings == ()
