"""The reader of common YAML against libyaml: whatever it reads, it must read alike, down to each node's span.

`python -m tests.parsing.test_common FIRST_SEED LAST_SEED [FOLDER...]` searches for longer, and also damages the files
in the folders.
"""

import random
import sys
from pathlib import Path

import pytest

from k8slint.kube.paths import dig
from k8slint.parsing.common import UncommonError, outline, read_common
from k8slint.parsing.values import build, compose

KEYS = ["a", "b", "c", "name", "x.y/z-1", "$ref", '"q"', '"1"', "_", "d", "e", "f", "g", "h"]
ODD_KEYS = ["on", "1", "<<", "'s'", "a b", "a:b", '""', "? a", "é", "null", "k" * 1100, "-a", "a "]
WORDS = [
    "web",
    "two words",
    "1",
    "-1",
    "0x1F",
    "010",
    "1e3",
    "1.10",
    "yes",
    "~",
    "null",
    "a:b",
    "a#b",
    "--f=x",
    "é",
    "=",
]
ODD_WORDS = [
    ".inf",
    "1_0",
    "it's",
    "''",
    'say "x"',
    "\\n",
    "\\\\",
    '\\"',
    "\\/",
    "\\u00e9",
    "\\",
    "a: b",
    "a #b",
    "a:",
    ":a",
]
MARKS = [*"-?:,[]{}#&*!|>'\"%@`\\ \t\r\n\n\n", "\x85", "\xa0", "\u2028", "\ufeff", "\0", "\x7f", "😀", "\u3000"]
MARKS += [
    "- ",
    ": ",
    " #",
    "  ",
    "\n ",
    "\n  ",
    " \n",
    "...",
    "\n...\n",
    "&x ",
    "*x",
    "!!str ",
    "<<: ",
    "|-",
    "{}",
    "[]",
]


def pick(chance, usual, odd):
    return chance.choice(odd if chance.random() < 0.06 else usual)


def words(chance):
    return " ".join(pick(chance, WORDS, ODD_WORDS + MARKS) for _ in range(chance.choice((1, 1, 1, 2, 3))))


def lines(chance, column):
    """Of a scalar that goes on below its first line."""
    indent = column + pick(chance, (1, 2, 2, 4), (0,))
    for _ in range(chance.randrange(1, 4)):
        yield " " * (indent + pick(chance, (0,), (-1, 1, 2))) + pick(chance, [""], ["# ", "- ", "\t"]) + words(chance)
        if chance.random() < 0.25:
            yield " " * chance.choice((0, 0, 1, indent, indent + 1))


def scalar(chance, column):
    def gap():
        return chance.choice(("", "", " ", " ", "\n" + " " * (column + pick(chance, (1, 2), (0, -1)))))

    quote = chance.choice(("", "", "'", '"'))
    match chance.randrange(9):
        case 0:
            header = pick(chance, ("|", "|-", ">", ">-"), ("|+", "|2", "| #", "| "))
            blanks = (" " * chance.randrange(column + 4) for _ in range(chance.choice((0, 0, 0, 1, 2))))
            return "\n".join([header, *blanks, *lines(chance, column)])
        case 1:
            return quote + "\n".join([words(chance), *lines(chance, column)]) + quote
        case 2:
            items = (quote + pick(chance, WORDS, ODD_WORDS + MARKS) + quote for _ in range(chance.randrange(3)))
            return f"[{gap()}{f'{gap()},{gap()}'.join(items)}{gap()}]"
        case 3:
            keys = (pick(chance, KEYS, ODD_KEYS) for _ in range(chance.randrange(3)))
            pairs = (f"{key}: {quote}{pick(chance, WORDS, ODD_WORDS + MARKS)}{quote}" for key in keys)
            return chance.choice(("", f"{{{gap()}{f',{gap()}'.join(pairs)}{gap()}}}"))
    return quote + words(chance) + quote


def collection(chance, column, depth, *, is_sequence):
    for key in chance.sample(KEYS, chance.randrange(1, 4)):
        head = " " * column + ("-" if is_sequence else pick(chance, [key], ODD_KEYS + KEYS) + ":")
        comment = chance.choice(("", "", "", "", "", " ", " # note: x"))
        if not depth or chance.random() < 0.5:
            gap = pick(chance, (" ", " ", " ", f"{comment}\n{' ' * column}  "), ("", "\t", f"\n{' ' * column}"))
            yield head + gap + scalar(chance, column) + comment
        elif is_sequence and chance.random() < 0.7:
            first, *others = collection(chance, column + chance.choice((2, 2, 4)), depth - 1, is_sequence=False)
            yield from (head + first[len(head) :], *others)
        else:
            holds_items = chance.random() < 0.5
            step = chance.choice((0, 2) if holds_items and not is_sequence else (1, 2, 4))
            yield head + comment
            yield from collection(chance, column + step, depth - 1, is_sequence=holds_items)
        if chance.random() < 0.15:
            yield " " * chance.randrange(8) + chance.choice(("", "# note", "#- a: b"))


