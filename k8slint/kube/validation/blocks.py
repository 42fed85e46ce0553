"""A mapping under review, with the kinds of demand that the API server makes of its fields.

As in Go, empty text counts as unset. `strict=True` is for the fields where the server tells the two apart.
"""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence

from k8slint.hints import Any, NamedTuple
from k8slint.kube.objects import KubeObject
from k8slint.kube.paths import FieldPath, Json
from k8slint.kube.problems import Fix, Problem, SeeAlso, set_value
from k8slint.kube.validation.formats import TextFormat
from k8slint.kube.wording import listed, nearest, quoted

Key = str | FieldPath
"""A field of a block, or a path below it. The empty path is the block itself."""


class AdmissionDefaults(NamedTuple):
    """What admission adds to a pod before the server validates it."""

    requests: Collection[str]
    limits: Collection[str]
    """The resources that a LimitRange has a default for."""
    priority_classes: Sequence[Json]
    """Those that are marked `globalDefault`."""


class Review(NamedTuple):
    obj: KubeObject
    version: int
    problems: dict[FieldPath, Problem]
    """The first problem at each place, since any later one there follows from it."""
    outcome: str = "the API server refuses this"
    defaults: AdmissionDefaults | None = None
    is_pod: bool = False
    """The server validates this as a pod, after admission, and not as a template."""


