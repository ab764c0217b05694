"""What two sequences, such as of tokens, lines or letters, begin with alike."""

from collections.abc import Sequence


def shared_length[T](first: Sequence[T], second: Sequence[T]) -> int:
    length = min(len(first), len(second))
    if first[:length] == second[:length]:
        return length
    return next(index for index in range(length) if first[index] != second[index])


def shared_start(first: list[int], second: list[int]) -> list[int]:
    return first[: shared_length(first, second)]
