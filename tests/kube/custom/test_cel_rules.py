import json
import subprocess
import sys

import pytest
import yaml

import k8slint
from k8slint.kube.custom.resources import judge_resource
from k8slint.kube.decoding import decode_object
from k8slint.kube.objects import Home
from k8slint.kube.paths import dig
from k8slint.kube.scope import Scope
from k8slint.parsing.common import read_common
from tests.kube.custom.test_resources import TEXT, crd, record, widget

NUMBER = {"type": "integer"}
WIDGETS = "/apis/example.com/v1/namespaces/default/widgets"
DEFINITIONS = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"


def ruled(schema, rule, **more):
    return {**schema, "x-kubernetes-validations": [{"rule": rule, **more}]}


def array(items, list_type="atomic", *keys):
    keyed = {"x-kubernetes-list-map-keys": list(keys)} if keys else {}
    return {"type": "array", "maxItems": 9, "items": items, "x-kubernetes-list-type": list_type, **keyed}


def judged(project, schema, value):
    project.write("crd.json", json.dumps(crd(schema), indent=1))
    project.write("app.yaml", widget(value))
    return k8slint.lint(".", kube_version="1.34")


SIZES = record({"min": NUMBER, "max": {**NUMBER, "default": 3}})


@pytest.mark.parametrize(
    ("more", "path", "message"),
    [
        ({}, "spec", "This breaks the rule `self.min <= self.max`, so the API server refuses this."),
        ({"message": "too many", "fieldPath": ".min"}, "spec.min", "The API server refuses this: too many."),
        ({"messageExpression": "'at most %d'.format([self.max])"}, "spec", "The API server refuses this: at most 3."),
        ({"message": "plain", "messageExpression": "string(1 / 0)"}, "spec", "The API server refuses this: plain."),
    ],
)
def test_a_broken_rule_has_its_own_message_and_field(project, more, path, message):
    [finding] = judged(project, ruled(SIZES, "self.min <= self.max", **more), {"min": 5}).findings
    assert (finding.rule, finding.path, finding.message) == ("invalid-custom-resource", path, message)
    assert finding.related[0].file == "crd.json"


def test_no_rule_runs_on_a_value_of_the_wrong_type(project):
    [finding] = judged(project, ruled(SIZES, "self.min <= self.max"), {"min": "5"}).findings
    assert finding.path == "spec.min"


def test_a_placeholder_leaves_the_verdict_open(project):
    result = judged(project, ruled(record({"host": TEXT}), "self.host.endsWith('.com')"), {"host": "${HOST}"})
    assert [finding.rule for finding in result.findings] == ["unfilled-variable"]


def test_a_long_rule_is_stopped_and_named(project):
    schema = ruled({"type": "array", "items": NUMBER, "maxItems": 200}, "self.all(a, self.exists_one(b, a == b))")
    result = judged(project, record({"ids": schema}), {"ids": list(range(200))})
    [gap] = result.not_checked
    assert not result.findings
    assert "`self.all(a, self.exists_one(b, a == b))` was stopped" in gap.reason


def run_python(code):
    return subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=False)


def run_without_cel():
    arguments = "sys.argv = ['k8slint', '.', '--verbose']"
    return run_python(
        f"import sys; sys.modules['cel_expr_python'] = None; {arguments}; import k8slint.cli as c; c.main()"
    )


def test_without_the_extra_the_rules_are_counted(project):
    judged(project, ruled(SIZES, "self.min <= self.max"), {"min": 5})
    result = run_without_cel()
    assert "Widget/web: evaluating 1 CEL rule needs k8slint's extra `cel`: install `k8slint[cel]`" in result.stdout
    assert result.returncode == 0


def test_a_run_with_no_rule_does_not_load_the_library(project):
    judged(project, SIZES, {"min": 5})
    code = "import sys, k8slint; k8slint.lint('.'); print([name for name in sys.modules if 'cel_expr' in name])"
    assert run_python(code).stdout == "[]\n"


