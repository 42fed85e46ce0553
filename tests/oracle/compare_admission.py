"""Compares k8slint with a real API server on seeded random cases, and exits 1 on a false refusal.

    python -m tests.oracle.compare_admission policies --seed 1 --cases 1000

Needs etcd and kube-apiserver on PATH. Objects are really created, and so is each replica's pod and claim.
"""

import argparse
import json
import random
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

import k8slint
from k8slint.kube.schemas.kinds import plural_of
from tests.manifests import container, limit_range, make, pod, quota
from tests.oracle.cluster import Cluster, pod_of
from tests.oracle.random_policies import random_case
from tests.oracle.random_schemas import mutated, random_crd, random_resource

RESOURCES_FOR_EACH_CRD = 40


class Verdict(NamedTuple):
    objects: list
    server: str | None
    """Why the server refused, if it did."""
    linter: str | None = None

    @property
    def is_false_refusal(self):
        return bool(self.linter and not self.server)

    @property
    def is_miss(self):
        return bool(self.server and not self.linter)


def create(cluster, namespace, obj, options=""):
    root = "/api/v1" if obj["apiVersion"] == "v1" else f"/apis/{obj['apiVersion']}"
    place = f"{root}/namespaces/{namespace}" if namespace else root
    return cluster.request("POST", f"{place}/{plural_of(obj['kind'])}?fieldValidation=Strict{options}", obj)


def with_lint(cluster, verdicts):
    """Lints each case in a folder of its own, for the server's version."""
    version = "1." + cluster.request("GET", "/version").body["minor"]
    with tempfile.TemporaryDirectory() as scratch:
        for number, verdict in enumerate(verdicts):
            Path(scratch, str(number)).mkdir()
            Path(scratch, str(number), "case.yaml").write_text("\n---\n".join(map(json.dumps, verdict.objects)))
        result = k8slint.lint(scratch, kube_version=version)
    assert result.is_complete, result.troubles
    refusals = (finding for finding in result.findings if finding.stage in ("apply", "admission"))
    said = {int(Path(finding.file).parent.name): f"{finding.rule}: {finding.message}" for finding in refusals}
    return [verdict._replace(linter=said.get(number)) for number, verdict in enumerate(verdicts)]


def compare_policies(cluster, seed, count):
    """Cases with an object that is invalid on any cluster are left out."""
    rng = random.Random(seed)
    cluster.ensure_namespace("default")
    cases = []
    for number in range(count):
        name, (labels, policies, objects) = f"case-{seed}-{number}", random_case(rng)
        if all(_is_valid(cluster, obj) for obj in (*policies, *objects)):
            namespace = {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name, "labels": labels}}
            for obj in (*policies, *objects):
                obj["metadata"]["namespace"] = name
            _install(cluster, namespace, policies)
            cases.append((name, [namespace, *policies], objects))
    _await_caches(cluster, f"last-{seed}")
    verdicts = [Verdict([*given, *objects], _first_refusal(cluster, name, objects)) for name, given, objects in cases]
    return with_lint(cluster, verdicts)


def _is_valid(cluster, obj):
    reply = create(cluster, "default", obj, "&dryRun=All")
    return reply.ok and ("template" not in obj.get("spec", ()) or cluster.try_pod(reply.body).ok)


def _install(cluster, namespace, policies):
    name = namespace["metadata"]["name"]
    create(cluster, None, namespace)
    cluster.ensure_namespace(name)
    for policy in policies:
        create(cluster, name, policy)
        if policy["kind"] == "ResourceQuota":  # What its controller would write, without that one's later recounts.
            hard = policy["spec"]["hard"]
            status = {"status": {"hard": hard, "used": dict.fromkeys(hard, "0")}}
            path = f"/api/v1/namespaces/{name}/resourcequotas/{policy['metadata']['name']}/status"
            assert cluster.request("PATCH", path, status).ok


