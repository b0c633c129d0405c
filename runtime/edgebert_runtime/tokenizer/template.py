"""Fitting one or two texts into the length limit, between the special tokens."""

from collections.abc import Sequence

from ..errors import InputError


class Template:
    """Built from (id, type id) slots, where the ids "A" and "B" stand for the texts."""

    def __init__(self, slots: Sequence[tuple[int | str, int]]) -> None:
        # The special tokens before, between and after the texts.
        self.ids: list[list[int]] = [[]]
        self._types: list[list[int]] = [[]]
        self._text_types: list[int] = []
        for token, type_id in slots:
            if isinstance(token, str):
                self._text_types.append(type_id)
                self.ids.append([])
                self._types.append([])
            else:
                self.ids[-1].append(token)
                self._types[-1].append(type_id)
        self.special_count = sum(map(len, self.ids))

    def fit(self, first: int, second: int, max_length: int | None) -> tuple[int, int]:
        """How many tokens of each text to keep. The longer text gives way first."""
        if max_length is None:
            return first, second
        if not hasattr(max_length, "__index__") or max_length < self.special_count:
            raise InputError(
                f"max_length must be a whole number of at least {self.special_count}, "
                "to hold the special tokens."
            )
        room = max_length - self.special_count
        if first + second <= room:
            return first, second
        shorter = min(first, second, room // 2)
        return (room - shorter, shorter) if first > second else (shorter, room - shorter)

    def fill(self, *texts: Sequence[int]) -> tuple[list[int], list[int]]:
        """The ids and type ids of the whole input."""
        ids, types = self.ids[0].copy(), self._types[0].copy()
        for index, text in enumerate(texts):
            ids.extend(text)
            ids += self.ids[index + 1]
            types += [self._text_types[index]] * len(text)
            types += self._types[index + 1]
        return ids, types
