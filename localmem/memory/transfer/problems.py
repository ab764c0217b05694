"""What pydantic found wrong with a file, in a few words."""

from pydantic import ValidationError


def first_problem(error: ValidationError) -> str:
    first = error.errors(include_url=False, include_context=False, include_input=False)[0]
    where = ".".join(str(step)[:40] for step in first["loc"][:8])
    cause = first["msg"].removeprefix("Value error, ").partition(" or instance of")[0][:150]
    return f"{where}: {cause}" if where else cause
