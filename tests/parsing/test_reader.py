import codecs
import json

import pytest
import yaml
from hypothesis import example, given
from hypothesis import strategies as st

from k8slint.kube.objects import Home
from k8slint.kube.versions import NEWEST
from k8slint.parsing.documents import read_documents
from k8slint.parsing.errors import LimitError
from k8slint.parsing.source import Source
from k8slint.sources.manifests import LoadOptions, load
from tests.manifests import container, dump, pod

TEXT = st.text(st.characters(codec="utf-8", exclude_categories=["Cc", "Zl", "Zp", "Cn", "Cf"]), max_size=8)
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers(-(2**63), 2**63) | TEXT,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(TEXT, inner, max_size=3),
    max_leaves=12,
)
MAPPINGS = st.dictionaries(TEXT, VALUES, min_size=1, max_size=3)
PIECES = [
    "a",
    ": ",
    "\n",
    "  ",
    "- ",
    "&x ",
    "*x",
    "<<",
    "[",
    "]",
    "{",
    "}",
    '"',
    "'",
    "|",
    "#",
    "---",
    "...",
    "? ",
    ",",
]
PIECES += ["!!int ", "!!binary ", "\r", "\t", "\ufeff", "\x85", "\\", "1e999", "0x", "%", "\0", "{{", "é", "~"]


def values_of(text):
    return [document.value for document in read_documents(text)]


def quoted_yaml(value, **options):
    """Strings are quoted, since kubectl types plain scalars in its own way."""

    class Dumper(yaml.SafeDumper):
        pass

    Dumper.add_representer(str, lambda dumper, text: dumper.represent_scalar("tag:yaml.org,2002:str", text, '"'))
    return yaml.dump(value, Dumper=Dumper, allow_unicode=True, **options)


@given(MAPPINGS, st.booleans())
def test_reads_what_yaml_and_json_writers_wrote(value, is_compact):
    assert values_of(quoted_yaml(value, default_flow_style=None if is_compact else False)) == [value]
    assert values_of(json.dumps(value, indent=None if is_compact else 2)) == [value]


@given(MAPPINGS, st.sampled_from(["\n", "\r\n"]))
def test_every_key_is_where_its_position_says(value, newline):
    source = Source("a.yaml", f"é: ü\n---\n{quoted_yaml(value)}".replace("\n", newline))
    for key, node in source.tree(read_documents(source.text)[1]).root.keys.items():
        line, column = source.position(node.start)
        assert yaml.safe_load(source.line(line)[column - 1 :][: node.end - node.start]) == key


@pytest.mark.parametrize(
    ("text", "last"), [("a\nb\r\nc\rd", (4, 2)), ("a\n", (2, 1)), ("a\r", (2, 1)), ("a\f\x85\u2028b", (1, 6))]
)
def test_only_line_feeds_and_carriage_returns_end_a_line(text, last):
    assert Source("a.yaml", text).position(len(text)) == last


@given(st.lists(st.sampled_from(PIECES), max_size=20).map("".join))
@example("a: &x [*x]")
def test_any_text_gives_values_or_faults_with_a_position(text):
    source = Source("a.yaml", text)
    for document in read_documents(text):
        assert document.value is not None or document.errors
        assert all(0 <= fault.offset <= len(text) for fault in document.errors)
        if not document.is_broken:
            assert document.start <= source.tree(document).root.start <= document.end


@pytest.mark.parametrize(
    ("written", "value"),
    [("y", True), ("0o10", 8), ("010", 8), ("1_000", 1000), ("1:30", "1:30"), ("=", "="), ("2024-01-01", "2024-01-01")],
)
def test_scalars_are_typed_as_kubectl_types_them(written, value):
    assert values_of(f"key: {written}") == [{"key": value}]


