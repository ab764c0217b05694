"""Compiles a JSON Schema to a tree, and judges finished values against it."""

from dataclasses import dataclass, field
from typing import Any

from localmem.grammar.builder import Builder
from localmem.grammar.document import Document, Subschema
from localmem.grammar.errors import SchemaError, Unenforced, Unsatisfiable, place, pointer_to
from localmem.grammar.gbnf import to_gbnf
from localmem.grammar.operations import meet
from localmem.grammar.reader import solver_for
from localmem.grammar.shapes import NOTHING, Arrays, Objects, Shape, Term, constant
from localmem.grammar.solver import Solver
from localmem.grammar.tree import NEVER, Node


@dataclass(frozen=True)
class CompiledSchema:
    tree: Node
    unenforced: tuple[Unenforced, ...]
    _document: Document = field(repr=False)
    _closed: bool

    def violation(self, value: Any) -> str | None:
        """One line on how `value` breaks the schema, and where; None if it does not."""
        from localmem.grammar.validation import violation

        problem = violation(self._document, value)
        if problem or not self._closed:
            return problem
        if not isinstance(value, dict):
            return f"{place('')}: the arguments must be an object"
        try:
            return _invented_key(solver_for(self._document), self._document.root, value, ())
        except RecursionError, TimeoutError:
            return f"{place('')}: the value is too deep, or takes too long, to check for invented keys"


def compile_schema(schema: Any, *, closed: bool = False) -> CompiledSchema:
    """With `closed`, `schema` is a function's parameters: an object, with no keys that it does not offer."""
    try:
        document = Document(schema)
        builder = Builder(solver_for(document), closed=closed, draft=document.draft)
        tree = builder.root(document.root)
        if tree is NEVER:
            raise _why_unsatisfiable(builder, document.root, closed)
    except RecursionError:
        raise SchemaError("it nests too deeply. Flatten it.") from None
    except TimeoutError:
        raise SchemaError(
            "a pattern takes too long to match the schema's own strings. Simplify it."
        ) from None
    return CompiledSchema(tree, tuple(sorted(builder.unenforced)), document, closed)


def schema_to_gbnf(schema: Any) -> str:
    """GBNF for the values of `schema`, spaced as json.dumps does. `compile_schema` lists what it omits."""
    return to_gbnf(compile_schema(schema).tree)


def _why_unsatisfiable(builder: Builder, term: Term, closed: bool) -> SchemaError:
    """Follows required properties down to the one that is to blame."""
    shapes = builder.solver.shapes(term)
    if closed and shapes and not any(isinstance(shape, Objects) for shape in shapes):
        return SchemaError('the parameters of a function must have "type": "object".')
    seen, problem = [term], "no value satisfies it."
    while len(shapes := [s for s in builder.solver.shapes(seen[-1]) if isinstance(s, Objects)]) == 1:
        (shape,) = shapes
        assert isinstance(shape, Objects)
        values = {name: builder.solver.value(shape, name) for name in shape.required}
        name = next((name for name, value in values.items() if builder.value(value) is NEVER), None)
        if name is None or values[name] in seen:
            break
        if not any(isinstance(atom, Subschema) for atom in values[name]):
            problem = f"the required property {name!r} is also forbidden."
            break
        seen.append(values[name])
    path = next((atom.path for atom in seen[-1] if isinstance(atom, Subschema)), ())
    return Unsatisfiable(f"{problem} Loosen it.", pointer_to(path))


def _invented_key(solver: Solver, term: Term, value: Any, path: tuple[str | int, ...]) -> str | None:
    """A key that no alternative which `value` fits has offered. The value is otherwise valid."""
    if not isinstance(value, dict | list):
        return None
    shapes = [s for s in solver.shapes(term) if isinstance(s, Objects if isinstance(value, dict) else Arrays)]
    if len(shapes) > 1:
        exact = constant(value)
        shapes = [s for s in shapes if (both := meet(s, exact)) and not solver.is_impossible(both)]
    problems = []
    for shape in shapes:
        problems.append(_invented_in(solver, shape, value, path))
        if problems[-1] is None:
            return None
    return problems[0] if problems else None


def _invented_in(solver: Solver, shape: Shape, value: Any, path: tuple[str | int, ...]) -> str | None:
    terms: dict[Any, Term] = {}
    if isinstance(shape, Objects):
        closed = shape.closed(root=not path)
        terms = {key: solver.value(closed, key) for key in value}
    elif isinstance(shape, Arrays):
        terms = {index: shape.item(index) for index in range(len(value))}
    for step, term in terms.items():
        if term is NOTHING:
            return f"{place(pointer_to(path))}: {step!r} is not an allowed property"
        if term and (problem := _invented_key(solver, term, value[step], (*path, step))):
            return problem
    return None
