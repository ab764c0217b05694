"""Which branches of a oneOf can share a value. Comparing every pair is too slow for hundreds of them."""

from collections import defaultdict
from collections.abc import Iterator

from localmem.grammar.shapes import Numbers, Objects, Shape, Strings
from localmem.grammar.solver import Solver

_FEW_BRANCHES = 8

_Tags = set[tuple[str, object]]


def rivals(branches: list[list[Shape]], solver: Solver) -> Iterator[list[Shape]]:
    """For each branch, the others' shapes, less those that a constant or a discriminator sets apart."""
    tags: list[_Tags | None] = [None] * len(branches)
    if len(branches) > _FEW_BRANCHES:
        first = next(
            (shape for shapes in branches for shape in shapes if isinstance(shape, Objects)), Objects()
        )
        key = next((name for name in first.required if _tags([first], name, solver)), None)
        tags = [_tags(shapes, key, solver) for shapes in branches]
    holders = defaultdict(list)
    for index, own in enumerate(tags):
        for tag in own or ():
            holders[tag].append(index)
    untagged = {index for index, own in enumerate(tags) if own is None}
    for index, own in enumerate(tags):
        others = (
            range(len(branches)) if own is None else sorted(untagged.union(*(holders[tag] for tag in own)))
        )
        yield [shape for other in others if other != index for shape in branches[other]]


def _tags(shapes: list[Shape], key: str | None, solver: Solver) -> _Tags | None:
    """The constants that the values, or their entries under `key`, are among; None if they are not so few."""
    tags: _Tags = set()
    for shape in shapes:
        place, parts = "value", [shape]
        if (
            key is not None
            and isinstance(shape, Objects)
            and key in shape.required
            and key in shape.properties
        ):
            place, parts = "entry", solver.peek(shape.properties[key])
        for part in parts:
            if isinstance(part, Strings) and part.only is not None:
                tags.update((place, text) for text in part.only)
            elif isinstance(part, Numbers) and part.low == part.high:
                tags.add((place, part.low[0]))
            else:
                return None
    return tags
