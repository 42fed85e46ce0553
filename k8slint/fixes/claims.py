"""Tells whether an edit reaches a field that an earlier one has taken."""


class Claims:
    """Paths that are spoken for, with everything above and below them."""

    def __init__(self) -> None:
        self._paths: set[tuple[object, ...]] = set()
        self._ancestors: set[tuple[object, ...]] = set()

    def add(self, path: tuple[object, ...]) -> None:
        self._paths.add(path)
        self._ancestors.update(path[:depth] for depth in range(len(path)))

    def touches(self, path: tuple[object, ...]) -> bool:
        return path in self._ancestors or any(path[:depth] in self._paths for depth in range(len(path) + 1))