def damaged(chance, text):
    at = chance.randrange(len(text) + 1)
    return text[:at] + chance.choice((*MARKS, *[""] * 20)) + text[at + chance.choice((0, 0, 1, 2, 5)) :]


def document(chance):
    text = "\n".join(collection(chance, chance.choice((0, 0, 2)), 2, is_sequence=chance.random() < 0.2))
    text += chance.choice(("\n", "\n", "\n", "", "\n\n", "\n  "))
    for _ in range(chance.choice((0, 0, 1, 2))):
        text = damaged(chance, text)
    return text


def schema(chance):
    """With a block that comes again: as it was, damaged, or with more below it."""
    block = "\n".join(["  properties:", *collection(chance, chance.choice((2, 3, 4)), 2, is_sequence=False), ""])
    block = block.replace("\n", f"\n    # {'-' * 300}\n", 1)
    tails = (
        "",
        "",
        "  x: y\n",
        "# note\n",
        "\n",
        "   z: 1\n",
        "    z: 1\n",
        "  - z\n",
        "      on\n",
        "# a\n    z: 1\n",
    )
    copies = (pick(chance, [block], [damaged(chance, block)]) + chance.choice(tails) for _ in range(3))
    return "".join(f"{name}:\n{copy}" for name, copy in zip("abc", copies, strict=True)) + chance.choice(("", "d: 1\n"))


def shape(node):
    keys = {step: shape(key) for step, key in node.keys.items()}
    children = [(step, shape(child)) for step, child in node.children.items()]
    return node.kind, node.start, node.end, node.text, node.style, node.flow, keys, children


def is_read_alike(text):
    """False where the reader gives up."""
    try:
        value = read_common(text)
    except UncommonError:
        return False
    built = build(text)
    assert (repr(value), False, None) == (repr(built.value), built.may_repeat_keys, built.rest), repr(text)
    assert shape(outline(text, 7)) == shape(compose(text, 7).root), repr(text)
    return True


@pytest.mark.parametrize("seed", range(4))
def test_random_documents_are_read_as_libyaml_reads_them(seed):
    chance = random.Random(seed)
    read = sum(is_read_alike(document(chance)) for _ in range(2000))
    assert 400 < read < 1500


@pytest.mark.parametrize("seed", range(2))
def test_repeated_properties_are_read_as_libyaml_reads_them(seed):
    chance = random.Random(seed)
    values = [read_common(text) for text in (schema(chance) for _ in range(2000)) if is_read_alike(text)]
    assert sum(dig(value, "a", "properties") is dig(value, "b", "properties") is not None for value in values) > 10


def test_the_examples_are_common():
    files = [path for path in Path(__file__).parents[2].glob("examples/**/*.yaml") if "templates" not in path.parts]
    parts = [part for path in files for part in path.read_text(encoding="utf-8").split("---\n")]
    assert sum(map(is_read_alike, parts)) > len(parts) / 2


@pytest.mark.parametrize("count", [10_000, 10_001, 10_002, 25_000])
def test_a_long_block_scalar_is_read_whole(count):
    assert is_read_alike("a: |\n" + "  line\n" * count + "b: 1\n")


def test_equal_lines_do_not_share_a_collection():
    first, second = read_common("- a: []\n- a: []\n")
    assert first["a"] is not second["a"]


def search(first_seed, last_seed, *folders):
    files = (path for folder in folders for path in Path(folder).rglob("*.y*ml") if path.is_file())
    parts = [part for path in files for part in path.read_text("utf-8", "replace").split("\n---\n")]
    print(f"{sum(map(is_read_alike, parts))} of {len(parts)} real documents are common")
    small = [part for part in parts if len(part) < 1500]
    read = tried = 0
    for seed in range(int(first_seed), int(last_seed) + 1):
        chance = random.Random(seed)
        texts = [make(chance) for make in (document, document, schema) for _ in range(400)]
        texts += (damaged(chance, chance.choice(small)) for _ in range(200 if small else 0))
        read, tried = read + sum(map(is_read_alike, texts)), tried + len(texts)
    print(f"{read} of {tried} random documents were common, and all were read alike")


if __name__ == "__main__":
    search(*sys.argv[1:])