PORT = record({"name": {**TEXT, "maxLength": 9}, "port": NUMBER}, required=["name"])
DURATION = {**TEXT, "format": "duration"}
# Whether the server accepts each schema.
SCHEMAS = [
    (False, ruled(SIZES, "self.mni < 3")),
    (False, ruled(SIZES, "has(self.mni)")),
    (False, ruled(SIZES, "self.min == '3'")),
    (False, ruled(SIZES, "self.min * 1.5 < 3.0")),
    (False, ruled(SIZES, "self.min")),
    (False, ruled(SIZES, "self.min <")),
    (False, ruled(SIZES, "min < 3")),
    (False, ruled(SIZES, "self['min'] < 3")),
    (False, ruled(SIZES, "self.min.startsWith('1')")),
    (False, ruled(SIZES, " ")),
    (False, ruled(SIZES, "true", messageExpression="self.min")),
    (False, ruled(SIZES, "true", message="a\nb")),
    (False, ruled(SIZES, "true", reason="Bad")),
    (False, ruled(SIZES, "true", fieldPath=".mni")),
    (False, ruled(SIZES, "true", fieldPath="min")),
    (False, ruled(SIZES, "true", optionalOldSelf=True)),
    (False, ruled(SIZES, "self.min > 1 &&\nself.max > 1")),
    (False, ruled(SIZES, "self.min > 1 &&\nself.max > 1", messageExpression="'a'")),
    (False, ruled(SIZES, "self.min > oldSelf.min", optionalOldSelf=True)),
    (False, ruled(array(PORT), "self.all(p, p.prot > 0)")),
    (False, ruled(array(PORT), "self.filter(p, p.port > 0).all(p, p.name > 0)")),
    (False, ruled(TEXT, "self.matches('(?=a)')")),
    (False, ruled(DURATION, "self > duration('1d')")),
    (False, ruled(DURATION, "duration(self) > duration('1h') && self != ''")),
    (False, ruled({**TEXT, "maxLength": 9}, "[self].sort() == [self]")),
    (False, array(ruled(PORT, "self == oldSelf"))),
    (False, array(ruled(TEXT, "self == oldSelf"), "set")),
    (True, array(ruled(PORT, "self == oldSelf"), "map", "name")),
    (True, ruled(SIZES, "self.min > 1 &&\nself.max > 1", message="a")),
    (True, ruled(SIZES, "self.min > 1\n")),
    (True, ruled(SIZES, "true", fieldPath="['min']")),
    (True, ruled(SIZES, "dyn(self).mni == 'a' || self.min < 1.5")),
    (True, ruled(SIZES, "oldSelf.?min.orValue(0) <= self.min", optionalOldSelf=True)),
    (True, ruled(SIZES, "!oldSelf.hasValue() || oldSelf.value().min == 1", optionalOldSelf=True)),
    (True, ruled(array(PORT), "self.map(p, p.name).all(n, n.size() > 0) && self[0].?port.orValue(1) > 0")),
    (True, ruled(record({"a-b": TEXT, "if": TEXT}), "self.a__dash__b == self.__if__")),
    (True, ruled({"x-kubernetes-int-or-string": True}, "self == 1 || self == 'a'")),
    (True, ruled({"type": "object", "additionalProperties": NUMBER}, "self.any > 0 && self['b'] > 0")),
]


@pytest.mark.parametrize(("is_valid", "schema"), SCHEMAS)
def test_a_definition_is_refused_for_its_rule(project, is_valid, schema):
    findings = project.lint(json.dumps(crd(record({"field": schema}))), kube_version="1.34")
    assert [finding.rule for finding in findings] == ([] if is_valid else ["invalid-crd"])


SHORT = {**TEXT, "maxLength": 1}
A, B = {"name": "a", "port": 1}, {"name": "b", "port": 2}
GROWING = ruled(NUMBER, "self >= oldSelf")
GROWING_PORT = record({**PORT["properties"], "port": GROWING}, required=["name"])
HIGH_PORT = ruled(PORT, "self.port > 1")
# Whether the server accepts each update, its schema, and the old and new values. The old one need not be valid.
UPDATES = [
    (True, GROWING, 1, 2),
    (False, GROWING, 2, 1),
    (True, GROWING, None, 1),
    (True, GROWING, 1, None),
    (False, ruled(NUMBER, "self > oldSelf"), 1, 1),
    (False, ruled(NUMBER, "oldSelf.hasValue() || self > 5", optionalOldSelf=True), None, 1),
    (True, ruled(NUMBER, "oldSelf.hasValue() || self > 5", optionalOldSelf=True), 2, 1),
    (False, ruled(SIZES, "self.max == oldSelf.max"), {}, {"max": 4}),
    (True, ruled(SIZES, "self.max == oldSelf.max"), {}, {"max": 3}),
    (True, ruled(array(PORT, "map", "name"), "self == oldSelf"), [A, B], [B, A]),
    (True, ruled(record({"in": array(PORT, "map", "name")}), "self == oldSelf"), {"in": [A, B]}, {"in": [B, A]}),
    (False, ruled(array(PORT), "self == oldSelf"), [A, B], [B, A]),
    (True, array(GROWING_PORT, "map", "name"), [A, B], [B, A]),
    (False, array(GROWING_PORT, "map", "name"), [A, B], [{**B, "port": 1}]),
    (True, ruled(DURATION, "self == oldSelf"), "1h", "60m"),
    (True, SHORT, "aa", "aa"),
    (False, SHORT, "aa", "bb"),
    (True, array(SHORT), ["aa"], ["aa"]),
    (False, array(SHORT), ["aa"], ["aa", "b"]),
    (True, record({"a": TEXT, "b": TEXT}, required=["a"]), {"b": "1"}, {"b": "1"}),
    (False, record({"a": TEXT, "b": TEXT}, required=["a"]), {"b": "1"}, {"b": "2"}),
    (True, ruled(NUMBER, "self > 5"), 1, 1),
    (False, ruled(NUMBER, "self > 5"), 1, 2),
    (False, ruled(SIZES, "self.min > 5"), {}, {}),
    (True, array(HIGH_PORT, "map", "name"), [A], [B, A]),
    (False, array(HIGH_PORT), [A], [A, B]),
    (True, array(SHORT, "set"), ["a", "a"], ["b", "b"]),
    (False, array(SHORT, "set"), ["a"], ["b", "b"]),
]


