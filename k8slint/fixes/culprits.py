"""Finds the fixes to blame when a set of them fails, in few trials."""

from collections.abc import Callable, Iterable, Sequence

from k8slint.fixes.intent import CannotFixError

Trial = Callable[[set[int]], object]
"""Takes fixes by their numbers, and raises CannotFixError if they cannot be made together."""


def culprits(groups: Sequence[Iterable[int]], trial: Trial) -> dict[int, str]:
    """The reason for each fix to give up, or nothing if all can be made. A group stands or falls as one."""
    try:
        trial({number for group in groups for number in group})
    except CannotFixError as error:
        found = {}
        if middle := len(groups) // 2:
            found = culprits(groups[:middle], trial) | culprits(groups[middle:], trial)
        # Where each half works alone, some fix has to yield.
        return found or dict.fromkeys(groups[-1], str(error))
    return {}