def _await_caches(cluster, name):
    """Admission reads from caches that trail the writes. Once it has seen one more change, it has seen all before."""
    _install(cluster, make("v1", "Namespace", name), [limit_range(max={"cpu": "9"}), quota({"pods": "9"})])
    probe = pod(container(resources={"limits": {"cpu": "2"}}))

    def refusal():
        return _dry_run(cluster, name, probe) or ""

    # What a cache lacks is fetched once and then kept, so after this only the cache can bring a change.
    cluster.wait_for("the policies", lambda: not refusal())
    place = f"/api/v1/namespaces/{name}"
    assert cluster.request("PATCH", f"{place}/resourcequotas/compute/status", {"status": {"hard": {"pods": "0"}}}).ok
    cluster.wait_for("the quota", lambda: "exceeded quota" in refusal())
    assert cluster.request("PATCH", f"{place}/limitranges/bounds", {"spec": limit_range(max={"cpu": "1"})["spec"]}).ok
    cluster.wait_for("the LimitRange", lambda: "maximum cpu" in refusal())


def _first_refusal(cluster, namespace, objects):
    replies = (create(cluster, namespace, made) for obj in objects for made in _with_replicas(obj))
    return next((reply.body["message"] for reply in replies if not reply.ok), None)


def _with_replicas(obj):
    """The object, and what its controller would create."""
    yield obj
    for ordinal in range(obj.get("spec", {}).get("replicas", 0)):
        metadata = {"name": f"{obj['metadata']['name']}-{ordinal}"}
        for claim in obj["spec"].get("volumeClaimTemplates", ()):
            yield {"apiVersion": "v1", "kind": "PersistentVolumeClaim", "metadata": metadata, "spec": claim["spec"]}
        made = pod_of(obj)
        yield {"apiVersion": "v1", "kind": "Pod", **made, "metadata": made["metadata"] | metadata}


def compare_resources(cluster, seed, count):
    rng = random.Random(seed)
    verdicts = []
    while len(verdicts) < count:
        crd = random_crd(rng, f"g{seed}-{len(verdicts)}.example.com")
        assert (reply := create(cluster, None, crd)).ok, reply.body
        path = f"/apis/{crd['spec']['group']}/v1/widgets"
        cluster.wait_for(path, lambda path=path: cluster.request("GET", path).ok)
        resources = (random_resource(rng, crd) for _ in range(RESOURCES_FOR_EACH_CRD))
        verdicts += [Verdict([crd, resource], _dry_run(cluster, "default", resource)) for resource in resources]
    return with_lint(cluster, verdicts)


def compare_definitions(cluster, seed, count):
    rng = random.Random(seed)
    crds = [mutated(rng, random_crd(rng, "example.com", fields=2)) for _ in range(count)]
    return with_lint(cluster, [Verdict([crd], _dry_run(cluster, None, crd)) for crd in crds])


def _dry_run(cluster, namespace, obj):
    reply = create(cluster, namespace, obj, "&dryRun=All")
    return None if reply.ok else reply.body["message"]


COMPARISONS = {"policies": compare_policies, "resources": compare_resources, "definitions": compare_definitions}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("subject", choices=COMPARISONS)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--cases", type=int, default=300)
    args = parser.parse_args()
    with Cluster() as cluster:
        verdicts = COMPARISONS[args.subject](cluster, args.seed, args.cases)
    for verdict in verdicts:
        if verdict.is_false_refusal or verdict.is_miss:
            label = "false refusal" if verdict.is_false_refusal else "miss"
            print(f"{label}: {verdict.linter or verdict.server}\n  {json.dumps(verdict.objects)}")
    false, missed = sum(v.is_false_refusal for v in verdicts), sum(v.is_miss for v in verdicts)
    refused = sum(bool(verdict.server) for verdict in verdicts)
    print(f"{len(verdicts)} cases, {refused} refused by the server: {false} false refusals, {missed} missed")
    return int(false > 0)


if __name__ == "__main__":
    sys.exit(main())
