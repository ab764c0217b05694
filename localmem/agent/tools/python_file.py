"""The functions of a user's Python file, as tools."""

import inspect
import sys
import traceback
from collections.abc import Callable
from contextlib import redirect_stdout
from dataclasses import replace
from pathlib import Path
from types import ModuleType

from localmem.errors import LocalmemError
from localmem.inference.tools import Tool, read_tools


def tools_in(path: Path) -> list[Tool]:
    """Those in its `__all__`, or else those that it defines under names with no leading underscore."""
    module = _run(path.expanduser().resolve())
    members = vars(module)
    own = [name for name, one in members.items() if getattr(one, "__module__", None) == module.__name__]
    names = members.get("__all__", [name for name in own if not name.startswith("_") and name != "main"])
    functions = [members[name] for name in names if inspect.isroutine(members.get(name))]
    if not functions:
        raise LocalmemError(f"{path} has no public function. Define one, with types and a docstring.")
    return [replace(tool, function=_aside(tool.function)) for tool in read_tools(functions) if tool.function]


def _run(path: Path) -> ModuleType:
    if not path.is_file():
        raise LocalmemError(f"There is no file {path}. Check the path.")
    name = f"localmem_tools_{len(sys.modules)}"  # its own could hide a module that localmem needs
    sys.modules[name] = module = ModuleType(name)
    module.__file__ = str(path)
    # It can import its neighbours, but only now: later, a library might take one for a module of its own.
    sys.path.append(str(path.parent))
    try:
        _aside(exec)(compile(path.read_bytes(), path, "exec", dont_inherit=True), vars(module))
    except (Exception, SystemExit) as error:
        lines = [
            frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == str(path)
        ]
        cause = f"{type(error).__name__}: {error}".partition("\n")[0]
        raise LocalmemError(
            f"{path}{f', line {lines[-1]}' if lines else ''}: {cause}. Mend the file."
        ) from error
    finally:
        sys.path.remove(str(path.parent))
    return module


def _aside(function: Callable[..., object]) -> Callable[..., object]:
    """What it prints goes to stderr, as stdout is for the reply."""

    def call(*given: object, **named: object) -> object:
        with redirect_stdout(sys.stderr):
            return function(*given, **named)

    return call