def versions(old, new):
    return [
        json.loads(widget({"count": count, **({} if value is None else {"field": value})}))
        for count, value in enumerate((old, new))
    ]


@pytest.mark.parametrize(("is_accepted", "schema", "old", "new"), UPDATES)
def test_an_update(is_accepted, schema, old, new):
    raw = [crd(record({"count": NUMBER, "field": schema})), *versions(old, new)]
    definition, before, after = (decode_object(each, 34, Home(), None)[0] for each in raw)
    assert (not judge_resource(after, Scope([definition, after], 34), before).problems) == is_accepted


def test_the_server_agrees(control_plane):
    """All updates share one definition, which gets its schema only once the old resources are stored."""

    def renamed(number, resource):
        spec = {f"f{number}" if key == "field" else key: value for key, value in resource["spec"].items()}
        return {**resource, "metadata": {"name": f"w{number}"}, "spec": spec}

    with control_plane() as cluster:
        replies = [cluster.request("POST", f"{DEFINITIONS}?dryRun=All", crd(record({"a": s}))) for _, s in SCHEMAS]
        assert [(reply.ok, schema) for reply, (_, schema) in zip(replies, SCHEMAS, strict=True)] == SCHEMAS

        cluster.request("POST", DEFINITIONS, crd({"type": "object", "x-kubernetes-preserve-unknown-fields": True}))
        cluster.wait_for("widgets", lambda: cluster.request("GET", WIDGETS).ok)
        pairs = [[renamed(n, each) for each in versions(*update[2:])] for n, update in enumerate(UPDATES)]
        for old, new in pairs:
            new["metadata"] = cluster.request("POST", WIDGETS, old).body["metadata"]
        strict = crd(record({"count": NUMBER, **{f"f{n}": update[1] for n, update in enumerate(UPDATES)}}))
        assert (reply := cluster.request("PATCH", f"{DEFINITIONS}/widgets.example.com", strict)).ok, reply.body
        probe = json.loads(widget({"count": "text"}))
        cluster.wait_for("the schema", lambda: not cluster.request("POST", f"{WIDGETS}?dryRun=All", probe).ok)
        accepted = [cluster.request("PUT", f"{WIDGETS}/w{n}", new).ok for n, (_, new) in enumerate(pairs)]
        assert [(ok, *update[1:]) for ok, update in zip(accepted, UPDATES, strict=True)] == UPDATES


@pytest.mark.parametrize(
    ("count", "rule", "at"),
    [(ruled(NUMBER, "self < 3"), "invalid-custom-resource", "spec."), ({"type": "int"}, "invalid-crd", "properties.")],
)
def test_a_schema_that_a_definition_repeats_is_judged_in_each_place(project, count, rule, at):
    sides = {side: record({"count": {"description": "Long enough to be shared. " * 20, **count}}) for side in "ab"}
    text = yaml.safe_dump(json.loads(json.dumps(crd(record(sides)))))
    schemas = dig(read_common(text), "spec", "versions", 0, "schema", "openAPIV3Schema", "properties", "spec")
    assert schemas["properties"]["a"]["properties"] is schemas["properties"]["b"]["properties"]
    project.write("crd.yaml", text)
    project.write("app.yaml", widget({"a": {"count": 5}, "b": {"count": 5}}))
    paths = [finding.path for finding in k8slint.lint(".").findings if finding.rule == rule]
    assert [f"{at}{side}." in path for side, path in zip("ab", paths, strict=True)] == [True, True]
