"""What a container's command and environment tell its language runtime about memory and threads."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from k8slint.kube.paths import FieldPath
from k8slint.kube.quantity import MI, UNIT
from k8slint.kube.workloads import Container

# The JVM reads these itself, before its command line, and _JAVA_OPTIONS after it. The last -Xmx wins.
_JVM_FIRST = ("JAVA_TOOL_OPTIONS", "JDK_JAVA_OPTIONS")
_JVM_LAST = "_JAVA_OPTIONS"
# What start scripts pass on to the main JVM. Variables such as MAVEN_OPTS or *_CLI_OPTS are for other processes.
_JVM_SCRIPTS = r"(?:\w+_)?(?:JAVA_OPTS|JAVA_OPTIONS|JVM_OPTS|JVM_ARGS|HEAP_OPTS|JAVA_ARGS)(?:_APPEND)?|CATALINA_OPTS"
_JVM_MAX_HEAP = r"(?<![\w-])(?:-Xmx|-XX:MaxHeapSize=)([0-9]{1,20})([kKmMgGtT]?)(?![\w.])"
_JVM_PERCENTAGE = r"-XX:MaxRAMPercentage=([0-9]{1,3})(?:\.([0-9]{1,9}))?"
_NODE_OLD_SPACE = r"--max[-_]old[-_]space[-_]size[= ]([0-9]{1,12})\b"
_THREAD_VARIABLES = ("GOMAXPROCS", "OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS", "RAYON_NUM_THREADS")


class Setting(NamedTuple):
    path: FieldPath
    text: str
    """The flag or variable as written."""
    amount: int
    """Thousandths: of bytes for a heap, of CPUs for threads."""


def jvm_heap(container: Container, limit: int) -> Setting | None:
    """The maximum heap, where the manifest sets one."""
    if flag := _last(_JVM_MAX_HEAP, _jvm_texts(container)):
        path, found = flag
        return Setting(path, found[0], int(found[1]) * 1024 ** " kmgt".index(found[2].lower() or " ") * UNIT)
    if flag := _last(_JVM_PERCENTAGE, _jvm_texts(container)):
        path, found = flag
        decimals = found[2] or ""
        return Setting(path, found[0], limit * int(found[1] + decimals) // (100 * 10 ** len(decimals)))
    return None


def node_heap(container: Container) -> Setting | None:
    texts = [
        *((path, text) for name, path, text in _variables(container) if name == "NODE_OPTIONS"),
        *_words(container),
    ]
    flag = _last(_NODE_OLD_SPACE, texts)
    return Setting(flag[0], flag[1][0], int(flag[1][1]) * MI) if flag else None


def thread_counts(container: Container) -> Iterator[Setting]:
    """Settings that make a runtime keep this many threads busy at once."""
    for name, path, text in _variables(container):
        if name in _THREAD_VARIABLES and re.fullmatch(r"[0-9]{1,6}", text):
            yield Setting(path, f"{name}={text}", int(text) * UNIT)
    if flag := _last(r"-XX:ActiveProcessorCount=([0-9]{1,6})", _jvm_texts(container)):
        yield Setting(flag[0], flag[1][0], int(flag[1][1]) * UNIT)


def _variables(container: Container) -> list[tuple[str, FieldPath, str]]:
    """Of a name that is given twice, the last counts."""
    last = {entry.get("name", ""): (index, entry) for index, entry in enumerate(container.spec.get("env", ()))}
    return [
        (name, (*container.path, "env", index, "value"), entry["value"])
        for name, (index, entry) in last.items()
        if "value" in entry
    ]


def _words(container: Container) -> list[tuple[FieldPath, str]]:
    return [
        ((*container.path, field, index), word)
        for field in ("command", "args")
        for index, word in enumerate(container.spec.get(field, ()))
    ]


def _jvm_texts(container: Container) -> list[tuple[FieldPath, str]]:
    """From the weakest to the strongest."""
    variables = [variable for variable in _variables(container) if "-X" in variable[2]]
    first = [(path, text) for name, path, text in variables if name in _JVM_FIRST]
    last = [(path, text) for name, path, text in variables if name == _JVM_LAST]
    scripts = [
        (path, text)
        for name, path, text in variables
        if name not in (*_JVM_FIRST, _JVM_LAST) and re.fullmatch(_JVM_SCRIPTS, name) and "CLI" not in name
    ]
    words = [(path, word) for path, word in _words(container) if "-X" in word]
    return [*first, *scripts, *words, *last]


def _last(pattern: str, texts: list[tuple[FieldPath, str]]) -> tuple[FieldPath, re.Match[str]] | None:
    matches = [(path, found) for path, text in texts if "-" in text for found in re.finditer(pattern, text)]
    return matches[-1] if matches else None
