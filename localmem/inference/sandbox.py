"""Jinja's sandbox, with limits on time and size: a chat template is a stranger's program."""

import time
from collections.abc import Iterable, Iterator, Sized
from contextvars import ContextVar
from typing import Any

from jinja2 import Template, nodes, pass_context
from jinja2.runtime import Context
from jinja2.sandbox import ImmutableSandboxedEnvironment
from jinja2.visitor import NodeTransformer

MAX_SECONDS = 3.0
MAX_SIZE = 1 << 25  # characters of a text, or items of a list

_MAX_NUMBER_BITS = 4096
_deadline: ContextVar[float] = ContextVar("deadline")


class Runaway(Exception):
    """The template has gone past a limit."""


class Sandbox(ImmutableSandboxedEnvironment):
    intercepted_binops = frozenset({"+", "*", "**", "%"})

    def __init__(self, **options: Any) -> None:
        # The optimiser would run constant expressions while compiling, outside the limits.
        super().__init__(optimized=False, **options)
        self.filters.update(_checked=_checked, _each_checked=_each_checked)

    def load(self, source: str) -> Template:
        tree = _Checks().visit(self.parse(source))
        return self.from_string(tree.set_environment(self))

    def call_binop(self, context: Context, operator: str, left: Any, right: Any) -> Any:
        if isinstance(left, int) and isinstance(right, int):
            if left.bit_length() * (right if operator == "**" else 1) > _MAX_NUMBER_BITS:
                raise Runaway("it builds too large a number")
        elif operator == "*":
            _check_size(_size(left) * _size(right))
        return _checked(context, super().call_binop(context, operator, left, right))


def run(template: Template, variables: dict[str, Any]) -> str:
    _deadline.set(time.monotonic() + MAX_SECONDS)
    pieces, size = [], 0
    for piece in template.generate(variables):
        pieces.append(piece)
        _check_size(size := size + len(piece))
    return "".join(pieces)


class _Checks(NodeTransformer):
    """Passes each turn of a loop, and each value that can grow, through a check."""

    def visit_For(self, node: nodes.For) -> nodes.Node:
        self.generic_visit(node)
        node.iter = _through("_each_checked", node.iter)
        return node

    def visit_Call(self, node: nodes.Expr) -> nodes.Node:
        self.generic_visit(node)
        return _through("_checked", node)

    visit_Concat = visit_Filter = visit_Call

    def visit_CallBlock(self, node: nodes.CallBlock) -> nodes.Node:
        self.generic_visit(node)
        node.call = node.call.node  # type: ignore[assignment]  # this call must stay bare
        return node


def _through(name: str, node: nodes.Node) -> nodes.Expr:
    return nodes.Filter(node, name, [], [], None, None, lineno=node.lineno)


@pass_context  # which keeps Jinja from calling it while compiling
def _checked(_: Context, value: Any) -> Any:
    if time.monotonic() > _deadline.get():
        raise Runaway(f"it runs for over {MAX_SECONDS:g} seconds")
    if isinstance(value, str | list | tuple):
        _check_size(len(value))
    return value


@pass_context
def _each_checked(context: Context, items: Iterable[Any]) -> Iterator[Any]:
    return (_checked(context, item) for item in items)


def _size(value: object) -> int:
    return len(value) if isinstance(value, Sized) else value if isinstance(value, int) else 1


def _check_size(size: int) -> None:
    if size > MAX_SIZE:
        raise Runaway("it builds too long a text")
