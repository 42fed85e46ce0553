from __future__ import annotations

import copy
import dataclasses
import pickle
import typing

import pytest

from k8slint import LintResult, ObjectRef, TaskResult
from k8slint.hints import NamedTuple

TASK = TaskResult(0, "read a.yaml", 0, is_terminated_by_signal=False)


def test_a_record_is_a_value():
    twin = TaskResult(task_id=0, name="read a.yaml", exit_code=0, is_terminated_by_signal=False, error="")
    assert {TASK, twin, copy.deepcopy(TASK), pickle.loads(pickle.dumps(TASK))} == {TASK}
    assert TASK._replace(exit_code=1) != TASK
    assert repr(ObjectRef("Pod", "web", None)) == "ObjectRef(kind='Pod', name='web', namespace=None)"


def test_a_record_cannot_be_changed():
    with pytest.raises(dataclasses.FrozenInstanceError):
        TASK.name = "other"
    with pytest.raises(dataclasses.FrozenInstanceError):
        del TASK.name


@pytest.mark.parametrize(
    ("ordered", "named"),
    [(["Pod"], {}), (["Pod", "a", "b", "c"], {}), (["Pod", "a"], {"zone": "b"}), (["Pod", "a", "b"], {"name": "c"})],
)
def test_a_record_takes_its_fields_and_no_others(ordered, named):
    with pytest.raises(TypeError, match="ObjectRef takes kind, name, namespace"):
        ObjectRef(*ordered, **named)


def test_programs_that_treat_results_as_dataclasses_keep_working():
    result = LintResult(tasks=(TASK,), not_checked=(), troubles=(), findings=(), files=1, objects=2, suppressed=0)
    assert dataclasses.is_dataclass(result)
    assert dataclasses.astuple(TASK) == (0, "read a.yaml", 0, False, "")
    assert dataclasses.asdict(dataclasses.replace(result, files=3)) == {
        "tasks": (
            {"task_id": 0, "name": "read a.yaml", "exit_code": 0, "is_terminated_by_signal": False, "error": ""},
        ),
        "not_checked": (),
        "troubles": (),
        "fetched": (),
        "findings": (),
        "files": 3,
        "objects": 2,
        "suppressed": 0,
    }


def test_our_named_tuples_act_as_the_standard_ones():
    def observed(base):
        class Port(base):
            number: int
            protocol: str = "TCP"

            @property
            def label(self):
                return f"{self.number}/{self.protocol}"

        port = Port(80)
        with pytest.raises(TypeError, match="number"):
            Port()
        for items, named in [((), {"protocol": "UDP"}), ((1, "TCP", 2), {}), ((1,), {"number": 2})]:
            with pytest.raises(TypeError):
                Port(*items, **named)
        with pytest.raises(AttributeError):
            port.number = 81
        changed = port._replace(protocol="UDP")
        return port, Port(protocol="SCTP", number=1), changed.label, repr(port), port._asdict(), copy.copy(port).label

    assert observed(NamedTuple) == observed(typing.NamedTuple)
