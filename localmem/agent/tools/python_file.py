"""The functions of a user's Python file, as tools."""

import inspect
import sys
import traceback
from collections.abc import Callable
from contextlib import redirect_stdout, suppress
from dataclasses import replace
from importlib.machinery import ModuleSpec, SourceFileLoader
from importlib.util import module_from_spec
from pathlib import Path
from types import ModuleType

from localmem.errors import LocalmemError
from localmem.inference.tools import Tool, read_tools


def tools_in(path: Path) -> list[Tool]:
    """Those in its `__all__`, or else those that it defines under names with no leading underscore."""
    module = _run(path := path.expanduser().resolve())
    members = vars(module)
    own = [name for name, one in members.items() if getattr(one, "__module__", None) == module.__name__]
    names = members.get("__all__", [name for name in own if not name.startswith("_") and name != "main"])
    if missing := [name for name in names if name not in members]:
        raise LocalmemError(
            f"{path} has {missing[0]!r} in its __all__, but does not define it. Mend the file."
        )
    functions = [members[name] for name in names if inspect.isroutine(members[name])]
    if not functions:
        raise LocalmemError(f"{path} has no public function. Define one, with types and a docstring.")
    tools = read_tools(functions)
    return [replace(tool, function=_aside(tool.function, path)) for tool in tools if tool.function]


def _run(path: Path) -> ModuleType:
    if not path.is_file():
        raise LocalmemError(f"There is no file {path}. Check the path.")
    if b"\0" in (source := path.read_bytes()):
        raise LocalmemError(f"{path} is UTF-16 or binary, which Python cannot run. Save it as UTF-8.")
    name = f"localmem_tools_{len(sys.modules)}"  # its own could hide a module that localmem needs
    sys.modules[name] = module = module_from_spec(ModuleSpec(name, SourceFileLoader(name, str(path))))
    module.__file__ = str(path)
    try:
        _aside(exec, path)(compile(source, path, "exec", dont_inherit=True), vars(module))
    except (Exception, SystemExit) as error:
        lines = [
            frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == str(path)
        ]
        cause = f"{type(error).__name__}: {error}".partition("\n")[0]
        raise LocalmemError(
            f"{path}{f', line {lines[-1]}' if lines else ''}: {cause}. Mend the file."
        ) from error
    return module


def _aside(function: Callable[..., object], path: Path) -> Callable[..., object]:
    """What it prints goes to stderr, as stdout is for the reply."""

    def call(*given: object, **named: object) -> object:
        # It can import its neighbours, but only now: later, a library might take one for a module of its own.
        sys.path.append(folder := str(path.parent))
        try:
            with redirect_stdout(sys.stderr):
                return function(*given, **named)
        finally:
            with suppress(ValueError):
                sys.path.remove(folder)

    return call