class Block:
    __slots__ = ("_absent", "data", "path", "review")

    def __init__(self, data: Json, path: FieldPath, review: Review, absent: FieldPath | None = None) -> None:
        self.data = data
        self.path = path
        self.review = review
        self._absent = absent

    def __contains__(self, key: str) -> bool:
        return key in self.data

    def __getitem__(self, key: str) -> Block:
        """The mapping under a key. If it is absent, what it must hold is reported once, as its absence."""
        path = (*self.path, key)
        if key in self.data:
            return Block(self.data[key], path, self.review)
        return Block({}, path, self.review, self._absent or path)

    @property
    def version(self) -> int:
        return self.review.version

    @property
    def kind(self) -> str:
        return self.review.obj.kind

    def get(self, key: str, default: Any = None) -> Any:
        return self.data.get(key, default)

    def optional(self, key: str) -> Block | None:
        return self[key] if key in self.data else None

    def each(self, key: str) -> Sequence[Block]:
        if key not in self.data:
            return ()
        return [Block(item, (*self.path, key, index), self.review) for index, item in enumerate(self.data[key])]

    def for_pods(self) -> Block:
        """The same block, for what is only refused once a pod is made from it."""
        if self.kind == "Pod" or not self.review.obj.is_served:
            return self
        if self.kind == "PodTemplate":  # Makes no pods.
            return Block(self.data, self.path, self.review._replace(problems={}))
        outcome = f"the API server accepts the {self.kind} but refuses its pods"
        return Block(self.data, self.path, self.review._replace(is_pod=True, outcome=outcome), self._absent)

    def path_of(self, key: Key) -> FieldPath:
        return (*self.path, key) if isinstance(key, str) else (*self.path, *key)

    def is_readable(self, key: Key) -> bool:
        """False where the value was lost in decoding, so that nothing follows from its absence."""
        return self.review.obj.is_readable(self.path_of(key))

    def see(self, key: Key, label: str) -> SeeAlso:
        return SeeAlso(self.path_of(key), label)

    def refuse(
        self,
        rule: str,
        key: Key,
        fault: str,
        cure: str,
        *related: SeeAlso,
        fix: Fix | None = None,
        on_key: bool = False,
    ) -> None:
        self.record(
            Problem(rule, self.path_of(key), f"{fault}, so {self.review.outcome}. {cure}", related, fix, on_key)
        )

    def record(self, problem: Problem) -> None:
        self.review.problems.setdefault(problem.path, problem)

    def require(self, *keys: str, when: str = "", cure: str = "") -> bool:
        """Each field is there, and is not empty text or an empty list."""
        if all(map(self.data.get, keys)):
            return True
        missing = [key for key in keys if self.data.get(key) in (None, "", [])]
        for key in missing:
            if key in self.data:
                fault, usual_cure = f"`{key}` is empty", "Give it a value."
            else:
                fault, usual_cure = f"{_name_of(self.path)} has no `{key}`", "Add it."
            self.lacks(key, f"{fault} (needed {when})" if when else fault, cure or usual_cure)
        return not missing

    def lacks(self, key: Key, fault: str, cure: str) -> None:
        if self._absent:
            inner = ".".join(map(str, self.path_of(key)[len(self._absent) :]))
            message = f"`{self._absent[-1]}` is missing, so {self.review.outcome}. Add it"
            self.record(
                Problem("missing-field", self._absent, f"{message}, with `{inner}`." if inner else f"{message}.")
            )
        else:
            self.refuse("missing-field", key, fault, cure)

    def forbid(self, *keys: str, when: str, cause: SeeAlso | None = None, rule: str = "conflicting-fields") -> None:
        """None of the fields is there, whatever its value."""
        for key in keys:
            if key in self.data:
                related = (cause,) if cause else ()
                self.refuse(rule, key, f"`{key}` cannot be set {when}", "Remove it.", *related, on_key=True)

    def forbid_filled(self, *keys: str, when: str, cause: SeeAlso | None = None) -> None:
        """As `forbid`, for fields where empty, zero and false mean unset."""
        self.forbid(*(key for key in keys if self.data.get(key)), when=when, cause=cause)

    def at_most_one(self, keys: Collection[str]) -> str | None:
        """The one of these fields that is set, or the first of several."""
        given = [key for key, value in self.data.items() if key in keys and value != ""]
        if len(given) > 1:
            fault = f"`{given[1]}` cannot be set together with `{given[0]}`"
            other = self.see(given[0], "the other")
            self.refuse("conflicting-fields", given[1], fault, "Keep one of them.", other, on_key=True)
        return given[0] if given else None

    def exactly_one(self, keys: Collection[str]) -> str | None:
        if (given := self.at_most_one(keys)) is None:
            self.lacks((), f"{_name_of(self.path)} has none of {_listed(keys)}", "Add one of them.")
        return given

    def one_of(self, key: str, choices: Collection[str], *, strict: bool = False, rule: str = "invalid-choice") -> None:
        """The text, or each item of the list, is one of the choices."""
        value = self.data.get(key)
        if type(value) is list:
            for index, item in enumerate(value):
                if item not in choices:
                    self._refuse_choice(rule, (key, index), item, choices)
        elif (value or (strict and value == "")) and value not in choices:
            self._refuse_choice(rule, (key,), value, choices)

    def require_one_of(self, key: str, choices: Collection[str]) -> None:
        if self.data.get(key):
            self.one_of(key, choices)
        else:
            self.require(key, cure=f"Write {_listed(choices)}.")

    def _refuse_choice(self, rule: str, key: FieldPath, value: str, choices: Collection[str]) -> None:
        fault = f"`{key[0]}` cannot be {quoted(value) if value else 'empty'}"
        if same_letters := [choice for choice in choices if choice.lower() == value.lower()]:
            fix = set_value(self.path_of(key), same_letters[0], safe=True)
            self.refuse(rule, key, fault, f"Letter case matters: write `{same_letters[0]}`.", fix=fix)
        elif len(choices) > 4 and (meant := nearest(value, choices)):
            self.refuse(rule, key, fault, f"Did you mean `{meant}`?")
        else:
            self.refuse(rule, key, fault, f"Write {_listed(filter(None, choices))}.")

    def matches(self, key: str, form: TextFormat, *, strict: bool = False) -> None:
        """The text, or each item of the list, has the format."""
        value = self.data.get(key)
        if type(value) is list:
            for index, item in enumerate(value):
                if not form.accepts(item):
                    self.refuse_format((key, index), item, form)
        elif (value or (strict and value == "")) and not form.accepts(value):
            self.refuse_format(key, value, form)

    def require_match(self, key: str, form: TextFormat) -> None:
        if self.data.get(key):
            self.matches(key, form)
        else:
            self.require(key)

    def keys_match(self, form: TextFormat) -> None:
        for key in self.data:
            if not form.accepts(key):
                self.refuse_format(key, key, form, on_key=True)

    def refuse_format(self, key: Key, text: str, form: TextFormat, *, on_key: bool = False) -> None:
        self.refuse(form.rule, key, *form.explain(text), on_key=on_key)

    def between(self, key: str, least: int, most: int | None = None, *, rule: str = "out-of-range") -> None:
        """The number, or each item of the list, is in the range."""
        value = self.data.get(key)
        if value is None:
            return
        for index, number in enumerate(value if type(value) is list else (value,)):
            if number < least or (most is not None and number > most):
                allowed = f"{least} or more" if most is None else f"a number from {least} to {most}"
                where = (key, index) if type(value) is list else key
                self.refuse(rule, where, f"`{key}` cannot be {number}", f"Write {allowed}.")

    def not_negative(self, *keys: str) -> None:
        for key in keys:
            if key in self.data:
                self.between(key, 0)

    def no_repeats(self, key: str) -> None:
        """No item stands twice in a list of scalars."""
        first_at: dict[object, int] = {}
        for index, item in enumerate(self.data.get(key, ())):
            if first_at.setdefault(item, index) != index:
                first = self.see((key, first_at[item]), "the first")
                self.refuse("duplicate-entry", (key, index), f"`{key}` has {quoted(item)} twice", "Remove one.", first)

    def at_most_items(self, key: str, most: int) -> None:
        if (count := len(self.data.get(key, ()))) > most:
            self.refuse("too-large", key, f"`{key}` has {count:,} items", f"Keep at most {most:,}.", on_key=True)


def check_unique(blocks: Sequence[Block], key: str, what: str, *, also_by: Sequence[tuple[str, object]] = ()) -> None:
    """No two blocks have the same value under `key`. `also_by` has more fields that tell them apart, with defaults."""
    if len(blocks) < 2:
        return
    first_with: dict[object, Block] = {}
    for block in blocks:
        if value := block.get(key):
            first = first_with.setdefault((value, *(block.get(other) or default for other, default in also_by)), block)
            if first is not block:
                fault = f"Two {what} have the {key} {quoted(value)}"
                block.refuse("duplicate-entry", key, fault, "Change or remove one.", first.see(key, "the first"))


def _name_of(path: FieldPath) -> str:
    if not path:
        return "The object"
    return f"`{path[-1]}`" if isinstance(path[-1], str) else f"This item of `{path[-2]}`"


def _listed(choices: Iterable[str]) -> str:
    return listed((f"`{choice}`" for choice in choices), "or", most=13)
