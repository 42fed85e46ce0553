from hypothesis import given
from hypothesis import strategies as st

from k8slint.kube.objects import Home, KubeObject
from k8slint.kube.scope import Copies, closest, may_share


@st.composite
def placed_objects(draw):
    folder = tuple(draw(st.lists(st.sampled_from("ab"), max_size=3)))
    obj = KubeObject({}, "v1", "ConfigMap", Home(folder, "/".join((*folder, draw(st.sampled_from("xy"))))))
    obj.namespace = draw(st.sampled_from([None, "dev", "prod"]))
    return obj


@given(st.lists(placed_objects(), min_size=9, max_size=20), placed_objects())
def test_the_index_finds_what_a_scan_would(objects, near):
    scanned = closest([obj for obj in objects if may_share(obj.namespace, near.namespace)], near)
    assert set(Copies(objects).nearest(near, near.namespace)) == set(scanned)
