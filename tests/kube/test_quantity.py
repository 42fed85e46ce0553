import math
from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st

from k8slint.kube.quantity import LARGEST, format_quantity, format_roughly, parse_quantity

SCALES = {
    "n": Fraction(1, 10**9),
    "m": Fraction(1, 1000),
    "": 1,
    "k": 1000,
    "G": 10**9,
    "Ki": 2**10,
    "Gi": 2**30,
    "e3": 1000,
}


@pytest.mark.parametrize(
    ("text", "thousandths"),
    [
        ("0.1m", 1),
        (".5", 500),
        ("1.", 1000),
        (" 1 ", 1000),
        ("Mi", 0),
        ("010", 10_000),
        ("1E", 10**21),
        ("9Ei", LARGEST),
    ],
)
def test_accepted(text, thousandths):
    assert parse_quantity(text) == thousandths


@pytest.mark.parametrize("text", ["", "1K", "1gi", "1GB", "1 Gi", "1e3Ki", "1e1.5", "1,5Gi", "1_000", "1\n", "\u0661"])
def test_refused(text):
    with pytest.raises(ValueError, match="not a quantity"):
        parse_quantity(text)


@pytest.mark.parametrize("text", ["1e999999999999999999", "9" * 1_000_000])
def test_a_huge_number_is_not_computed(text):
    assert LARGEST < parse_quantity(text) < 10**300


@given(st.from_regex(r"[0-9]{1,8}(\.[0-9]{1,12})?", fullmatch=True), st.sampled_from(list(SCALES)))
def test_is_exact_and_rounds_up(number, suffix):
    assert parse_quantity(number + suffix) == math.ceil(Fraction(number) * SCALES[suffix] * 1000)


@given(st.sampled_from(["cpu", "memory"]), st.integers(0, 2**40), st.sampled_from([1, 1000, 1024 * 1000, 10**6]))
def test_formatting_loses_nothing(resource, count, unit):
    assert parse_quantity(format_quantity(resource, count * unit)) == count * unit


@given(st.integers(1, LARGEST // 2))
def test_rough_formatting_is_within_five_percent(amount):
    assert abs(parse_quantity(format_roughly("memory", amount)) - amount) <= amount / 20
