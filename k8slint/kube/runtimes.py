"""What a container's command and environment tell its language runtime about memory and threads."""

from __future__ import annotations

import re
from collections.abc import Iterator

from k8slint.hints import NamedTuple
from k8slint.kube.environment import Text
from k8slint.kube.paths import FieldPath
from k8slint.kube.problems import SeeAlso
from k8slint.kube.quantity import MI, UNIT
from k8slint.kube.workloads import Container

# The JVM reads these itself, before its command line, and _JAVA_OPTIONS after it. The last -Xmx wins.
_JVM_FIRST = ("JAVA_TOOL_OPTIONS", "JDK_JAVA_OPTIONS")
_JVM_LAST = "_JAVA_OPTIONS"
# What start scripts pass on to the main JVM. Variables such as MAVEN_OPTS or *_CLI_OPTS are for other processes.
_JVM_SCRIPTS = r"(?:\w+_)?(?:JAVA_OPTS|JAVA_OPTIONS|JVM_OPTS|JVM_ARGS|HEAP_OPTS|JAVA_ARGS)(?:_APPEND)?|CATALINA_OPTS"
# Also matches a flag whose size is a variable, since that one wins over those before it.
_JVM_MAX_HEAP = r"(?<![\w-])(?:-Xmx|-XX:MaxHeapSize=)(?:([0-9]{1,20})([kKmMgGtT]?)(?![\w.${])|[0-9]*[${])"
_JVM_PERCENTAGE = r"-XX:MaxRAMPercentage=([0-9]{1,3})(?:\.([0-9]{1,9}))?(?![0-9${])"
_NODE_OLD_SPACE = r"--max[-_]old[-_]space[-_]size[= ]([0-9]{1,12})\b(?![${])"
_GO_MEMORY_LIMIT = r"([0-9]{1,20})(?:([KMGT])iB|B)?"
# The kubelet expands `$(NAME)` everywhere. In a command, a shell expands the other two forms.
_KUBELET_VARIABLE = r"(?<!\$)\$\((\w+)\)"
_ANY_VARIABLE = _KUBELET_VARIABLE + r"|\$\{(\w+)\}|\$(\w+)"
_THREAD_VARIABLES = ("GOMAXPROCS", "OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS", "RAYON_NUM_THREADS")


class RuntimeSetting(NamedTuple):
    path: FieldPath
    text: str
    """The flag or variable as written."""
    amount: int
    """Thousandths: of bytes for a heap, of CPUs for threads."""
    related: tuple[SeeAlso, ...]


def jvm_heap(container: Container, variables: dict[str, Text], limit: int) -> RuntimeSetting | None:
    """The maximum heap, where the manifest sets one."""
    texts = _jvm_texts(container, variables)
    if flag := _last(_JVM_MAX_HEAP, texts):
        found = flag.match
        return flag.setting(_bytes(found)) if found[1] else None
    if flag := _last(_JVM_PERCENTAGE, texts):
        decimals = flag.match[2] or ""
        return flag.setting(limit * int(flag.match[1] + decimals) // (100 * 10 ** len(decimals)))
    return None


def node_heap(container: Container, variables: dict[str, Text]) -> RuntimeSetting | None:
    options = [variables["NODE_OPTIONS"]] if "NODE_OPTIONS" in variables else []
    flag = _last(_NODE_OLD_SPACE, [*options, *_words(container)])
    return flag.setting(int(flag.match[1]) * MI) if flag else None


def go_memory_limit(variables: dict[str, Text]) -> RuntimeSetting | None:
    text = variables.get("GOMEMLIMIT")
    found = text and re.fullmatch(_GO_MEMORY_LIMIT, text.value)
    return (
        RuntimeSetting(text.path, f"GOMEMLIMIT={text.value}", _bytes(found), text.related) if text and found else None
    )


def malformed_go_memory_limit(variables: dict[str, Text]) -> Text | None:
    """An amount in a form that Go does not read. Any other text may be a placeholder."""
    text = variables.get("GOMEMLIMIT")
    is_amount = text and re.fullmatch(r"(?i)[0-9]+(?:\.[0-9]+|\.?[0-9]*e\+?[0-9]+)? ?(?:[kmgt]i?)?b?", text.value)
    return text if text and is_amount and not re.fullmatch(_GO_MEMORY_LIMIT, text.value) else None


def thread_counts(container: Container, variables: dict[str, Text]) -> Iterator[RuntimeSetting]:
    """Settings that make a runtime keep this many threads busy at once."""
    for name, text in variables.items():
        if name in _THREAD_VARIABLES and re.fullmatch(r"[0-9]{1,6}", text.value):
            yield RuntimeSetting(text.path, f"{name}={text.value}", int(text.value) * UNIT, text.related)
    if flag := _last(r"-XX:ActiveProcessorCount=([0-9]{1,6})", _jvm_texts(container, variables)):
        yield flag.setting(int(flag.match[1]) * UNIT)


class _Flag(NamedTuple):
    text: Text
    match: re.Match[str]

    def setting(self, amount: int) -> RuntimeSetting:
        return RuntimeSetting(self.text.path, self.match[0], amount, self.text.related)


def _bytes(size: re.Match[str]) -> int:
    """From its digits and its binary prefix."""
    return int(size[1]) * UNIT << 10 * " kmgt".index((size[2] or " ").lower())


def _expanded(text: Text, variables: dict[str, Text], pattern: str) -> Iterator[Text]:
    """In parts: a variable that holds whole flags stays a part of its own, since its line is the one to edit."""
    value, end = "", 0
    for use in re.finditer(pattern, text.value) if "$" in text.value else ():
        known = variables.get(use[use.lastindex or 0])
        if known and known is not text:
            value, end = value + text.value[end : use.start()], use.end()
            if "-X" in known.value:
                yield from (text._replace(value=value), known)
                value = ""
            else:
                value += known.value
    yield text._replace(value=value + text.value[end:])


def _words(container: Container) -> list[Text]:
    return [
        Text(word, (*container.path, field, index))
        for field in ("command", "args")
        for index, word in enumerate(container.spec.get(field, ()))
    ]


def _jvm_texts(container: Container, variables: dict[str, Text]) -> list[Text]:
    """From the weakest to the strongest."""
    options = [(name, text) for name, text in variables.items() if "-X" in text.value]
    first = [text for name, text in options if name in _JVM_FIRST]
    last = [text for name, text in options if name == _JVM_LAST]
    scripts = [
        text
        for name, text in options
        if name not in (*_JVM_FIRST, _JVM_LAST) and re.fullmatch(_JVM_SCRIPTS, name) and "CLI" not in name
    ]
    layers = ((first + scripts, _KUBELET_VARIABLE), (_words(container), _ANY_VARIABLE), (last, _KUBELET_VARIABLE))
    parts = (part for texts, pattern in layers for text in texts for part in _expanded(text, variables, pattern))
    return [part for part in parts if "-X" in part.value]


def _last(pattern: str, texts: list[Text]) -> _Flag | None:
    flags = [_Flag(text, found) for text in texts if "-" in text.value for found in re.finditer(pattern, text.value)]
    return flags[-1] if flags else None
