"""The filter that logs each exposure once."""


class Seen:
    """Two generations of hashes, so that memory is fixed and whoever keeps coming back is never forgotten.

    A unit that is forgotten is logged again, which is harmless: an analysis reads its first exposure.
    """

    def __init__(self, size: int) -> None:
        self._generation = max(1, size // 2)
        self._recent: set[int] = set()
        self._older: set[int] = set()

    def add(self, mark: int) -> bool:
        """Whether it is new."""
        if mark in self._recent:
            return False
        is_new = mark not in self._older
        if len(self._recent) >= self._generation:
            self._older, self._recent = self._recent, set()
        self._recent.add(mark)
        return is_new

    def forget(self, mark: int) -> None:
        self._recent.discard(mark)
        self._older.discard(mark)
