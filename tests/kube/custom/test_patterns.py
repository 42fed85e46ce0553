import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from k8slint.kube.custom.patterns import matches, unsupported_syntax


@pytest.mark.parametrize(
    ("pattern", "text", "verdict"),
    [
        ("b", "abc", True),
        ("^a$", "a\n", False),
        ("(?m)^a$", "b\na\n", True),
        (r"^\d+$", "١٢", False),
        (r"^[[:alpha:]]+\z", "aB", True),
        (r"^\pL[\p{Nd}\-]$", "a-", True),
        (r"^\PL$", "a", False),
        ("^(?i)(abort|warn)?$", "WARN", True),
        ("^(?i:a)b$", "AB", False),
        (r"^\Qa.b\E$", "a-b", False),
        ("^a{,2}$", "a{,2}", True),
        (r"^[]a\x{2e}]+$", "].", True),
        (r"^[\w-.]+$", "a-b.c", True),
        (r"^[\w-.]+$", "a b", False),
        ("^(?<word>a|){2}$", "", True),
        (r"^\p{Greek}$", "a", None),
        (r"^\pL$", "é", None),
        ("(a", "a", None),
        ("*", "a", None),
    ],
)
def test_reads_as_go_does(pattern, text, verdict):
    assert matches(pattern, text) is verdict


def test_does_not_backtrack():
    assert matches(r"^([a-z0-9]+\.?)*$", "a" * 200 + "!") is False


def grown(parts):
    repeats = st.sampled_from(["*", "+", "?", "{2}", "{1,2}", "{2,}", "*?"])
    return st.one_of(
        *(st.builds(form.format, parts, parts) for form in ("{}{}", "({}|{})")),
        st.builds("({}){}".format, parts, repeats),
    )


@given(
    st.recursive(st.sampled_from(["a", "b", ".", "[^a]", "^", "$"]), grown, max_leaves=6), st.text("abc", max_size=6)
)
def test_agrees_with_re_on_their_common_syntax(pattern, text):
    assert matches(pattern, text) == bool(re.search(pattern, text))


@pytest.mark.parametrize(
    ("pattern", "piece"),
    [("^(?!a)", "(?!"), ("(?<=a)b", "(?<="), (r"(a)\1", r"\1"), ("[(?=]", None), (r"\\u\12", None)],
)
def test_unsupported_syntax(pattern, piece):
    assert unsupported_syntax(pattern) == piece


@pytest.mark.parametrize(
    "pattern", ["(" * 40 + "a?" + ")+" * 40, "(((a?){1000}){1000}){1000}", "a" + "?" * 5000], ids=range(3)
)
def test_a_pattern_that_would_take_too_long_gives_no_verdict(pattern):
    assert matches(pattern, "aaaa") is None
