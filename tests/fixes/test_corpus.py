"""Every fix at once, on a copy of real files."""

import shutil
from collections import Counter
from pathlib import Path

from k8slint.kube.paths import dig
from k8slint.parsing.documents import read_documents
from tests.oracle.cluster import WORKLOADS, json_objects

FIX_EVERYTHING = ("--fix", "--unsafe-fixes", "--profile", "all")
ACCOUNT_KEYS = ("serviceAccountName", "serviceAccount")


def contents():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def prepare(cluster, texts):
    """Makes the namespaces of all objects, and the service accounts of bare pods."""
    objects = [document.value for text in texts for document in read_documents(text.decode())]
    needs = {(dig(obj, "metadata", "namespace"), dig(obj, "spec", key)) for obj in objects for key in ACCOUNT_KEYS}
    for namespace, account in needs:
        cluster.ensure_namespace(namespace or "default", account)


def accepted(cluster, folder, files):
    flags = ("--dry-run=server", "--validate=strict", "-o=json", *(f"-f={folder / file}" for file in files))
    return list(json_objects(cluster.kubectl("create", *flags).stdout))


def with_their_pods(cluster, objects):
    working = (obj for obj in objects if obj["kind"] not in WORKLOADS or cluster.try_pod(obj).ok)
    return Counter((obj["kind"], obj["metadata"].get("generateName") or obj["metadata"]["name"]) for obj in working)


def test_fixes_settle_and_the_api_server_accepts_what_it_accepted(project, corpus, program, control_plane):
    program("helm")
    shutil.copytree(corpus, ".", dirs_exist_ok=True, copy_function=shutil.copyfile)
    before = contents()
    assert "bug in k8slint" not in project.run(*FIX_EVERYTHING).stderr
    after = contents()
    assert "Fixed nothing." in project.run(*FIX_EVERYTHING).stderr
    assert contents() == after

    changed = [path for path in before if after[path] != before[path] and path.parts[0] in ("plain", "rendered")]
    with control_plane() as cluster:
        prepare(cluster, [before[path] for path in changed])
        # Pods come last, since trying one makes its service account, which could then not be created.
        replies = [accepted(cluster, folder, changed) for folder in (corpus, project.root)]
        old, new = (with_their_pods(cluster, objects) for objects in replies)
    assert old.total() > len(changed)
    assert not old - new
