"""CEL as the API server evaluates it.

cel-expr-python parses and runs an expression. Between the two, `checking` types its tree, and `programs` rewrites
it where Kubernetes adds to the language or differs from the library.
"""

from __future__ import annotations


def sentence(text: str) -> str:
    """An author's message, or a cause, as the end of one of k8slint's."""
    return text if text.endswith((".", "?", "!")) else f"{text}."


class CompileError(Exception):
    """The API server would refuse the expression itself."""


class EvaluationError(Exception):
    """The expression would fail in the API server too. The message quotes nothing from the object."""


class UndecidedError(Exception):
    """What the API server would do cannot be told. The message says why, and continues a sentence about the rule."""


class MissingExtraError(UndecidedError):
    def __init__(self) -> None:
        super().__init__("needs k8slint's extra `cel`: install `k8slint[cel]`")