@pytest.mark.parametrize(
    "text",
    [
        "a: " + "[" * 100_000,
        '{"a": ' + "[" * 100_000,
        "a0: &a0 [x, x]\n" + "".join(f"a{n}: &a{n} [*a{n - 1}, *a{n - 1}]\n" for n in range(1, 60)),
        ("a0: &a0 [x, x]\n" + "".join(f"a{n}: &a{n} [*a{n - 1}, *a{n - 1}]\n" for n in range(1, 14)) + "---\n") * 9,
        f"a: &a {'x' * 100_000}\nb: [{'*a, ' * 1000}]",
        f"a: [{'[],' * 200_000}]",
        '{"a": [' + "[]," * 200_000 + "[]]}",
    ],
    ids=[
        "yaml-depth",
        "json-depth",
        "aliases",
        "aliases-across-documents",
        "aliases-of-long-text",
        "dense",
        "dense-json",
    ],
)
def test_limits(text):
    with pytest.raises(LimitError):
        read_documents(text)


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.encode("utf-16"),
        lambda text: codecs.BOM_UTF16_BE + text.encode("utf-16-be"),
        lambda text: text.replace("\n", "\r\n").encode(),
        lambda text: text.replace("\n", "  \n").encode(),
        lambda text: text.rstrip().encode(),
    ],
    ids=["bom", "utf-16-le", "utf-16-be", "crlf", "trailing-space", "no-last-newline"],
)
def test_however_a_file_was_saved_the_findings_are_the_same(project, save):
    text = "# café\n" + dump(pod(name="first"), pod(container(resources={"limits": {"memory": "1GB"}})))
    clean = project.lint(text)
    assert clean
    assert project.lint(save(text)) == clean


def test_a_broken_document_does_not_hide_its_neighbours(project):
    bare = dump(pod(container()))
    findings = project.lint(f"{bare}---\napiVersion: v1\nkind: [Pod\n---\n{bare.replace('name: web', 'name: api')}")
    assert [(each.rule, each.line) for each in findings] == [
        ("best-effort-pod", 7),
        ("invalid-yaml", 11),
        ("best-effort-pod", 19),
    ]


@pytest.mark.parametrize(
    ("text", "line", "words"),
    [
        ("a: 1\nb:\xa02\nc: 3\n", 2, "no-break space"),
        ("a:\xa01\nb: 2\n", 1, "no-break space"),
        ("a:\n  b: 1\n\xa0 - c\nd: 1\n", 3, "no-break space"),
        ("a: 1\n<<<<<<< HEAD\nb: 2\n=======\nb: 3\n>>>>>>> main\n", 2, "merge conflict"),
        ("```yaml\na: 1\n```\n", 1, "Markdown fence"),
    ],
)
def test_what_pasting_or_merging_left_is_named(text, line, words):
    [fault] = read_documents(text)[0].errors
    assert Source("a.yaml", text).position(fault.offset)[0] == line
    assert words in fault.message


@pytest.mark.parametrize(
    ("text", "repeats"),
    [("{<<: {a: 1}, a: 2}", 0), ("{<<: {a: 1}, a: 2, a: 3}", 1), ("{a: 0, <<: {a: 1, b: 1}, b: 2, a: 3}", 1)],
)
def test_a_merged_key_may_be_written_once(text, repeats):
    assert [error.kind for error in read_documents(text)[0].errors] == ["duplicate"] * repeats


def test_a_long_text_full_of_commas_is_one_value():
    assert values_of(f"a: {'1,' * 400_000}") == [{"a": "1," * 400_000}]


def test_a_file_with_countless_faults_is_refused_whole():
    text = f"apiVersion: v1\nkind: Pod\nmetadata:\n  finalizers: [{'[],' * 30_000}]\n"
    loaded = load("a.yaml", [Source("a.yaml", text)], LoadOptions(NEWEST), Home())
    assert (loaded.manifests, loaded.troubles) == ((), ("cannot read a.yaml: it has more than 20,000 faults",))


def test_many_documents_may_each_use_aliases():
    document = f"a: &a [{'x, ' * 100}]\nb: *a\n---\n"
    assert len(read_documents(document * 2500)) == 2500


def test_findings_on_one_line_share_its_text():
    source = Source("a.json", "{}\n" + "x" * 1000 + "\n")
    assert source.line(2) is source.line(2)
    assert source.line(1) == "{}"


@pytest.mark.parametrize(
    ("text", "kind"),
    [
        ("a: b: c\n" + "{{ a }} " * 60 + "x\n", "syntax"),
        ("a: b: c\n" + "${" * 100_000, "syntax"),
        ("a: {{ b }}-{{ c }}\n{% if d %} {{ e }}\nf: " + "g" * 20_000, "template"),
    ],
    ids=["many-actions", "never-closed", "long-line"],
)
def test_a_template_is_told_from_broken_yaml_whatever_its_lines_hold(text, kind):
    assert [fault.kind for fault in read_documents(text)[0].errors] == [kind]
